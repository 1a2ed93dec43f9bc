"""A seeded family of programs that time themselves, as arguments for tests/targets/phases.c."""

import math
import random
from collections.abc import Callable

SHORTEST = 20  # Microseconds.
LONGEST = 20_000


def draw(dice: random.Random, kinds: list[str], shortest: int = SHORTEST,
         longest: int = LONGEST) -> list[str]:
    """Phases of these kinds, within a factor of six of each other, so that each has a share."""
    scale = math.exp(dice.uniform(math.log(shortest), math.log(longest / 6)))
    lengths = ["random"] if dice.random() < 0.5 else []
    return [*lengths, *(f"{kind}:{round(scale * dice.uniform(1, 6))}" for kind in kinds)]


def divide(dice: random.Random, total: int) -> list[str]:
    """Three phases of computing that take `total` microseconds together."""
    first, second = (round(total * dice.uniform(0.15, 0.4)) for _ in range(2))
    return [f"compute:{length}" for length in (first, second, total - first - second)]


def mixture(dice: random.Random) -> list[str]:
    kinds = ["compute", "compute-call", "calls", "long-calls", "faults", "yields", "sleep",
             "hand-over"]
    return draw(dice, dice.sample(kinds, 5))


SHAPES: dict[str, Callable[[random.Random], list[str]]] = {
    "periodic": lambda dice: ["periodic", *divide(dice, 10_000)],
    "rare-calls": lambda dice: draw(dice, ["compute-call"] * 3, 50, 3000),
    "calls": lambda dice: draw(dice, ["compute", "calls", "compute"], longest=600),
    "dense-calls": lambda dice: ["calls:0", f"compute:{dice.randint(2, 10)}"],
    "faults": lambda dice: draw(dice, ["compute", "faults", "compute"]),
    "yields": lambda dice: draw(dice, ["compute", "yields", "compute"]),
    "turns": lambda dice: ["one-cpu", *draw(dice, ["compute", "compute", "yield-to"], 100, 6000)],
    "sleeps": lambda dice: draw(dice, ["compute", "sleep", "compute", "sleep"]),
    "hand-overs": lambda dice: draw(dice, ["compute", "hand-over", "compute"]),
    "short-threads": lambda dice: ["short", *divide(dice, 25_000)],
    "mixture": mixture,
    "short-waits": lambda dice: draw(dice, ["compute", "compute", "hand-over"], longest=200),
    "mixed-waits": lambda dice: draw(dice, ["compute", "sleep", "compute", "hand-over"]),
    "short-sleeps": lambda dice: draw(dice, ["sleep", "compute", "compute", "calls"], longest=300),
    "timeouts": lambda dice: draw(dice, [dice.choice(["timed-wait", "poll"]), "compute", "compute"],
                                  longest=600),
    "sleeps-yields": lambda dice: draw(dice, ["compute", "sleep", "compute", "yields"], 50, 600),
}


def generate(shape: str, seed: object) -> list[str]:
    return SHAPES[shape](random.Random(f"{shape} {seed}"))
