"""perf's descriptors go to the threads that run, and its copy of a stack is whole."""

import contextlib
import os
import resource
from pathlib import Path

import pytest
from support.lab import functions, wait_for
from support.safety import Recording

CPUS = os.sysconf("SC_NPROCESSORS_ONLN")
ROOM = 24  # Threads that perf can follow under few_files().


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (ROOM * CPUS * 8 // 3,) * 2)


def start_crowd(lab, threads, *orders):
    target = lab.start(lab.build("crowd.c", "-fno-stack-clash-protection"), threads)
    for line in orders:
        order(target, line)
    return target


def order(target, line):
    target.tell(line)
    assert target.read_line() == "done"


def count_events(recording):
    links = []
    for path in Path(f"/proc/{recording.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append(os.readlink(path))
    return links.count("anon_inode:[perf_event]")


def start_recording(lab, target, events, **options):
    recording = Recording(lab, "-p", target.pid, "--cpu", "--sampler=perf", **options)
    wait_for(lambda: count_events(recording) >= events, "perf's events")
    recording.await_ticks(1)
    return recording


def test_a_young_thread_that_runs_is_followed(lab):
    target = start_crowd(lab, 300, "run 1")
    profile = lab.record("-p", target.pid, "--cpu", "--sampler=perf", "-d", 0.5,
                         preexec_fn=few_files)
    assert profile.share("obey", "under_buffer", "spin") > 90, profile.stacks


def test_idle_threads_make_room(lab):
    target = start_crowd(lab, 2 * ROOM)
    recording = start_recording(lab, target, ROOM * CPUS * 3 // 4, preexec_fn=few_files)
    order(target, f"turns {ROOM // 2}")
    assert recording.finish().time("obey", "last_turn") > 400_000


def test_descriptors_come_back_when_threads_end(lab):
    target = start_crowd(lab, 20)
    recording = start_recording(lab, target, 22 * CPUS)
    order(target, "exit 19")
    # The rings, the main thread and the other.
    wait_for(lambda: count_events(recording) == 3 * CPUS, "the events to be closed")
    order(target, "turns 1")
    assert recording.finish().share("obey", "last_turn") > 90


def test_the_limit_is_named_only_when_it_bites(lab):
    def record(running):
        target = start_crowd(lab, 2 * ROOM, f"run {running}")
        return lab.record("-p", target.pid, "--cpu", "--sampler=perf", "-d", 0.7,
                          preexec_fn=few_files).stderr
    assert "ulimit" not in record(1)
    stderr = record(ROOM + 1)
    assert f"more threads ran than the {ROOM} that perf can follow" in stderr
    assert "raise ulimit -Hn" in stderr


@pytest.mark.parametrize("sampler", ["auto", "perf"])
def test_untouched_pages_do_not_cut_a_recording(lab, sampler):
    target = start_crowd(lab, 1, "gap 1")
    profile = lab.record("-p", target.pid, "--cpu", f"--sampler={sampler}", "-F", 999, "-d", 1)
    assert profile.share("obey", "under_buffer", "spin") > 90, profile.stacks
    assert profile.closing["via"] == "perf"


def test_untouched_pages_do_not_cut_a_dump(lab):
    threads = lab.dump(start_crowd(lab, 1, "gap 1"), "--sampler=perf").threads
    [thread] = [thread for thread in threads if thread["capture"] == "perf"]
    assert (functions(thread)[:3], thread["end"]) == (["spin", "under_buffer", "obey"], "complete")


def test_a_stack_that_a_stop_could_not_complete_causes_none(lab):
    """PowerPC's loader is such a case until its first instruction: its back chain is argc."""
    target = lab.start(lab.build("null_frame.c")).wait_until_busy()
    profile = lab.record_until(lambda profile: int(profile.closing["samples"]) > 32,
                               "-p", target.pid, "--cpu", "-F", 499, "-d", 0.4)
    assert profile.time("[incomplete]", "null_frame")
    assert (profile.closing["via"], profile.closing["pause"]) == ("perf", "0")
