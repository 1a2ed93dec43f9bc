// Compiles and drops two scripts of one shape, so that each takes the other's addresses.
// It needs --expose-gc.
'use strict';
const vm = require('vm');

function source(side, serial) {
  return `(function from_${side}(rounds) {
    const inner_${side} = () => { let sum = 0; for (let i = 0; i < 300; i++) sum += [i].length; };
    for (let i = 0; i < rounds; i++) inner_${side}();
  }) // ${serial}`;
}

// A few run for long enough to be read in time on a crowded machine.
const rounds = serial => serial % 5 ? 100 : 5000;

function even(serial) {
  vm.runInThisContext(source('even', serial), 'even.js')(rounds(serial));
}

function oddd(serial) {
  vm.runInThisContext(source('oddd', serial), 'oddd.js')(rounds(serial));
}

require('fs').writeSync(1, 'ready\n');
for (let serial = 1e6; ; serial++) {
  (Math.random() < 0.5 ? even : oddd)(serial);
  if (serial % 8 === 0)
    gc({ type: 'major', execution: 'sync', flavor: 'last-resort' });
}
