"""Goroutines on other architectures. Go has no port to 32-bit PowerPC."""

import pytest
from support import go
from support.retries import retry_until

pytestmark = pytest.mark.needs_go


def ask(machine, pid, command):
    machine.output(f"""
        before=$(wc -l </tmp/out.{pid}); echo {command} >/proc/{pid}/fd/0
        until [ $(wc -l </tmp/out.{pid}) != $before ]; do usleep 5000; done""")


def test_goroutines(machine):
    pid = machine.start("./goroutines")
    for command in "collect", "collect", "stacks /tmp/stacks":
        ask(machine, pid, command)
    process = machine.dump(pid).process
    go.assert_stacks_agree(process, machine.guest.fetch("/tmp/stacks").decode())
    assert go.in_function(process, "main.leaked")[0]["wait"]["at_least_us"] > 0

    ask(machine, pid, "spin")

    def is_running():
        process = machine.dump(pid).process
        return (go.in_function(process, "main.spin")
                and go.assert_spinner_has_its_stack(process)["state"] == "running")
    retry_until(is_running, "a dump in which it runs")

    # With more of them than CPUs, some have been preempted by a signal.
    for _ in range(3):
        ask(machine, pid, "spin")
    retry_until(lambda: go.count_preempted(machine.dump(pid).process), "one that was preempted")
