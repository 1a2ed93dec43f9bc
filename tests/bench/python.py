"""livestack beside Python's own profilers, on one busy thread and 150 parked ones."""

import functools
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from figures import Figure, Outcome, at_most, beats, in_turns
from running import Bench, Run, Target, on_cpu, require, run, run_weighed, settled

SECONDS = 4
ROUNDS = 5
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "livestack-releases"
SCRIPT = Path(__file__).parents[1] / "targets/python/alternate.py"


@functools.cache
def program(name: str, *packages: str) -> Path:
    """From conda-forge."""
    prefix = CACHE / f"peer-{packages[-1]}"
    if not (prefix / "bin" / name).exists():
        shutil.rmtree(prefix, ignore_errors=True)
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix,
                        "--override-channels", "--channel", "conda-forge", *packages], check=True)
    return prefix / "bin" / name


def throughput(target: Target, meanwhile: Callable[[], Run]) -> tuple[Run, float]:
    """The tool's run, and the share of the time that the busy thread could work meanwhile."""
    def worked() -> float:
        spent = json.loads(target.ask())
        return float(spent["left"] + spent["right"])
    before, start = worked(), time.monotonic()
    result = meanwhile()
    return result, 100 * (worked() - before) / (time.monotonic() - start)


def compare(bench: Bench, python: Path, peers: dict[str, list[object]], factor: int) -> Outcome:
    output = bench.directory / "profile.txt"
    tools = {"livestack": [bench.livestack, "-F", 100, "-d", SECONDS, "--format=folded", "-o",
                           output, "-p"], **peers}
    with settled(*on_cpu(0), python, "-B", SCRIPT, 150, busy=1) as target:
        def trial(name: str) -> tuple[Run, float]:
            command = [output if word == "OUTPUT" else word for word in tools[name]]
            result = throughput(target, lambda: run_weighed(*on_cpu(1), *command, target.pid))
            require(b"left_0" in output.read_bytes(), name)
            output.unlink()
            return result

        def alone() -> tuple[Run, float]:
            return throughput(target, lambda: run("sleep", SECONDS))

        trials = [functools.partial(trial, name) for name in tools]
        idle, *results = in_turns(ROUNDS, alone, *trials)
    cpu = [Figure(name, [one.cpu for one, _ in runs], "ms") for name, runs in zip(tools, results)]
    loss = [Figure(f"{name}, the target's loss",
                   [100 - 100 * share / usual for (_, share), (_, usual) in zip(runs, idle)], "%")
            for name, runs in zip(tools, results)]
    memory = Figure("livestack, peak memory", [one.memory for one, _ in results[0]], "MiB")
    return Outcome(f"own CPU for {SECONDS} s at 100 Hz on Python, with 150 parked threads",
                   [*cpu, *loss, memory],
                   [beats(cpu[0], cpu[1], factor), at_most(loss[0], 2), at_most(memory, 64)])


def recording(bench: Bench) -> Outcome:
    spy = [program("py-spy", "py-spy=0.4.2"), "record", "--native", "--idle", "--rate", 100,
           "--duration", SECONDS, "--format", "raw", "--output", "OUTPUT", "--pid"]
    austin = [program("austin", "austin"), "--interval", "10ms", "--exposure", SECONDS, "--output",
              "OUTPUT", "--pid"]
    return compare(bench, program("python", "python=3.12"),
                   {"py-spy --native": spy, "austin": austin}, 15)


def recording_beside_its_own(bench: Bench) -> Outcome:
    python = program("python", "python=3.15")
    own = [python, "-m", "profiling.sampling", "attach", "--all-threads", "--sampling-rate", 100,
           "--duration", SECONDS, "--collapsed", "--output", "OUTPUT"]
    return compare(bench, python, {"profiling.sampling": own}, 1)


def dump(bench: Bench) -> Outcome:
    tools: dict[str, list[object]] = {
        "livestack": [bench.livestack, "--dump", "-p"],
        "py-spy --native": [program("py-spy", "py-spy=0.4.2"), "dump", "--native", "--pid"],
        "pystack --native": [program("pystack", "pystack"), "remote", "--native"]}
    with settled(program("python", "python=3.12"), "-B", SCRIPT, 150, busy=1) as target:
        def trial(name: str) -> float:
            result = run(*tools[name], target.pid)
            require(re.search(r"\bwork\b", result.output) and "threading.py" in result.output, name)
            return result.elapsed
        results = in_turns(ROUNDS, *(functools.partial(trial, name) for name in tools))
    times = [Figure(name, values, "ms") for name, values in zip(tools, results)]
    return Outcome("dump 152 threads of Python, with native frames", times,
                   [beats(times[0], times[1], 3)])


ROWS = {"python": recording, "python-3.15": recording_beside_its_own, "python-dump": dump}
