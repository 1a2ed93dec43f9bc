"""Recordings of several processes."""

import os
import re
import resource
import shutil
import signal
import socket
import subprocess

import pytest
from support.lab import PATIENCE, TARGETS, await_work, states_of, wait_for
from support.safety import Recording

WAYS = pytest.mark.parametrize("way", [
    {}, {"user": True}, {"user": True, "deny": "perf"}], ids=["root", "user", "no-perf"])
WITH_PERF = pytest.mark.parametrize("user", [False, True], ids=["root", "user"])


def start_pool(lab, way, name="brood"):
    pool = lab.start(lab.build("brood.c", name=name), "pool", user=way.get("user", False))
    busy, blocked = map(int, pool.read_line().split())
    await_work(busy)
    wait_for(lambda: states_of(blocked)[blocked] == "S", "the worker to block")
    return pool.wait_until_blocked(), busy, blocked


def record_a_late_child(lab, pool, *arguments, **way):
    recording = Recording(lab, "-F", 999, "--no-lines", *arguments, **way).await_ticks(10)
    pool.tell()
    assert pool.read_line() == "done"
    return recording.finish()


@WAYS
def test_children_present_and_future(lab, way):
    pool, *_ = start_pool(lab, way)
    recording = Recording(lab, "-F", 999, "--no-lines", "--children", "-p", pool.pid, **way)
    recording.await_ticks(10)
    if "deny" in way:  # Only perf announces a child; a search of /proc finds it in its own time.
        pool.tell("hold")
        recording.await_process(int(pool.read_line()))
    pool.tell()
    assert pool.read_line() == "done"
    profile = recording.finish()
    assert profile.time("keep_pool", "start", "busy_worker")
    assert profile.time("keep_pool", "start", "blocked_worker", "pause")
    assert profile.time("keep_pool", "start", "late_child", "waitpid", "wait4")
    assert profile.time("late_child", "start", "late_grandchild") - profile.time("hold") > 100_000


@WAYS
def test_without_children_only_the_named_processes(lab, way):
    pool, _, blocked = start_pool(lab, way)
    profile = record_a_late_child(lab, pool, "-p", f"{pool.pid},{blocked},{pool.pid}", **way)
    assert profile.share("blocked_worker") == pytest.approx(50, abs=2)
    assert not profile.names & {"busy_worker", "late_child"}


def test_a_name_stands_for_the_parent_of_its_namesakes(lab):
    name = f"pool{os.getpid()}"
    pool, *_ = start_pool(lab, {}, name)
    refusal = lab.run("-p", name, "-d", 1)
    assert refusal.returncode == 2 and "add --children" in refusal.stderr
    assert record_a_late_child(lab, pool, "--children", "-p", name).time("blocked_worker")


def test_one_missing_process_fails_the_whole_list(lab):
    pool, *_ = start_pool(lab, {})
    result = lab.run("-p", f"{pool.pid},{2**31 - 1}", "-d", 1)
    assert result.returncode == 2 and f"no process has ID {2**31 - 1}" in result.stderr


def test_the_recording_lasts_until_the_last_process_exits(lab):
    first, second = [start_pool(lab, {})[0] for _ in range(2)]
    recording = Recording(lab, "-p", second.pid, "-p", first.pid, "--children").await_ticks(3)
    first.end()
    recording.await_ticks(50)
    second.tell()
    assert second.read_line() == "done"
    second.end()
    assert recording.result().time("late_grandchild")


@WITH_PERF
def test_short_lived_children_are_named_after_they_have_gone(lab, user):
    # Both are at the same addresses, and livestack is stopped for as long as they live.
    programs = [lab.build("brood.c", "-no-pie", f"-DBRIEF_WORK={name}", name=name)
                for name in ("alpha", "omega")]
    shell = lab.start("sh", "-c", 'echo ready; read go; "$0" brief 2 "$0" "$1"; echo done; read go',
                      *programs, user=user)
    recording = Recording(lab, "--children", "--cpu", "-F", 499, "-p", shell.pid, user=user)
    recording.await_ticks(3).process.send_signal(signal.SIGSTOP)
    os.waitpid(recording.pid, os.WUNTRACED)
    shell.tell()
    assert shell.read_line() == "done"
    recording.process.send_signal(signal.SIGCONT)
    profile = recording.finish()
    assert profile.closing["lost"] == "0"
    for name in "alpha", "omega":
        assert profile.time("_start", "__libc_start_main", "__libc_start_call_main", "main", name)


