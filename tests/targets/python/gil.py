"""One thread keeps the GIL while it waits for a mutex. With "cycle", that is a deadlock."""

import ctypes
import os
import sys
import threading

from oracle import start

releasing = ctypes.CDLL(None)
keeping = ctypes.PyDLL(None)
mutex = ctypes.create_string_buffer(64)
locked = threading.Event()
reading, writing = os.pipe()


def reader():
    if sys.argv[1] == "cycle":
        releasing.pthread_mutex_lock(mutex)
    locked.set()
    os.read(reading, 1)  # It needs the GIL to return.
    threading.Event().wait()


def flusher():
    keeping.write(writing, b"x", 1)
    keeping.write(1, b"ready\n", 6)
    keeping.pthread_mutex_lock(mutex)


if sys.argv[1] != "cycle":
    releasing.pthread_mutex_lock(mutex)
sys.setswitchinterval(0.2)  # So that flusher is not asked for the GIL before it has blocked.
start(reader)
locked.wait()
start(flusher).join()
