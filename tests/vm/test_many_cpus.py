"""A guest with 128 possible CPUs, of which 2 are online at first and 64 later."""

import shutil
import subprocess

import pytest
from machine import Machine, Platform
from support.lab import BUILD, TARGETS, Profile

# An emulated aarch64 kernel takes minutes to start with so many.
LARGE = Platform("128-cpus", "ppc64le", "power9", "powerpc64le-linux-gnu-gcc", "ppc64le",
                 smp="64,maxcpus=128")
RECORD = "--cpu", "--no-lines", "--sampler=perf"
WHOLE_STACK = "obey", "under_buffer", "spin"

pytestmark = pytest.mark.timed  # 64 emulated CPUs need the real ones to themselves.


@pytest.fixture(scope="module", params=[LARGE], ids=[LARGE.name])
def booted(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("files")
    shutil.copy(BUILD / "guests/ppc64le/livestack", directory)
    subprocess.run([*request.param.cc.split(), "-O2", "-g", "-pthread", "-D_GNU_SOURCE",
                    TARGETS / "crowd.c", "-o", directory / "crowd"], check=True)
    machine = Machine(request.param, list(directory.iterdir()))
    machine.boot()
    yield machine
    machine.halt()


def order(machine, pid, line):
    machine.output(f"""
        before=$(wc -l </tmp/out.{pid}); echo {line} >/proc/{pid}/fd/0
        until [ $(wc -l </tmp/out.{pid}) -gt $before ]; do usleep 20000; done""")


def bring_online(machine, count):
    machine.output(f"""
        for cpu in $(seq 2 {count - 1}); do echo 1 >/sys/devices/system/cpu/cpu$cpu/online; done""")


def assert_sampled(profile, *run):
    """An emulator drops timer ticks, and such time has no stack."""
    assert profile.time(*run) > 0.9 * profile.attributed > 0, profile.stacks


class Recording:
    """By an ordinary user, in the background."""

    def __init__(self, machine, *arguments):
        self.machine = machine
        self.pid = int(machine.output(f"""
            rm -f /tmp/profile.folded; ulimit -n 16384
            as-nobody ./livestack -o /tmp/profile.folded {" ".join(map(str, arguments))} \\
                >/tmp/stderr 2>&1 & echo $!"""))
        machine.pids.append(self.pid)

    def await_events(self, comparison):
        self.machine.output(f"""
            until [ $(ls -l /proc/{self.pid}/fd 2>&1 | grep -c perf_event) {comparison} ]; do
                kill -0 {self.pid} || exit 1; usleep 100000
            done""")

    def finish(self):
        self.machine.output(f"""
            kill -TERM {self.pid}; until grep -q ' samples, ' /tmp/stderr; do
                kill -0 {self.pid} || break; usleep 20000
            done""")
        stderr = self.machine.output("cat /tmp/stderr")
        return Profile(self.machine.output("cat /tmp/profile.folded"), stderr)


def test_an_ordinary_user_with_most_cpus_offline(machine):
    assert machine.output("cd /sys/devices/system/cpu; cat online possible") == "0-1\n0-127\n"
    pid = machine.start("as-nobody ./crowd 1")
    order(machine, pid, "run 1")
    profile = machine.record(*RECORD, "-p", pid, "-d", 1, prefix="as-nobody")
    assert_sampled(profile, *WHOLE_STACK)


def test_a_cpu_that_comes_online_later(machine):
    pid = machine.start("as-nobody ./crowd 1")
    recording = Recording(machine, *RECORD, "-p", pid)
    recording.await_events("-ge 6")  # For each CPU, a ring and the two threads.
    bring_online(machine, 3)
    machine.output(f"for task in /proc/{pid}/task/*; do taskset -p 4 ${{task##*/}}; done")
    recording.await_events("-ge 9")
    order(machine, pid, "turns 1")
    assert_sampled(recording.finish(), "obey", "last_turn")


def test_64_cpus_and_2000_threads(machine):
    bring_online(machine, 64)
    pid = machine.start("as-nobody ./crowd 2000")
    order(machine, pid, "run 1")
    # The stack is 40 KB deep, and the thread is the last of all.
    arguments = *RECORD, "-F", 999, "-p", pid, "-d", 1
    profile = machine.record(*arguments, prefix="ulimit -n 1024;")
    assert_sampled(profile, *WHOLE_STACK)
    assert "ulimit" not in profile.stderr
    # An ordinary user's rings hold 8 such samples, and an emulator cannot empty them in time.
    profile = machine.record(*arguments, prefix="ulimit -n 1024; ulimit -l 8192; as-nobody")
    assert profile.time(*WHOLE_STACK), profile.stacks
    assert (profile.closing["lost"] != "0") == ("512 KiB for each CPU" in profile.stderr)


def test_descriptors_come_back_with_64_cpus(machine):
    bring_online(machine, 64)
    pid = machine.start("as-nobody ./crowd 3")
    recording = Recording(machine, *RECORD, "-p", pid)
    recording.await_events(f"-ge {5 * 64}")
    order(machine, pid, "exit 2")
    recording.await_events(f"-eq {3 * 64}")
    order(machine, pid, "turns 1")
    assert_sampled(recording.finish(), "obey", "last_turn")
