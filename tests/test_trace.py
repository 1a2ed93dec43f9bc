"""--trace: a backtrace at each chosen system call."""

import os
import re
import signal
import socket
import subprocess

import pytest

from support import following
from support.family import child_of
from support.following import WITHOUT_TAIL_CALLS, made_by, parse_lines
from support.lab import I386, PATIENCE, functions, holds_run, line_of, wait_for
from support.safety import assert_free, on_x86_64, status_field

ABIS = pytest.mark.parametrize("cc", ["gcc", pytest.param(I386, marks=on_x86_64)],
                               ids=["native", "i386"])


def caller(lab, **options):
    return lab.build("caller.c", WITHOUT_TAIL_CALLS, **options)


def trace(lab, *arguments, status=0, **options):
    result = lab.run("-j", "-o", "calls", "--trace", *arguments, **options)
    assert result.returncode == status, result.stderr
    return parse_lines((lab.directory / "calls").read_text())


def attach(lab, *arguments):
    livestack = lab.start(*lab.command("-j", "-o", "calls", "--trace", "openat", *arguments),
                          ready=False)
    wait_for((lab.directory / "calls").exists, "the attachment")
    return livestack


def open_in(target, path):
    target.tell(path)
    assert target.read_line() == "ready"


def result_of(lab, livestack):
    assert livestack.process.wait(PATIENCE) == 0
    return parse_lines((lab.directory / "calls").read_text())


def test_text_has_the_path_the_error_and_the_backtrace(lab):
    result = lab.run("--trace", "openat", "--failed", "--", caller(lab), "files")
    assert result.returncode == 3
    [block] = [block for block in result.stdout.split("\n\n") if "missing-here" in block]
    head, who, *frames = block.splitlines()
    assert head.startswith(f'openat(AT_FDCWD<{lab.directory}>, "missing-here", ')
    assert head.endswith(" = -1 ENOENT (No such file or directory)")
    assert re.search(r"process \d+ caller$", who)
    assert re.search(rf" try_open\+0x\w+/0x\w+ +caller.c:{line_of('caller.c', '// opens')} "
                     r"+\[caller\+0x\w+\]$", "\n".join(frames), re.M)
    assert " _start+" in frames[-1]
    assert re.search(r"process \d+ caller  thread \d+ opener\n", result.stdout)


@pytest.mark.threaded
@ABIS
@pytest.mark.parametrize("failed", [[], ["--failed"]], ids=["all", "failed"])
def test_calls_in_every_thread(lab, cc, failed):
    calls = trace(lab, "openat", *failed, "--", caller(lab, cc=cc), "files", status=3)
    following.check_opened(calls, bool(failed))
    assert {call["arch"] == "i386" for call in calls} == {cc == I386}


@ABIS
def test_it_agrees_with_strace(lab, cc):
    names = "openat,close,access,getdents64,exit_group,mprotect"
    program = [caller(lab, cc=cc), "files"] if cc == I386 else ["ls", "/", "/missing"]
    status = subprocess.run(["strace", "-fqq", "-o", "oracle", "-e", names, *program],
                            cwd=lab.directory, capture_output=True).returncode
    pattern = r'^\d+ +(\w+)\((?:(?:\w+, )?"(.*?)")?.*\) += (\?|-?\d+)(?: (E\w+))?'
    expected = re.findall(pattern, (lab.directory / "oracle").read_text(), re.M)
    calls = trace(lab, names, "--no-lines", "--", *program, status=status)
    assert len(expected) > 10
    assert [(call["syscall"], call.get("path", ""), str(call.get("result", "?")),
             call.get("errno", "")) for call in calls] == expected
    assert {call["end"] for call in calls[-5:]} == {"complete"}


