"use strict";

// How the change between two recordings is coloured and put into words. What counts as noise was
// decided when the page was written.

/**
 * @typedef {object} DifferenceData A change is four numbers: nanoseconds for each second
 *     recorded before, and after; how far the two may differ by chance; and 1 if they differ more.
 * @property {number[]} elapsed Before and after.
 * @property {number[]} nodes For each node of the tree, its total change and then its own.
 * @property {number[]} functions The same for each frame.
 */

const CHANGE_FIELDS = ["before", "after", "noise", "significant"];
const FAINTEST_CHANGE = 30; // Percent of the full colour.

/** @type {DifferenceData} */
const difference = profile.difference ?? {elapsed: [], nodes: [], functions: []};
const COMPARED_TIME = clockName(profile.cpuOnly ? "cpu" : "wall");

/**
 * @param {number[]} changes
 * @param {number} index
 * @param {"own" | "total"} part
 * @returns {Figures} With "both", the mean of before and after.
 */
function changeAt(changes, index, part) {
  const at = (2 * index + Number(part === "own")) * CHANGE_FIELDS.length;
  return series => series === "both" ? (changes[at] + changes[at + 1]) / 2 :
                                       changes[at + CHANGE_FIELDS.indexOf(series)];
}

/** Noise does not add up as time does, so these figures are looked up. */
class ChangeTally extends Tally {
  constructor() {
    super(Object.fromEntries(["both", "before", "after"].map(series => [
      series,
      Float64Array.from(topDown.leaves, node => changeAt(difference.nodes, node, "own")(series)),
    ])), {});
    this.whole = changeAt(difference.nodes, ROOT, "total");
  }

  /**
   * @param {number} frame
   * @param {"own" | "total"} part
   */
  ofFunction(frame, part) {
    return changeAt(difference.functions, frame, part);
  }

  /**
   * @param {Tree} _tree
   * @param {number} node
   */
  ofNode(_tree, node) {
    return changeAt(difference.nodes, node, "total");
  }

  /** @param {number} node */
  ownOfNode(node) {
    return changeAt(difference.nodes, node, "own");
  }
}

/** @param {Figures} figures */
function growthOf(figures) {
  return figures("after") - figures("before");
}

/** @param {Figures} figures */
function createChangeCell(figures) {
  const growth = growthOf(figures), sign = growth > 0 ? "+" : growth < 0 ? "\u2212" : "";
  const relative = !figures("significant") ? growth ? "noise" : "" :
                   !figures("before") ? "new" :
                   !figures("after") ? "gone" :
                   `${sign}${Math.round(100 * Math.abs(growth) / figures("before"))}%`;
  const kind = !figures("significant") ? "noise" : growth > 0 ? "more" : "less";
  const cell = create("td", `figure ${kind}`, sign + formatTime(Math.abs(growth)), " ",
                      create("span", "share", relative));
  cell.title = `Up to ${formatTime(figures("noise"))} may be chance.`;
  return cell;
}

/**
 * Sorted by size. What is only noise comes last, with a value below 0.
 * @param {"own" | "total"} part
 * @param {string} title
 * @returns {Column}
 */
function changeColumn(part, title) {
  return {
    key: part, title,
    value({tally}, frame) {
      const figures = tally.ofFunction(frame, part);
      const size = Math.abs(growthOf(figures));
      return figures("significant") ? size : -1 / (1 + size);
    },
    cell: ({tally}, frame) => createChangeCell(tally.ofFunction(frame, part)),
  };
}

/**
 * @param {"before" | "after"} side
 * @returns {Column}
 */
function sideColumn(side) {
  /** @type {Column["value"]} */
  const value = ({tally}, frame) => tally.ofFunction(frame, "own")(side);
  return {
    key: side, title: `Own, ${side}`, value, isMinor: true,
    cell: (scene, frame) => createTimeCell(value(scene, frame), scene.tally.whole(side)),
  };
}

const changedFunctions = profile.frames.filter(
    (_, frame) => changeAt(difference.functions, frame, "own")("significant") ||
                  changeAt(difference.functions, frame, "total")("significant")).length;
const PER_SECOND = `Figures are ${COMPARED_TIME} for each second recorded`;

/** @type {Presentation} */
const CHANGES = {
  views: {"top-down": "Top-down", "functions": "Functions"},
  measures: {both: "Both", before: "Before", after: "After"},
  count: () => new ChangeTally(),
  summary: ({tally}) => `${COMPARED_TIME} for each second: ${formatTime(tally.whole("before"))} ` +
      `before, and ${formatTime(tally.whole("after"))} after; ` +
      `${difference.elapsed.map(formatTime).join(" and ")} recorded; ` +
      `${formatCount(changedFunctions, "function", "functions")} changed by more than noise`,
  whole: ({measure}) => `the ${COMPARED_TIME} ${measure === "both" ? "of both" : measure}`,
  legend: ({measure}) => [
    "less time ", create("span", "scale changes"), " more; grey is within noise, ",
    create("s", "", "gone"), ", ", create("strong", "", "new"),
    `. Widths are ${measure === "both" ? "the mean of both" : `the time ${measure}`}.`,
  ],
  paint(_scene, box, figures) {
    const growth = growthOf(figures), significant = figures("significant") === 1;
    const part = Math.abs(growth) / Math.max(figures("before"), figures("after"));
    const strength = significant ? FAINTEST_CHANGE + (100 - FAINTEST_CHANGE) * part : 0;
    box.style.setProperty("--shade", "0%"); // It would pass for a smaller change.
    box.classList.toggle("vanished", significant && !figures("after"));
    box.classList.toggle("new", significant && !figures("before"));
    box.style.setProperty("--colour", "color-mix(in oklab, var(--neutral), " +
                                      `var(${growth > 0 ? "--more" : "--less"}) ${strength}%)`);
  },
  caption: () => `${PER_SECOND}, with shares of each recording.`,
  headings: () => ["Before", "After", "Change"],
  cells: ({tally}, figures) => [
    ...["before", "after"].map(side => createTimeCell(figures(side), tally.whole(side))),
    createChangeCell(figures),
  ],
  columns: [changeColumn("own", "Own change"), changeColumn("total", "Total change"),
            sideColumn("before"), sideColumn("after")],
  leader: "Largest change",
  tableCaption: () => `${PER_SECOND}. Own time leaves out what a function calls.`,
};
