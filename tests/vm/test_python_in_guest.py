"""Python's frames on other architectures. Debian has no Python for the big-endian guest."""

import json

import pytest
from support.python import assert_stacks_agree, by_runtime_name, short_names
from support.retries import retry_until

pytestmark = pytest.mark.needs_python


def start(machine, script):
    machine.output("[ -d /tmp/python ] || tar -xf python.tar -C /tmp")
    return machine.start("env PYTHONHOME=/tmp/python LD_LIBRARY_PATH=/tmp/python/lib "
                         f"/tmp/python/python3 -B /t/python/{script}")


def ask(machine, pid):
    return json.loads(machine.output(f"""
        echo >/proc/{pid}/fd/0
        until [ $(wc -l </tmp/out.{pid}) = 2 ]; do usleep 5000; done; tail -n 1 /tmp/out.{pid}"""))


def await_rest(machine, pid):
    counts = f"$(cat /proc/{pid}/task/*/schedstat /proc/{pid}/task/*/syscall | grep -v running)"
    machine.output(f"""
        until [ "${{before:-}}" = "{counts}" ]; do before="{counts}"; usleep 100000; done""")


def test_blocked_threads(machine):
    pid = start(machine, "parked.py")
    await_rest(machine, pid)
    process = machine.dump(pid, "--no-lines").process
    assert_stacks_agree(process, ask(machine, pid))
    assert by_runtime_name(process)["on_rlock"]["wait"]["owner"] == pid


def test_running_threads_and_the_gil(machine):
    pid = start(machine, "contend.py")
    threads = by_runtime_name(machine.dump(pid, "--no-lines").process)
    for number in range(3):
        assert "run" in short_names(threads[f"worker-{number}"])

    # An emulated stop is slow, so the budget for stops allows only a few.
    def ran_and_waited():
        profile = machine.record("-p", pid, "-d", 2, "--no-lines")
        return profile.time("compute") > profile.time("compute", "[waiting for the GIL]") > 0
    retry_until(ran_and_waited, "samples of both running and waiting")
