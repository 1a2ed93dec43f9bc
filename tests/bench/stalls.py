"""How true the lengths of stalls are, and what it costs to look for them."""

import functools
import json
from datetime import datetime

from figures import Figure, Outcome, at_most, check, in_turns
from running import Bench, run, started

KINDS = {"mutex": "mutex", "rwlock": "rwlock", "flock": "file lock", "busy": "busy"}
PERIOD = 1000 / 99  # Milliseconds.
ROUNDS = 5
SECONDS = 3


def measure_errors(bench: Bench, prefix: list[object], shortest: int) -> tuple[list[float], int]:
    """The error of each stall that was found, in milliseconds, and how many were missed."""
    truth = bench.directory / "truth"
    episodes = [f"{kind}:{shortest + 4 * i}" for i in range(15) for kind in KINDS]
    output = run("env", "-C", bench.directory, *prefix, bench.livestack, "--stalls", "10ms",
                 "--json", "--", bench.programs / "stalling", *episodes).output
    stalls = [(stall["wait"]["kind"], datetime.fromisoformat(stall["time"]).timestamp() * 1e6,
               stall["duration_us"]) for stall in map(json.loads, output.splitlines())]
    errors = []
    for kind, start, length in map(str.split, truth.read_text().splitlines()):
        errors += [abs(found - int(length)) / 1000 for its_kind, its_start, found in stalls
                   if its_kind == KINDS[kind] and abs(its_start - int(start)) < int(length)][:1]
    return errors, len(episodes) - len(errors)


def lengths(bench: Bench) -> Outcome:
    exact, missed = measure_errors(bench, [], 20)
    polled, missed_polled = measure_errors(bench, [bench.programs / "deny", "perf"], 40)
    return Outcome(
        "the error in the length of a stall, by the program's own clock",
        [Figure("with perf, from 20 ms up", exact, "ms"),
         Figure("without, from 40 ms up", polled, "ms")],
        [check(f"missed {missed} with perf, {missed_polled} without", "none",
               not missed + missed_polled),
         at_most(Figure("the worst with perf", [max(exact)], "ms"), 2),
         at_most(Figure("the worst without", [max(polled)], "ms"), round(2 * PERIOD, 1))])


def cost(bench: Bench) -> Outcome:
    uses = {"a profile with waits": ["--format", "text"], "--stalls 50ms": ["--stalls", "50ms"]}
    episodes = ["mutex:60", "busy:60"] * 1000
    with started("env", "-C", bench.directory, bench.programs / "stalling", *episodes) as target:
        def trial(name: str) -> float:
            return run(bench.livestack, *uses[name], "-d", SECONDS, "-p", target.pid).cpu
        results = in_turns(ROUNDS, *(functools.partial(trial, name) for name in uses))
    figures = [Figure(name, values, "ms") for name, values in zip(uses, results)]
    ratio = Figure("their ratio", [ours / usual for usual, ours in zip(*results)], "times")
    return Outcome(f"own CPU for {SECONDS} s of a program that stalls ten times a second",
                   [*figures, ratio], [at_most(ratio, 1.2)])


ROWS = {"stall-lengths": lengths, "stall-cost": cost}
