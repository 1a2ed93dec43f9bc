"use strict";

// Starts the page. Its parts ask `router` for a change, and then all show the new scene.

const router = new Router(show);
let scene = new Scene(router.state);
const graph = new Graph();
const table = new FunctionTable();
const details = new Details();
const controls = new Controls();
const timelinePanel = new TimelinePanel();
const stallMenu = new StallMenu();

function show() {
  scene = new Scene(router.state);
  table.show();
  controls.show();
  details.show();
  stallMenu.show();
  timelinePanel.show();
  graph.show(); // It takes the room that the others leave.
}

function focusView() {
  (scene.showsTable ? table : graph).viewport.focus({preventScroll: true});
}

show();
focusView();
if (!scene.showsTable && scene.chosenNode !== ROOT)
  graph.scrollTo(graph.cursor);
new ResizeObserver(() => graph.show()).observe(graph.viewport);
