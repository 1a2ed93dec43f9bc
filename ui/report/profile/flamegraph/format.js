"use strict";

// Times, shares and names, as they are spelled on the page.

const CHARACTER_WIDTH = 7;
const NARROWEST_LABEL = 32;
// What a bracket follows when it opens arguments, rather than being part of a name.
const NAME_END = /(\w(?<!operator)|operator(<<|\(\)|[^\w<(]+))$/;

/** @param {number} nanoseconds */
function formatTime(nanoseconds) {
  if (nanoseconds >= 1e9)
    return `${(nanoseconds / 1e9).toFixed(2)} s`;
  if (nanoseconds >= 1e6)
    return `${(nanoseconds / 1e6).toFixed(1)} ms`;
  return nanoseconds > 0 ? `${Math.round(nanoseconds / 1e3)} \u00b5s` : "0";
}

/**
 * Seconds since the recording's start, as the URL and the timeline's fields have them.
 * @param {number} nanoseconds
 */
function formatOffset(nanoseconds) {
  return String(Number((nanoseconds / 1e9).toFixed(4)));
}

/** @param {Span} span */
function formatSpan({start, end}) {
  return `from ${formatOffset(start)} s to ${formatOffset(end)} s`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} many
 */
function formatCount(count, one, many) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/**
 * Leaves out template arguments and parameters, so that the function's own name shows.
 * @param {string} name
 */
function withoutArguments(name) {
  let short = "";
  let depth = 0;
  for (const piece of name.split(/(->|[<>()])/)) {
    const opens = piece === "<" || piece === "(";
    if (depth > 0)
      depth += opens ? 1 : piece === ">" || piece === ")" ? -1 : 0;
    else if (opens && NAME_END.test(short))
      depth = 1;
    else
      short += piece;
  }
  return depth ? name : short;
}

/**
 * As much of a name as fits, giving up its arguments first and then its outer scopes.
 * @param {string} name
 * @param {number} pixels
 */
function labelFor(name, pixels) {
  const room = pixels / CHARACTER_WIDTH;
  if (pixels < NARROWEST_LABEL)
    return "";
  if (name.length <= room)
    return name;
  const scopes = withoutArguments(name).split("::");
  let label = scopes.pop() ?? "";
  while (scopes.length && scopes[scopes.length - 1].length + "::".length + label.length <= room)
    label = `${scopes.pop()}::${label}`;
  return label;
}
