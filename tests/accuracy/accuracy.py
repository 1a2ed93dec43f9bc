"""Holds livestack's shares to those that generated programs measure of themselves."""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from programs import SHAPES, generate
from scoring import PROMISE, Error, cpu_errors, read_truth, wall_errors

AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
PEER = "perf-record"
WAYS: dict[str, list[str]] = {
    "root": [], "user": AS_USER, "refused": [*AS_USER, "./deny", "perf"], PEER: []}
SECONDS = {99: 2.8, 100: 2.8, 999: 1.4}
LOADS = ["quiet", "loaded"]
MOST_WARNED = 0.1  # Of the quiet cells.


@dataclass
class Cell:
    load: str
    way: str
    shape: str
    rate: int

    def __str__(self) -> str:
        return f"{self.load:6} {self.way:11} {self.shape:13} {self.rate:3} Hz"


@dataclass
class Result:
    cell: Cell
    error: Error
    remarks: str = ""  # Of the closing line.

    @property
    def warned(self) -> bool:
        return "biased" in self.remarks or "approximate" in self.remarks

    @property
    def broken(self) -> bool:
        return (self.cell.way != PEER and self.error.beyond_noise > PROMISE
                and "biased" not in self.remarks)


def choose_cells(words: list[str]) -> list[Cell]:
    """Words narrow their own dimension. Unless rates are named, 99 and 100 Hz take turns."""
    dimensions = [LOADS, list(WAYS), list(SHAPES), [str(rate) for rate in SECONDS]]
    known = list(itertools.chain(*dimensions))
    if unknown := [word for word in words if word not in known]:
        sys.exit(f"no cell is called {unknown[0]}; choose from: {' '.join(known)}")
    loads, ways, shapes, rates = ([name for name in names if name in words] for names in dimensions)
    return [Cell(load, way, shape, int(rate))
            for load in loads or LOADS for way in ways or WAYS for shape in shapes or SHAPES
            for rate in rates or ["99" if list(SHAPES).index(shape) % 2 else "100", "999"]]


def run(*command: str) -> "subprocess.CompletedProcess[str]":
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed: {result.stderr}")
    return result


@contextmanager
def loaded(load: str) -> Iterator[None]:
    """Loaded means one more busy process for each CPU."""
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0) if load == "loaded" else []:
            process = stack.enter_context(subprocess.Popen(["./phases", "600", "compute:1000"]))
            stack.callback(process.kill)
        yield


def with_livestack(cell: Cell, program: list[str]) -> Result:
    output = Path("profile.folded")
    result = run(*WAYS[cell.way], "./livestack", "-F", str(cell.rate), "--no-lines",
                 "-o", str(output), "--", *program)
    lines = (line.rsplit(" ", 1) for line in output.read_text().splitlines())
    stacks = {tuple(stack.split(";")): int(weight) for stack, weight in lines}
    output.unlink()
    errors = wall_errors(read_truth(result.stdout), stacks, cell.rate)
    return Result(cell, max(errors), result.stderr.partition(" us")[2].strip(", \n"))


def with_perf(cell: Cell, program: list[str]) -> Result:
    result = run("perf", "record", "-q", "--no-buildid", "--no-bpf-event", "-e", "task-clock",
                 "-F", str(cell.rate), "--call-graph", "dwarf,1024", "-o", "perf.data",
                 "--", *program)
    script = run("perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym").stdout
    stacks = Counter(tuple(sample.split()) for sample in script.split("\n\n"))
    return Result(cell, max(cpu_errors(read_truth(result.stdout), stacks)))


def summarise(results: list[Result]) -> bool:
    """Returns whether the promise holds."""
    print("\nThe worst error beyond noise, in points, of the cells that do not say `biased`:")
    for (load, way), group in itertools.groupby(results, lambda r: (r.cell.load, r.cell.way)):
        cells = list(group)
        errors = [one.error for one in cells if "biased" not in one.remarks]
        warnings = "" if way == PEER else f"{sum(one.warned for one in cells)} warned"
        print(f"{load:6} {way:11} {len(cells):3} cells {warnings:>10}  {max(errors, default='')}")
    quiet = [one for one in results if one.cell.load == "quiet" and one.cell.way != PEER]
    warned = sum(one.warned for one in quiet)
    broken = sum(one.broken for one in results)
    print(f"\nOver {PROMISE} points without `biased`: {broken}. "
          f"Warnings on the quiet machine: {warned} of {len(quiet)}.")
    return not broken and warned <= MOST_WARNED * len(quiet)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("cells", nargs="*", help="loads, ways, shapes and rates to keep to")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--seconds", type=float, help="for each cell")
    options = parser.parse_intermixed_args()
    cells = choose_cells(options.cells)
    if os.geteuid() != 0:
        sys.exit("this compares root with an ordinary user, so run it as root")
    os.environ.pop("DEBUGINFOD_URLS", None)
    results = []
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        for name in "livestack", "accuracy/phases", "accuracy/deny":
            shutil.copy(options.build / name, directory)
        os.chdir(directory)
        for cell in cells:
            arguments = generate(cell.shape, (options.seed, cell.load, cell.rate))
            program = ["./phases", str(options.seconds or SECONDS[cell.rate]), *arguments]
            with loaded(cell.load):
                result = (with_perf if cell.way == PEER else with_livestack)(cell, program)
            print(f"{cell} {'BROKEN' if result.broken else '':6} {result.error}  "
                  f"[{' '.join(arguments)}] {result.remarks}", flush=True)
            results.append(result)
    return 0 if summarise(results) else 1


if __name__ == "__main__":
    sys.exit(main())
