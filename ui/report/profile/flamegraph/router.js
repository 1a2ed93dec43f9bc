"use strict";

// All that the user has chosen. It lives in the URL, so Back, Forward and links work.

const BLANK_STATE = {
  view: "", measure: "", owner: "", zoom: "", box: "", function: "", sort: "", search: "",
  from: "", to: "", stall: "", left: "", right: "",
};
// Browsers refuse a flood of changes to the URL, so the rest of a burst waits for a pause.
const BURST_CHANGES = 8;
const PAUSE_MS = 300;

/** @typedef {typeof BLANK_STATE} State An empty or unknown value means the default. */

class Router {
  /** @param {() => void} show Is called after each change. */
  constructor(show) {
    this.show = show;
    this.state = this.read();
    this.gesture = "";
    this.burst = 0;
    this.timer = 0;
    addEventListener("popstate", () => {
      this.state = this.read();
      this.gesture = "";
      show();
    });
  }

  /** @returns {State} */
  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const values = Object.keys(BLANK_STATE).map(key => [key, given.get(key) ?? ""]);
    return Object.fromEntries(values);
  }

  /** @param {State} state */
  urlOf(state) {
    const hash = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
    return Object.assign(new URL(location.href), {hash: String(hash)}).href;
  }

  save() {
    if (this.urlOf(this.state) !== location.href)
      history.replaceState(null, "", this.urlOf(this.state));
  }

  /**
   * A change that Back undoes.
   * @param {Partial<State>} change
   * @param {string} gesture Changes in a row that have the same, as in typing, are undone as one.
   */
  go(change, gesture = "") {
    const url = this.urlOf({...this.state, ...change});
    if (url === this.urlOf(this.state))
      return;
    if (!gesture || gesture !== this.gesture) {
      this.save();
      history.pushState(null, "", url);
    }
    if (!gesture)
      this.burst = 0;
    this.gesture = gesture;
    this.amend(change);
  }

  /**
   * A change that is too slight for a step of its own.
   * @param {Partial<State>} change
   */
  amend(change) {
    this.state = {...this.state, ...change};
    if (++this.burst <= BURST_CHANGES)
      this.save();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.burst = 0;
      this.save();
    }, PAUSE_MS);
    this.show();
  }
}
