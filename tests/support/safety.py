"""What the tests of safety share: witnesses, and recordings that run in the background."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.lab import PATIENCE, Profile, wait_for

with_and_without_perf = pytest.mark.parametrize("deny", [None, "perf"], ids=["perf", "no-perf"])
on_x86_64 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")


def hear(target):
    """Ends a witness or a storm, and returns its counts by call."""
    target.process.terminate()
    counts = {}
    while line := target.read_line():
        name, *fields = line.split()
        if fields != ["skipped"]:
            counts[name] = {key: int(value) for key, value in (f.split("=") for f in fields)}
    assert counts and target.process.wait(PATIENCE) == 0
    return counts


def harm(counts, spare=()):
    """Those of the counts that should be zero and are not."""
    return {(call, key): value for call, fields in counts.items() for key, value in fields.items()
            if value and key not in ("calls", "sent", *spare)}


def status_field(pid, key):
    text = Path(f"/proc/{pid}/status").read_text(errors="replace")
    return int(re.search(rf"^{key}:\s+(\d+)", text, re.M)[1])


def stops_of(tid):
    """For a thread that only computes, how often it has been stopped."""
    return status_field(tid, "voluntary_ctxt_switches")


def await_stops(tid, count):
    goal = stops_of(tid) + count
    wait_for(lambda: stops_of(tid) >= goal, f"{count} stops")


def tid_of(target, name):
    [tid] = [tid for tid in target.states()
             if Path(f"/proc/{tid}/comm").read_text().strip() == name]
    return tid


def assert_free(target):
    """No thread is traced or stopped. The kernel lets go as a tracer exits, without delay."""
    states = target.states()
    assert not [tid for tid in states if status_field(tid, "TracerPid")]
    wait_for(lambda: "t" not in target.states().values(), "the threads to resume")
    assert not set(target.states().values()) & set("TZ")


def cpu_for_real_time():
    """The highest CPU, which a real-time thread may take while the test runs on the others."""
    if len(os.sched_getaffinity(0)) < 2 or subprocess.call(["chrt", "--fifo", "1", "true"]):
        pytest.skip("needs two CPUs, and a cgroup that allows real-time threads")
    return max(os.sched_getaffinity(0))


def dawdling(lab, mode):
    """The environment for a livestack whose races are easy to hit; see dawdle.c."""
    return {**os.environ, "LD_PRELOAD": str(lab.build("dawdle.c", "-shared", "-fPIC")),
            "DAWDLE": mode, "ASAN_OPTIONS": "verify_asan_link_order=0"}


class Recording:
    """livestack at work in the background, until finish()."""

    def __init__(self, lab, *arguments, prefix=(), user=False, deny=None, **options):
        self.output = lab.directory / f"{len(lab.targets)}.folded"
        command = lab.command("-o", self.output, *arguments, user=user, deny=deny)
        self.process = lab.start(*prefix, *command, ready=False, stderr=subprocess.PIPE,
                                 **options).process
        self.pid = self.process.pid

    def await_ticks(self, count, pid=None):
        """Waits until its sampler has slept that often, which it does about once a sample."""
        def sleeps():
            assert self.process.poll() is None, self.process.stderr.read()
            try:
                return max((stops_of(task.name)
                            for task in Path(f"/proc/{pid or self.pid}/task").iterdir()
                            if (task / "comm").read_text() == "sampler\n"), default=0)
            except (FileNotFoundError, ProcessLookupError):
                return 0
        goal = wait_for(sleeps, "the recording to start") + count
        wait_for(lambda: sleeps() >= goal, f"{count} ticks")
        return self

    def await_process(self, pid):
        """Waits until it has opened that process, and has taken its first look."""
        def is_open():
            with contextlib.suppress(FileNotFoundError):  # Descriptors come and go.
                return any(os.readlink(link) == f"/proc/{pid}"
                           for link in Path(f"/proc/{self.pid}/fd").iterdir())
        wait_for(is_open, f"process {pid} to be found")
        return self.await_ticks(3)

    def result(self):
        stdout, stderr = (text.decode() for text in self.process.communicate(timeout=PATIENCE))
        assert self.process.returncode == 0, stderr
        return Profile(self.output.read_text(), stderr, stdout)

    def finish(self):
        self.process.send_signal(signal.SIGINT)
        return self.result()
