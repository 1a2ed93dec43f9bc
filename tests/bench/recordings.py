"""What a recording costs in CPU time and memory."""

import re
import time
from collections.abc import Callable
from functools import partial

from figures import Figure, Outcome, at_most, beats, in_turns
from running import AS_USER, Bench, Run, cpu_time, require, run, run_weighed, settled, started

SECONDS = 10
STOPPED_SECONDS = 5
ROUNDS = 3


def seconds_in(folded: str, pattern: str) -> float:
    return sum(map(int, re.findall(pattern + r"\S* (\d+)$", folded, re.M))) / 1e6


def busy_thread(bench: Bench, program: str, work: str) -> Outcome:
    rate = 999
    data = bench.directory / "perf.data"
    with started(bench.programs / program) as target:
        def ours() -> Run:
            result = run_weighed(bench.livestack, "-p", target.pid, "-F", rate, "-d", SECONDS,
                                 "--no-lines", "--format=folded")
            require(seconds_in(result.output, ";main;(?:descend;){30}") > 0.9 * SECONDS,
                    "livestack")
            return result

        def theirs() -> Run:
            before = cpu_time(target.pid)
            record = run_weighed("perf", "record", "-q", "--no-buildid-cache", "-e", "task-clock",
                                 "-F", rate, "--call-graph", "dwarf", "-p", target.pid, "-o", data,
                                 "--", "sleep", SECONDS)
            expected = rate * min((cpu_time(target.pid) - before) / 1000, SECONDS)
            script = run_weighed("perf", "script", "--no-inline", "-i", data)
            data.unlink()
            require(script.output.count(" main+") > 0.85 * expected, "perf")
            script.cpu += record.cpu
            script.memory = max(script.memory, record.memory)
            return script

        results = list(zip(["livestack", "perf record and script"], in_turns(ROUNDS, ours, theirs)))
    cpu = [Figure(name, [one.cpu for one in runs], "ms") for name, runs in results]
    memory = [Figure(f"{name}, peak memory", [one.memory for one in runs], "MiB")
              for name, runs in results]
    return Outcome(f"own CPU for {SECONDS} s at {rate} Hz, {work}", cpu + memory,
                   [beats(cpu[0], cpu[1], 12), at_most(memory[0], 32)])


def parked_threads(bench: Bench) -> Outcome:
    threads = 1000
    steady = []

    def watch_steady_state(pid: int) -> None:
        time.sleep(0.2 * SECONDS)
        start, before = time.monotonic(), cpu_time(pid)
        time.sleep(0.7 * SECONDS)
        steady.append((cpu_time(pid) - before) / (time.monotonic() - start) / 10)

    with settled(*AS_USER, bench.programs / "parked", threads, 20, "busy", busy=1) as target:
        def ours() -> Run:
            result = run_weighed(*AS_USER, bench.livestack, "-p", target.pid, "-d", SECONDS,
                                 "--format=folded", meanwhile=watch_steady_state)
            require(seconds_in(result.output, "(?:;descend){20};park") > 0.99 * threads * SECONDS
                    and seconds_in(result.output, ";main;spin") > 0.9 * SECONDS, "livestack")
            return result

        def theirs() -> Run:
            result = run(*AS_USER, bench.programs / "poller", target.pid, 2)
            require(result.output == f"{threads} blocked, 1 running\n", "the poller")
            return result

        runs, polls = in_turns(ROUNDS, ours, theirs)
    figures = [
        Figure("livestack, with set-up", [100 * one.cpu / one.elapsed for one in runs], "%"),
        Figure("livestack, after set-up", steady, "%"),
        Figure("livestack, peak memory", [one.memory for one in runs], "MiB"),
        Figure("reading every state at every tick", [100 * one.cpu / one.elapsed for one in polls],
               "%")]
    return Outcome(f"share of a core for {SECONDS} s at 99 Hz, 1,000 parked threads and a busy "
                   "one, without root", figures,
                   [at_most(figures[0], 3), at_most(figures[1], 1), at_most(figures[2], 64)])


def without_perf(bench: Bench, rate: int, most_percent: float) -> Outcome:
    def measure(*options: str) -> tuple[float, float]:
        with started(*AS_USER, bench.programs / "pauses", STOPPED_SECONDS, *options) as target:
            target.read_line()
            result = run(*AS_USER, bench.programs / "deny", "perf", bench.livestack, "-p",
                         target.pid, "-F", rate, "--no-lines", "--format=folded")
            stops, pause = map(int, target.read_line().split())
        require(seconds_in(result.output, ";main;watch_the_clock") > 0.8 * STOPPED_SECONDS
                and stops > 0.5 * rate * STOPPED_SECONDS, "livestack")
        return 100 * result.cpu / result.elapsed, pause

    results = list(zip(["computing", "making system calls"],
                       in_turns(ROUNDS, measure, partial(measure, "calls"))))
    cpu = [Figure(f"{work}, share of a core", [share for share, _ in runs], "%")
           for work, runs in results]
    pauses = [Figure(f"{work}, median pause", [pause for _, pause in runs], "us")
              for work, runs in results]
    return Outcome(f"one busy thread for {STOPPED_SECONDS} s at {rate} Hz, with perf refused",
                   cpu + pauses, [*(at_most(figure, most_percent) for figure in cpu),
                                  *(at_most(figure, 100) for figure in pauses)])


ROWS: dict[str, Callable[[Bench], Outcome]] = {
    "cpu": partial(busy_thread, program="shares", work="30 calls deep"),
    "cpu-calls": partial(busy_thread, program="timed_leaves",
                         work="30 calls deep, with frequent system calls"),
    "wall": parked_threads,
    "stops-99": partial(without_perf, rate=99, most_percent=1.5),
    "stops-999": partial(without_perf, rate=999, most_percent=10),
}
