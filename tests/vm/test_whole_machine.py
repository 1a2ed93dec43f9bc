"""--all with the events of a whole machine, which only a guest may be asked for."""

import pytest
from support.lab import Profile

RECORD = "--all --no-lines --timeout=60 -o /tmp/all.livestack"
LOAD = "./livestack --load /tmp/all.livestack --format=folded --group=process"

pytestmark = pytest.mark.one_guest


def test_every_process_and_the_kernel_s_threads(machine):
    machine.start("./town idle 3")
    errands = machine.start("./town errands")
    own, events = machine.output(f"""
        rm -f /tmp/all.livestack; ./livestack {RECORD} --kernel 2>/tmp/stderr & pid=$!
        until grep -qs sampler /proc/$pid/task/*/comm; do kill -0 $pid || exit 1; usleep 50000; done
        echo $pid $(ls -l /proc/$pid/fd | grep -c perf_event)
        /bin/uname >/dev/null
        seen() {{ grep -q "$1" /tmp/stacks; }}
        : >/tmp/stacks
        until seen run_errand && seen sit_idle && seen 'kthreadd_.k'; do
            kill -0 $pid || exit 1
            echo >/proc/{errands}/fd/0; sleep 1; {LOAD} >/tmp/stacks 2>/dev/null
        done
        kill $pid; wait $pid""").split()
    assert events == "4"  # A ring and a timer for each CPU.
    profile = Profile(machine.output(LOAD), machine.output("cat /tmp/stderr"))
    processes = {stack[0] for stack in profile.stacks}
    assert "kthreadd (2)" in processes and f"livestack ({own})" not in processes
    assert any(process.startswith("uname") for process in processes)
    assert profile.closing["pause"] == "0"


def test_a_pid_namespace_gets_no_events_of_the_whole_machine(machine):
    """Those would not grow with the threads."""
    events = machine.output(f"""
        cat >/tmp/inside <<'END'
            mount -t proc proc /proc
            sleep 600 & sleep 600 & ./livestack {RECORD} 2>/dev/null & pid=$!
            until grep -qs sampler /proc/$pid/task/*/comm; do
                kill -0 $pid || exit 1; usleep 50000
            done
            ls -l /proc/$pid/fd | grep -c perf_event
END
        # busybox's unshare crashes with --fork.
        unshare -pm sh -c 'sh /tmp/inside & wait $!'""")
    assert int(events) >= 2 + 2 * 3  # The rings, and for each CPU the shell and its two children.
