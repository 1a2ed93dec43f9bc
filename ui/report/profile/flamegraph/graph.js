"use strict";

// The flame graph: its boxes, and what the pointer and the keys do to them.

const ROW_HEIGHT = matchMedia("(pointer: coarse)").matches ? 28 : 22;
const READABLE_WIDTH = 100;
const ROWS_OF_CONTEXT = 3;
const SHADES = [0, 14, 7, 21]; // Percentages that set neighbours apart.

const latestLayout = latest(
    (/** @type {ConstructorParameters<typeof Layout>} */ ...given) => new Layout(...given));

class Graph {
  constructor() {
    this.viewport = byId("viewport");
    this.boxes = byId("graph");
    this.boxes.style.setProperty("--row", `${ROW_HEIGHT}px`);
    this.touched = false;
    this.zoomedFor = "";
    this.viewport.addEventListener("scroll", () => this.paint());
    this.boxes.addEventListener("pointerdown", event => {
      this.touched = event.pointerType !== "mouse";
    });
    this.boxes.addEventListener("click", event => this.click(event));
    bindKeys(this.viewport, {
      ArrowLeft: () => this.moveAlongRow(-1),
      ArrowRight: () => this.moveAlongRow(1),
      ArrowUp: () => this.choose(scene.tree.parent[this.cursor]),
      ArrowDown: () => this.moveDown(),
      Enter: () => this.zoom(this.cursor),
    });
  }

  get layout() {
    const {tree, times, zoomed, matches} = scene;
    return latestLayout(tree, times, zoomed, matches, this.boxes.clientWidth);
  }

  /** Where the keys start from: the chosen node, or the last on the way to it that has a box. */
  get cursor() {
    const {layout} = this;
    let node = scene.chosenNode;
    while (node !== ROOT && layout.locate(node).index < 0)
      node = scene.tree.parent[node];
    return node;
  }

  show() {
    byId("flames").hidden = scene.showsTable;
    if (scene.showsTable)
      return;
    const {rows, ruler} = this.layout;
    this.boxes.style.height = `${(rows.length + 1) * ROW_HEIGHT}px`;
    byId("ruler").replaceChildren(...ruler.map(box => this.place(create("div", "mark"), box)));
    // The rows that were on view may now be all but empty.
    const zoomedFor = [scene.view, scene.measure, scene.owner.key, scene.zoomed].join();
    if (zoomedFor !== this.zoomedFor)
      this.scrollToZoomed();
    this.zoomedFor = zoomedFor;
    this.paint();
  }

  scrollToZoomed() {
    const top = scene.tree.depth[scene.zoomed] * ROW_HEIGHT;
    const offset = top - this.viewport.scrollTop;
    if (offset < 0 || offset > this.viewport.clientHeight / 2)
      this.viewport.scrollTop = top - ROWS_OF_CONTEXT * ROW_HEIGHT;
  }

  /** @param {number} node */
  scrollTo(node) {
    const {clientHeight, scrollTop} = this.viewport;
    const margin = Math.min(ROWS_OF_CONTEXT * ROW_HEIGHT, clientHeight / 3);
    const top = scene.tree.depth[node] * ROW_HEIGHT;
    this.viewport.scrollTop =
        Math.min(Math.max(scrollTop, top + ROW_HEIGHT + margin - clientHeight), top - margin);
    this.paint();
  }

  /**
   * @param {HTMLElement} element
   * @param {Box} box
   */
  place(element, {left, width}) {
    element.style.left = `${100 * left}%`;
    element.style.width = `${100 * width}%`;
    return element;
  }

