"use strict";

// How the time of one recording is coloured and put into words.

/**
 * @typedef {object} Column Of the table of functions.
 * @property {string} key
 * @property {string} title
 * @property {boolean} [isMinor] A narrow screen does without it.
 * @property {(scene: Scene, frame: number) => number} value What it is sorted by.
 * @property {(scene: Scene, frame: number) => HTMLElement} cell
 */

/**
 * @typedef {object} Presentation What sets the page of a profile apart from that of a difference.
 * @property {Record<string, string>} views Their labels, by key.
 * @property {Record<Series, string>} measures What widths can stand for, with labels.
 * @property {(owner: Owner, shares: number[]) => Tally} count
 * @property {(scene: Scene) => string} summary
 * @property {(scene: Scene) => string} whole What a share of the measure is a share of.
 * @property {(scene: Scene) => (string | Node)[]} legend
 * @property {(scene: Scene, box: HTMLElement, figures: Figures) => void} paint
 * @property {(scene: Scene) => string} caption Explains the figures in the details.
 * @property {(scene: Scene) => string[]} headings Of the figures in the details.
 * @property {(scene: Scene, figures: Figures) => HTMLElement[]} cells One for each heading.
 * @property {Column[]} columns The first is the one that the table starts sorted by.
 * @property {string} leader Introduces the function that this order puts first.
 * @property {(scene: Scene) => string} tableCaption
 */

/** @type {Record<Series, string>} */
const CLOCKS = profile.cpuOnly ? {cpu: "CPU"} : {wall: "Wall-clock", cpu: "CPU"};

/** @param {Series} clock */
function clockName(clock) {
  return clock === "cpu" ? "CPU time" : "wall-clock time";
}

/**
 * A time and its share, over a bar of that length.
 * @param {number} time
 * @param {number} whole
 */
function createTimeCell(time, whole) {
  const cell = create("td", "figure", formatTime(time), " ",
                      create("span", "share", formatShare(time, whole)));
  cell.style.setProperty("--bar", `${whole ? 100 * time / whole : 0}%`);
  return cell;
}

/**
 * @param {"own" | "total"} part
 * @param {string} title
 * @returns {Column}
 */
function timeColumn(part, title) {
  /** @type {Column["value"]} */
  const value = ({tally, measure}, frame) => tally.byFunction(measure)[part][frame];
  return {
    key: part, title, value,
    cell: (scene, frame) => createTimeCell(value(scene, frame), scene.tally.whole(scene.measure)),
  };
}

/** @type {Presentation} */
const TIMES = {
  views: {"top-down": "Top-down", "bottom-up": "Bottom-up", "functions": "Functions"},
  measures: CLOCKS,
  count: countShares,
  summary: ({tally, measure, scope}) => `${formatTime(tally.whole(measure))} of ` +
      `${clockName(measure)} in ${scope}; ${formatTime(profile.elapsed)} recorded`,
  whole: ({measure, scope}) => `the ${clockName(measure)} of ${scope}`,
  legend: ({measure}) => measure === "cpu" ? [] :
                                             ["off a CPU ", create("span", "scale"), " on a CPU"],
  paint({measure}, box, figures) {
    const onCpu = Math.min(figures("cpu") / figures(measure), 1);
    box.style.setProperty("--colour",
        `color-mix(in oklch decreasing hue, var(--blocked), var(--running) ${100 * onCpu}%)`);
  },
  caption: ({scope}) => `Shares are of the time of ${scope}.`,
  headings: ({tally}) => Object.entries(CLOCKS).map(
      ([clock, label]) => `${label}, of ${formatTime(tally.whole(clock))}`),
  cells: ({tally}, figures) => Object.keys(CLOCKS).map(
      clock => createTimeCell(figures(clock), tally.whole(clock))),
  columns: [timeColumn("own", "Own"), timeColumn("total", "Total")],
  leader: "Most own time",
  tableCaption: scene =>
      `Shares are of ${TIMES.whole(scene)}. Own time leaves out what a function calls.`,
};
