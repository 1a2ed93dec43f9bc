"use strict";

// What a state means for this profile. Controls and views all show a scene, so they agree.

const presentation = profile.difference ? CHANGES : TIMES;

/**
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} compute
 * @returns {(...given: Arguments) => Result} Computes again only when an argument changes.
 */
function latest(compute) {
  /** @type {{given: Arguments, result: Result} | undefined} */
  let last;
  return (...given) => {
    if (!last || last.given.some((value, index) => value !== given[index]))
      last = {given, result: compute(...given)};
    return last.result;
  };
}

/**
 * @param {Record<string, unknown>} choices
 * @param {string} key
 */
function keyOrFirst(choices, key) {
  return Object.keys(choices).includes(key) ? key : Object.keys(choices)[0];
}

const bottomUp = latest(() => topDown.reversed());
const latestShares = latest(sharesWithin);
const latestTally = latest(presentation.count);
const latestSearch = latest(searchFrames);
const latestMatches = latest(
    (/** @type {ConstructorParameters<typeof Matches>} */ ...given) => new Matches(...given));

class Scene {
  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.view = keyOrFirst(presentation.views, state.view);
    this.showsTable = this.view === "functions";
    /** @type {Series} What widths and shares stand for. */
    this.measure = keyOrFirst(presentation.measures, state.measure);
    this.owner = owners.find(owner => owner.key === state.owner) ?? owners[0];
    this.stall = state.stall ? timeline.stalls[Number(state.stall) - 1] : undefined;
    const pieces = this.stall?.stacks.length ? this.stall.stacks : timeline.stacks;
    /** The part of the recording that counts, or null for all. */
    this.span = this.stall?.stacks.length ? this.stall.span :
        snapSpan(this.stall?.span ?? parseSpan(state.from, state.to));
    /** The part that the lanes show. */
    this.range = parseSpan(state.left, state.right) ?? timeline.span;
    const shares = this.span ? latestShares(pieces, this.span.start, this.span.end) :
                               profile.shares;
    this.tally = latestTally(this.owner, shares);
    this.tree = this.view === "bottom-up" ? bottomUp() : topDown;
    this.times = this.tally.byNode(this.tree)(this.measure);
    this.zoomed = this.tree.find(state.zoom);
    while (this.zoomed !== ROOT && !this.times[this.zoomed])
      this.zoomed = this.tree.parent[this.zoomed];
    this.chosenNode = this.showsTable ? ROOT : this.tree.find(state.box);
    const listed = this.showsTable ? frameHashes.indexOf(parseInt(state.function, 36)) : -1;
    this.chosenFrame = listed < 0 ? this.tree.frame[this.chosenNode] : listed;
    this.search = latestSearch(state.search);
    this.matches = latestMatches(this.search, this.tree, this.times);
  }

  /** Whose time is shown, such as "all threads from 1.2 s to 1.35 s". */
  get scope() {
    return this.span ? `${this.owner.name} ${formatSpan(this.span)}` : this.owner.name;
  }
}
