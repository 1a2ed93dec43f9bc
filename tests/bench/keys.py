"""How soon the live view answers a key, when it has much else to do."""

import os
import time
from collections.abc import Callable

from figures import Check, Figure, Outcome, check
from running import PATIENCE, Bench, require, settled, wait_for
from saved import make_hour
from screens import Screen, on_screen

LIMIT = 50  # Milliseconds.
STACKS = 100_000
# A key, what shows that it was taken, and what shows that its view is whole.
TOUR = [("2", "[2 Threads]", "STATE OR WAIT"), ("3", "[3 Tree]", "TOP-DOWN"),
        ("4", "[4 Flame]", "all that is on view"), ("?", "ACTION", "ACTION"),
        ("1", "[1 Top]", "FUNCTION")]
# Keys for the timeline, each with what shows that its view is whole. The span is of half the time.
TIMELINE_TOUR = [*((key, "STALL") for key in "7gjjl++<>-tnztgj<<<<>>["), ("1", "FUNCTION"),
                 ("4", "all that is on view"), ("2", "STATE OR WAIT"), ("t", "STATE OR WAIT")]


def tour(screen: Screen) -> list[tuple[float, float]]:
    """For each key, how long the answer took, and how long the whole view."""
    times = []
    for key, taken, whole in TOUR:
        start = screen.press(key)
        times.append((screen.expect(taken, start), screen.expect(whole, start)))
    return times


def top_answers(bench: Bench) -> Figure:
    """top's time to draw its list anew for a key, as a measure of the machine."""
    with on_screen(bench.directory, "top", "-d", 1000) as screen:
        screen.expect("COMMAND", time.perf_counter())
        times = []
        for _ in range(20):
            screen.expect("Help for", screen.press("h"))
            times.append(screen.expect("COMMAND", screen.press("q")))
    return Figure("top, answer to a key", times, "ms")


def judge(answers: Figure, peer: Figure) -> Check:
    return check(f"slowest answer: {max(answers.values):.0f} ms "
                 f"(the median is {answers.median / peer.median:.2f} of top's)",
                 f"at most {LIMIT} ms", max(answers.values) <= LIMIT)


def while_loading(bench: Bench) -> Outcome:
    fifo = bench.directory / "keys.conf"
    os.mkfifo(fifo)
    times: list[tuple[float, float]] = []
    first_screens = []
    with settled(bench.programs / "rados", fifo) as target:
        for _ in range(5):
            start = time.perf_counter()
            with on_screen(bench.directory, bench.livestack, "--no-cache", "-p",
                           target.pid) as screen:
                first_screens.append(screen.expect("filter", start))
                wait_for(lambda: screen.shows("reading libceph"), "the debug file to be opened")
                while screen.shows("reading libceph"):
                    times += tour(screen)
    answers = Figure("livestack, answer to a key", [answer for answer, _ in times], "ms")
    peer = top_answers(bench)
    return Outcome("keys in the live view, while it reads libceph-common's DWARF",
                   [Figure("livestack, first screen", first_screens, "ms"), answers, peer],
                   [judge(answers, peer)])


def count_stacks(bench: Bench, screen: Screen) -> int:
    """By exporting them folded."""
    path = bench.directory / "keys.folded"
    path.unlink(missing_ok=True)
    screen.expect("saved", screen.press(f"egj\n\x15{path.name}\n"))
    return path.read_text().count("\n")


def with_many_stacks(bench: Bench) -> Outcome:
    with settled(bench.programs / "wander", 1, busy=1) as target, on_screen(
            bench.directory, bench.livestack, "-p", target.pid, "-F", 10_000) as screen:
        screen.expect("linger", time.perf_counter())
        screen.press("t")
        deadline = time.monotonic() + PATIENCE
        while (stacks := count_stacks(bench, screen)) < STACKS:
            require(time.monotonic() < deadline, "the live view")
            time.sleep(2)
        times = [one for _ in range(10) for one in tour(screen)]
    answers = Figure("livestack, answer to a key", [answer for answer, _ in times], "ms")
    peer = top_answers(bench)
    return Outcome(f"keys in the live view, with {stacks:,} distinct stacks and more coming",
                   [answers, Figure("livestack, until the new view is counted",
                                    [whole for _, whole in times], "ms"), peer],
                   [judge(answers, peer)])


def in_timeline(bench: Bench) -> Outcome:
    times = []
    with on_screen(bench.directory, bench.livestack, "--load", make_hour(bench)) as screen:
        screen.expect("FUNCTION", time.perf_counter())
        for key, whole in 5 * TIMELINE_TOUR:
            start = screen.press(key + "\f")  # Curses would send only what has changed.
            times.append((screen.expect("filter", start), screen.expect(whole, start)))
    answers = Figure("livestack, answer to a key", [answer for answer, _ in times], "ms")
    peer = top_answers(bench)
    return Outcome("keys in the timeline of an hour of a busy server, and in spans of it",
                   [answers, Figure("livestack, until the new view is counted",
                                    [whole for _, whole in times], "ms"), peer],
                   [judge(answers, peer)])


ROWS: dict[str, Callable[[Bench], Outcome]] = {"keys-loading": while_loading,
                                               "keys-stacks": with_many_stacks,
                                               "keys-timeline": in_timeline}
