"""Short programs, chosen by the first argument."""

import ctypes
import os
import sys
import threading
import time

from oracle import serve, start


def crash():
    ctypes.string_at(8)  # CRASH


def opens():
    open("/no/such/file")  # OPEN


def in_child():
    print(os.getpid(), flush=True)
    sys.stdin.read()
    os._exit(0)


def forks():
    start(lambda: os.waitpid(os.fork() or in_child(), 0)).join()


def execs():
    print("ready", flush=True)
    sys.stdin.readline()
    os.execv(sys.executable, [sys.executable, "-B", os.path.dirname(__file__) + "/alternate.py"])


def cycle():
    locks = threading.RLock(), threading.RLock()
    both = threading.Barrier(2)

    def take(first, second):
        with first:
            both.wait()
            with second:
                pass
    start(take, *locks, name="forward")
    start(take, *locks[::-1], name="backward")
    serve()


def enters_subinterpreter():
    code = "import os\ndef inside():\n    os.write(1, b'ready\\n')\n    os.read(0, 1)\ninside()"
    if sys.version_info >= (3, 13):
        import _interpreters as interpreters
    else:
        import _xxsubinterpreters as interpreters
    interpreters.run_string(interpreters.create(), code)


def with_values(count, name="caf\u00e9\n", *rest, flag=True, **options):
    small, large, huge, ratio, nothing = -7, 2 ** 63, 10 ** 30, 0.1, None  # noqa: F841
    raw, pair, long_text = b"\x00\xffa", (1.0, "x"), "y" * 100000  # noqa: F841
    many, lock = list(range(20)), threading.Lock()  # noqa: F841
    sleeps()
    unbound = 1  # noqa: F841


def has_values():
    with_values(777, "planted-secret", 3, mode="retail")


def sleeps():
    print("ready", flush=True)
    time.sleep(3600)


globals()[sys.argv[1]]()
