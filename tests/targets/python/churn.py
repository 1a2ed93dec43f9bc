"""Replaces its functions all the time, so that new code objects take the old ones' addresses."""

import itertools

print("ready", flush=True)
for turn in itertools.count():
    word = "even" if turn % 2 == 0 else "oddd"
    names = {}
    exec(f"def inner_{word}():\n    for _ in range(20000):\n        pass\n", names)
    if turn % 2 == 0:
        def from_even(function):
            function()
        from_even(names[f"inner_{word}"])
    else:
        def from_oddd(function):
            function()
        from_oddd(names[f"inner_{word}"])
    names.clear()