@ABIS
def test_arguments_are_shown_as_what_they_refer_to(lab, cc):
    hostile = "/missing/\x1b[2J\n" + "long/" * 100
    arguments = ["connect,write,renameat,openat", "--failed", "--", caller(lab, cc=cc), "things",
                 hostile]
    connect, write, rename, unreadable, last = made_by(trace(lab, *arguments), "refer_to_things")
    assert (connect["address"], connect["errno"]) == ("/missing/socket", "ENOENT")
    assert (write["file"], write["arguments"][2], write["errno"]) == ("/dev/full", "3", "ENOSPC")
    assert (rename["directory"], rename["path"]) == ("/dev", "missing")
    assert rename["arguments"][2:] == ["AT_FDCWD", '"/missing/new"']
    assert (unreadable["arguments"][1], unreadable["errno"]) == ("0x1", "EFAULT")
    assert last["path"] == hostile
    text = lab.run("--trace", *arguments).stdout
    assert "\x1b" not in text and r"/missing/\x1b[2J" in text


@ABIS
def test_an_interrupted_call_shows_what_the_program_got(lab, cc):
    following.check_reads_among_handlers(trace(lab, "read", "--", caller(lab, cc=cc), "handling"))


def test_calls_that_a_handler_jumps_out_of_are_no_restarts(lab):
    calls = trace(lab, "rt_sigsuspend", "--", caller(lab), "jumping")
    assert [call.get("result") for call in calls] == [None] * 3


def test_calls_that_a_repair_restarted_appear_once(lab):
    calls = trace(lab, "epoll_pwait,rt_sigtimedwait,clock_nanosleep", "--thread=caller", "--",
                  caller(lab), "ignoring")
    assert [call.get("errno") for call in made_by(calls, "wait_among_ignored_signals")] \
        == [None, "EAGAIN", None] * 2


def test_attaching_to_two_processes(lab):
    targets = [lab.start(caller(lab), "told") for _ in range(2)]
    pids = [target.pid for target in targets]
    livestack = attach(lab, "--failed", "-p", ",".join(map(str, pids)))
    for target in targets:
        open_in(target, f"/missing/{target.pid}")
    wait_for(lambda: (lab.directory / "calls").read_text().count("\n") == 4, "the file to grow")
    livestack.process.send_signal(signal.SIGINT)
    calls = result_of(lab, livestack)
    assert [(call["pid"], call["path"]) for call in calls] == [
        (pid, f"/missing/{end}") for pid in pids for end in (pid, "in-thread")]
    for target in targets:
        assert_free(target)
        assert status_field(target.pid, "Seccomp") == status_field("self", "Seccomp")
        open_in(target, "/missing/after")


def test_it_ends_with_its_target_and_filters_threads(lab):
    target = lab.start(caller(lab), "told")
    livestack = attach(lab, "--thread", "open*", "-p", target.pid)
    open_in(target, "/missing/main")
    target.process.stdin.close()
    [call] = result_of(lab, livestack)
    assert (call["name"], call["process"]) == ("opener", "caller")
    assert target.process.wait(PATIENCE) == 0


def test_a_duration_lets_an_attached_process_go_and_ends_a_launched_one(lab):
    target = lab.start(caller(lab), "told")
    result = lab.run("--trace", "open", "-d", 0.1, "-p", target.pid)
    assert (result.returncode, result.stdout) == (0, "")
    assert "no such call was made; the C library may use openat" in result.stderr
    open_in(target, "/missing/after")
    assert lab.run("--trace", "chdir", "-d", 0.1, "--", "sleep", 1000).returncode == 0


def test_short_lived_children_are_named_after_they_have_gone(lab):
    other = caller(lab, name="other")
    arguments = ["--failed", "--", caller(lab), "breed", other, "things", "/missing/spawned"]
    assert not made_by(trace(lab, "openat", *arguments), "try_open")
    calls = made_by(trace(lab, "openat", "--children", *arguments), "try_open")
    assert len({call["pid"] for call in calls}) == 20
    for process, function in ("caller", "in_child"), ("other", "refer_to_things"):
        assert [(call["process"], call["end"]) for call in made_by(calls, function)] \
            == [(process, "complete")] * 10


