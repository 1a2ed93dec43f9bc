"""livestack's own CPU time on one busy thread of node."""

from pathlib import Path

from figures import Figure, Outcome, at_most, in_turns
from running import Bench, on_cpu, require, run, started

SECONDS = 10
ROUNDS = 3
SCRIPTS = Path(__file__).parents[1] / "targets/javascript"


def share_of_core(bench: Bench, label: str, script: str, function: str) -> Figure:
    output = bench.directory / "node.folded"
    with started(*on_cpu(0), "node", SCRIPTS / script) as target:
        target.read_line()

        def trial() -> float:
            result = run(*on_cpu(1), bench.livestack, "-F", 99, "-d", SECONDS, "-o", output, "-p",
                         target.pid)
            require(f";{function};" in output.read_text(), "livestack")
            output.unlink()
            return 100 * result.cpu / result.elapsed
        [shares] = in_turns(ROUNDS, trial)
    return Figure(label, shares, "% of a core")


def recording(bench: Bench) -> Outcome:
    shares = [share_of_core(bench, "two chains of calls", "alternate.js", "left_1"),
              share_of_core(bench, "the TypeScript compiler", "compile.js", "checkSourceFile")]
    return Outcome(f"own CPU for {SECONDS} s at 99 Hz on JavaScript, with one busy thread", shares,
                   [at_most(share, 3) for share in shares])


ROWS = {"javascript": recording}
