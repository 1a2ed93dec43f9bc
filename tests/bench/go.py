"""livestack on Go: a dump of very many goroutines beside delve, and the cost of a recording."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from figures import Figure, Outcome, at_most, beats, in_turns
from python import program
from running import Bench, Run, Target, on_cpu, require, run, run_weighed, settled, states, wait_for

GOROUTINES = 100_000
SECONDS = 4
ROUNDS = 5
SOURCES = [Path(__file__).parents[1] / "targets/go" / name
           for name in ("goroutines.go", "churn.go")]


def build(bench: Bench) -> Path:
    """With DWARF, which delve needs, and with a release that it reads."""
    go, output = program("go", "go-nocgo=1.25"), bench.directory / "goroutines"
    subprocess.run([go, "build", "-o", output, *SOURCES], check=True, env={
        "PATH": os.environ["PATH"], "GOCACHE": str(go.parents[1] / "cache"), "GOPROXY": "off",
        "GOPATH": str(bench.directory), "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"})
    return output


@contextmanager
def posed(path: Path, command: str, busy: int = 0) -> Iterator[Target]:
    with settled(*(on_cpu(0) if busy else []), path) as target:
        print(command, file=target.process.stdin, flush=True)
        target.read_line()
        wait_for(lambda: states(target.pid).count("R") == busy, "the goroutines to settle")
        yield target


def dump(bench: Bench) -> Outcome:
    path, script = build(bench), bench.directory / "delve.txt"
    script.write_text("goroutines -t\nexit\n")
    leak = f"leak {GOROUTINES - 500}"
    with posed(path, leak) as target:
        def ours() -> Run:
            result = run_weighed(bench.livestack, "--dump", "-p", target.pid)
            require(f"\n{GOROUTINES} goroutines: chan receive" in result.output, "livestack")
            return result
        [runs] = in_turns(ROUNDS, ours)
        # It takes long, so it runs once. As it leaves, it asks whether to kill the target.
        delve = run_weighed("env", "TERM=dumb", f"XDG_CONFIG_HOME={bench.directory}", "sh", "-c",
                            'echo n | "$@"', "sh", program("dlv", "delve"), "attach", target.pid,
                            "--check-go-version=false", "--allow-non-terminal-interactive",
                            "--init", script)
        require(delve.output.count(" in main.leaked\n") == GOROUTINES, "delve")
    times = [Figure("livestack", [one.elapsed for one in runs], "ms"),
             Figure("delve", [delve.elapsed], "ms")]
    memory = [Figure("livestack, peak memory", [one.memory for one in runs], "MiB"),
              Figure("delve, peak memory", [delve.memory], "MiB")]
    return Outcome(f"dump {GOROUTINES:,} goroutines with their stacks", [*times, *memory],
                   [at_most(times[0], 1500), at_most(memory[0], 200), beats(times[0], times[1], 3)])


def recording(bench: Bench) -> Outcome:
    """For a saved recording, goroutines are counted as they are for the live view."""
    output = bench.directory / "go.livestack"
    with posed(build(bench), "spin", busy=1) as target:
        def trial() -> float:
            result = run(*on_cpu(1), bench.livestack, "-F", 99, "-d", SECONDS, "-o", output, "-p",
                         target.pid)
            require("main.spin" in run(bench.livestack, "--load", output).output, "livestack")
            output.unlink()
            return 100 * result.cpu / result.elapsed
        [shares] = in_turns(ROUNDS, trial)
    share = Figure("livestack", shares, "% of a core")
    return Outcome("own CPU at 99 Hz on Go, with one busy goroutine and 500 blocked ones", [share],
                   [at_most(share, 3)])


ROWS = {"go": recording, "go-dump": dump}
