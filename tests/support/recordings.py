"""Recordings for a machine that may lose a core for a tenth of a second at any time."""

import os
import time
from pathlib import Path

from support.lab import wait_for
from support.retries import MAX_ATTEMPTS, note_retry
from support.safety import Recording

TOLERATED_THEFT = 0.035  # Seconds.


def glance(lab, target, *arguments, **options):
    """A short recording that is sure to have had a first look at the blocked threads."""
    return Recording(lab, "-p", target.pid, *arguments, **options).await_ticks(5).finish()


def let_work(target, seconds):
    """Waits while its threads get that much CPU time, however long a crowded machine takes."""
    clock = ~target.pid << 3 | 2  # As from clock_getcpuclockid(3).
    goal = time.clock_gettime(clock) + seconds
    wait_for(lambda: time.clock_gettime(clock) > goal, "the target to work")


def stolen_time():
    """Seconds that a hypervisor has taken from all CPUs."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def undisturbed(measure):
    """The result of a call during which the machine had its cores, or else came nearest to that.

    Stolen time counts for perf but not for a thread's own clock, and rings overflow meanwhile.
    The choice never depends on the result, so a wrong one is as likely to be kept as a right one.
    """
    results = {}
    for _ in range(MAX_ATTEMPTS):
        if results:
            note_retry(f"a hypervisor took {min(results):.2f} s from the measurement")
        before = stolen_time()
        result = measure()
        results[stolen_time() - before] = result
        if min(results) <= TOLERATED_THEFT:
            break
    return results[min(results)]
