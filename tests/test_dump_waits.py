"""What blocked threads wait for, and who holds it."""

import json
import os
import re
import signal
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import family, waits
from support.chain import tool
from support.cores import SCHEMA
from support.lab import BUILD, I386, TARGETS, needs_root, wait_for

BUILDS = {"plain": ([], "gcc"), "i386": ([], I386), "static": (["-static"], "gcc"),
          "i386-time64": (["-D_TIME_BITS=64", "-D_FILE_OFFSET_BITS=64"], I386),
          "unoptimised": (["-O0"], "gcc"), "lld": (["-fuse-ld=lld"], "clang")}
RECVFROM, FLOCK, FUTEX = 45, 73, 202
CONTAINER = "unshare", "--pid", "--fork", "--kill-child"


def build(lab, source, name="plain"):
    flags, cc = BUILDS[name]
    return lab.build(source, *flags, cc=cc)


def child_of(target):
    return SimpleNamespace(pid=family.child_of(target.pid))


def dump(lab, target, *arguments, **options):
    result = lab.dump(target, "--no-lines", "--timeout=60", *arguments, **options)
    SCHEMA.validate(result.json)
    return result


def text_dump(lab, target):
    return lab.run("--dump", "--no-lines", "--timeout=60", "-p", target.pid).stdout


def check_objects(lab, target, **options):
    waits.check_objects(dump(lab, target, **options), (lab.directory / "expected").read_text(),
                        child_of(target).pid)


@pytest.mark.parametrize("name", BUILDS)
def test_locks(lab, name):
    waits.check_locks(dump(lab, lab.start(build(lab, "locks.c", name), "all")))


def test_locks_after_a_stop_has_restarted_the_calls(lab):
    target = lab.start(build(lab, "locks.c"), "all")
    os.kill(target.pid, signal.SIGSTOP)
    wait_for(lambda: set(target.states().values()) == {"T"}, "the stop")
    waits.check_locks(dump(lab, target))
    os.kill(target.pid, signal.SIGCONT)
    wait_for(lambda: set(target.states().values()) == {"S"}, "the calls to restart")
    restarted = dump(lab, target, "--sampler=ptrace")
    assert restarted.thread("timed")["wait"]["syscall"] == "restart_syscall"
    waits.check_locks(restarted)


def test_a_stripped_program_has_owners_but_no_lock_names(lab):
    result = dump(lab, lab.start(lab.build("locks.c", "-s"), "all"))
    wait = result.thread("normal")["wait"]
    assert wait["on"] == f"mutex {wait['address']}"
    assert wait["owner"] == result.thread("holder")["tid"]


@pytest.mark.parametrize("user", [False, True], ids=["root", "user"])
@pytest.mark.parametrize("name", ["plain", "i386"])
def test_objects(lab, name, user):
    check_objects(lab, lab.start(build(lab, "objects.c", name), ".", "net", user=user), user=user)


def await_call(target, number):
    """Until some thread is in that x86-64 system call."""
    def waiting():
        return any((task / "syscall").read_text().startswith(f"{number} ")
                   for task in Path(f"/proc/{target.pid}/task").iterdir())
    wait_for(waiting, "a system call")
    return target


@pytest.mark.skipif(not Path("/proc/net/tcp6").exists(), reason="needs IPv6")
def test_an_ipv6_peer(lab):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        target = lab.start("/usr/bin/python3", "-c", f"""if 1:
            import socket
            client = socket.create_connection(("::ffff:127.0.0.1", {port}))
            print("ready", flush=True)
            client.recv(1)""")
        with server.accept()[0] as connection:
            assert dump(lab, await_call(target, RECVFROM)).thread()["wait"]["on"] == (
                f"tcp [::ffff:127.0.0.1]:{connection.getpeername()[1]} -> "
                f"[::ffff:127.0.0.1]:{port}")


@needs_root
def test_ids_in_a_pid_namespace_are_translated(lab):
    locks = child_of(lab.start(*CONTAINER, build(lab, "locks.c"), "all"))
    result = dump(lab, locks)
    waits.check_locks(result)
    assert "owner" not in result.thread("orphan")["wait"]
    check_objects(lab, child_of(lab.start(*CONTAINER, build(lab, "objects.c"), ".")))


@needs_root
def test_sockets_are_sought_in_the_targets_network_namespace(lab):
    target = lab.start("unshare", "--net", build(lab, "objects.c"), ".")
    result = dump(lab, target)
    assert result.thread("unix-accept")["wait"]["on"] == "unix my server (listening)"
    assert re.fullmatch(r"unix socket:\[\d+\]", result.thread("unix")["wait"]["on"])


