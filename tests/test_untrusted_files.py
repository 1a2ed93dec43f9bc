"""Paths that the target controls cannot block livestack, open a device, or show a secret."""

import ctypes
import json
import os
import shutil
import stat
import time
from pathlib import Path

import pytest
from support import chain
from support.chain import LIBRARY, tool
from support.churn import make_programs
from support.lab import ORDINARY_USER, PATIENCE, functions, holds_run, needs_root, wait_for
from support.retries import retry_until

IN_OPEN = 0x20


class OpenWatch:
    """Whether a file has been opened. inotify says nothing of a mere look at its name."""

    def __init__(self, path):
        libc = ctypes.CDLL(None)
        self.events = open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0)
        assert libc.inotify_add_watch(self.events.fileno(), bytes(path), IN_OPEN) > 0

    def was_opened(self):
        with self.events:
            return bool(self.events.read(4096))


class Bait:
    """A process of an ordinary user, and the path of a file that it makes livestack look for."""

    def __init__(self, lab, kind):
        self.kind = kind
        if kind == "jit":
            self.target = lab.start(lab.build("jit.c"), ready=False, user=True)
            address = int(self.target.read_line(), 16)
            self.path = Path(f"/tmp/perf-{self.target.pid}.map")
            self.path.write_text(f"{address:x} 8 made_up\n")
            self.target.wait_until_blocked()
            return
        program, library = chain.install(lab, lab.directory)
        self.path = lab.directory / "linked"
        if kind == "debuglink":
            chain.split_off(library, self.path)
        elif kind == "dwz":
            tool("dwz", "-m", self.path, library, shutil.copy(library, lab.directory / "twin"))
        else:
            tool("gcc", "-O2", "-g", "-gsplit-dwarf", "-shared", "-fPIC", chain.INNER, "-o",
                 library)
            [self.path] = lab.directory.glob("*.dwo")
        self.target = chain.start(lab, program, user=True)

    def is_shown(self, dump):
        assert dump.thread()["end"] == "complete"
        return ("made_up" if self.kind == "jit" else "choose") in functions(dump.thread())

    def note(self, dump):
        return (dump.process if self.kind == "jit" else dump.module(LIBRARY))["note"]


@pytest.fixture(params=["jit", "debuglink", "dwz", "dwo"])
def bait(lab, request):
    bait = Bait(lab, request.param)
    try:
        assert bait.is_shown(lab.dump(bait.target))
        yield bait
    finally:
        bait.path.unlink(missing_ok=True)


@pytest.mark.parametrize("special", ["fifo", pytest.param("device", marks=needs_root)])
def test_special_file_is_never_opened(lab, bait, special):
    bait.path.unlink()
    os.mknod(bait.path, stat.S_IFIFO if special == "fifo" else stat.S_IFCHR,
             os.stat("/dev/null").st_rdev)
    bait.path.chmod(0o666)
    watch = OpenWatch(bait.path)
    dump = lab.dump(bait.target)
    assert not watch.was_opened()
    assert not bait.is_shown(dump)
    assert "no regular file" in bait.note(dump)


def test_the_watch_sees_an_open(lab):
    os.mkfifo(lab.directory / "fifo")
    watch = OpenWatch(lab.directory / "fifo")
    os.close(os.open(lab.directory / "fifo", os.O_RDONLY | os.O_NONBLOCK))
    assert watch.was_opened()


@needs_root
@pytest.mark.parametrize("closed", ["file", "directory"])
def test_root_shows_nothing_that_the_user_cannot_read(lab, bait, closed):
    (lab.directory / "private").mkdir()
    secret = Path(shutil.move(bait.path, lab.directory / "private" / "secret"))
    bait.path.symlink_to(secret)
    assert bait.is_shown(lab.dump(bait.target))
    (secret if closed == "file" else secret.parent).chmod(0o750)
    assert not bait.is_shown(lab.dump(bait.target))


def test_loop_of_links(lab, bait):
    bait.path.unlink()
    bait.path.symlink_to(bait.path)
    assert not bait.is_shown(lab.dump(bait.target))


@needs_root
def test_borrowed_build_id_does_not_show_a_private_file(lab):
    same_id = "-Wl,--build-id=0x" + "6b" * 20
    program, library = chain.install(lab, lab.directory, chain.library(lab, same_id))
    target = chain.start(lab, program, user=True)
    library.unlink()
    shutil.copy(chain.library(lab, same_id, "-DHIDDEN=secret"), library)
    library.chmod(0o600)
    chain.check_dump(lab.dump(target))


@needs_root
@pytest.mark.parametrize("bait", ["jit"], indirect=True)
def test_jit_map_of_another_user_is_ignored(lab, bait):
    os.chown(bait.path, ORDINARY_USER - 1, ORDINARY_USER)
    dump = lab.dump(bait.target)
    assert not bait.is_shown(dump)
    assert "another user owns" in bait.note(dump)


@pytest.mark.parametrize("bait", ["jit"], indirect=True)
def test_huge_jit_map_is_refused(lab, bait):
    os.truncate(bait.path, 1 << 40)
    assert "larger than 512 MiB" in bait.note(lab.dump(bait.target))


def test_huge_debug_file_is_not_checksummed(lab):
    program, library = chain.install(lab, lab.directory, chain.library(lab, "-Wl,--build-id=none"))
    os.truncate(chain.split_off(library, lab.directory / "linked"), 1 << 40)
    dump = lab.dump(chain.start(lab, program))
    chain.check_exports_only(dump)
    assert "larger than 2 GiB" in dump.module(LIBRARY)["note"]


def start_inside(lab, fuse, program):
    return chain.start(lab, *fuse.inside, program)


