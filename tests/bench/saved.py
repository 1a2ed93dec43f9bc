"""What a saved recording costs to write, to keep and to open."""

import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from figures import Figure, Outcome, at_most, in_turns
from running import Bench, Run, require, run, run_weighed, settled, words
from screens import on_screen

THREADS = 8
SECONDS = 30
SHORT_SECONDS = 5
HOUR = 3600
ROUNDS = 5
CPUS = min(len(os.sched_getaffinity(0)), THREADS)


def record(bench: Bench, pid: int, seconds: int, path: Path) -> Run:
    result = run(bench.livestack, "-p", pid, "-d", seconds, "-o", path)
    require(" 0 lost" in result.messages, "livestack")
    return result


def make_hour(bench: Bench) -> Path:
    """A real recording, repeated with other paths in each round."""
    path = bench.directory / "hour.livestack"
    if not path.exists():
        part = bench.directory / "part.livestack"
        with settled(bench.programs / "server", THREADS, busy=THREADS) as target:
            record(bench, target.pid, SECONDS, part)
        with path.open("wb") as output:
            subprocess.run(words([bench.programs / "prolong", part, HOUR // SECONDS]),
                           stdout=output, check=True)
    return path


def size_for_perf(bench: Bench) -> float:
    data = bench.directory / "perf.data"
    with settled(bench.programs / "server", THREADS, busy=THREADS) as target:
        run("perf", "record", "-q", "--no-buildid-cache", "-e", "task-clock", "-F", 99,
            "--call-graph", "dwarf", "-p", target.pid, "-o", data, "--", "sleep", SHORT_SECONDS)
    size = data.stat().st_size * HOUR / SHORT_SECONDS
    data.unlink()
    return size


def an_hour(bench: Bench) -> Outcome:
    hour = make_hour(bench)
    sizes = [Figure(f"livestack, on {CPUS} CPUs", [hour.stat().st_size / 1e6], "MB"),
             Figure("perf record --call-graph dwarf", [size_for_perf(bench) / 1e6], "MB")]

    def report() -> Run:
        result = run_weighed(bench.livestack, "--load", hour)
        require(f"{HOUR}.00 s recorded" in result.output and " answer " in result.output,
                "livestack")
        return result

    def view() -> Run:
        start = time.perf_counter()
        with on_screen(bench.directory, bench.livestack, "--load", hour) as screen:
            elapsed = screen.expect("answer", start)
            status = Path(f"/proc/{screen.pid}/status").read_text()
        return Run("", "", elapsed, 0, int(status.split("VmHWM:")[1].split()[0]) / 1024)

    reports, views = in_turns(ROUNDS, report, view)
    # A loaded machine gives the server fewer samples, and so a smaller file.
    samples = int(reports[0].messages.split(" samples")[0].split()[-1])
    sizes.append(Figure(f"livestack, for each of {samples:,} samples",
                        [hour.stat().st_size / samples], "bytes"))
    times = [Figure("opening it as a text report", [one.elapsed for one in reports], "ms"),
             Figure("opening it in the live view", [one.elapsed for one in views], "ms")]
    memory = Figure("peak memory in the live view", [one.memory for one in views], "MiB")
    return Outcome(f"an hour of a busy server of {THREADS} threads at 99 Hz, made by repeating "
                   f"{SECONDS} s", [*sizes, *times, memory],
                   [at_most(sizes[0], 20), *(at_most(figure, 2000) for figure in times),
                    at_most(memory, 200)])


def saving(bench: Bench) -> Outcome:
    with settled(bench.programs / "server", THREADS, busy=THREADS) as target:
        saved, plain = in_turns(ROUNDS, *(
            partial(record, bench, target.pid, SHORT_SECONDS, bench.directory / name)
            for name in ("x.livestack", "x.txt")))
    figures = [Figure("with -o x.livestack", [one.cpu for one in saved], "ms"),
               Figure("with -o x.txt", [one.cpu for one in plain], "ms"),
               Figure("added by saving", [100 * (one.cpu / other.cpu - 1)
                                          for one, other in zip(saved, plain)], "%")]
    return Outcome(f"own CPU for {SHORT_SECONDS} s of a busy server of {THREADS} threads at 99 Hz",
                   figures, [at_most(figures[2], 10)])


ROWS: dict[str, Callable[[Bench], Outcome]] = {"saved-hour": an_hour, "saving": saving}