  /**
   * @param {Box} box
   * @param {number} pixels The graph's width.
   */
  createBox(box, pixels) {
    const {tree, tally, search, zoomed, chosenNode} = scene;
    const {node} = box, frame = tree.frameOf(node);
    const element = create("div", `frame ${frame.kind ?? (frame.module ? "" : "label")}`,
                           labelFor(frame.name, box.width * pixels));
    element.classList.toggle("match", search?.frames[tree.frame[node]] === true);
    element.classList.toggle("ancestor", tree.depth[node] < tree.depth[zoomed]);
    element.classList.toggle("chosen", node === chosenNode);
    element.style.setProperty("--shade", `${SHADES[frame.name.length % SHADES.length]}%`);
    presentation.paint(scene, element, tally.ofNode(tree, node));
    return element;
  }

  /** Only the rows on view have elements, so that any depth scrolls freely. */
  paint() {
    if (scene.showsTable)
      return;
    const {rows, marks, pixels} = this.layout;
    const first = Math.max(Math.floor(this.viewport.scrollTop / ROW_HEIGHT) - 1, 0);
    const end = first + Math.ceil(this.viewport.clientHeight / ROW_HEIGHT) + 2;
    const elements = document.createDocumentFragment();
    /** @type {(element: HTMLElement, box: Box) => void} */
    const add = (element, box) => {
      element.dataset.index = String(box.node);
      element.style.top = `${scene.tree.depth[box.node] * ROW_HEIGHT}px`;
      elements.append(this.place(element, box));
    };
    rows.slice(first, end).flat().forEach(box => add(this.createBox(box, pixels), box));
    marks.slice(first, end).flat().forEach(box => add(create("div", "mark"), box));
    this.boxes.replaceChildren(rows.length ? elements : "No time was recorded here.");
  }

  /**
   * A finger cannot hover, so its first tap only asks for the figures.
   * @param {MouseEvent} event
   */
  click(event) {
    const node = indexAt(event);
    if (node === null)
      return;
    if (/** @type {Element} */ (event.target).matches(".mark"))
      this.reveal(scene.matches.nodes.find(match => match >= node) ?? node);
    else if (this.touched && node !== scene.chosenNode && node > scene.zoomed)
      router.amend({box: scene.tree.keyOf(node)});
    else
      this.zoom(node);
  }

  /** @param {number} node */
  zoom(node) {
    const key = scene.tree.keyOf(node);
    router.go({zoom: key, box: key});
  }

  zoomOut() {
    router.go({zoom: ""});
    this.viewport.scrollTop = 0;
    this.paint();
  }

  /** @param {number} node */
  choose(node) {
    router.amend({box: scene.tree.keyOf(node)});
    this.scrollTo(node);
  }

  /**
   * Chooses it, zoomed in no further than it takes to read its name.
   * @param {number} node
   * @param {string} [gesture]
   */
  reveal(node, gesture) {
    const {tree, times} = scene;
    const widest = times[node] * this.layout.pixels / READABLE_WIDTH;
    const zoomed = tree.trailTo(node).find(step => times[step] <= widest) ?? node;
    router.go({zoom: tree.keyOf(zoomed), box: tree.keyOf(node)}, gesture);
    this.scrollTo(node);
  }

  /** @param {number} direction 1 or -1. */
  stepThroughMatches(direction) {
    if (scene.matches.nodes.length)
      this.reveal(scene.matches.next(scene.chosenNode, direction), "stepping");
  }

  /** @param {number} direction 1 or -1. */
  moveAlongRow(direction) {
    const {row, index} = this.layout.locate(this.cursor);
    this.choose(row[index + direction]?.node ?? this.cursor);
  }

  /** To the widest box below. */
  moveDown() {
    const {cursor, layout} = this, {tree, times, zoomed} = scene;
    const below = cursor < zoomed ? [layout.rows[tree.depth[cursor] + 1][0].node] :
                                    tree.children(cursor).filter(child => times[child]);
    if (!below.length)
      return;
    const widest = below.reduce((best, child) => times[child] > times[best] ? child : best);
    if (layout.locate(widest).index < 0)
      this.reveal(widest);
    else
      this.choose(widest);
  }
}
