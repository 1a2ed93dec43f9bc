"""How targets/stepped.c is built, and what tools/stepper.c must say of it."""

import re

FLAGS = ["-fno-builtin", "-Wl,-z,now"]
NO_CFI = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
BUILDS = {
    "optimised": [],
    "unoptimised": ["-O0"],
    "small": ["-Os"],
    "frame-pointers": ["-fno-omit-frame-pointer"],
    "no-cfi": NO_CFI,
}
FUNCTIONS = {"course", "saves_registers", "leaf", "leaf_with_frame", "through_stub", "labs@plt",
             "labs", "tail_call", "dynamic_frame"}


def check(status, stdout, stderr, functions=FUNCTIONS, short_share=0):
    assert status == 0, stderr[:2000]
    *visited, count = stdout.splitlines()
    assert functions <= set(visited)
    steps = re.fullmatch(r"(\d+) steps, 0 wrong", count)
    assert int(steps[1]) > 60
    assert visited.count("[short]") <= short_share * int(steps[1])
