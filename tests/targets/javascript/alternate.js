// Alternates between two chains of calls, and allocates so much that the collector moves or frees
// every closure within milliseconds. Each level's closure is made anew for each call.
// If its argument names a file, it works inside warmUp() until that exists.
'use strict';
const fs = require('fs');
const vm = require('vm');

const DEPTH = 8;
const kept = new Array(20000);

function makeChain(side) {
  let source = `function make0() { return function ${side}_0(kept, n) {
    let sum = 0;
    for (let i = 0; i < 40; i++) sum += [i, n, { i }].map(String).length;
    kept[n % kept.length] = new Array(64).fill(n);
    return sum;
  }; }\n`;
  for (let level = 1; level < DEPTH; level++) {
    source += `function make${level}() { return function ${side}_${level}(kept, n) {
      return make${level - 1}()(kept, n) + 1;
    }; }\n`;
  }
  return vm.runInThisContext(`(() => { ${source} return make${DEPTH - 1}; })()`, `${side}.js`);
}

function work(left, right, isDone) {
  for (let n = 0; n % 256 || !isDone(n); n++) {
    left()(kept, n);
    right()(kept, n);
  }
}

function warmUp(left, right) {
  work(left, right, n => n > 2000);
  fs.writeSync(1, 'ready\n');
  work(left, right, () => !process.argv[2] || fs.existsSync(process.argv[2]));
}

const chains = [makeChain('left'), makeChain('right')];
warmUp(...chains);
work(...chains, () => false);
