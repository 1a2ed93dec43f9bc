"use strict";

// Text from the profile goes into the page only as textContent, never as markup.

const ROW_HEIGHT = 22;
const NARROWEST_BOX = 1.5;
const NARROWEST_LABEL = 32;
const CHARACTER_WIDTH = 7;
const TOOLTIP_GAP = 14;
const SHADES = [0, 14, 7, 21]; // Percentages that set neighbours apart.
// What a bracket follows when it opens arguments, rather than being part of a name.
const NAME_END = /(\w(?<!operator)|operator(<<|\(\)|[^\w<(]+))$/;

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} text
 */
function create(tag, text) {
  return Object.assign(document.createElement(tag), {textContent: text});
}

/** @type {Profile} */
const profile = JSON.parse(byId("profile").textContent ?? "");
const tree = new Tree(profile);
const viewport = byId("viewport");
const graph = byId("graph");
const tooltip = byId("tooltip");
const search = /** @type {HTMLInputElement} */ (byId("search"));
const cpuButton = /** @type {HTMLInputElement} */ (byId("cpu"));
const ownerMenu = /** @type {HTMLSelectElement} */ (byId("owner"));
const owners = listOwners();

let zoomed = ROOT;
let graphWidth = 0;
/** @type {ReturnType<Tree["layOut"]>} */
let rows = [];
/** @type {boolean[]} By frame. */
let matches = [];

function times() {
  return cpuButton.checked ? tree.cpu : tree.wall;
}

