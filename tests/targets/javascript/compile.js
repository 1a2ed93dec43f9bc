// Has Debian's TypeScript compiler check its own declarations, over and over.
'use strict';
const ts = require('/usr/share/nodejs/typescript');

for (let round = 0; ; round++) {
  ts.getPreEmitDiagnostics(ts.createProgram([ts.getDefaultLibFilePath({})], { types: [] }));
  if (round === 2)
    require('fs').writeSync(1, 'ready\n');
}
