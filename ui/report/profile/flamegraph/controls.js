"use strict";

// The header and the footer.

/** @type {Record<string, string>} */
const HINTS = {
  "top-down": "Callers are above what they call. Click or Enter zooms in, and Esc out.",
  "bottom-up": "The first row is own time, and callers are below. Click or Enter zooms in.",
  "functions": "Choose a heading to sort, and a row for its details.",
};

class Controls {
  constructor() {
    document.title = `${profile.title} \u2013 livestack`;
    byId("title").textContent = profile.title;
    byId("remarks").textContent =
        Object.entries(profile.remarks).map(([kind, reason]) => `${kind}: ${reason}.`).join(" ");
    byId("kernel-key").hidden = !profile.frames.some(frame => frame.kind === "kernel");
    this.checkView = createChoice("views", presentation.views, (view, byPointer) =>
        this.choose(view === scene.view ? {} : {view, zoom: "", box: ""}, byPointer));
    this.checkMeasure = createChoice("measures", presentation.measures, (measure, byPointer) =>
        this.choose(measure === scene.measure ? {} : {measure}, byPointer));

    this.menu = /** @type {HTMLSelectElement} */ (byId("owner"));
    this.menu.hidden = profile.threads.length < 2;
    owners.forEach(() => this.menu.append(create("option", "")));
    this.menu.addEventListener(
        "change", () => router.go({owner: owners[this.menu.selectedIndex].key}));
    /** @type {(...inputs: unknown[]) => void} */
    this.relabelMenu = latest(() => this.labelMenu());

    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.search.addEventListener(
        "input", () => router.go({search: this.search.value}, "typing"));
    byId("previous").addEventListener("click", () => this.step(-1));
    byId("next").addEventListener("click", () => this.step(1));
    byId("zoom-out").addEventListener("click", () => {
      graph.zoomOut();
      focusView();
    });
    bindKeys(this.search, {
      Enter: event => this.step(event.shiftKey ? -1 : 1),
      Escape: () => {
        router.go({search: ""});
        focusView();
      },
    });
    bindKeys(document.body, {
      "/": () => {
        this.search.focus();
        this.search.select();
      },
      "n": () => this.step(1),
      "N": () => this.step(-1),
      "Escape": () => graph.zoomOut(),
    });
  }

  /**
   * @param {Partial<State>} change
   * @param {boolean} byPointer Then any arrow keys are meant for the view, not for the buttons.
   */
  choose(change, byPointer) {
    router.go(change);
    if (byPointer)
      focusView();
  }

  /** @param {number} direction 1 or -1. */
  step(direction) {
    if (scene.showsTable)
      table.move(direction);
    else
      graph.stepThroughMatches(direction);
  }

  labelMenu() {
    const byThread = scene.tally.byThread[scene.measure] ?? new Map();
    owners.forEach(({name, threads, level}, index) => {
      const time = [...threads ?? byThread.keys()].reduce(
          (sum, thread) => sum + (byThread.get(thread) ?? 0), 0);
      this.menu.options[index].textContent =
          `${"\u2003".repeat(level)}${formatTime(time)} \u00b7 ${name}`;
    });
  }

  describeMatches() {
    const {search, matches, times, chosenNode} = scene;
    if (!search)
      return "";
    const manner = search.manner && `, ${search.manner}`;
    if (!matches.nodes.length)
      return `No match${search.frames.length ? ` in ${presentation.whole(scene)}` : manner}`;
    const rank = matches.rank(chosenNode);
    const count = scene.showsTable ? formatCount(table.frames.length, "function", "functions") :
                                     formatCount(matches.nodes.length, "box", "boxes");
    return `${rank ? `${rank.toLocaleString("en")} of ` : ""}${count}${manner}: ` +
        `${formatShare(matches.time, times[ROOT])} of ${presentation.whole(scene)}`;
  }

  show() {
    this.checkView(scene.view);
    this.checkMeasure(scene.measure);
    this.relabelMenu(scene.tally, scene.measure);
    this.menu.selectedIndex = owners.indexOf(scene.owner);
    if (this.search.value !== scene.state.search)
      this.search.value = scene.state.search;
    setText(byId("matched"), this.describeMatches());
    byId("previous").hidden = byId("next").hidden = !scene.matches.nodes.length;
    setText(byId("summary"), presentation.summary(scene));
    setText(byId("hint"), HINTS[scene.view]);
    byId("legend").replaceChildren(...presentation.legend(scene));
    byId("keys").hidden = scene.showsTable;
  }
}
