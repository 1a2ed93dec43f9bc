"use strict";

// The profile, as flamegraph.c wrote it into the page.

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} [module] A label has none.
 * @property {string} [file]
 * @property {"root" | "process" | "kernel"} [kind]
 */

/**
 * @typedef {object} Thread
 * @property {number} number Unlike `tid`, never used twice.
 * @property {number} tid
 * @property {string} name
 * @property {number} processNumber
 * @property {number} pid
 * @property {string} process
 * @property {number} cpu
 * @property {string} [pool] Its name without a number. A main thread is in no pool.
 */

/**
 * @typedef {object} Profile Times are in nanoseconds.
 * @property {string} title
 * @property {number} elapsed
 * @property {boolean} cpuOnly
 * @property {Record<string, string>} remarks Why the shares are less than exact.
 * @property {Frame[]} frames
 * @property {Thread[]} threads The busiest comes first.
 * @property {number[]} paths For each, in alphabetical order: how many frames it has in common
 *     with the one before, how many follow, and their indexes.
 * @property {number[]} shares For each: a path, a thread's number, wall-clock time, CPU time.
 * @property {TimelineData} [timeline] See spans.js.
 * @property {DifferenceData} [difference] See difference.js. It replaces `elapsed` and `shares`.
 */

/** @type {Profile} */
const profile = JSON.parse(byId("profile").textContent ?? "");

const ROOT_FRAME = profile.frames.push({name: "all", kind: "root"}) - 1;

/**
 * One step of the FNV-1a hash.
 * @param {number} hash
 * @param {number} value
 */
function mixHash(hash, value) {
  return Math.imul(hash ^ value, 0x01000193) >>> 0;
}

/** The URL refers to frames by these, so that it still holds after the file is recorded anew. */
const frameHashes = Uint32Array.from(profile.frames, frame => {
  const text = [frame.name, frame.module, frame.file, frame.kind].join("\n");
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++)
    hash = mixHash(hash, text.charCodeAt(at));
  return hash;
});

/** @param {number} frame */
function frameKey(frame) {
  return frameHashes[frame].toString(36);
}

/** @param {number} frame */
function isFunction(frame) {
  return frame !== ROOT_FRAME && profile.frames[frame].kind !== "process";
}

/**
 * Orders frames by name.
 * @param {number} a
 * @param {number} b
 */
function compareFrames(a, b) {
  const left = profile.frames[a].name, right = profile.frames[b].name;
  return left < right ? -1 : left > right ? 1 : a - b;
}
