"""Finding children in /proc, as a recording must without perf."""

import os
import resource
import signal

from support.family import child_of
from support.lab import needs_root
from support.safety import Recording


def test_a_child_beyond_the_limit_gets_the_first_free_place(lab):
    parent = lab.start(lab.build("latecomers.c"), "crowd")
    # There is room for the parent and three more, and /proc lists them in order.
    *admitted, refused = sorted(int(parent.read_line()) for _ in range(4))
    recording = Recording(lab, "--children", "-p", parent.pid, "--no-lines", deny="perf",
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    recording.await_ticks(3)
    os.kill(admitted[0], signal.SIGKILL)
    profile = recording.await_process(refused).finish()
    assert "only 4 processes are followed" in profile.stderr


@needs_root
def test_a_fork_that_was_under_way_during_a_search(lab):
    # In a PID namespace of its own, no other fork prompts a second search.
    recording = Recording(lab, "--children", "--no-lines", "--", lab.build("latecomers.c"), "held",
                          prefix=["unshare", "--pid", "--kill-child", "--mount-proc"], deny="perf")
    parent = lab.targets[-1]
    assert parent.read_line() == "ready"
    recording.pid = child_of(parent.pid)
    recording.await_ticks(50)
    parent.tell()
    recording.await_process(int(parent.read_line()))
    recording.result()