/** @param {number} nanoseconds */
function formatTime(nanoseconds) {
  if (nanoseconds >= 1e9)
    return `${(nanoseconds / 1e9).toFixed(2)} s`;
  if (nanoseconds >= 1e6)
    return `${(nanoseconds / 1e6).toFixed(1)} ms`;
  return `${Math.round(nanoseconds / 1e3)} \u00b5s`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** What the menu offers: everything, each of several processes, and each thread. */
function listOwners() {
  /** @type {Map<number, Thread[]>} */
  const processes = new Map();
  for (const thread of profile.threads) {
    if (!processes.get(thread.processNumber)?.push(thread))
      processes.set(thread.processNumber, [thread]);
  }
  /** @type {{label: string, threads: Thread[] | null}[]} */
  const list = [{label: "All threads", threads: null}];
  const several = processes.size > 1;
  const indent = several ? "\u2003" : "";
  for (const threads of processes.values()) {
    if (several)
      list.push({label: `${threads[0].process} (process ${threads[0].pid})`, threads});
    for (const thread of several && threads.length === 1 ? [] : threads)
      list.push({label: `${indent}${thread.name} (${thread.tid})`, threads: [thread]});
  }
  return list;
}

/**
 * Leaves out template arguments and parameters, so that the function's own name shows.
 * @param {string} name
 */
function withoutArguments(name) {
  let short = "";
  let depth = 0;
  for (const piece of name.split(/(->|[<>()])/)) {
    const opens = piece === "<" || piece === "(";
    if (depth > 0)
      depth += opens ? 1 : piece === ">" || piece === ")" ? -1 : 0;
    else if (opens && NAME_END.test(short))
      depth = 1;
    else
      short += piece;
  }
  return depth ? name : short;
}

/**
 * As much of a name as fits, giving up its arguments first and then its outer scopes.
 * @param {string} name
 * @param {number} pixels
 */
function labelFor(name, pixels) {
  const room = pixels / CHARACTER_WIDTH;
  if (pixels < NARROWEST_LABEL)
    return "";
  if (name.length <= room)
    return name;
  const scopes = withoutArguments(name).split("::");
  let label = scopes.pop() ?? "";
  while (scopes.length && scopes[scopes.length - 1].length + "::".length + label.length <= room)
    label = `${scopes.pop()}::${label}`;
  return label;
}

/** @param {{node: number, left: number, width: number}} box */
function createBox({node, left, width}) {
  const frame = tree.frameOf(node);
  const box = create("div", labelFor(frame.name, width * graphWidth));
  box.className = `frame ${frame.kind ?? (frame.module ? "" : "label")}`;
  box.classList.toggle("match", matches[tree.frame[node]]);
  box.classList.toggle("ancestor", tree.depth[node] < tree.depth[zoomed]);
  box.dataset.node = String(node);
  const onCpu = Math.min(times()[node] ? tree.cpu[node] / times()[node] : 0, 1);
  box.style.cssText = `top: ${tree.depth[node] * ROW_HEIGHT}px; left: ${100 * left}%;
      width: ${100 * width}%; --on-cpu: ${100 * onCpu}%;
      --shade: ${SHADES[frame.name.length % SHADES.length]}%`;
  return box;
}

/** Only the rows on view have elements, so that any depth scrolls freely. */
function paint() {
  const first = Math.max(Math.floor(viewport.scrollTop / ROW_HEIGHT) - 1, 0);
  const count = Math.ceil(viewport.clientHeight / ROW_HEIGHT) + 2;
  const boxes = document.createDocumentFragment();
  for (const box of rows.slice(first, first + count).flat())
    boxes.append(createBox(box));
  graph.replaceChildren(rows.length ? boxes : "No time was recorded here.");
  tooltip.hidden = true;
}

/** The search is for plain text, since names are full of what a pattern would take as its own. */
function findMatches() {
  const text = search.value.trim().toLowerCase();
  matches = tree.frames.map(
      frame => text !== "" && frame.kind !== "root" && frame.name.toLowerCase().includes(text));
  const share = formatShare(tree.timeUnder(matches, times()), times()[ROOT]);
  byId("matched").textContent = text ? `${share} match` : "";
}

function redraw() {
  while (zoomed !== ROOT && !times()[zoomed])
    zoomed = tree.parent[zoomed];
  graphWidth = graph.clientWidth;
  rows = tree.layOut(zoomed, times(), NARROWEST_BOX / graphWidth);
  graph.style.height = `${rows.length * ROW_HEIGHT}px`;
  byId("summary").textContent = `${formatTime(times()[ROOT])} of ` +
      `${cpuButton.checked ? "CPU" : "wall-clock"} time, summed over threads; ` +
      `${formatTime(profile.elapsed)} recorded`;
  byId("legend").hidden = cpuButton.checked;
  findMatches();
  paint();
}

function chooseOwner() {
  const threads = owners[ownerMenu.selectedIndex].threads;
  tree.weigh(threads && new Set(threads.map(thread => thread.number)));
  redraw();
}

/** @param {number} node */
function describe(node) {
  const frame = tree.frameOf(node);
  const facts = document.createElement("dl");
  const addFact = (/** @type {string} */ label, /** @type {number} */ time, whole = times()) =>
      facts.append(create("dt", label),
                   create("dd", `${formatTime(time)}, ${formatShare(time, whole[ROOT])}`));
  if (!profile.cpuOnly)
    addFact("Wall-clock", tree.wall[node], tree.wall);
  addFact("CPU", tree.cpu[node], tree.cpu);
  addFact(cpuButton.checked ? "Own CPU" : "Own wall-clock", tree.selfTime(node, times()));
  const place = [frame.kind === "root" ? "" : frame.kind, frame.module, frame.file];
  return [create("strong", frame.name), create("p", place.filter(Boolean).join(" \u00b7 ")), facts];
}

/** @param {Event} event */
function nodeAt(event) {
  const node = /** @type {HTMLElement} */ (event.target).dataset.node;
  return node === undefined ? null : Number(node);
}

/** @param {MouseEvent} event */
function showTooltip(event) {
  const node = nodeAt(event);
  tooltip.hidden = node === null;
  if (node === null)
    return;
  tooltip.replaceChildren(...describe(node));
  const below = event.clientY + TOOLTIP_GAP;
  const above = event.clientY - TOOLTIP_GAP - tooltip.offsetHeight;
  const top = below + tooltip.offsetHeight > innerHeight ? Math.max(above, 0) : below;
  const left = Math.min(event.clientX + TOOLTIP_GAP, innerWidth - tooltip.offsetWidth);
  tooltip.style.cssText = `left: ${left}px; top: ${top}px`;
}

/** @param {number | null} node */
function zoom(node) {
  zoomed = node ?? zoomed;
  redraw();
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  if (event.target === search) {
    if (event.key === "Escape") {
      search.value = "";
      viewport.focus();
      redraw();
    }
  } else if (event.key === "Escape") {
    zoom(ROOT);
  } else if (event.key === "/") {
    event.preventDefault();
    search.focus();
  }
}

function fillHeader() {
  document.title = `${profile.title} \u2013 livestack`;
  byId("title").textContent = profile.title;
  byId("remarks").textContent =
      Object.entries(profile.remarks).map(([kind, reason]) => `${kind}: ${reason}.`).join(" ");
  byId("clocks").hidden = cpuButton.checked = profile.cpuOnly;
  byId("kernel-key").hidden = !profile.frames.some(frame => frame.kind === "kernel");
  ownerMenu.hidden = profile.threads.length < 2;
  for (const owner of owners)
    ownerMenu.append(create("option", owner.label));
}

fillHeader();
chooseOwner();
viewport.focus();
byId("controls").addEventListener("submit", event => event.preventDefault());
byId("clocks").addEventListener("change", redraw);
ownerMenu.addEventListener("change", chooseOwner);
search.addEventListener("input", redraw);
viewport.addEventListener("scroll", paint);
graph.addEventListener("click", event => zoom(nodeAt(event)));
graph.addEventListener("mousemove", showTooltip);
graph.addEventListener("mouseleave", () => tooltip.hidden = true);
addEventListener("keydown", handleKey);
addEventListener("resize", redraw);
