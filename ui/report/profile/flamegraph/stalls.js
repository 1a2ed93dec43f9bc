"use strict";

// The menu of stalls. Choosing one narrows the page to its thread and its span.

/** @param {Stall} stall */
function describeStall({span, length, isOpen, threadName, text}) {
  return `${isOpen ? "At least " : ""}${formatTime(length)} at ${formatOffset(span.start)} s: ` +
      `${threadName} ${text}`;
}

function describeStallCount() {
  const {stalls, hasMoreStalls, shortestStall} = timeline;
  if (!stalls.length)
    return `No stall of ${formatTime(shortestStall)} or more`;
  const count = formatCount(stalls.length, "stall", "stalls");
  return `${hasMoreStalls ? "The longest " : ""}${count}, of up to ${formatTime(stalls[0].length)}`;
}

class StallMenu {
  constructor() {
    this.menu = /** @type {HTMLSelectElement} */ (byId("stalls"));
    this.menu.hidden = !timeline.stalls.length && !timeline.shortestStall;
    this.menu.disabled = !timeline.stalls.length;
    for (const text of [describeStallCount(), ...timeline.stalls.map(describeStall)])
      this.menu.append(create("option", "", text));
    this.menu.addEventListener("change", () => this.choose(this.menu.selectedIndex - 1));
    byId("holder").addEventListener("click", () => this.swapThreads());
    bindKeys(document.body, {
      s: () => this.choose(this.menu.selectedIndex % timeline.stalls.length),
      o: () => this.swapThreads(),
    });
  }

  /** The stall's holder; or once that is shown, its own thread again. */
  get otherParty() {
    const {stall} = scene, holder = stall && ownerOfThread(stall.holder);
    return stall && holder === scene.owner ? ownerOfThread(stall.thread) : holder;
  }

  /** @param {number} index Anything else means no stall. */
  choose(index) {
    const stall = timeline.stalls[index];
    if (!stall) {
      if (scene.stall)
        router.go({stall: "", owner: ""});
      return;
    }
    router.go({
      stall: String(index + 1), owner: ownerOfThread(stall.thread)?.key ?? "", measure: "",
      from: "", to: "", zoom: "", box: "", ...rangeToShow(stall.span),
    });
  }

  swapThreads() {
    if (this.otherParty)
      router.go({owner: this.otherParty.key, zoom: "", box: ""});
  }

  show() {
    const {stall, owner} = scene;
    this.menu.selectedIndex = stall ? timeline.stalls.indexOf(stall) + 1 : 0;
    byId("stall").hidden = !stall;
    if (!stall)
      return;
    setText(byId("stall-text"), [describeStall(stall), stall.cause].filter(Boolean).join("; "));
    byId("holder").hidden = !this.otherParty;
    setText(byId("holder"),
            owner === ownerOfThread(stall.holder) ? "Show the waiter" : "Show the holder");
  }
}
