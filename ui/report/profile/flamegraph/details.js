"use strict";

// The name and figures of a box or a function: in a panel for the chosen one, and under the mouse.

const TOOLTIP_GAP = 14;

/** @param {number} frame */
function describePlace(frame) {
  const {kind, module, file} = profile.frames[frame];
  return [kind === "process" && kind, module, file].filter(Boolean).join(" \u00b7 ");
}

/**
 * @param {number} frame
 * @param {number} node The root, if no box is meant.
 */
function createFigures(frame, node) {
  const {tally, tree, times, zoomed} = scene;
  /** @type {[string, Figures][]} */
  const rows = [];
  if (node !== ROOT || frame === ROOT_FRAME)
    rows.push(["This box", tally.ofNode(tree, node)]);
  if (isFunction(frame)) {
    if (node !== ROOT && tree === topDown)
      rows.push(["This box, own", tally.ownOfNode(node)]);
    rows.push(["All stacks, total", tally.ofFunction(frame, "total")],
              ["All stacks, own", tally.ofFunction(frame, "own")]);
  }
  let caption = presentation.caption(scene);
  if (zoomed !== ROOT && node > zoomed && node < tree.after(zoomed))
    caption += ` This box is ${formatShare(times[node], times[zoomed])} of the zoomed one.`;
  const headings = presentation.headings(scene).map(text => create("th", "figure", text));
  return create("table", "figures", create("caption", "", caption),
                create("tr", "", create("td", ""), ...headings),
                ...rows.map(([label, figures]) => create("tr", "", create("th", "", label),
                                                         ...presentation.cells(scene, figures))));
}

class Details {
  constructor() {
    this.tooltip = byId("tooltip");
    byId("details").style.setProperty("--lines", String(presentation.headings(scene).length + 1));
    /** @type {(...inputs: unknown[]) => number | undefined} */
    this.findLeader = latest(() => listFunctions(null, "").find(
        frame => profile.frames[frame].module && presentation.columns[0].value(scene, frame) > 0));
    byId("copy").addEventListener("click", () => {
      // Unlike navigator.clipboard, this also works on a page that is served by plain HTTP.
      getSelection()?.selectAllChildren(byId("name"));
      document.execCommand("copy");
    });
    byId("find").addEventListener("click", () => this.findInGraph());
    byId("callers").addEventListener("click", () => this.showCallers());
    byId("leader").addEventListener("click", () => {
      const key = frameKey(this.leader ?? ROOT_FRAME);
      router.go({view: "functions", function: key, zoom: "", box: "", sort: "", search: ""});
      focusView();
    });
    byId("graph").addEventListener("pointermove", event => this.showTooltip(event));
    byId("graph").addEventListener("pointerleave", () => this.tooltip.hidden = true);
    byId("viewport").addEventListener("scroll", () => this.tooltip.hidden = true);
  }

  get leader() {
    return this.findLeader(scene.tally, scene.measure);
  }

  show() {
    const {chosenFrame: frame, tally, measure} = scene;
    this.tooltip.hidden = true;
    setText(byId("name"), profile.frames[frame].name);
    setText(byId("place"), describePlace(frame));
    byId("figures").replaceChildren(createFigures(frame, scene.chosenNode));
    byId("copy").hidden = frame === ROOT_FRAME;
    byId("find").hidden = !isFunction(frame);
    byId("callers").hidden = !presentation.views["bottom-up"] || !isFunction(frame) ||
        !tally.byFunction(measure).own[frame];
    byId("zoom-out").hidden = scene.zoomed === ROOT || scene.showsTable;
    const leader = frame === ROOT_FRAME ? this.leader : undefined;
    byId("leader").hidden = leader === undefined;
    setText(byId("leader"), leader === undefined ? "" :
        `${presentation.leader}: ${withoutArguments(profile.frames[leader].name)}`);
  }

  /** @param {PointerEvent} event */
  showTooltip(event) {
    const {tooltip} = this, node = event.pointerType === "mouse" ? indexAt(event) : null;
    tooltip.hidden = node === null;
    if (node === null)
      return;
    const frame = scene.tree.frame[node];
    if (/** @type {Element} */ (event.target).matches(".mark"))
      tooltip.replaceChildren("Matches that are too narrow to see. Click to zoom in.");
    else
      tooltip.replaceChildren(create("strong", "", profile.frames[frame].name),
                              create("p", "", describePlace(frame)), createFigures(frame, node));
    const below = event.clientY + TOOLTIP_GAP;
    const above = event.clientY - TOOLTIP_GAP - tooltip.offsetHeight;
    const top = below + tooltip.offsetHeight > innerHeight ? Math.max(above, 0) : below;
    const left = Math.min(event.clientX + TOOLTIP_GAP, innerWidth - tooltip.offsetWidth);
    tooltip.style.cssText = `left: ${left}px; top: ${top}px`;
  }

  findInGraph() {
    const search = exactPattern(profile.frames[scene.chosenFrame].name);
    router.go({view: "", zoom: "", box: "", search}, "stepping");
    graph.stepThroughMatches(1);
    focusView();
  }

  showCallers() {
    const tree = bottomUp();
    const leaf = tree.children(ROOT).find(node => tree.frame[node] === scene.chosenFrame);
    const key = tree.keyOf(leaf ?? ROOT);
    router.go({view: "bottom-up", zoom: key, box: key});
    focusView();
  }
}
