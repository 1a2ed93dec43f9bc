"""stalling.py KIND:MILLISECONDS...: as stalling.c, for the GIL and an event loop.

With the kind "convoy", it gets the GIL back every few milliseconds, which is no stall. A machine
that holds up the other thread can still make one turn long, so those go into the file "turns".
"""

import asyncio
import ctypes
import os
import sys
import threading
import time

libc = ctypes.PyDLL(None)  # Calls through this keep the GIL.
truth = []
turns = []


def now():
    return time.time_ns() // 1000


def keep_gil(length, pipe, began):
    began.append(now())
    libc.write(pipe, b"x", 1)
    libc.usleep(length)  # Under the GIL.


def gil(length):
    reading, writing = os.pipe()
    began = []
    threading.Timer(0.02, keep_gil, (length, writing, began)).start()
    os.read(reading, 1)  # It cannot return without the GIL.
    return began[0]


def spin(length):
    end = time.time_ns() + 1000 * length
    while time.time_ns() < end:  # With no Python callee, every sample is in this function.
        sum(range(200))


def busy(length):
    began = now()
    spin(length)
    return began


def convoy(length):
    hog = threading.Thread(target=spin, args=(length,))
    began = now()
    hog.start()
    while hog.is_alive():
        os.stat("/")
        ended = now()
        if ended - began > 10_000:
            turns.append(f"{began} {ended}\n")
        began = ended
    turns.append(f"{began} {now()}\n")


async def serve():
    for argument in sys.argv[1:]:
        kind, length = argument.split(":")
        for _ in range(80):
            await asyncio.sleep(0.001)
        if began := globals()[kind](1000 * int(length)):
            truth.append(f"{kind} {began} {now() - began}\n")
    await asyncio.sleep(0.03)


asyncio.run(serve())
with open("truth", "w") as file:
    file.writelines(truth)
with open("turns", "w") as file:
    file.writelines(turns)
