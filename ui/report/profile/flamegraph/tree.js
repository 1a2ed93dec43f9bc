"use strict";

// The call tree, from the top down and from the bottom up.

const ROOT = 0;

/**
 * Nodes are numbers in depth-first order, so a subtree is a range of them, and nothing needs
 * recursion, which a deep stack would overflow.
 */
class Tree {
  /**
   * @param {ArrayLike<number>} paths Spelled as those of a `Profile`.
   * @param {ArrayLike<number>} [order] Which of the profile's paths each is, if that differs.
   */
  constructor(paths, order) {
    this.size = 1;
    let pathCount = 0;
    for (let at = 0; at < paths.length; at += 2 + paths[at + 1], pathCount++)
      this.size += paths[at + 1];
    this.frame = new Int32Array(this.size).fill(ROOT_FRAME);
    this.parent = new Int32Array(this.size);
    this.depth = new Int32Array(this.size);
    /** The last node of each of the profile's paths. */
    this.leaves = new Int32Array(pathCount);
    this.readPaths(paths, order);
    this.subtreeSize = this.sumUp(new Int32Array(this.size).fill(1));
  }

  /**
   * @param {ArrayLike<number>} paths
   * @param {ArrayLike<number>} [order]
   */
  readPaths(paths, order) {
    const trail = [ROOT];
    for (let at = 0, path = 0, node = ROOT + 1; at < paths.length; path++) {
      let depth = paths[at++];
      for (let count = paths[at++]; count > 0; count--, node++) {
        this.parent[node] = trail[depth++];
        this.depth[node] = depth;
        this.frame[node] = paths[at++];
        trail[depth] = node;
      }
      this.leaves[order ? order[path] : path] = trail[depth];
    }
  }

  /**
   * @template {Int32Array | Float64Array} Values
   * @param {Values} values Each node's own, which becomes that of its subtree.
   */
  sumUp(values) {
    for (let node = this.size - 1; node > ROOT; node--)
      values[this.parent[node]] += values[node];
    return values;
  }

  /** @param {Float64Array} byPath */
  weigh(byPath) {
    const times = new Float64Array(this.size);
    byPath.forEach((time, path) => times[this.leaves[path]] += time);
    return this.sumUp(times);
  }

  /** @param {number} node */
  frameOf(node) {
    return profile.frames[this.frame[node]];
  }

  /**
   * The first node after the subtree.
   * @param {number} node
   */
  after(node) {
    return node + this.subtreeSize[node];
  }

  /** @param {number} node */
  children(node) {
    const children = [];
    for (let child = node + 1; child < this.after(node); child = this.after(child))
      children.push(child);
    return children;
  }

  /**
   * The nodes on the way to `node`, from the root to itself.
   * @param {number} node
   */
  trailTo(node) {
    const trail = [node];
    while (node !== ROOT)
      trail.push(node = this.parent[node]);
    return trail.reverse();
  }

  /**
   * What the URL calls a node: its depth, and a hash of the frames on the way to it.
   * @param {number} node
   */
  keyOf(node) {
    const hash = this.trailTo(node).reduce(
        (hash, step) => mixHash(hash, frameHashes[this.frame[step]]), 0);
    return node === ROOT ? "" : `${this.depth[node]}.${hash.toString(36)}`;
  }

  /**
   * The root, if no node has that key.
   * @param {string} key
   */
  find(key) {
    const wantedDepth = parseInt(key), wantedHash = parseInt(key.split(".")[1], 36);
    const hashes = [0];
    for (let node = ROOT; node < this.size;) {
      const depth = this.depth[node];
      hashes[depth + 1] = mixHash(hashes[depth], frameHashes[this.frame[node]]);
      if (depth === wantedDepth && hashes[depth + 1] === wantedHash)
        return node;
      node = depth < wantedDepth ? node + 1 : this.after(node);
    }
    return ROOT;
  }

  /** The tree of the same paths, each read from its leaf to its root. */
  reversed() {
    const {frame, parent, depth, leaves} = this;
    const ranks = new Int32Array(profile.frames.length);
    [...ranks.keys()].sort(compareFrames).forEach((frame, rank) => ranks[frame] = rank + 1);
    ranks[ROOT_FRAME] = 0;
    const order = [...leaves.keys()].sort((left, right) => {
      let a = leaves[left], b = leaves[right];
      for (; a !== b && frame[a] === frame[b]; b = parent[b])
        a = parent[a];
      return ranks[frame[a]] - ranks[frame[b]];
    });
    const paths = new Int32Array(leaves.reduce((size, leaf) => size + 2 + depth[leaf], 0));
    let size = 0, previous = ROOT;
    for (const path of order) {
      let node = leaves[path];
      for (; node !== ROOT && frame[node] === frame[previous]; previous = parent[previous])
        node = parent[node];
      paths[size++] = depth[leaves[path]] - depth[node];
      paths[size++] = depth[node];
      for (; node !== ROOT; node = parent[node])
        paths[size++] = frame[node];
      previous = leaves[path];
    }
    return new Tree(paths.subarray(0, size), order);
  }
}

const topDown = new Tree(profile.paths);
