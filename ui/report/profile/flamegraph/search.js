"use strict";

// Which frames a search matches, and where they are in a tree.

/**
 * @typedef {object} Search
 * @property {boolean[]} frames Whether each matches.
 * @property {string} manner How the text was taken, unless that was as a part of a name.
 */

/**
 * A regular expression, in which a `*` that follows no `.`, class or group stands for any text.
 * @param {string} text
 */
function parsePattern(text) {
  const source = text.replace(/(\\[dsw]\*|\\.|\[[^\]]*\]\*?|[.)]\*)|\*+/gi,
                              (_, kept) => kept ?? ".*");
  try {
    // A `.*` at the start changes nothing but the cost.
    return new RegExp(source.replace(/^\.\*\??/, ""), "i");
  } catch {
    return null;
  }
}

/**
 * The pattern that matches this name alone.
 * @param {string} name
 */
function exactPattern(name) {
  return `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
}

/**
 * Names are full of what a pattern would take as its own, and a short word is part of many a path.
 * So the plainest reading of the text that finds anything is taken.
 * @param {string} text
 * @returns {Search | null}
 */
function searchFrames(text) {
  text = text.trim();
  if (!text)
    return null;
  const lowered = text.toLowerCase();
  const isLabel = /^\[[^\]]*\]$/.test(text);
  const pattern = isLabel ? null : parsePattern(text);
  const holdsText = (place = "") => place.toLowerCase().includes(lowered);
  const fitsPattern = (place = "") => place !== "" && pattern !== null && pattern.test(place);
  const looksLikeFile = /\/|\.(?![*+?])/.test(text) && !text.startsWith("^");
  for (const test of [holdsText, fitsPattern]) {
    const byName = profile.frames.map(frame => frame.kind !== "root" && test(frame.name));
    const frames = byName.includes(true) && !looksLikeFile ? byName : profile.frames.map(
        (frame, index) => byName[index] ||
            [frame.module, frame.file, frame.file?.split("/").pop()].some(place => test(place)));
    const byPlace = frames.some((matches, index) => matches && !byName[index]);
    const manners = [test === fitsPattern && "as a pattern", byPlace && "by file or module"];
    if (frames.includes(true))
      return {frames, manner: manners.filter(Boolean).join(", ")};
  }
  return {frames: [], manner: pattern || isLabel ? "" : "and not a valid pattern"};
}

/** The nodes of a tree that match and have time. */
class Matches {
  /**
   * @param {Search | null} search
   * @param {Tree} tree
   * @param {Float64Array} times By node.
   */
  constructor(search, tree, times) {
    this.times = times;
    /** @type {number[]} In ascending order. */
    this.nodes = [];
    /** The time of the stacks that hold a match. Each counts once. */
    this.time = 0;
    for (let node = ROOT, countedUntil = ROOT; search && node < tree.size; node++) {
      if (!search.frames[tree.frame[node]] || !times[node])
        continue;
      this.nodes.push(node);
      if (node >= countedUntil) {
        this.time += times[node];
        countedUntil = tree.after(node);
      }
    }
  }

  /**
   * Whether any lies in a range of nodes.
   * @param {number} first
   * @param {number} end
   */
  within(first, end) {
    let low = 0;
    for (let high = this.nodes.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.nodes[middle] < first)
        low = middle + 1;
      else
        high = middle;
    }
    return this.nodes[low] < end;
  }

  /**
   * The widest comes first.
   * @param {number} a
   * @param {number} b
   */
  compare(a, b) {
    return this.times[b] - this.times[a] || a - b;
  }

  /**
   * Its place in that order, from 1; or 0 if it is no match.
   * @param {number} node
   */
  rank(node) {
    if (!this.within(node, node + 1))
      return 0;
    return this.nodes.reduce((rank, other) => rank + Number(this.compare(other, node) < 0), 1);
  }

  /**
   * The next in that order, going round at the end. There must be a match.
   * @param {number} node
   * @param {number} direction 1 or -1.
   */
  next(node, direction) {
    const later = this.within(node, node + 1) ?
        this.nodes.filter(other => direction * this.compare(other, node) > 0) : [];
    return (later.length ? later : this.nodes).reduce(
        (best, other) => direction * this.compare(other, best) < 0 ? other : best);
  }
}
