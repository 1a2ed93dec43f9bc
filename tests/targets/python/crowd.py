"""A hundred threads that wait in functions of their own, under callers that they share."""

import threading

from oracle import serve, start

never = threading.Event()


def descend(remaining, then):
    return descend(remaining - 1, then) if remaining else then()


for number in range(100):
    names = {"never": never}
    source = "\n" * number + f"def own_{number}():\n    never.wait()\n"
    exec(compile(source, f"own_{number}.py", "exec"), names)
    start(descend, number % 8, names[f"own_{number}"], name=f"waiter {number}")
serve()
