"""Threads that are blocked in each kind of frame, and in each kind of wait."""

import ctypes
import queue
import threading
import time
from concurrent.futures import Future

from oracle import serve, start

libc = ctypes.CDLL(None)
lock = threading.Lock()
rlock = threading.RLock()


def nap():
    time.sleep(3600)


def through_c(depth=3):
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(left, right):
        return through_c(depth - 1) if depth > 1 else nap()
    libc.qsort((ctypes.c_int * 2)(), 2, 4, compare)


class Shop:
    def __init__(self, slow):
        if slow:
            self.price

    @property
    def price(self):
        return sum(self.items())

    def items(self):
        yield from sorted([1, 2],
                          key=lambda item: [nap() for _ in "x"])


def in_methods():
    for turn in range(200):  # The interpreter specialises a call that is made often.
        Shop(turn == 199)


def recursive(depth=300):
    return recursive(depth - 1) if depth else nap()


def größe_中_𠀀():
    nap()


def far_down():
    source = "def far():\n" + "    x = 1\n" * 300 + "\n" * 70000 + "    nap()\nfar()"
    exec(compile(source, "<made \x1b[2J up>", "exec"), {"nap": nap})


def on_lock():
    with lock:
        pass


def on_rlock():
    rlock.acquire()


def on_condition():
    condition = threading.Condition()
    with condition:
        condition.wait()


def on_simple_queue():
    simple = queue.SimpleQueue()
    simple.get()


def on_full_queue():
    full = queue.Queue(1)
    full.put(1)
    full.put(2)


lock.acquire()
rlock.acquire()
for pose in (through_c, in_methods, recursive, far_down, on_lock, on_rlock, on_condition,
             on_simple_queue, on_full_queue):
    last = start(pose)
start(größe_中_𠀀, name="a name of more than fifteen bytes, é中")
start(threading.Event().wait, name="on_event")
start(queue.Queue().get, name="on_queue")
start(threading.Semaphore(0).acquire, name="on_semaphore")
start(threading.Barrier(2).wait, name="on_barrier")
start(Future().result, name="on_future")
start(last.join, name="on_join")
serve()
