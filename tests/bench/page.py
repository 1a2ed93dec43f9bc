"""How soon the HTML export of a large profile opens and answers, beside speedscope."""

import importlib
import random
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import Figure, Outcome, beats, in_turns
from running import Bench, require

STACKS = 100_000
PEER_STACKS = 10_000  # With all of them, speedscope can outlast the browser's time limit.
STEPS = {"search": "search=fn12", "choose a span": "from=10&to=100",
         "bottom-up, the first time": "view=bottom-up"}
PAINTED = "requestAnimationFrame(() => setTimeout(arguments[0]))"


def made_up_lines() -> Iterator[str]:
    """Eight threads for two minutes. Each stack branches off an earlier one, as a compiler's do."""
    chance = random.Random(1)
    stacks = [["main"]]
    for index in range(STACKS):
        trunk = chance.choice(stacks)[:50]
        stack = trunk[:max(len(trunk) - chance.randint(0, 2), 1)] + [
            f"fn{int(chance.paretovariate(0.3)) % 20_000}" for _ in range(chance.randint(1, 7))]
        stacks.append(stack)
        yield f"@{index // 8 * 10} 1 p {2 + index % 8} t 10 10 {';'.join(stack)}"


def timed(act: Callable[[], object]) -> float:
    start = time.perf_counter()
    act()
    return 1000 * (time.perf_counter() - start)


def large_profile(bench: Bench) -> Outcome:
    # The tests' drivers have no types, and only this row needs a browser.
    sys.path.append(str(Path(__file__).parents[1]))
    exports = importlib.import_module("support.exports")
    lines = list(made_up_lines())
    page = exports.make_up(bench, "flamegraph", lines).rename(bench.directory / "large.html")
    small, peer = (exports.make_up(bench, form, lines[:PEER_STACKS])
                   for form in ("flamegraph", "speedscope"))
    with importlib.import_module("support.browser").open_browser() as browser:
        def show(fragment: str, path: Path = page) -> None:
            browser.get(f"{path.as_uri()}#{fragment}")
            browser.execute_async_script(PAINTED)
            require("fn1" in browser.execute_script("return document.body.innerText"), "the page")

        def opening(path: Path) -> float:
            browser.get("about:blank")
            return timed(lambda: show("view=functions", path))

        def step(fragment: str) -> Callable[[], float]:
            def trial() -> float:
                browser.get("about:blank")
                show("")
                return timed(lambda: show(fragment))
            return trial

        trials = {f"speedscope, open {PEER_STACKS:,}":
                  lambda: timed(lambda: exports.Speedscope(browser, peer).table()),
                  f"the page, open {PEER_STACKS:,}": lambda: opening(small),
                  f"the page, open {STACKS:,}": lambda: opening(page),
                  **{f"the page, {label}": step(fragment) for label, fragment in STEPS.items()}}
        figures = [Figure(label, times, "ms")
                   for label, times in zip(trials, in_turns(3, *trials.values()))]
    return Outcome("stacks in Chromium, opened to the table of functions", figures,
                   [beats(figures[1], figures[0], 1)])


ROWS = {"page": large_profile}
