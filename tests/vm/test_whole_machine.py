"""--all with the events of a whole machine, which only a guest may be asked for."""

import re

from support.lab import Profile

RECORD = "--all --no-lines --timeout=60 -o /tmp/all.folded"


def test_every_process_and_the_kernel_s_threads(machine):
    machine.start("./town idle 20")
    errands = machine.start("./town errands")
    events = machine.output(f"""
        rm -f /tmp/all.folded; ./livestack {RECORD} --kernel 2>/tmp/stderr & pid=$!
        until grep -qs sampler /proc/$pid/task/*/comm; do
            kill -0 $pid || exit 1; usleep 50000
        done
        ls -l /proc/$pid/fd | grep -c perf_event
        for round in 1 2 3 4 5; do
            echo >/proc/{errands}/fd/0
            until [ $(grep -c done /tmp/out.{errands}) = $round ]; do usleep 20000; done
        done
        uname >/dev/null
        kill $pid; wait $pid""")
    assert int(events) == 4  # A ring and a timer for each CPU.
    profile = Profile(machine.output("cat /tmp/all.folded"), machine.output("cat /tmp/stderr"))
    assert profile.time("run_children", "run_errand") and profile.time("sit_idle")
    programs = {stack[0] for stack in profile.stacks}
    assert {"uname", "kthreadd"} <= programs and "livestack" not in programs
    assert any(stack[0] == "kthreadd" and re.match(r"kthreadd.*_\[k\]", name)
               for stack in profile.stacks for name in stack[1:])
    assert profile.closing["pause"] == "0"


def test_a_pid_namespace_gets_no_events_of_the_whole_machine(machine):
    """Those would not grow with the threads."""
    events = machine.output(f"""
        unshare -fp --mount-proc sh -c '
            sleep 600 & sleep 600 & ./livestack {RECORD} 2>/dev/null & pid=$!
            until grep -qs sampler /proc/$pid/task/*/comm; do
                kill -0 $pid || exit 1; usleep 50000
            done
            ls -l /proc/$pid/fd | grep -c perf_event'""")
    assert int(events) >= 2 + 3 * 2
