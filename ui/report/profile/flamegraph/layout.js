"use strict";

// Where the boxes of a flame graph go. Places and widths are fractions of the graph's width.

const NARROWEST_BOX = 1.5;
const NARROWEST_MARK = 4;

/** @typedef {{node: number, left: number, width: number}} Box */

class Layout {
  /**
   * Places `zoomed` over the whole width, with the nodes above and below it.
   * @param {Tree} tree
   * @param {Float64Array} times
   * @param {number} zoomed
   * @param {Matches} matches
   * @param {number} pixels The graph's width.
   */
  constructor(tree, times, zoomed, matches, pixels) {
    this.tree = tree;
    this.pixels = pixels;
    /** @type {Box[][]} By depth. */
    this.rows = tree.trailTo(zoomed).slice(0, -1).map(node => [{node, left: 0, width: 1}]);
    /** @type {Box[][]} By depth: nodes that are too narrow to draw, and hold a match. */
    this.marks = [];
    /** @type {Box[]} Where there is a match at any depth. */
    this.ruler = [];
    const pending = times[zoomed] ? [{node: zoomed, left: 0, width: 1}] : [];
    for (let box; (box = pending.pop());) {
      const {node, width} = box, depth = tree.depth[node];
      const shown = width * pixels >= NARROWEST_BOX;
      if (matches.within(node, shown ? node + 1 : tree.after(node))) {
        this.addMark(this.ruler, box);
        if (width * pixels < NARROWEST_MARK)
          this.addMark(this.marks[depth] ??= [], box);
      }
      if (shown) {
        (this.rows[depth] ??= []).push(box);
        this.placeChildren(box, times).reverse().forEach(child => pending.push(child));
      }
    }
  }

  /**
   * A bottom-up graph is read for what is hottest, so there the widest comes first.
   * @param {Box} parent
   * @param {Float64Array} times
   * @returns {Box[]}
   */
  placeChildren(parent, times) {
    const children = this.tree.children(parent.node).filter(node => times[node]);
    if (this.tree !== topDown)
      children.sort((a, b) => times[b] - times[a]);
    let right = parent.left;
    return children.map(node => {
      const left = right, width = parent.width * times[node] / times[parent.node];
      right += width;
      return {node, left, width};
    });
  }

  /**
   * Widens it enough to be seen, and joins it to the last one if they touch.
   * @param {Box[]} marks
   * @param {Box} box
   */
  addMark(marks, {node, left, width}) {
    width = Math.max(width, NARROWEST_MARK / this.pixels);
    left = Math.min(left, 1 - width);
    const last = marks[marks.length - 1];
    if (last && left <= last.left + last.width)
      last.width = Math.max(last.width, left + width - last.left);
    else
      marks.push({node, left, width});
  }

  /**
   * The node's row and its index in that, which is -1 if it has no box.
   * @param {number} node
   */
  locate(node) {
    const row = this.rows[this.tree.depth[node]] ?? [];
    return {row, index: row.findIndex(box => box.node === node)};
  }
}
