"""Alternates between two call chains every 75 us or so. Given a count, it parks that many threads.

Each line of input is answered with the time spent in each chain so far, and the count of rounds.
"""

import sys
import threading
import time

from oracle import serve, start

DEPTH = 12
spent = {"left": 0, "right": 0, "rounds": 0}


def define(side, steps):
    source = f"def {side}_0():\n    for _ in range({steps}):\n        pass\n"
    for level in range(1, DEPTH):
        # Every other call goes through C.
        call = f"{side}_{level - 1}()"
        call = call if level % 2 else f"any(map(lambda _: {call}, [0]))"
        source += f"def {side}_{level}():\n    {call}\n"
    names = {}
    exec(compile(source, f"{side}.py", "exec"), names)
    return names[f"{side}_{DEPTH - 1}"]


def work():
    left, right = define("left", 6000), define("right", 3000)
    before = time.thread_time()
    while True:
        left()
        between = time.thread_time()
        right()
        after = time.thread_time()
        spent["left"] += between - before
        spent["right"] += after - between
        spent["rounds"] += 1
        before = after


for _ in range(int(sys.argv[1]) if sys.argv[1:] else 0):
    start(threading.Event().wait)
start(work)
serve(lambda: spent)
