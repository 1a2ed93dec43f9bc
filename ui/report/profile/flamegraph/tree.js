"use strict";

/**
 * @typedef {{name: string, module?: string, file?: string, kind?: string}} Frame
 * @typedef {{number: number, tid: number, name: string, pid: number, process: string,
 *            processNumber: number}} Thread
 *
 * @typedef {object} Profile Times are in nanoseconds.
 * @property {string} title
 * @property {number} elapsed
 * @property {boolean} cpuOnly
 * @property {Record<string, string>} remarks Why the shares are less than exact.
 * @property {Frame[]} frames
 * @property {Thread[]} threads
 * @property {number[]} paths For each, in alphabetical order: how many frames it has in common
 *     with the one before, how many follow, and their indexes.
 * @property {number[]} shares For each: a path, a thread's number, wall-clock time, CPU time.
 */

const ROOT = 0;

/**
 * The call tree. Nodes are numbers in depth-first order, so a subtree is a range of them, and
 * nothing needs recursion, which a deep stack would overflow.
 */
class Tree {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** @type {Frame[]} */
    this.frames = [...profile.frames, {name: "all", kind: "root"}];
    this.frame = [profile.frames.length];
    this.parent = [ROOT];
    this.depth = [0];
    /** @type {number[]} The last node of each path. */
    this.leaves = [];
    this.readPaths(profile.paths);
    this.size = this.frame.length;
    this.subtreeSize = this.sumUp(new Float64Array(this.size).fill(1));
    this.wall = new Float64Array(this.size);
    this.cpu = new Float64Array(this.size);
  }

  /** @param {number[]} paths */
  readPaths(paths) {
    const trail = [ROOT];
    for (let at = 0; at < paths.length;) {
      trail.length = 1 + paths[at++];
      for (let count = paths[at++]; count > 0; count--) {
        this.parent.push(trail[trail.length - 1]);
        this.depth.push(trail.length);
        trail.push(this.frame.length);
        this.frame.push(paths[at++]);
      }
      this.leaves.push(trail[trail.length - 1]);
    }
  }

  /** @param {Float64Array} values Each node's own, which becomes that of its subtree. */
  sumUp(values) {
    for (let node = values.length - 1; node > ROOT; node--)
      values[this.parent[node]] += values[node];
    return values;
  }

  /** @param {Set<number> | null} threads Whose time counts; null for all. */
  weigh(threads) {
    const shares = this.profile.shares;
    this.wall.fill(0);
    this.cpu.fill(0);
    for (let at = 0; at < shares.length; at += 4) {
      if (threads && !threads.has(shares[at + 1]))
        continue;
      this.wall[this.leaves[shares[at]]] += shares[at + 2];
      this.cpu[this.leaves[shares[at]]] += shares[at + 3];
    }
    this.sumUp(this.wall);
    this.sumUp(this.cpu);
  }

  /** @param {number} node */
  frameOf(node) {
    return this.frames[this.frame[node]];
  }

  /**
   * The first node after the subtree.
   * @param {number} node
   */
  after(node) {
    return node + this.subtreeSize[node];
  }

  /**
   * @param {number} node
   * @param {Float64Array} times
   */
  selfTime(node, times) {
    let time = times[node];
    for (let child = node + 1; child < this.after(node); child = this.after(child))
      time -= times[child];
    return time;
  }

  /**
   * The time of the stacks that hold a wanted frame. Recursion counts once.
   * @param {boolean[]} wanted By frame.
   * @param {Float64Array} times
   */
  timeUnder(wanted, times) {
    let time = 0;
    for (let node = ROOT; node < this.size;) {
      const found = wanted[this.frame[node]];
      time += found ? times[node] : 0;
      node = found ? this.after(node) : node + 1;
    }
    return time;
  }

  /**
   * Places `focus` over the width from 0 to 1, with its callers and what it calls.
   * @param {number} focus
   * @param {Float64Array} times
   * @param {number} narrowest Narrower boxes are left out.
   * @returns {{node: number, left: number, width: number}[][]} The boxes of each row.
   */
  layOut(focus, times, narrowest) {
    const rows = [];
    for (let node = focus; node !== ROOT; node = this.parent[node])
      rows.push([{node: this.parent[node], left: 0, width: 1}]);
    rows.reverse();
    const nextLeft = Array(rows.length + 1).fill(0);
    for (let node = focus; node < this.after(focus);) {
      const depth = this.depth[node];
      const box = {node, left: nextLeft[depth], width: times[node] / times[focus]};
      nextLeft[depth] += box.width;
      nextLeft[depth + 1] = box.left;
      const shown = box.width >= narrowest;
      if (shown)
        (rows[depth] ??= []).push(box);
      node = shown ? node + 1 : this.after(node);
    }
    return rows;
  }
}
