"""Damages the innermost frame of one blocked thread, in the way that its argument names."""

import ctypes
import sys
import threading
import time

from oracle import serve, start

zeros = bytes(1000)
napping = threading.Semaphore(0)


def nap():
    napping.release()
    time.sleep(3600)


def word_at(address):
    return ctypes.c_uint64.from_address(address)


def start_napping(function, name):
    thread = start(function, name=name)
    napping.acquire()
    while sys._current_frames()[thread.ident].f_code.co_name[:3] != "nap":
        time.sleep(0.001)
    return sys._current_frames()[thread.ident]


def link_of(frame):
    """The frame's own record, and the word in it that leads to its caller's."""
    def record(frame):
        return id(frame) if sys.version_info < (3, 11) else word_at(id(frame) + header + 8).value
    header = object.__basicsize__
    words = (word_at(record(frame) + offset) for offset in range(0, 64, 8))
    return record(frame), next(word for word in words if word.value == record(frame.f_back))


def victim():
    nap()


if sys.argv[1] == "long name":
    huge = type(nap)(nap.__code__.replace(co_filename="x" * 10_000_000), globals())
    start_napping(huge, "victim")
else:
    itself, link = link_of(start_napping(victim, "victim"))
    link.value = {"loop": itself, "bad pointer": 8, "no frame": id(zeros) + 64}[sys.argv[1]]
start_napping(nap, "bystander")
serve()
