// Does the one thing that its argument names.
'use strict';
const fs = require('fs');

function ready() {
  fs.writeSync(1, 'ready\n');
}

function twoLoops(count) {
  let sum = 0;
  for (let i = 0; i < 3 * count; i++) sum = (sum * 31 + i) | 0; // THREE QUARTERS
  for (let i = 0; i < count; i++) sum = (sum * 31 + i) | 0; // ONE QUARTER
  return sum;
}

const doings = {
  crash() {
    process.abort(); // CRASH
  },
  opens() {
    try {
      fs.openSync('/no/such/file'); // OPEN
    } catch {}
  },
  loops() {
    for (let round = 0; ; round++) {
      globalThis.sum = twoLoops(20000);
      if (round === 200)
        ready();
    }
  },
  compiles() {
    const pause = () => {
      ready();
      fs.readSync(0, Buffer.alloc(1));
    };
    pause();
    process.on('exit', pause).argv.pop();
    require('/usr/share/nodejs/typescript/lib/tsc.js');
  },
  evaluates() {
    eval('(function spins() { ready(); for (;;); })()');
  },
  matches() {
    const text = 'a'.repeat(2000);
    ready();
    for (;;)
      /(a-secret|a)+b/.test(text);
  },
  webAssembly() {
    const bytes = Buffer.from('0061736d0100000001040160000003020100070501016700000a090107' +
                              '0003400c000b0b', 'hex');
    const { g } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
    ready();
    g();
  },
};

doings[process.argv[2]]();
