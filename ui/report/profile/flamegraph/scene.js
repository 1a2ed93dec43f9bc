"use strict";

// What a state means for this profile. Controls and views all show a scene, so they agree.

const VIEWS = {"top-down": "Top-down", "bottom-up": "Bottom-up", "functions": "Functions"};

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
const latestTally = latest(presentation.count);
const latestSearch = latest(searchFrames);
const latestMatches = latest(
    (/** @type {ConstructorParameters<typeof Matches>} */ ...given) => new Matches(...given));

class Scene {
  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.view = keyOrFirst(VIEWS, state.view);
    this.showsTable = this.view === "functions";
    /** @type {Series} What widths and shares stand for. */
    this.measure = keyOrFirst(presentation.measures, state.measure);
    this.owner = owners.find(owner => owner.key === state.owner) ?? owners[0];
    this.tally = latestTally(this.owner);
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

  /** Whose time is shown, such as "all threads". */
  get scope() {
    return this.owner.name;
  }
}
