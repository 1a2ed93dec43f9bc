"use strict";

// The timeline's panel, where a span is chosen by dragging, by keys or by typing its ends.

const TICK_SPACING = 70;
const SHORTEST_DRAG = 4;
const EDGE_REACH = 8;
const FIRST_SPAN_PARTS = 10; // The keys start with this part of what is on view.

function describeFineness() {
  const {span, period, laneStep, stackStep, remark} = timeline;
  const coarse = [laneStep > FINEST_STEP && `lanes are right to ${formatTime(laneStep)}`,
                  stackStep > FINEST_STEP && `spans are in steps of ${formatTime(stackStep)}`];
  return [
    period && `Running code was sampled every ${formatTime(period)}.`,
    coarse.some(Boolean) ? `To keep the page small, ${coarse.filter(Boolean).join(" and ")}.` :
                           `Times are in steps of ${formatTime(FINEST_STEP)}.`,
    profile.elapsed - lengthOf(span) > 1e9 &&
        `The timeline has only the last ${formatTime(lengthOf(span))}.`,
    remark && `Also, ${remark}.`,
  ].filter(Boolean).join(" ");
}

class TimelinePanel {
  constructor() {
    this.strip = byId("strip");
    this.fields = ["from", "to"].map(id => /** @type {HTMLInputElement} */ (byId(id)));
    /** @type {{x: number, anchor: number, stall: number | null, moved: boolean} | null} */
    this.drag = null;
    this.drags = 0;
    this.darkMode = matchMedia("(prefers-color-scheme: dark)");
    this.latestLanes = latest((/** @type {Owner} */ owner) => this.nameLanes(new Lanes(owner)));
    /** @type {(...inputs: unknown[]) => void} */
    this.redraw = latest(() => this.draw());
    byId("timeline").hidden = !profile.timeline;
    byId("timeline").style.setProperty("--lane", `${LANE_HEIGHT}px`);
    byId("fineness").textContent = describeFineness();
    for (const {label, colour} of profile.cpuOnly ? ACTIVITIES.slice(0, 1) : ACTIVITIES) {
      const key = create("span", "key", label);
      key.style.borderColor = `var(${colour})`;
      byId("activities").append(key, " ");
    }
    if (timeline.stalls.length)
      byId("activities").append(create("span", "key stalled", "stall"));
    this.fold(innerWidth < 700 || innerHeight < 500);
    this.listen();
  }

  listen() {
    const {strip} = this;
    byId("fold").addEventListener("click", () => {
      this.fold(!byId("chart").hidden);
      this.show();
    });
    byId("magnify").addEventListener("click", () => this.magnify());
    byId("whole").addEventListener("click", () => this.clear());
    byId("lane-names").addEventListener("click", event => {
      const owner = this.lanes.owners[indexAt(event) ?? -1];
      if (owner)
        router.go({owner: owner === scene.owner ? "" : owner.key});
      focusView();
    });
    for (const field of this.fields) {
      field.addEventListener("change", () => {
        const [from, to] = this.fields.map(field => field.value.trim().replace(",", "."));
        this.choose(parseSpan(from, to) ?? (from || to ? scene.span : null));
        this.fillFields();
      });
    }
    strip.addEventListener("pointerdown", event => this.startDrag(event));
    strip.addEventListener("pointermove", event => this.continueDrag(event));
    strip.addEventListener("pointerup", () => this.endDrag());
    strip.addEventListener("pointercancel", () => this.drag = null);
    bindKeys(strip, {
      ArrowLeft: event => this.shift(-1, event.shiftKey),
      ArrowRight: event => this.shift(1, event.shiftKey),
      Enter: () => this.magnify(),
      Escape: () => this.clear(),
    });
    bindKeys(document.body, {
      t: () => {
        this.fold(false);
        this.show();
        strip.focus({preventScroll: true});
      },
    });
    new ResizeObserver(() => this.show()).observe(strip);
    this.darkMode.addEventListener("change", () => this.show());
  }

  get lanes() {
    return this.latestLanes(scene.owner);
  }

  /** @param {boolean} folded */
  fold(folded) {
    byId("chart").hidden = folded;
    byId("fold").setAttribute("aria-expanded", String(!folded));
  }

  /** @param {Lanes} lanes */
  nameLanes(lanes) {
    const buttons = lanes.owners.map((owner, index) => {
      const button = create("button", "", owner.shortName ?? owner.name);
      button.title = owner.name;
      button.tabIndex = -1; // The menu of threads does the same, without a stop for each.
      button.dataset.index = String(index);
      button.setAttribute("aria-pressed", String(ownerHolds(scene.owner, owner)));
      return button;
    });
    if (lanes.hasRest)
      buttons.push(Object.assign(create("button", "", "other threads"), {disabled: true}));
    byId("lane-names").replaceChildren(...buttons);
    const {style} = byId("lanes");
    style.maxHeight = `${lanes.count * LANE_HEIGHT}px`;
    style.height ||= `${LANES_AT_FIRST * LANE_HEIGHT}px`;
    return lanes;
  }

  /**
   * @param {HTMLElement} element
   * @param {Span} span
   */
  place(element, span) {
    element.style.left = `${100 * (span.start - scene.range.start) / lengthOf(scene.range)}%`;
    element.style.width = `${100 * lengthOf(span) / lengthOf(scene.range)}%`;
  }

