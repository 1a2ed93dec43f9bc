"""What the interpreter itself says of its threads."""

import json
import sys
import threading


def describe(frame):
    code = frame.f_code
    return [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]


def walk(frame):
    return [describe(frame), *walk(frame.f_back)] if frame.f_back else [describe(frame)]


def stacks():
    """Each thread's ID and stack, innermost first, by its name."""
    frames = sys._current_frames()
    return {thread.name: {"tid": thread.native_id, "frames": walk(frames[thread.ident])}
            for thread in threading.enumerate() if thread is not threading.current_thread()}


def start(function, *arguments, name=None):
    thread = threading.Thread(target=function, args=arguments, name=name or function.__name__,
                              daemon=True)
    thread.start()
    return thread


def serve(answer=stacks):
    """Says that the program is ready, and answers each line of input."""
    print("ready", flush=True)
    for _ in sys.stdin:
        print(json.dumps(answer()), flush=True)
