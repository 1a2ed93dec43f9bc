"use strict";

// The recording's times, as flamegraph_timeline.c wrote them, and the time within a span.

/** @typedef {{start: number, end: number}} Span In nanoseconds since the recording's start. */

/**
 * @typedef {number[]} Pieces For each: its kind and its thread's number, and then in microseconds
 *     its start, its length, and the wall-clock and CPU time that are spread evenly over that.
 */

/**
 * @typedef {object} Stall
 * @property {Span} span What the timeline has of it.
 * @property {number} length
 * @property {boolean} isOpen
 * @property {number} thread
 * @property {string} threadName
 * @property {number} holder A thread's number, or 0.
 * @property {string} text
 * @property {string} cause
 * @property {Pieces} stacks Of all threads meanwhile. Without them, the timeline's own serve.
 */

/**
 * @typedef {object} TimelineData
 * @property {Span} span
 * @property {number} period Between samples.
 * @property {string} remark
 * @property {Pieces} stacks Their kind is a path.
 * @property {number} stackStep Their sums are true between any two multiples of this.
 * @property {Pieces} lanes Their kind is an `enum activity`.
 * @property {number} laneStep
 * @property {Stall[]} stalls The longest comes first.
 * @property {boolean} hasMoreStalls
 * @property {number} shortestStall 0 if none were looked for.
 */

const PIECE_SIZE = 6;
const MICROSECOND = 1e3;
const FINEST_STEP = 100 * MICROSECOND;

/** @type {TimelineData} */
const timeline = profile.timeline ?? {
  span: {start: 0, end: 0}, period: 0, remark: "", stacks: [], stackStep: FINEST_STEP, lanes: [],
  laneStep: FINEST_STEP, stalls: [], hasMoreStalls: false, shortestStall: 0,
};

/** @param {Span} span */
function lengthOf(span) {
  return span.end - span.start;
}

/**
 * What the timeline has between two times, or null if that is nothing.
 * @param {number} start
 * @param {number} end
 * @returns {Span | null}
 */
function clipSpan(start, end) {
  const span = {start: Math.max(start, timeline.span.start), end: Math.min(end, timeline.span.end)};
  return span.start < span.end ? span : null;
}

/**
 * @param {string} from In seconds. Either may be empty, for that end of the timeline.
 * @param {string} to
 */
function parseSpan(from, to) {
  const [start, end] = [from || 0, to || Infinity].map(text => Math.round(Number(text) * 1e9));
  return from || to ? clipSpan(start, end) : null;
}

/**
 * Widens it to whole steps, since only those have true sums.
 * @param {Span | null} span
 * @param {number} step
 */
function snapSpan(span, step = timeline.stackStep) {
  return span && clipSpan(Math.floor(span.start / step) * step, Math.ceil(span.end / step) * step);
}

/**
 * The least of 1, 2 or 5 times a power of ten that is as long.
 * @param {number} time
 */
function roundUp(time) {
  const power = 10 ** Math.floor(Math.log10(time));
  return power * ([1, 2, 5].find(factor => factor * power >= time) ?? 10);
}

/**
 * The part of `pieces` between two times, spelled as the shares of a `Profile`.
 * @param {Pieces} pieces
 * @param {number} from
 * @param {number} to
 */
function sharesWithin(pieces, from, to) {
  const shares = [];
  for (let at = 0; at < pieces.length; at += PIECE_SIZE) {
    const start = pieces[at + 2] * MICROSECOND, length = pieces[at + 3] * MICROSECOND;
    const part = (Math.min(start + length, to) - Math.max(start, from)) / length;
    if (part > 0) {
      shares.push(pieces[at], pieces[at + 1], Math.round(pieces[at + 4] * MICROSECOND * part),
                  Math.round(pieces[at + 5] * MICROSECOND * part));
    }
  }
  return shares;
}

/**
 * The state in which the lanes show a span, with half its length on either side.
 * @param {Span} span
 * @returns {Partial<State>}
 */
function rangeAround({start, end}) {
  const margin = (end - start) / 2;
  return {left: formatOffset(Math.max(start - margin, 0)), right: formatOffset(end + margin)};
}

/**
 * The change of state, if any, that brings a span into the part that the lanes show.
 * @param {Span | null} span
 */
function rangeToShow(span) {
  const {start, end} = scene.range;
  return span && (span.start < start || span.end > end) ? rangeAround(span) : {};
}
