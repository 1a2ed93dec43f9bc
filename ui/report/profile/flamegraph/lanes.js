"use strict";

// The timeline's lanes: whose they are, and what is drawn in them.

const LANE_HEIGHT = matchMedia("(pointer: coarse)").matches ? 24 : 16;
const LANES_AT_FIRST = 5.5; // The half shows that there are more.
const MAX_LANES = 60;
const FEW_THREADS = 8; // So many get a lane each, even if they form a pool.

// In the order of `enum activity`. A lane stacks them from the bottom up in that order too.
const ACTIVITIES = [
  {label: "running", colour: "--lane-running"},
  {label: "waiting for a CPU", colour: "--lane-queued"},
  {label: "for a lock", colour: "--lane-lock"},
  {label: "for the disk", colour: "--lane-disk"},
  {label: "idle", colour: "--lane-idle"},
];

/**
 * Whether `inner` is a part of `outer`, or the same.
 * @param {Owner} outer
 * @param {Owner} inner
 */
function ownerHolds({threads}, inner) {
  return [...inner.threads ?? [-1]].every(thread => threads?.has(thread));
}

/**
 * The owners that get a lane, in the order of their longest stall and then of the menu. A pool has
 * one lane, unless it or a member is chosen.
 * @param {Owner} chosen
 */
function listLanes(chosen) {
  const isClosed = (/** @type {Owner} */ owner) => owner.kind === "pool" &&
      profile.threads.length > FEW_THREADS && !ownerHolds(owner, chosen);
  const pooled = new Set(owners.filter(isClosed).flatMap(pool => [...pool.threads ?? []]));
  const involved = timeline.stalls.flatMap(stall => [stall.thread, stall.holder]);
  const lanes = owners.flatMap(owner => {
    const [first, second] = owner.threads ?? [];
    if (!isClosed(owner) && (first === undefined || second !== undefined || pooled.has(first)))
      return [];
    const rank = involved.findIndex(thread => owner.threads?.has(thread));
    return [{owner, rank: rank < 0 ? involved.length : rank}];
  }).sort((a, b) => a.rank - b.rank).map(lane => lane.owner);
  const kept = new Set([...lanes.filter(lane => ownerHolds(chosen, lane)), ...lanes]
                           .slice(0, MAX_LANES));
  return lanes.filter(lane => kept.has(lane));
}

class Lanes {
  /** @param {Owner} chosen */
  constructor(chosen) {
    this.owners = listLanes(chosen);
    /** If they are not all on view, the first lane is their sum. */
    this.hasOverview = this.owners.length > LANES_AT_FIRST;
    if (this.hasOverview)
      this.owners.unshift(owners[0]);
    /** @type {Map<number, number>} */
    this.byThread = new Map();
    this.owners.forEach(({threads}, lane) => threads?.forEach(
        thread => this.byThread.set(thread, lane)));
    /** Whether one more lane is needed, for all the other threads. */
    this.hasRest = timeline.lanes.some(
        (thread, at) => at % PIECE_SIZE === 1 && !this.byThread.has(thread));
    this.count = this.owners.length + Number(this.hasRest);
  }

  /** @param {number} thread */
  laneOf(thread) {
    return this.byThread.get(thread) ?? this.owners.length;
  }

  /**
   * How many threads, on average, did each thing: by lane, then column, then activity.
   * @param {Span} range
   * @param {number} columns
   */
  sum(range, columns) {
    const pieces = timeline.lanes, scale = columns / lengthOf(range);
    const cells = new Float32Array(this.count * columns * ACTIVITIES.length);
    for (let at = 0; at < pieces.length; at += PIECE_SIZE) {
      const left = (pieces[at + 2] * MICROSECOND - range.start) * scale;
      const right = Math.min(left + pieces[at + 3] * MICROSECOND * scale, columns);
      const density = pieces[at + 4] / pieces[at + 3], row = this.laneOf(pieces[at + 1]) * columns;
      for (let column = Math.max(Math.floor(left), 0); column < right; column++) {
        const threads = density * (Math.min(column + 1, right) - Math.max(column, left));
        cells[(row + column) * ACTIVITIES.length + pieces[at]] += threads;
        if (this.hasOverview)
          cells[column * ACTIVITIES.length + pieces[at]] += threads;
      }
    }
    return cells;
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Span} range
   * @param {number} columns
   */
  draw(canvas, range, columns) {
    const cells = this.sum(range, columns), height = LANE_HEIGHT - 3;
    canvas.width = columns;
    canvas.height = this.count * LANE_HEIGHT;
    canvas.style.height = `${canvas.height}px`;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const style = getComputedStyle(canvas);
    const colours = ACTIVITIES.map(({colour}) => style.getPropertyValue(colour));
    for (let cell = 0; cell < this.count * columns; cell++) {
      const parts = cells.subarray(cell * ACTIVITIES.length, (cell + 1) * ACTIVITIES.length);
      const threads = Math.max(parts.reduce((sum, part) => sum + part), 1);
      let top = (Math.floor(cell / columns) + 1) * LANE_HEIGHT;
      parts.forEach((part, activity) => {
        if (!part)
          return;
        top -= height * part / threads;
        context.fillStyle = colours[activity];
        context.fillRect(cell % columns, top, 1, height * part / threads);
      });
    }
  }
}
