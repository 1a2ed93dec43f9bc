"""How far a profile is from what tests/targets/phases.c measured of itself."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

PROMISE = 3  # Points, beyond sampling noise.
DEVIATIONS = 3  # What counts as noise, in standard deviations.
QUEUED = "[waiting for a CPU]"

Stacks = Mapping[tuple[str, ...], int]  # Root first, with microseconds.


@dataclass
class Account:
    blocks: bool
    elapsed: int
    queued: int

    @property
    def own(self) -> int:
        return self.elapsed - self.queued


@dataclass(order=True)
class Error:
    beyond_noise: float  # In points, as is the next.
    points: float
    where: str

    def __str__(self) -> str:
        return f"{self.beyond_noise:4.1f} beyond noise, {self.points:4.1f} in all ({self.where})"


def read_truth(output: str) -> dict[str, Account]:
    return {name: Account(blocks == "1", int(elapsed), int(queued))
            for name, blocks, elapsed, queued in map(str.split, output.splitlines())}


def compare(name: str, shown: float, least: float, most: float, samples: float) -> Error:
    """The shares are fractions. Any from `least` to `most` is right."""
    true = min(max(shown, least), most)
    noise = DEVIATIONS * math.sqrt(max(true * (1 - true), 0) / samples)
    error = abs(shown - true)
    return Error(100 * max(error - noise, 0), 100 * error,
                 f"{name}: {100 * shown:.1f} for {100 * true:.1f}")


def wall_errors(truth: Mapping[str, Account], stacks: Stacks, rate: int) -> list[Error]:
    """For a wall-clock profile.

    Time on a run queue must show as that, alone or under the function that lost the CPU. Only
    the delay after a wake-up may instead count as the end of the wait.
    """
    total = sum(account.elapsed for account in truth.values())
    samples = rate * total / 1e6

    def shown(name: str, queued: bool) -> float:
        return sum(weight for stack, weight in stacks.items()
                   if name in stack and (stack[-1] == QUEUED) == queued) / total

    errors = []
    for name, account in truth.items():
        most = account.elapsed if account.blocks else account.own
        plain, queued = shown(name, False), shown(name, True)
        errors += [compare(name, plain, account.own / total, most / total, samples),
                   compare(f"{name} {QUEUED}", queued, 0, account.queued / total, samples)]
    preempted = sum(account.queued for account in truth.values() if not account.blocks)
    all_queued = sum(account.queued for account in truth.values())
    return [*errors,
            compare(QUEUED, shown(QUEUED, True), preempted / total, all_queued / total, samples)]


def cpu_errors(truth: Mapping[str, Account], stacks: Stacks) -> list[Error]:
    """For counts of samples on a CPU, among the functions that never block."""
    times = {name: account.own for name, account in truth.items() if not account.blocks}
    counts = {name: sum(count for stack, count in stacks.items() if name in stack)
              for name in times}
    samples = max(sum(counts.values()), 1)
    shares = {name: time / sum(times.values()) for name, time in times.items()}
    return [compare(name, counts[name] / samples, share, share, samples)
            for name, share in shares.items()]
