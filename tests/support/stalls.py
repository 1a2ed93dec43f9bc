"""What --stalls prints, beside what a target of stalling.c or stalling.py has timed itself."""

import json
from dataclasses import dataclass
from datetime import datetime


def parse(text):
    """The stalls of --json, each with its "start" in microseconds."""
    stalls = [json.loads(line) for line in text.splitlines()]
    for stall in stalls:
        stall["start"] = round(datetime.fromisoformat(stall["time"]).timestamp() * 1e6)
    return stalls


def names(frames):
    return [frame.get("function") for frame in frames]


def without_cpu(stalls):
    """On a machine that runs other tests, any thread may truly wait long for a CPU."""
    return [stall for stall in stalls if stall["wait"]["kind"] != "cpu"]


@dataclass
class Truth:
    kind: str
    start: int
    length: int

    def find(self, stalls, kind):
        """The one stall of the main thread that is of that kind, and lies at the same time."""
        found = [stall for stall in stalls
                 if stall["wait"]["kind"] == kind
                 and (stall["tid"] == stall["pid"] or stall["name"] == "main")
                 and -stall["duration_us"] < stall["start"] - self.start < self.length]
        assert len(found) == 1, (self, stalls)
        return found[0]


def run_stalling(lab, *arguments, deny=None):
    """Returns the truths, and the stalls that livestack has found."""
    result = lab.run("--json", *arguments, deny=deny)
    assert result.returncode == 0, result.stderr
    rows = map(str.split, (lab.directory / "truth").read_text().splitlines())
    return ([Truth(kind, int(start), int(length)) for kind, start, length in rows],
            parse(result.stdout))
