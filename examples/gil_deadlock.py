"""A deadlock through the GIL, which no Python debugger can look at.

    python3 examples/gil_deadlock.py &
    livestack --dump -p $!

reader holds a C library's mutex and needs the GIL to go on. flusher calls the same library without
letting go of the GIL, as an extension may, and waits for the mutex.
"""

import ctypes
import threading
import time

library = ctypes.CDLL(None)  # Its calls release the GIL.
careless_library = ctypes.PyDLL(None)  # Its calls do not.
pool_lock = ctypes.create_string_buffer(64)
reading = threading.Event()


class Store:
    def read(self) -> None:
        library.pthread_mutex_lock(pool_lock)
        reading.set()
        time.sleep(0.2)
        library.pthread_mutex_unlock(pool_lock)

    def flush(self) -> None:
        reading.wait()
        careless_library.pthread_mutex_lock(pool_lock)
        careless_library.pthread_mutex_unlock(pool_lock)


store = Store()
threading.Thread(target=store.read, name="reader").start()
threading.Thread(target=store.flush, name="flusher").start()
