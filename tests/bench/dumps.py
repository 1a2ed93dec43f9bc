"""How long a dump takes, and how long it holds the target up."""

import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from figures import Figure, Outcome, Result, at_most, beats, check, in_turns
from running import Bench, Run, Target, on_cpu, require, run, settled, started, wait_for

DEPTH = 20
GDB = ["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-ex", "thread apply all bt"]


def count_frames(dump: str, function: str) -> int:
    """In all threads of a text dump, which prints identical stacks once, and folds a recursion."""
    dump = re.sub(r"(.*\n)  \.\.\. frames #(\d+)-#(\d+) repeat #\d+\n",
                  lambda fold: fold[1] * (int(fold[3]) - int(fold[2]) + 2), dump)
    groups = re.findall(r"^(?:Thread|(\d+) threads) .*\n((?: .*\n)+)", dump, re.M)
    return sum(int(threads or 1) * frames.count(f" {function}+") for threads, frames in groups)


def cache_trials(bench: Bench, dump: Callable[..., Result]) -> dict[str, Callable[[], Result]]:
    """To be run in this order, since the last uses the cache that the one before has filled."""
    def first_run() -> Result:
        bench.empty_cache()
        return dump()
    return {"livestack --no-cache": partial(dump, "--no-cache"), "livestack, first run": first_run,
            "livestack": dump}


def compare(bench: Bench, pid: int, work: str, *, function: str, calls: int, source: str = "",
            rounds: int, factor: float) -> Outcome:
    """Each must find `calls` frames of `function`, with lines if there is a `source`."""
    peer = ["eu-stack", "-s", "-i"] if source else ["eu-stack"]

    def ours(*options: str) -> float:
        result = run(bench.livestack, "--dump", "-p", pid, *options)
        require(count_frames(result.output, function) == calls and source in result.output,
                "livestack")
        return result.elapsed

    def theirs() -> float:
        result = run(*peer, "-p", pid)
        require(result.output.count(f" {function}\n") == calls and source in result.output,
                "eu-stack")
        return result.elapsed

    trials = {**(cache_trials(bench, ours) if source else
                 {"livestack": partial(ours, "--no-lines")}), " ".join(peer): theirs}
    figures = [Figure(label, times, "ms")
               for label, times in zip(trials, in_turns(rounds, *trials.values()))]
    return Outcome(f"dump {work}, {'with lines and inlined frames' if source else 'names only'}",
                   figures, [beats(figures[-2], figures[-1], factor)])


def many_threads(bench: Bench, source: str, factor: float) -> Outcome:
    with settled(bench.programs / "parked", 1000, DEPTH) as target:
        return compare(bench, target.pid, f"1,000 threads parked {DEPTH} calls deep",
                       function="descend", calls=1000 * DEPTH, source=source, rounds=9,
                       factor=factor)


def one_thread(bench: Bench, source: str, rounds: int, factor: float) -> Outcome:
    with settled(bench.programs / "parked", 0, DEPTH) as target:
        return compare(bench, target.pid, "one thread", function="main", calls=1, source=source,
                       rounds=rounds, factor=factor)


def idle_node(bench: Bench) -> Outcome:
    with settled("node", "-e", "setTimeout(console.log, 200); process.stdin.resume()") as target:
        return compare(bench, target.pid, "an idle node", function="start_thread",
                       calls=len(list(Path(f"/proc/{target.pid}/task").iterdir())) - 1, rounds=21,
                       factor=2)


def added_by_detection(bench: Bench, name: str, pid: int) -> Figure:
    """--frames native looks for no runtime."""
    def cpu(frames: str) -> float:
        result = run(bench.livestack, "--dump", "--no-lines", "--frames", frames, "-p", pid)
        require(count_frames(result.output, "main") == 1, "livestack")
        return result.cpu

    seeking, plain = in_turns(201, partial(cpu, "mixed"), partial(cpu, "native"))
    return Figure(name, [more - less for more, less in zip(seeking, plain)], "ms")


def detection(bench: Bench) -> Outcome:
    figures = []
    for name, threads in ("one thread", 0), ("200 threads", 200):
        with settled(bench.programs / "parked", threads, DEPTH) as target:
            figures.append(added_by_detection(bench, name, target.pid))
    with started("redis-server", "--port", 0, "--unixsocket", bench.directory / "idle.socket",
                 "--save", "", "--dir", bench.directory) as target:
        wait_for(lambda: "ready to accept" in target.read_line().lower(), "redis-server")
        figures.append(added_by_detection(bench, "an idle redis-server", target.pid))
    return Outcome("CPU time that the search for runtimes adds to a dump of a native process",
                   figures, [at_most(figure, 1) for figure in figures])


def wakeups(target: Target) -> int:
    """How often its parked threads have been given a CPU."""
    return sum(int((task / "schedstat").read_text().split()[2])
               for task in Path(f"/proc/{target.pid}/task").iterdir()
               if (task / "comm").read_text() == "parked\n")


def pauses(bench: Bench) -> Outcome:
    """The thread gets a CPU of its own, or it would measure the scheduler."""
    with settled(*on_cpu(0), bench.programs / "stopwatch", 100, on_cpu(1)[-1], busy=1) as target:
        def watch(tool: Callable[[], Run | None]) -> tuple[float, float]:
            before = wakeups(target)
            target.ask()
            result = tool()
            pause = float(target.ask())
            require(not result or "watch_the_clock" in result.output, "a dump")
            return pause, wakeups(target) - before

        tools: dict[str, Callable[[], Run | None]] = {
            "livestack": partial(run, *on_cpu(0), bench.livestack, "--dump", "--no-lines", "-p",
                                 target.pid),
            "eu-stack": partial(run, *on_cpu(0), "eu-stack", "-p", target.pid),
            "gdb": partial(run, *on_cpu(0), *GDB, "-p", target.pid),
            "nothing, for 20 ms": partial(time.sleep, 0.02),
        }
        results = in_turns(15, *(partial(watch, tool) for tool in tools.values()))
    figures = [Figure(name, [pause for pause, _ in series], "us")
               for name, series in zip(tools, results)]
    woken = sum(count for _, count in results[0])
    return Outcome("the longest pause that a running thread measures, beside 100 parked ones",
                   figures, [beats(figures[0], figures[1], 1), beats(figures[0], figures[2], 1),
                             check(f"blocked threads woken: {woken}", "none", not woken)])


ROWS: dict[str, Callable[[Bench], Outcome]] = {
    "threads": partial(many_threads, source="", factor=20),
    "threads-lines": partial(many_threads, source="parked.c:", factor=12),
    "node": idle_node,
    "one": partial(one_thread, source="", rounds=201, factor=1),
    "one-lines": partial(one_thread, source="parked.c:", rounds=21, factor=3),
    "detection": detection,
    "pause": pauses,
}
