"use strict";

// Text from the profile or the URL goes into the page only as text, never as markup.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function create(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className)
    element.className = className;
  element.append(...children);
  return element;
}

/**
 * Text that is already there is left alone, so that a selection in it lasts.
 * @param {HTMLElement} element
 * @param {string} text
 */
function setText(element, text) {
  if (element.textContent !== text)
    element.textContent = text;
}

/**
 * The number in `data-index` of the event's target or of what holds it; or null.
 * @param {Event} event
 */
function indexAt(event) {
  const element = /** @type {Element} */ (event.target).closest("[data-index]");
  return element ? Number(element.getAttribute("data-index")) : null;
}

/**
 * Runs the action for each key that has one, and leaves the browser's own shortcuts alone.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
function bindKeys(element, actions) {
  element.addEventListener("keydown", event => {
    const typing = event.target !== element &&
        /** @type {Element} */ (event.target).matches("input:not([type=radio])");
    if (!actions[event.key] || typing || event.ctrlKey || event.altKey || event.metaKey)
      return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key](event);
  });
}

/**
 * Fills a fieldset with radio buttons.
 * @param {string} id
 * @param {Record<string, string>} labels By value.
 * @param {(value: string, byPointer: boolean) => void} choose
 * @returns {(value: string) => void} Checks one of them.
 */
function createChoice(id, labels, choose) {
  const buttons = Object.entries(labels).map(([value, label]) => {
    const button = Object.assign(document.createElement("input"),
                                 {type: "radio", name: id, id: value});
    button.addEventListener("click", event => choose(value, event.detail > 0));
    byId(id).append(create("label", "", button, label));
    return button;
  });
  byId(id).hidden = buttons.length < 2;
  return value => buttons.forEach(button => button.checked = button.id === value);
}