@pytest.mark.parametrize("prefix", [(), pytest.param(CONTAINER, marks=needs_root)],
                         ids=["plain", "container"])
@pytest.mark.parametrize("kind", ["shared", "normal"])
def test_an_owner_in_another_process(lab, kind, prefix):
    parent = lab.start(*prefix, build(lab, "locks.c"), "fork", kind)
    parent = child_of(parent) if prefix else parent
    wait = dump(lab, child_of(parent)).thread("child")["wait"]
    assert (wait["kind"], wait["owner"], wait["owner_is"]) == ("mutex", parent.pid, "process")


def test_an_owner_that_only_shares_the_memory(lab):
    parent = lab.start(build(lab, "locks.c"), "child-holds")
    wait = dump(lab, parent).thread("parent")["wait"]
    assert (wait["owner"], wait["owner_is"]) == (child_of(parent).pid, "process")


def test_a_file_lock_whose_taker_has_exited(lab):
    shell = lab.start("sh", "-c", "exec 9>file; flock 9; echo ready; read line")
    waiter = lab.start("flock", "file", "true", ready=False)
    wait = dump(lab, await_call(waiter, FLOCK)).thread()["wait"]
    assert wait["on"] == f"lock on {lab.directory}/file"
    # Inside a PID namespace, the kernel does not list such a lock.
    listed = f":{(lab.directory / 'file').stat().st_ino} " in Path("/proc/locks").read_text()
    assert wait.get("owner_is") == ("exited" if listed else None)
    assert wait.get("owner") != shell.pid


def test_text_has_the_holder_first_and_each_object_once(lab):
    target = lab.start(build(lab, "locks.c"), "all")
    tids = {thread["name"]: thread["tid"] for thread in dump(lab, target).threads}
    text = text_dump(lab, target)
    assert text.splitlines()[3:5] == [f"Thread {tids['holder']} holder: sleeping in pause",
                                      "  blocks 11 other threads"]
    held = f"held by {tids['holder']}"
    assert f" timed: sleeping in futex, mutex normal_lock {held}, with a timeout\n" in text
    assert f"\n  thread {tids['member']}: mutex table+0x40 {held}\n" in text
    assert re.search(r": mutex orphan_lock held by \d+, which has exited\n", text)


def test_a_path_stays_text(lab):
    text = text_dump(lab, lab.start(build(lab, "objects.c"), "."))
    assert "/fifo \\x1b[31m (fd " in text and "\x1b" not in text


def assert_nothing_is_guessed(result):
    futexes = [thread["wait"] for thread in result.threads
               if thread.get("wait", {}).get("syscall") == "futex"]
    assert futexes and "deadlocks" not in result.process
    for wait in futexes:
        assert wait["kind"] == "futex" and "owner" not in wait


def test_musls_locks(lab):
    waits.check_locks(dump(lab, lab.start(lab.build("locks.c", cc="musl-gcc"), "all")),
                      waits.MUSL_LOCKS)


def test_musls_locks_in_a_static_program(lab):
    # There the library's own locks cannot be told from the program's.
    locks = {**waits.MUSL_LOCKS, "stdio": ("futex", r"futex .*", False)}
    program = lab.build("locks.c", "-static", cc="musl-gcc")
    waits.check_locks(dump(lab, lab.start(program, "all")), locks)


@pytest.mark.parametrize("cc", ["gcc", I386, "musl-gcc"], ids=["x86_64", "i386", "musl"])
def test_an_unknown_layout_gets_a_note_and_no_owner(lab, cc):
    target = lab.start(lab.build("locks.c", cc=cc), "unknown")
    result = dump(lab, target)
    waits.check_unknown_layouts(result)
    (lab.directory / "saved").write_text(json.dumps(result.json))
    for text in text_dump(lab, target), lab.run("--load", "saved").stdout:
        assert "mutex first_lock (no owner: livestack does not know the layout" in text


def test_rusts_mutex_gets_no_owner(lab):
    tool("/usr/bin/rustc", "-O", "-Cprefer-dynamic", TARGETS / "locks.rs", cwd=lab.directory)
    result = dump(lab, await_call(lab.start("./locks"), FUTEX))
    assert_nothing_is_guessed(result)
    assert result.thread()["wait"]["on"] == "futex locks::LOCK"


def test_gos_waits_get_no_owner(lab):
    home = BUILD / "go"
    tool("go", "build", "-o", lab.directory / "locks", TARGETS / "locks.go",
         env={**os.environ, "GOCACHE": str(home), "GOPATH": str(home), "GOPROXY": "off"})
    assert_nothing_is_guessed(dump(lab, await_call(lab.start("./locks"), FUTEX)))