def dump_stalled(lab, fuse, target, deny=None):
    """Running to the end shows that livestack was reaped, and that its pipes were closed."""
    fuse.stall()
    started = time.monotonic()
    try:
        dump = lab.dump(target, "--timeout", 2, deny=deny)
        assert time.monotonic() - started < 2 + 1  # A second for a loaded machine.
        return dump
    finally:
        fuse.server.end()


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_filesystem_that_answers(lab, fuse, build_id):
    _, library = chain.install(lab, fuse.files, chain.library(lab, f"-Wl,--build-id={build_id}"))
    chain.split_off(library, fuse.files / "linked")
    chain.check_dump(lab.dump(start_inside(lab, fuse, fuse.mounted / "chain")))


@pytest.mark.timed
@pytest.mark.parametrize("deny", [None, "statx"])
def test_mapped_files_on_a_filesystem_that_does_not_answer(lab, fuse, deny):
    chain.install(lab, fuse.files)
    dump = dump_stalled(lab, fuse, start_inside(lab, fuse, fuse.mounted / "chain"), deny)
    assert "read" in functions(dump.thread())
    assert chain.names_in(dump, LIBRARY)[0] is None
    assert dump.module(LIBRARY)["build_id"] == chain.build_id(chain.library(lab))
    assert "did not answer in time; read from memory" in dump.module(LIBRARY)["note"]


@pytest.mark.timed
def test_pages_that_only_a_silent_server_has_are_not_waited_for(lab, fuse):
    padding = lab.directory / "padding.c"
    padding.write_text("const char padding[8 << 20] = { 1 };\n")
    chain.install(lab, fuse.files, chain.library(lab, padding))
    dump = dump_stalled(lab, fuse, start_inside(lab, fuse, fuse.mounted / "chain"))
    assert "read" in functions(dump.thread())
    assert "did not answer in time" in dump.module(LIBRARY)["note"]


@pytest.mark.timed
def test_a_caller_whose_code_only_a_silent_server_has_is_kept(lab, fuse):
    padding = lab.directory / "padding.c"
    padding.write_text('__asm__(".text; .fill 8 << 20");\n')
    chain.install(lab, fuse.files, chain.library(lab, padding))
    dump = dump_stalled(lab, fuse, start_inside(lab, fuse, fuse.mounted / "chain"))
    assert chain.names_in(dump, LIBRARY)[0] is None
    assert dump.thread()["end"] != "the next address follows no call"


@pytest.mark.timed
def test_debug_file_on_a_filesystem_that_does_not_answer(lab, fuse):
    program, library = chain.install(lab, lab.directory)
    chain.split_off(library, fuse.files / "linked")
    (lab.directory / "linked").symlink_to(fuse.mounted / "linked")
    target = start_inside(lab, fuse, program)
    chain.check_dump(lab.dump(target))
    dump = dump_stalled(lab, fuse, target)
    chain.check_exports_only(dump)
    assert "did not answer in time" in dump.module(LIBRARY)["note"]


def test_huge_file_on_a_remote_filesystem_is_not_copied(lab, fuse):
    _, library = chain.install(lab, fuse.files)
    os.truncate(library, 1 << 40)
    dump = lab.dump(start_inside(lab, fuse, fuse.mounted / "chain"))
    assert holds_run(functions(dump.thread()), ["chain_enter", "inlined", "outer", "main"])
    assert "larger than 1 GiB" in dump.module(LIBRARY)["note"]


def test_one_large_file_does_not_make_a_server_silent(lab, fuse):
    _, library = chain.install(lab, fuse.files)
    os.truncate(library, 512 << 20)
    target = start_inside(lab, fuse, fuse.mounted / "chain")
    (fuse.files / "slow").touch()
    dump = lab.dump(target)
    assert "too large to copy in time" in dump.module(LIBRARY)["note"]
    # The program is on the same server, and is opened after the library.
    assert holds_run(functions(dump.thread()), ["chain_enter", "inlined", "outer", "main"])
    assert "note" not in dump.module("chain")


def test_a_new_mount_does_not_inherit_the_verdict_on_its_device_number(lab, fuse):
    [program] = make_programs(lab.directory, 1)
    shutil.copy("/bin/sh", fuse.files)
    shell = lab.start(*fuse.inside, *lab.command(
        "--trace", "exit_group", "--children", "--json", "--timeout", 2, "-o",
        lab.directory / "calls.json", "--", "sh"), ready=False)

    def ask(command):
        shell.tell(command)
        return shell.read_line()

    def calls():
        text = (lab.directory / "calls.json").read_text()
        return [json.loads(line) for line in text.splitlines(keepends=True) if line[-1] == "\n"]

    device = ask(f"stat -c %d {fuse.mounted}")
    shell.tell(f"{fuse.mounted}/sh -c ': > {fuse.files}/stall'")
    wait_for(lambda: any(frame.get("module", "").startswith(str(fuse.mounted))
                         for call in calls() for frame in call["frames"]), "the stalled call")
    fuse.server.end()
    assert ask(f"umount -l {fuse.mounted}; echo done") == "done"
    # The kernel hands out the lowest free number.
    retry_until(lambda: ask(
        f"for i in $(seq 20); do mount -t tmpfs none {fuse.mounted}; "
        f"[ $(stat -c %d {fuse.mounted}) = {device} ] && break; done; stat -c %d {fuse.mounted}"
    ) == device, "the device number to be used again")
    assert ask(f"cp {program} {fuse.mounted}; {fuse.mounted / program.name}; echo done") == "done"
    shell.tell("exit")
    assert shell.process.wait(timeout=PATIENCE) == 0
    assert any("work_00000" in functions(call) for call in calls())
