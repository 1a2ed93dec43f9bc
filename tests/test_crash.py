"""--dump -- PROG: a dump when the program crashes, or is still running after -d."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from support import following
from support.chain import tool
from support.cores import SCHEMA
from support.following import WITHOUT_TAIL_CALLS, parse_lines
from support.lab import BUILD, I386, PATIENCE, TARGETS, Dump, functions, needs_root, wait_for
from support.retries import note_retry
from support.safety import on_x86_64


def build(lab, name, *flags, **options):
    return lab.build(f"{name}.c", WITHOUT_TAIL_CALLS, *flags, **options)


def heed_quit():
    """A shell ignores it for a job in the background."""
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def watch(lab, *arguments):
    """The result and the dumps, once every process that has the output pipe open has ended."""
    result = lab.run("--dump", "-j", "--no-lines", "-o", "dumps", *arguments, input="",
                     preexec_fn=heed_quit)
    path = lab.directory / "dumps"
    return result, parse_lines(path.read_text()) if path.exists() else []


def states_of(pid):
    return {(task / "comm").read_text().strip(): (task / "stat").read_text().split()[2]
            for task in Path(f"/proc/{pid}/task").iterdir()}


@pytest.mark.parametrize("command", following.CRASHES)
@pytest.mark.parametrize("cc", ["gcc", pytest.param(I386, marks=on_x86_64)], ids=["native", "i386"])
def test_a_crash(lab, cc, command):
    name, mode = command.split()
    result, [dump] = watch(lab, "--", build(lab, name, cc=cc), mode)
    following.check_crash(command, result.returncode, dump)
    assert result.stderr == ""
    assert ("survived" in result.stdout) == (mode == "ignored")


def test_text_and_the_core_that_the_program_would_have_written(lab):
    if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
        pytest.skip("kernel.core_pattern is not 'core'")
    unlimited = (resource.RLIM_INFINITY,) * 2
    result = lab.run("--dump", "--", build(lab, "doomed"), "fault",
                     env={**os.environ, "ASAN_OPTIONS": "disable_coredump=0"},
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, unlimited))
    assert result.returncode == 128 + signal.SIGSEGV
    assert "crashed with SIGSEGV" in result.stdout and "0x18" in result.stdout
    [core] = lab.directory.glob("core*")
    said = tool("gdb", "-batch", "-nx", "-readnever", "-ex", "bt 1", "-ex",
                "p $_siginfo._sifields._sigfault.si_addr", build(lab, "doomed"), core)
    assert "SIGSEGV" in said and " in fault ()" in said and "(void *) 0x18" in said


def test_every_thread_is_there_even_those_that_cannot_stop(lab):
    livestack = lab.start(*lab.command("--dump", "-j", "--timeout", PATIENCE, "--",
                                       build(lab, "doomed"), "crowd"), ready=False)
    pid = int(livestack.read_line())
    settled = {"doomed": "Z", "spinner": "R", "sleeper": "S", "vforker": "D", "culprit": "S"}
    wait_for(lambda: states_of(pid) == settled, "the threads to settle")
    livestack.tell()
    dump = Dump(0, "", json.loads(livestack.read_line()))
    assert livestack.process.wait(PATIENCE) == 128 + signal.SIGSEGV
    SCHEMA.validate(dump.json)
    assert dump.threads[0]["name"] == "culprit"
    for name, state, function in [("culprit", "crashed", "fault_when_told"),
                                  ("spinner", "running", "spin"), ("sleeper", "sleeping", "rest"),
                                  ("vforker", "uninterruptible", "sleep_in_vfork")]:
        thread = dump.thread(name)
        assert (thread["state"], thread["end"]) == (state, "complete")
        assert function in functions(thread)
    assert dump.thread("sleeper")["wait"]["syscall"] in ("pause", "ppoll")
    assert dump.thread()["state"] == "exited"


def test_thread_keeps_the_crashed_one(lab):
    _, [dump] = watch(lab, "--thread=spinner", "--", build(lab, "doomed"), "crowd")
    assert [thread["name"] for thread in dump["processes"][0]["threads"]] == ["culprit", "spinner"]


@pytest.mark.parametrize("name, dumps", [("TERM", 0), ("PIPE", 0), ("KILL", 0), ("USR1", 0),
                                         ("QUIT", 1), ("XCPU", 1), ("BUS", 1)])
def test_only_signals_that_dump_core_are_crashes(lab, name, dumps):
    result, found = watch(lab, "--", "sh", "-c", f"kill -{name} $$")
    assert (result.returncode, len(found)) == (128 + getattr(signal, f"SIG{name}"), dumps)


def test_a_fault_that_is_survived_is_no_crash(lab):
    result, dumps = watch(lab, "-d", 1000, "--", build(lab, "doomed"), "survive")
    assert (result.returncode, result.stderr, dumps) == (0, "", [])


@pytest.mark.parametrize("runtime", ["go", "java"])
def test_runtimes_that_handle_faults(lab, runtime):
    if runtime == "go":
        home = str(BUILD / "go")
        tool("go", "build", "-o", lab.directory / "survivor", TARGETS / "survivor.go",
             env={**os.environ, "GOCACHE": home, "GOPATH": home, "GOPROXY": "off"})
        program = ["./survivor"]
    else:
        program = ["java", "-XX:TieredStopAtLevel=1", TARGETS / "Survivor.java"]
    result, dumps = watch(lab, "--", *program)
    assert (result.returncode, result.stdout, dumps) == (0, "survived 100\n", [])


@pytest.mark.threaded
def test_crashes_of_children(lab):
    script = ["sh", "-c", '"$0" fault; echo $?; "$0" handler-aborts; echo $?; exit 4',
              build(lab, "doomed")]
    result, dumps = watch(lab, "--", *script)
    assert (result.returncode, dumps) == (4, [])
    result, [first, second] = watch(lab, "--children", "--", *script)
    assert (result.returncode, result.stdout) == (4, "139\n134\n")
    assert functions(first["processes"][0]["threads"][0])[:2] == ["fault", "main"]
    following.check_crash("doomed handler-aborts", 134, second)


def test_a_crash_after_an_exec_from_a_thread(lab):
    result, [dump] = watch(lab, "--", build(lab, "caller"), "exec", build(lab, "crashes"), "leaf")
    following.check_crash("crashes leaf", result.returncode, dump)


@needs_root
def test_the_first_process_of_a_namespace_dies_only_of_faults(lab):
    result, [dump] = watch(lab, "--children", "--", "unshare", "--pid", "sh", "-c",
                           """sh -c 'kill -QUIT $$; exec "$0" leaf' "$0"; exit $?""",
                           build(lab, "crashes"))
    following.check_crash("crashes leaf", result.returncode, dump)


def test_a_hang_is_dumped_and_ended(lab):
    result = lab.run("--dump", "-d", 0.2, "--", "sh", "-c", "trap '' TERM; exec sleep 1000")
    assert result.returncode == 124
    assert "reason: still running after 0.2 s" in result.stdout and "ending sh" in result.stderr
    [pid] = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("process ")]
    assert not Path(f"/proc/{pid}").exists()


def dump_hang_once(lab, arguments, is_wanted):
    """-d may run out before the program has got far enough; then it gets longer."""
    for duration in 0.2, 1, 4, 16:
        result, [dump] = watch(lab, "-d", duration, *arguments)
        assert result.returncode == 124
        if is_wanted(dump["processes"]):
            return dump["processes"]
        note_retry(f"the program had not got far enough after {duration} s")
    pytest.fail(f"no dump showed what was wanted: {dump}")


def test_a_hang_with_children_and_an_orphan(lab):
    dump_hang_once(lab, ["--children", "--", "sh", "-c", "(sleep 1000 &); sleep 1000; :"],
                   lambda found: [each["name"] for each in found] == ["sh", "sleep", "sleep"])


def test_children_that_are_born_meanwhile_are_ended_too(lab):
    script = "trap '(sleep 1000 &); exit' TERM; while :; do (sleep 1000 &); sleep 0.01; done"
    result, _ = watch(lab, "-d", 0.2, "--children", "--", "sh", "-c", script)
    assert result.returncode == 124


def test_a_hang_shows_the_deadlock(lab):
    dump_hang_once(lab, ["--", lab.examples / "deadlock"], lambda found: found[0].get("deadlocks"))


def test_a_signal_for_livestack_goes_to_the_program_and_can_ask_for_a_dump(lab):
    livestack = lab.start(*lab.command("--dump", "-j", "--", build(lab, "caller"), "told"),
                          preexec_fn=heed_quit)
    livestack.process.send_signal(signal.SIGQUIT)
    [thread] = Dump(0, "", json.loads(livestack.read_line())).threads
    assert (thread["signal"], thread["sender"]) == ("SIGQUIT", livestack.pid)
    assert livestack.process.wait(PATIENCE) == 128 + signal.SIGQUIT


def test_a_dump_that_cannot_be_written_does_not_hide_the_status(lab):
    with open("/dev/full", "w") as full:
        result = subprocess.run(lab.command("--dump", "--", build(lab, "doomed"), "fault"),
                                stdout=full, stderr=subprocess.PIPE, cwd=lab.directory)
    assert result.returncode == 128 + signal.SIGSEGV and b"No space left" in result.stderr