@pytest.mark.parametrize("remove", [False, True], ids=["rewritten", "replaced"])
def test_a_gone_childs_file_is_not_taken_for_its_successor(lab, remove):
    ran, never = [lab.build("brood.c", "-no-pie", f"-DBRIEF_WORK={name}")
                  for name in ("alpha", "omega")]
    program = shutil.copy(ran, lab.directory / "conftest")
    shell = lab.start("sh", "-c", 'echo ready; read go; ./conftest work; echo done; read go')
    recording = Recording(lab, "--children", "--cpu", "-F", 999, "-p", shell.pid)
    recording.await_ticks(3).process.send_signal(signal.SIGSTOP)
    os.waitpid(recording.pid, os.WUNTRACED)
    shell.tell()
    assert shell.read_line() == "done"
    if remove:
        os.unlink(program)
    shutil.copy(never, program)
    recording.process.send_signal(signal.SIGCONT)
    names = recording.finish().names
    assert "omega" not in names and any(name.startswith("conftest+0x") for name in names)


def test_a_child_that_was_found_between_vfork_and_exec(lab):
    parent = lab.start(lab.build("brood.c"), "vfork", lab.build("changes.c"))
    wait_for(lambda: parent.states()[parent.pid] == "D", "the vfork")
    recording = Recording(lab, "--children", "-F", 999, "-p", parent.pid, deny="perf")
    recording.await_ticks(3)
    parent.tell()
    assert recording.result().time("__libc_start_call_main", "main", "after")


@pytest.mark.threaded
@pytest.mark.timed
@WITH_PERF
def test_hundreds_of_children_share_the_time_evenly(lab, user):
    programs = [lab.build("brood.c", "-no-pie", f"-DBRIEF_WORK={name}", name=name)
                for name in ("alpha", "omega")]
    profile = lab.record("--children", "--cpu", "-F", 999, "--", programs[0], "brief", 50,
                         programs[0], programs[1], programs[1], user=user)
    assert profile.time("main", "omega") / profile.time("main", "alpha") == pytest.approx(2, rel=.2)


def test_lost_records_are_counted_and_the_recording_recovers(lab):
    pool, *_ = start_pool(lab, {})
    recording = Recording(lab, "--children", "-F", 5000, "--no-lines", "-p", pool.pid)
    for number in signal.SIGSTOP, signal.SIGCONT:
        recording.process.send_signal(signal.SIGCONT)
        recording.await_ticks(10).process.send_signal(number)
        # That is 3,000 samples of at least 8 KiB each, which no ring holds.
        for _ in range(3):
            pool.tell()
            assert pool.read_line() == "done"
    profile = recording.finish()
    assert int(profile.closing["lost"]) > 1000 and profile.time("[lost records]")
    assert profile.time("late_child", "start", "late_grandchild") > 300_000


def test_too_many_processes_for_the_descriptors(lab):
    pools = [start_pool(lab, {})[0] for _ in range(2)]
    profile = lab.record("--children", "-p", f"{pools[0].pid},{pools[1].pid}", "-d", 0.1,
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert "only 4 processes are followed" in profile.stderr and "ulimit" in profile.stderr


def test_everything_that_make_starts(lab):
    (lab.directory / "Makefile").write_text(
        f".PHONY: all\nall: a.o b.o\n%.o:\n\tgcc -O2 -D_GNU_SOURCE -c -o $@ {TARGETS}/witness.c\n")
    profile = lab.record("--children", "-F", 499, "--no-lines", "--", "make", "-j2",
                         env={"PATH": os.environ["PATH"]})
    assert profile.time("main", "toplev::main(int, char**)")
    assert any(re.match(r".*gcc.*\+0x", stack[0]) and "wait4" in stack for stack in profile.stacks)


def test_a_launched_programs_status_survives_a_child_that_outlives_it(lab):
    result = lab.run("--children", "-o", "x.folded", "--", "sh", "-c",
                     f"{lab.build('changes.c')} & exit 7")
    assert result.returncode == 7 and ";main;after" in (lab.directory / "x.folded").read_text()


def test_the_workers_of_nginx(lab):
    (lab.directory / "nginx.conf").write_text(f"""
        daemon off; worker_processes 2; pid pid; error_log stderr; events {{}}
        http {{ access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
               uwsgi_temp_path .; scgi_temp_path .;
               server {{ listen unix:{lab.directory}/socket; return 200; }} }}""")
    master = lab.start("nginx", "-p", lab.directory, "-c", "nginx.conf", "-e", "stderr", user=True,
                       ready=False)

    def workers():
        found = subprocess.run(["ps", "-o", "pid=", "--ppid", str(master.pid)], text=True,
                               capture_output=True).stdout.split()
        return len(found) == 2 and all(
            "epoll_wait" in lab.run("--dump", "--no-lines", "-p", pid).stdout for pid in found)
    try:
        wait_for(workers, "two idle workers")
        master.wait_until_blocked()
        profile = Recording(lab, "--children", "-p", master.pid, "--no-lines",
                            user=True).await_ticks(10).finish()
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(lab.directory / "socket"))
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert client.recv(100).startswith(b"HTTP/1.1 200")
    finally:
        master.process.terminate()
        master.process.wait(PATIENCE)
    assert profile.share("epoll_wait") == pytest.approx(67, abs=1)
    assert profile.share("ngx_master_process_cycle", "sigsuspend") == pytest.approx(33, abs=1)
