"use strict";

// The time that the controls select, summed by path, by node, by function and by thread.

/**
 * @typedef {string} Series A figure that each path has, such as "wall" or "cpu".
 * @typedef {(series: Series) => number} Figures Those of a box, of a function or of everything.
 */

/**
 * @template Key, Value
 * @param {(key: Key) => Value} compute
 * @returns {(key: Key) => Value} Computes each value once.
 */
function cached(compute) {
  /** @type {Map<Key, Value>} */
  const values = new Map();
  return key => {
    if (!values.has(key))
      values.set(key, compute(key));
    return /** @type {Value} */ (values.get(key));
  };
}

/** The nodes that have no caller of the same function, so that recursion counts once. */
const outermostCalls = (() => {
  const nodes = [];
  const coveredUntil = new Int32Array(profile.frames.length);
  for (let node = ROOT; node < topDown.size; node++) {
    if (node >= coveredUntil[topDown.frame[node]]) {
      nodes.push(node);
      coveredUntil[topDown.frame[node]] = topDown.after(node);
    }
  }
  return Int32Array.from(nodes);
})();

class Tally {
  /**
   * @param {Record<Series, Float64Array>} byPath
   * @param {Record<Series, Map<number, number>>} byThread With the threads that are not selected.
   */
  constructor(byPath, byThread) {
    this.byPath = byPath;
    this.byThread = byThread;
    this.byNode = cached((/** @type {Tree} */ tree) =>
        cached((/** @type {Series} */ series) => tree.weigh(byPath[series])));
    this.byFunction = cached((/** @type {Series} */ series) => this.sumFunctions(series));
    /** @type {Figures} */
    this.whole = cached(series => byPath[series].reduce((sum, time) => sum + time, 0));
  }

  /** @param {Series} series */
  sumFunctions(series) {
    const own = new Float64Array(profile.frames.length);
    const total = new Float64Array(profile.frames.length);
    const times = this.byNode(topDown)(series);
    this.byPath[series].forEach((time, path) => own[topDown.frame[topDown.leaves[path]]] += time);
    for (const node of outermostCalls)
      total[topDown.frame[node]] += times[node];
    return {own, total};
  }

  /**
   * @param {number} frame
   * @param {"own" | "total"} part
   * @returns {Figures}
   */
  ofFunction(frame, part) {
    return series => this.byFunction(series)[part][frame];
  }

  /**
   * @param {Tree} tree
   * @param {number} node
   * @returns {Figures}
   */
  ofNode(tree, node) {
    return series => this.byNode(tree)(series)[node];
  }

  /**
   * Without what it calls.
   * @param {number} node Of the top-down tree.
   * @returns {Figures}
   */
  ownOfNode(node) {
    const path = topDown.leaves.indexOf(node);
    return series => this.byPath[series][path] ?? 0;
  }
}

/**
 * @param {Owner} owner
 * @param {number[]} shares Spelled as those of a `Profile`.
 */
function countShares(owner, shares) {
  const wall = new Float64Array(topDown.leaves.length), cpu = wall.slice();
  /** @type {Record<Series, Map<number, number>>} */
  const byThread = {wall: new Map(), cpu: new Map()};
  for (let at = 0; at < shares.length; at += 4) {
    const path = shares[at], thread = shares[at + 1];
    byThread.wall.set(thread, (byThread.wall.get(thread) ?? 0) + shares[at + 2]);
    byThread.cpu.set(thread, (byThread.cpu.get(thread) ?? 0) + shares[at + 3]);
    if (!owner.threads || owner.threads.has(thread)) {
      wall[path] += shares[at + 2];
      cpu[path] += shares[at + 3];
    }
  }
  return new Tally({wall, cpu}, byThread);
}
