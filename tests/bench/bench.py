"""bench.py BUILD [ROW...]: measures livestack beside its peers. With no ROW, all of them."""

import os
import sys
import tempfile
from pathlib import Path

import dumps
import go
import java
import javascript
import keys
import large_dwarf
import page
import process_list
import python
import recordings
import saved
import scaling
import stalls
import throughput
import traces
import unwinding
import whole_machine
from figures import Verdict
from running import Bench

ROWS = {**dumps.ROWS, **recordings.ROWS, **saved.ROWS,
        **unwinding.ROWS, **throughput.ROWS, **scaling.ROWS,
        **stalls.ROWS, **whole_machine.ROWS,
        **process_list.ROWS,
        **large_dwarf.ROWS, **keys.ROWS, **traces.ROWS, **page.ROWS,
        **javascript.ROWS,
        **python.ROWS, **go.ROWS, **java.ROWS}


def main() -> int:
    names = sys.argv[2:] or list(ROWS)
    if unknown := [name for name in names if name not in ROWS]:
        sys.exit(f"no row is called {unknown[0]}; choose from: {' '.join(ROWS)}")
    os.environ.pop("DEBUGINFOD_URLS", None)
    print("Each figure is a median, with the range.")
    missed = []
    with tempfile.TemporaryDirectory() as directory:
        bench = Bench(Path(sys.argv[1]).resolve(), Path(directory))
        for name in names:
            outcome = ROWS[name](bench)
            print(f"\n{name}: {outcome}", flush=True)
            if any(check.verdict is Verdict.MISSED for check in outcome.checks):
                missed.append(name)
    print(f"\nMissed: {' '.join(missed)}" if missed else "\nNo target was missed.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
