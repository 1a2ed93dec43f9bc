"""livestack on a JVM that was started with no flags, beside jstack."""

import functools
import subprocess
from pathlib import Path

from figures import Figure, Outcome, at_most, beats, in_turns
from running import Bench, on_cpu, require, run, settled

SECONDS = 10  # The figure includes the start, most of which is the reading of libc's debug file.
ROUNDS = 5
SOURCE = Path(__file__).parents[1] / "targets/java/Course.java"


def command(bench: Bench) -> list[object]:
    """One busy thread, whose short calls go through many methods."""
    subprocess.run(["javac", "-d", bench.directory, SOURCE], check=True)
    return ["java", "-cp", bench.directory, "Course"]


def recording(bench: Bench) -> Outcome:
    output = bench.directory / "profile.folded"
    with settled(*on_cpu(0), *command(bench), busy=1) as target:
        def trial() -> float:
            result = run(*on_cpu(1), bench.livestack, "-F", 99, "-d", SECONDS, "-o", output, "-p",
                         target.pid)
            require("Course.main;Course.lap" in output.read_text(), "livestack")
            return result.cpu / (10 * SECONDS)
        [shares] = in_turns(3, trial)
    share = Figure("livestack, of one core", shares, "%")
    return Outcome(f"own CPU for {SECONDS} s at 99 Hz on a JVM with one busy thread", [share],
                   [at_most(share, 3)])


def dump(bench: Bench) -> Outcome:
    tools: dict[str, list[object]] = {"livestack": [bench.livestack, "--dump", "-p"],
                                      "jstack": ["jstack"]}
    with settled(*command(bench), busy=1) as target:
        def trial(name: str) -> float:
            result = run(*tools[name], target.pid, statuses=(0, 1))
            require("Course.main" in result.output, name)
            return result.elapsed
        results = in_turns(ROUNDS, *(functools.partial(trial, name) for name in tools))
        Path(f"/tmp/.java_pid{target.pid}").unlink()
    times = [Figure(name, values, "ms") for name, values in zip(tools, results)]
    return Outcome("dump a JVM", times, [beats(times[0], times[1], 1)])


ROWS = {"java": recording, "java-dump": dump}
