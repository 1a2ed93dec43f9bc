// One worker in each pose. After a line of input, it prints what each says of its own stack.
// It needs --allow-natives-syntax, to choose the compiler.
'use strict';
const vm = require('vm');
const { Worker, isMainThread, workerData } = require('worker_threads');
const parking = require('./park.js');
const { park } = parking;

function leaf(x) {
  const y = x + 1;
  return park() + y;
}

function middle(x) {
  if (x < 0)
    return leaf(-x);
  return leaf(x) +
    1;
}

function top(x) {
  const doubled = x * 2;
  return [doubled].map((item) =>
    middle(item))[0];
}

function warm(f, ...others) {
  parking.armed = false;
  for (const each of [f, ...others])
    %PrepareFunctionForOptimization(each);
  for (let i = -20; i < 20; i++)
    f(i);
}

function run(f) {
  f(1);
  parking.armed = true;
  f(1);
}

function caller(x) {
  const sum = x + 2;
  return middle(sum) + 1;
}

function deoptimizer() {
  if (parking.armed) {
    %DeoptimizeFunction(outdated);
  }
  return park();
}

function inlinedIntoOutdated() {
  return deoptimizer() + 1;
}

function outdated(x) {
  const sum = inlinedIntoOutdated();
  return sum + middle(x);
}

function optimize(f) {
  %OptimizeFunctionOnNextCall(f);
}

function optimizeWithMaglev(f) {
  %OptimizeMaglevOnNextCall(f);
}

const poses = {
  interpreted: () => top(1),
  baseline() {
    // So many variables need wide operands, and so many captured ones a table of names.
    const names = Array.from({ length: 300 }, (_, i) => `v${i}`);
    const wide = vm.runInThisContext(
      `(function wide(f) {\n${names.map((name) => `let ${name} = f.length + 1e5;\n`).join('')}` +
      `f(() => ${names.slice(200).join(' + ')});\nreturn ${names.join(' + ')};\n})`, 'wide.js');
    warm(top);
    for (const f of [top, middle, leaf, wide])
      %CompileBaseline(f);
    parking.armed = true;
    wide(top);
  },
  turbofan() {
    warm(caller, middle, leaf);
    optimize(caller);
    run(caller);
  },
  maglev() {
    warm(caller, middle, leaf);
    (process.execArgv.includes('--maglev') ? optimizeWithMaglev : optimize)(caller);
    run(caller);
  },
  deoptimized() {
    %NeverOptimizeFunction(deoptimizer);
    warm(outdated, inlinedIntoOutdated, middle, leaf);
    optimize(outdated);
    run(outdated);
  },
  deoptimizedMaglev() {
    %NeverOptimizeFunction(deoptimizer);
    warm(outdated, inlinedIntoOutdated, middle, leaf);
    (process.execArgv.includes('--maglev') ? optimizeWithMaglev : optimize)(outdated);
    run(outdated);
  },
  replacedOnStack() {
    function loop() {
      for (let i = 0; i < 100; i++) {
        if (i === 50)
          %OptimizeOsr();
        parking.armed = i === 99;
        middle(i);
      }
    }
    warm(middle, leaf, loop);
    loop();
  },
  async kinds() {
    class Größe {
      #secret = 'a-secret-of-the-program';
      constructor() {
        this.#計算().next();
      }
      *#計算() {
        yield this.𝒳;
      }
      get 𝒳() {
        return this.#secret.replace(/secret/, () =>
          JSON.stringify({ toJSON: () => park() }));
      }
    }
    await null;
    Reflect.construct(Größe.bind(null), []);
  },
  scripts() {
    const shifted = vm.runInThisContext(
      '(function shifted(f) {\r\n// \u2603\r\r// \u2028\nreturn f();\r\n})',
      { filename: 'shifted.js', lineOffset: 70000 });
    const named = (0, eval)('(function named(f) {\nreturn f();\n})\n//# sourceURL=app://me:secret@host/named.js?secret');
    shifted(() => named(() => new Function('f', '\nf();')(park)));
  },
  async modules() {
    const inline = await import('data:text/javascript,export const inline = (f) => f(); //secret');
    globalThis.parkInModule = () => inline.inline(park);
    await import('./a module.mjs?token=secret');
  },
  damaged() {
    %DebugPrint(middle);
    top(1);
  },
  wasm() {
    const bytes = Buffer.from('0061736d01000000010401600000020701016d0166000003020100' +
                              '070501016700010a0601040010000b', 'hex');
    const imports = { m: { f: function imported() { park(); } } };
    new WebAssembly.Instance(new WebAssembly.Module(bytes), imports).exports.g();
  },
};

if (isMainThread) {
  const gate = new Int32Array(new SharedArrayBuffer(8));
  const names = process.argv.length > 2 ? process.argv.slice(2)
    : Object.keys(poses).filter((name) => name !== 'damaged');
  const stacks = {};
  let parked = 0;
  for (const name of names) {
    new Worker(__filename, { workerData: { name, gate } }).on('message', (stack) => {
      if (!stack && ++parked === names.length)
        console.log('ready');
      if (stack && Object.keys(Object.assign(stacks, { [name]: stack })).length === names.length)
        console.log(JSON.stringify(stacks));
    });
  }
  process.stdin.once('data', () => Atomics.notify(gate, 0));
} else {
  poses[workerData.name]();
}