  draw() {
    const {lanes, strip} = this, {range} = scene;
    lanes.draw(/** @type {HTMLCanvasElement} */ (byId("canvas")), range, strip.clientWidth);
    byId("stall-marks").replaceChildren(...timeline.stalls.map((stall, index) => {
      const mark = create("div", "stall");
      mark.title = describeStall(stall);
      mark.dataset.index = String(index);
      mark.style.top = `${lanes.laneOf(stall.thread) * LANE_HEIGHT}px`;
      this.place(mark, stall.span);
      return mark;
    }).reverse());
    const step = roundUp(Math.max(TICK_SPACING * this.timePerPixel, FINEST_STEP));
    const first = Math.ceil(range.start / step) * step, ticks = [create("span", "")];
    for (let time = first; time < range.end; time += step)
      ticks.push(create("span", "tick", `${formatOffset(time)} s`));
    ticks.forEach((tick, index) =>
        tick.style.width = `${(index ? step : first - range.start) / this.timePerPixel}px`);
    byId("axis").replaceChildren(...ticks);
    const chosen = lanes.owners.findIndex(owner => ownerHolds(scene.owner, owner));
    const box = byId("lanes"), top = chosen * LANE_HEIGHT;
    const isOnView = top >= box.scrollTop && top + LANE_HEIGHT <= box.scrollTop + box.clientHeight;
    if (chosen >= 0 && !isOnView)
      box.scrollTop = top - LANE_HEIGHT;
  }

  fillFields() {
    const {start, end} = scene.span ?? timeline.span;
    [start, end].forEach((time, index) => this.fields[index].value = formatOffset(time));
  }

  show() {
    if (!profile.timeline)
      return;
    const {span, range} = scene, {lanes} = this;
    this.fillFields();
    byId("magnify").hidden = !span || byId("chart").hidden;
    byId("whole").hidden = !span && range === timeline.span;
    byId("selection").hidden = !span;
    if (span)
      this.place(byId("selection"), span);
    if (this.strip.clientWidth)
      this.redraw(lanes, range.start, range.end, this.strip.clientWidth, this.darkMode.matches);
  }

  get timePerPixel() {
    return lengthOf(scene.range) / this.strip.clientWidth;
  }

  /**
   * @param {Span | null} span
   * @param {string} [gesture]
   */
  choose(span, gesture) {
    const [from, to] = span ? [span.start, span.end].map(formatOffset) : ["", ""];
    router.go({from, to, stall: "", ...rangeToShow(span)}, gesture);
  }

  clear() {
    router.go({from: "", to: "", stall: "", left: "", right: ""});
    if (document.activeElement !== this.strip)
      focusView();
  }

  /** Fills the lanes with the span, and half its length on either side. */
  magnify() {
    const {span} = scene;
    if (span)
      router.go(rangeAround(span));
  }

  /**
   * The time under the pointer, in round figures.
   * @param {PointerEvent} event
   */
  timeAt({clientX}) {
    const {left, width} = this.strip.getBoundingClientRect();
    const time = scene.range.start + (clientX - left) * lengthOf(scene.range) / width;
    const step = Math.max(10 ** Math.floor(Math.log10(this.timePerPixel)), FINEST_STEP);
    return Math.min(Math.max(Math.round(time / step) * step, scene.range.start), scene.range.end);
  }

  /**
   * Near an end of the span, a drag moves that end. Elsewhere it makes a new span.
   * @param {PointerEvent} event
   */
  startDrag(event) {
    if (event.button !== 0)
      return;
    const time = this.timeAt(event), {span} = scene;
    const isNear = (/** @type {number} */ end) =>
        Math.abs(end - time) < EDGE_REACH * this.timePerPixel;
    const anchor = span && isNear(span.end) ? span.start :
                   span && isNear(span.start) ? span.end : time;
    this.drag = {x: event.clientX, anchor, stall: indexAt(event), moved: false};
    this.drags++;
    this.strip.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  continueDrag(event) {
    const {drag} = this;
    if (!drag || !(drag.moved ||= Math.abs(event.clientX - drag.x) >= SHORTEST_DRAG))
      return;
    const time = this.timeAt(event);
    const span = clipSpan(Math.min(drag.anchor, time), Math.max(drag.anchor, time));
    if (span)
      this.choose(span, `drag ${this.drags}`);
  }

  endDrag() {
    const {drag} = this;
    this.drag = null;
    if (drag && !drag.moved && drag.stall !== null)
      stallMenu.choose(drag.stall);
    else if (drag && !drag.moved)
      this.choose(null);
  }

  /**
   * Moves the span by its length, or doubles or halves it.
   * @param {number} direction 1 or -1.
   * @param {boolean} resizes
   */
  shift(direction, resizes) {
    const {span, range} = scene, whole = timeline.span, step = timeline.stackStep;
    if (!span) {
      const length = roundUp(lengthOf(range) / FIRST_SPAN_PARTS);
      const start = direction > 0 ? range.start : range.end - length;
      this.choose(snapSpan(clipSpan(start, start + length)), "keys");
    } else if (resizes) {
      const end = span.start + Math.max(lengthOf(span) * 2 ** direction, step);
      this.choose(snapSpan(clipSpan(span.start, end)), "keys");
    } else {
      const start = Math.max(Math.min(span.start + direction * lengthOf(span),
                                      whole.end - lengthOf(span)), whole.start);
      const first = Math.floor(start / step) * step;
      this.choose(clipSpan(first, first + Math.ceil(lengthOf(span) / step) * step), "keys");
    }
  }
}
