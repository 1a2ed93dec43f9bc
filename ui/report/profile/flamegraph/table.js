"use strict";

// The table of functions, each summed over all the stacks that it is in.

const ROWS_AT_A_TIME = 100;
const ROWS_IN_A_PAGE = 15;
const COLUMNS = presentation.columns.filter(column => !column.isMinor || innerWidth >= 900);
const SORT_KEYS = [...COLUMNS.map(column => column.key), "name"];

/** @param {string} sort A column's key, after a "-" if its order is reversed. */
function parseSort(sort) {
  const key = sort.replace(/^-/, "");
  return SORT_KEYS.includes(key) ? {key, reversed: key !== sort} :
                                   {key: SORT_KEYS[0], reversed: false};
}

/**
 * The frames that have time and match, in order.
 * @param {Search | null} search
 * @param {string} sort
 */
function listFunctions(search, sort) {
  const {key, reversed} = parseSort(sort);
  const {total} = scene.tally.byFunction(profile.difference ? "both" : scene.measure);
  const frames = [...total.keys()].filter(
      frame => isFunction(frame) && total[frame] > 0 && (!search || search.frames[frame]));
  const column = COLUMNS.find(column => column.key === key);
  const values = total.map((time, frame) => time && column ? column.value(scene, frame) : 0);
  frames.sort((a, b) => values[b] - values[a] || (column && total[b] - total[a]) ||
                        compareFrames(a, b));
  return reversed ? frames.reverse() : frames;
}

class FunctionTable {
  constructor() {
    this.viewport = byId("table");
    this.body = byId("rows");
    /** @type {number[]} Only the first of them have rows, and more get one as they are neared. */
    this.frames = [];
    /** @type {(...inputs: unknown[]) => void} */
    this.refill = latest(() => this.fill());
    this.headings = SORT_KEYS.map((key, index) => {
      const button = create("button", "", COLUMNS[index]?.title ?? "Function");
      button.id = `sort-${key}`;
      button.addEventListener("click", () => this.sortBy(key));
      return create("th", key === "name" ? "" : "figure", button);
    });
    byId("headings").append(...this.headings, create("th", "place", "Module and file"));
    this.body.addEventListener("click", event => this.choose(indexAt(event)));
    this.viewport.addEventListener("scroll", () => {
      const {scrollTop, scrollHeight, clientHeight} = this.viewport;
      if (scrollTop + 2 * clientHeight > scrollHeight)
        this.addRows(this.body.childElementCount);
    });
    bindKeys(this.viewport, {
      ArrowUp: () => this.move(-1),
      ArrowDown: () => this.move(1),
      PageUp: () => this.move(-ROWS_IN_A_PAGE),
      PageDown: () => this.move(ROWS_IN_A_PAGE),
      Home: () => this.choose(0),
    });
  }

  /** -1 if no row is chosen. */
  get chosen() {
    return this.frames.indexOf(scene.chosenFrame);
  }

  show() {
    this.viewport.hidden = !scene.showsTable;
    if (!scene.showsTable)
      return;
    setText(byId("caption"), presentation.tableCaption(scene));
    this.refill(scene.tally, scene.measure, scene.search, scene.state.sort);
    this.body.querySelector(".chosen")?.classList.remove("chosen");
    this.body.children[this.chosen]?.classList.add("chosen");
  }

  fill() {
    const {key, reversed} = parseSort(scene.state.sort);
    const order = reversed === (key === "name") ? "descending" : "ascending";
    this.headings.forEach((heading, index) =>
        heading.setAttribute("aria-sort", SORT_KEYS[index] === key ? order : "none"));
    this.frames = listFunctions(scene.search, scene.state.sort);
    this.body.replaceChildren();
    this.viewport.scrollTop = 0;
    this.addRows(0);
    byId("no-rows").hidden = this.frames.length > 0;
  }

  /** @param {number} wanted The index of a row that must exist. */
  addRows(wanted) {
    const end = Math.min(wanted + ROWS_AT_A_TIME, this.frames.length);
    const room = this.headings[COLUMNS.length].clientWidth;
    for (let index = this.body.childElementCount; index < end; index++) {
      const frame = this.frames[index], {name, module, file} = profile.frames[frame];
      const place = [module, file?.split("/").pop()].filter(Boolean).join(" \u00b7 ");
      const cells = COLUMNS.map(column => column.cell(scene, frame));
      const row = create("tr", "", ...cells, create("td", "", labelFor(name, room)),
                         create("td", "place", place));
      row.dataset.index = String(index);
      this.body.append(row);
    }
  }

  /** @param {string} key */
  sortBy(key) {
    const sort = parseSort(scene.state.sort);
    router.go({sort: sort.key === key && !sort.reversed ? `-${key}` : key});
  }

  /** @param {number | null} index */
  choose(index) {
    if (index === null || index >= this.frames.length)
      return;
    if (index >= this.body.childElementCount)
      this.addRows(index);
    router.amend({function: frameKey(this.frames[index])});
    this.body.children[index].scrollIntoView({block: "nearest"});
  }

  /** @param {number} rows */
  move(rows) {
    this.choose(Math.max(Math.min(this.chosen + rows, this.frames.length - 1), 0));
  }
}
