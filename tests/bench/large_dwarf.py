"""A library with hundreds of megabytes of DWARF: Ceph's, from Debian's librados2-dbg."""

import os
import time
from collections.abc import Callable
from functools import partial

from dumps import GDB, cache_trials
from figures import Figure, Outcome, at_most, beats, in_turns
from running import PATIENCE, Bench, Run, require, run_weighed, settled
from screens import on_screen

FUNCTION = "parse_config_files"
SOURCE = "config.cc:"


def dump(*command: object) -> Run:
    result = run_weighed(*command)
    require(FUNCTION in result.output and SOURCE in result.output, str(command[0]))
    return result


def first_screen(bench: Bench, pid: int) -> float:
    """Milliseconds until the live view shows a name from the library."""
    bench.empty_cache()
    start = time.perf_counter()
    with on_screen(bench.directory, bench.livestack, "-p", pid) as screen:
        return screen.expect(FUNCTION, start)


def large_library(bench: Bench) -> Outcome:
    os.mkfifo(bench.directory / "ceph.conf")
    with settled(bench.programs / "rados", bench.directory / "ceph.conf") as target:
        ours = partial(dump, bench.livestack, "--dump", "--timeout", PATIENCE, "-p", target.pid)
        trials = cache_trials(bench, ours)
        trials["eu-stack -s -i"] = partial(dump, "eu-stack", "-s", "-i", "-p", target.pid)
        trials["gdb"] = partial(dump, *GDB, "-p", target.pid)
        results = dict(zip(trials, in_turns(3, *trials.values())))
        screens = [first_screen(bench, target.pid) for _ in range(5)]
    times = {name: Figure(name, [one.elapsed for one in runs], "ms")
             for name, runs in results.items()}
    peaks = {name: Figure(f"{name}, peak memory", [one.memory for one in runs], "MiB")
             for name, runs in results.items()}
    return Outcome(
        "a process with libceph-common, whose DWARF is compressed",
        [Figure("livestack, first screen with names", screens, "ms"), *times.values(),
         *peaks.values()],
        [beats(times["livestack"], times["eu-stack -s -i"], 4), at_most(peaks["livestack"], 200),
         at_most(peaks["livestack, first run"], 200)])


ROWS: dict[str, Callable[[Bench], Outcome]] = {"large-dwarf": large_library}