def test_present_and_future_children_of_an_attached_process(lab):
    shell = lab.start("sh", "-c", '"$0" told && "$0" files; :', caller(lab))
    child = child_of(shell.pid)
    livestack = attach(lab, "--children", "--failed", "-p", shell.pid)
    open_in(shell, "/missing/present")
    shell.process.stdin.close()
    calls = made_by(result_of(lab, livestack), "try_open")
    assert (calls[0]["pid"], calls[0]["path"]) == (child, "/missing/present")
    following.check_opened(calls[2:], failed_only=True)


def test_exec_from_a_thread(lab):
    calls = trace(lab, "execve,openat,pause", "--", caller(lab), "exec", caller(lab, name="next"),
                  "files", status=3)
    failed, done = made_by(calls, "replace_program")
    assert (failed["path"], failed["errno"], done["result"]) == ("/missing/program", "ENOENT", 0)
    following.check_opened(calls, failed_only=False)
    assert {call["process"] for call in made_by(calls, "try_open")} == {"next"}


def test_libraries_that_take_each_others_place(lab):
    libraries = [lab.build("relay.c", "-shared", "-fPIC", f"-DRELAY={name}", name=f"{name}.so")
                 for name in ("first", "other")]
    calls = made_by(trace(lab, "openat", "--", caller(lab), "libraries", *libraries), "try_open")
    assert [holds_run(functions(call), ["load_settings", name, "relay", "call_library"])
            for call, name in zip(calls, ("first", "other"))] == [True, True]


def test_busy_threads_starve_no_other(lab):
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    command = lab.command("--trace", "openat", "--failed", "--", caller(lab), "compete")
    result = subprocess.run([*one_cpu, *command], capture_output=True, text=True, timeout=PATIENCE)
    assert (result.stdout.count("/missing/busy"), result.stdout.count("in-thread")) == (200, 1)


def test_output_that_nobody_reads_does_not_hold_the_target(lab):
    command = lab.command("--trace", "openat", "--failed", "--no-lines", "--", caller(lab), "often",
                          20000, 85)
    livestack = lab.start(*command, ready=False, stderr=subprocess.PIPE, pipesize=4096)
    # If the calls pile up before the first has its names, a notice of that comes first.
    assert b"done\n" in iter(livestack.process.stderr.readline, b"")
    livestack.process.stdout.close()
    stderr = livestack.process.stderr.read().decode()
    assert re.search(r"\d+ calls are missing", stderr) and "cannot write" not in stderr
    assert livestack.process.wait(PATIENCE) == 2


def test_the_target_does_not_wait_for_names(lab):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = {**os.environ, "DEBUGINFOD_CACHE_PATH": str(lab.directory / "cache"),
                       "no_proxy": "127.0.0.1",
                       "DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        command = lab.command("--trace", "openat", "--failed", "--timeout=1000", "-o", "calls",
                              "--", lab.build("caller.c", "-s"), "told")
        livestack = lab.start(*command, env=environment)
        open_in(livestack, "/missing/first")
        silent.settimeout(PATIENCE)
        with silent.accept()[0]:
            open_in(livestack, "/missing/second")
            assert "/missing/" not in (lab.directory / "calls").read_text()
    livestack.process.stdin.close()
    assert livestack.process.wait(PATIENCE) == 0
    assert '"/missing/second"' in (lab.directory / "calls").read_text()


@pytest.mark.parametrize("names, words", [
    ("opne", "no system call 'opne'; give names from"), ("read,,write", "no system call ''"),
    ("fopen", "no system call 'fopen'; try openat"), ("OPENAT", "no system call 'OPENAT'")])
def test_an_unknown_call_is_refused_before_anything_runs(lab, names, words):
    result = lab.run("--trace", names, "--", "touch", "ran")
    assert result.returncode == 64 and words in result.stderr
    assert not (lab.directory / "ran").exists()


@on_x86_64
@pytest.mark.parametrize("abi, cc", [("x86_64", "gcc"), ("i386", I386)])
def test_the_tables_agree_with_the_kernel_headers(abi, cc):
    following.check_table(abi, cc)
