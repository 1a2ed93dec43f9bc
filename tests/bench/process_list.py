"""The list of processes beside top, in a PID namespace that holds nothing else."""

import os
import select
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from figures import Figure, Outcome, at_most, check, in_turns, rounded
from running import Bench, child_of, cpu_time, require, started
from screens import Screen, on_screen

PROCESSES = 1000
REFRESH = 1.5  # Seconds, the list's usual interval.
REFRESHES = 6


@contextmanager
def crowd(bench: Bench) -> Iterator[list[str]]:
    """Idle processes and a busy one. Gives the words that run a command among them."""
    script = f"""
        for i in $(seq {PROCESSES - 2}); do sleep 3600 & done
        {bench.programs / "parked"} 0 0 busy & wait"""
    with started("unshare", "-fp", "--mount-proc", "--kill-child", "sh", "-c", script) as target:
        target.read_line()
        yield ["nsenter", f"--target={child_of(target.pid)}", "--pid", "--mount"]


def drain(screen: Screen, seconds: float) -> None:
    end = time.perf_counter() + seconds
    while select.select([screen.fd], [], [], max(end - time.perf_counter(), 0))[0]:
        screen.drawn += os.read(screen.fd, 65536)


def watch(bench: Bench, command: list[str], first: str, later: str) -> tuple[float, float]:
    """Milliseconds until the busy process is on the screen, and then its share of a core."""
    start = time.perf_counter()
    with on_screen(bench.directory, *command) as screen:
        appeared = screen.expect(first, start)
        pid = child_of(screen.pid)
        # What is read only once is left out.
        drain(screen, 2 * REFRESH)
        before = cpu_time(pid)
        drain(screen, REFRESHES * REFRESH)
        share = (cpu_time(pid) - before) / (10 * REFRESHES * REFRESH)
        require(later.encode() in screen.drawn, command[-1])
        os.kill(pid, signal.SIGKILL)
    return appeared, share


def process_list(bench: Bench) -> Outcome:
    with crowd(bench) as enter:
        ours, theirs = in_turns(
            3, lambda: watch(bench, [*enter, str(bench.livestack)], "parked 0 0 busy", "spin"),
            lambda: watch(bench, [*enter, "top", "-d", str(REFRESH)], "parked", "sleep"))
    appears = Figure("livestack, until the list is drawn", [run[0] for run in ours], "ms")
    cost = Figure("livestack, CPU", [run[1] for run in ours], "% of a core")
    top_cost = Figure("top, CPU", [run[1] for run in theirs], "% of a core")
    ratio = cost.median / top_cost.median
    return Outcome(
        f"{PROCESSES:,} processes, one of them busy, on 150 by 50 characters, every {REFRESH} s",
        [appears, Figure("top, until the list is drawn", [run[0] for run in theirs], "ms"),
         cost, top_cost],
        [at_most(appears, 300), check(f"CPU as a multiple of top's: {rounded(ratio)}", "at most 2",
                                      ratio <= 2)])


ROWS = {"list": process_list}
