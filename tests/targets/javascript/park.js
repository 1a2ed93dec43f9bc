// Blocks a worker, and then has it say where it was. Error().stack is taken only after the dump,
// since that can make V8 work out positions which it did not have before.
'use strict';
const fs = require('fs');
const { parentPort, workerData } = require('worker_threads');

function report() {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (error, sites) => sites.slice(1).filter((site) => !site.isAsync()).map(
    (site) => [site.getFunctionName(), site.getScriptNameOrSourceURL(), site.getLineNumber()]);
  const tid = Number(fs.readlinkSync('/proc/thread-self').split('/').pop());
  parentPort.postMessage({ tid, frames: Error().stack });
}

exports.armed = true;
exports.park = function park() {
  if (!exports.armed) return 1;
  parentPort.postMessage(null);
  Atomics.wait(workerData.gate, 0, 0); report(); Atomics.wait(workerData.gate, 1, 0);
};
if (process.execArgv.includes('--allow-natives-syntax'))
  new Function('f', '%NeverOptimizeFunction(f)')(exports.park);
