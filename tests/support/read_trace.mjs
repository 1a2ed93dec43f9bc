// read_trace.mjs ENGINE_DIRECTORY FILE: prints what the engine of Chromium's Performance panel
// makes of a trace: each thread's tree of frames, and the pairs of asynchronous events.
import { readFileSync } from "node:fs";

const [directory, path] = process.argv.slice(2);
const load = name => import(`${directory}/models/trace/${name}.js`);
const meta = await load("handlers/MetaHandler");
const renderer = await load("handlers/RendererHandler");
const helpers = await load("helpers/Trace");
const { SyntheticEventsManager } = await load("helpers/SyntheticEvents");

const events = JSON.parse(readFileSync(path, "utf8")).traceEvents;
SyntheticEventsManager.createAndActivate(events);
for (const handler of [meta, renderer]) {
  handler.reset();
  events.forEach(handler.handleEvent);
}
await meta.finalize();
await renderer.finalize();

const tree = ({ entry, children }) => [entry.name, entry.ts, entry.dur, children.map(tree)];
const threads = [...renderer.data().processes].flatMap(([pid, { threads }]) =>
  [...threads].map(([tid, thread]) => ({
    pid, tid, process: meta.data().processNames.get(pid).args.name, name: thread.name,
    frames: [...thread.tree?.roots ?? []].map(tree),
  })));
const stalls = helpers.createMatchedSortedSyntheticEvents(events.filter(({ cat }) => cat === "stall"))
  .map(({ name, tid, ts, dur, args }) => [name, tid, ts, dur, args.data.beginEvent.args.cause]);
console.log(JSON.stringify({ threads, stalls }));
