"""The cache of inflated DWARF: it is used, it changes no name, and it stays in its bounds."""

import fcntl
import os
import random
import re
import shutil
import stat
import time
import uuid
from pathlib import Path

import pytest
from support import chain
from support.chain import LIBRARY, tool
from support.cores import PPC64
from support.lab import I386, ORDINARY_USER, PATIENCE, needs_root, own_libc

SAME_ID = "-Wl,--build-id=0x" + "ca" * 20
BOOT = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
SETTINGS = "LIVESTACK_CACHE_DIR", "XDG_CACHE_HOME", "HOME"
LARGE = [".debug_info", ".debug_str"]


def build(lab, *flags, cc="gcc"):
    """The chain's library, with enough DWARF to be worth caching."""
    generator = random.Random(1)
    constants = ",".join(f"c{generator.getrandbits(128):x} = {generator.getrandbits(30)}"
                         for _ in range(3000))
    header = lab.cache / "ballast.h"
    (lab.directory / header.name).write_text(f"enum ballast {{ {constants} }} ballast;\n")
    (lab.directory / header.name).rename(header)
    return chain.library(lab, "-include", header, "-gz=zlib", SAME_ID, *flags, cc=cc)


def environment(**settings):
    return {**{name: value for name, value in os.environ.items() if name not in SETTINGS},
            **{name: str(value) for name, value in settings.items()}}


def overwrite(path, old, new):
    data = path.read_bytes()
    with open(path, "r+b") as file:
        file.seek(data.index(old))
        file.write(new)


class Cache:
    """A library, and a cache of the test's own."""

    def __init__(self, lab):
        self.lab = lab
        self.path = lab.directory / "cache"
        self.env = environment(LIVESTACK_CACHE_DIR=self.path)
        self.library = Path(shutil.copy(build(lab), lab.directory))

    def command(self, library=None):
        library = library or self.library
        start = chain.symbol_address(library, "chain_enter")
        return self.lab.command("--resolve", library, *map(hex, range(start - 128, start)))

    def resolve(self, *options, library=None, prefix=(), env=None):
        return tool(*prefix, *self.command(library), *options, env=self.env if env is None else env,
                    cwd=self.lab.directory, timeout=PATIENCE)

    def check(self, *options, **more):
        """The name of an inlined function is in .debug_str alone."""
        output = self.resolve(*options, **more)
        assert re.search(r"\bchoose +chain_inner\.c:\d+", output), output
        return output

    def entries(self, path=None):
        return sorted((path or self.path).glob("*.debug_*"))

    def sections(self, path=None):
        return [re.search(r"\.debug_\w+", entry.name)[0] for entry in self.entries(path)]

    def entry(self, section):
        [entry] = self.path.glob(f"*{section}.*")
        return entry

    def forge(self):
        """Renames the inlined function, in a way that livestack cannot see."""
        entry = self.entry(".debug_str")
        before = entry.stat()
        overwrite(entry, b"choose\0", b"forged\0")
        os.utime(entry, ns=(before.st_atime_ns, before.st_mtime_ns))
        return entry


@pytest.fixture
def cache(lab):
    return Cache(lab)


@pytest.mark.parametrize("form", ["whole", "--strip-all", "--strip-debug", "dwz"])
def test_a_second_dump_reads_what_the_first_has_kept(lab, cache, form):
    program, library = chain.install(lab, lab.directory / "bin", cache.library)
    debug = lab.directory / "bin/linked.debug"
    if form == "dwz":
        tool("objcopy", "--decompress-debug-sections", library)
        tool("dwz", "-m", debug, library, shutil.copy(library, lab.directory / "twin"))
        tool("eu-elfcompress", "--quiet", "--permissive", debug)
    elif form != "whole":
        tool("objcopy", "--only-keep-debug", "--compress-debug-sections=zlib", library, debug)
        tool("objcopy", form, f"--add-gnu-debuglink={debug}", library)
    target = chain.start(lab, program)
    for _ in "first", "second":
        chain.check_dump(lab.dump(target, "--timeout", PATIENCE, env=cache.env))
    for entry in cache.path.glob(f"{chain.build_id(own_libc())}*"):
        entry.unlink()
    assert cache.sections() == LARGE
    cache.forge()
    assert "forged" in chain.names_in(lab.dump(target, "--timeout", PATIENCE, env=cache.env),
                                      LIBRARY)


@pytest.mark.parametrize("cc", [I386, PPC64.cc], ids=["i386", "ppc64"])
def test_other_word_sizes_and_byte_orders(lab, cache, cc):
    library = build(lab, cc=cc)
    addresses = [hex(address) for address in range(0x400, 0x1300, 4)]
    outputs = [lab.run("--resolve", library, *addresses, *options, env=cache.env).stdout
               for options in (["--no-cache"], [], [])]
    assert cache.sections() == LARGE
    assert " choose " in outputs[0] and outputs == [outputs[0]] * 3


def test_files_with_one_build_id_keep_their_own_names(lab, cache):
    other = build(lab, "-Dchoose=select_")
    expected = cache.resolve("--no-cache", library=other)
    assert " select_ " in expected and chain.build_id(other) == chain.build_id(cache.library)
    cache.check()
    assert cache.resolve(library=other) == expected
    cache.check()
    # The same inode, with its old time of modification.
    before = cache.library.stat()
    cache.library.write_bytes(other.read_bytes())
    os.utime(cache.library, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cache.resolve() == expected


def test_an_exact_copy_gets_entries_of_its_own(lab, cache):
    """A checksum is easy to match, so no file may answer for another."""
    cache.check()
    cache.forge()
    cache.check(library=shutil.copy(cache.library, lab.directory / "copy.so"))


def written_to(entry):
    os.utime(entry)


def cut_short(entry):
    before = entry.stat()
    os.truncate(entry, before.st_size - 1)
    os.utime(entry, ns=(before.st_atime_ns, before.st_mtime_ns))


def from_another_boot(entry):
    entry.rename(str(entry).replace(BOOT, str(uuid.uuid4())))


def of_another_user(entry):
    os.chown(entry, ORDINARY_USER, ORDINARY_USER)


def a_fifo(entry):
    entry.unlink()
    os.mkfifo(entry)


@pytest.mark.parametrize("damage", [written_to, cut_short, from_another_boot, a_fifo,
                                    pytest.param(of_another_user, marks=needs_root)])
def test_a_doubtful_entry_is_replaced(cache, damage):
    expected = cache.check()
    contents = {entry: entry.read_bytes() for entry in cache.entries()}
    damage(cache.forge())
    assert cache.resolve() == expected
    assert {entry: entry.read_bytes() for entry in cache.entries()} == contents


def test_an_entry_that_is_being_written_is_neither_read_nor_awaited(cache):
    expected = cache.check()
    entry = cache.forge()
    written_to(entry)
    with open(entry) as writer:
        fcntl.flock(writer, fcntl.LOCK_EX)
        assert cache.resolve() == expected
        assert b"forged" in entry.read_bytes()


@pytest.mark.threaded
def test_runs_at_the_same_time(lab, cache):
    expected = cache.check("--no-cache")
    command = cache.command()
    runs = [lab.start(*command, env=cache.env, ready=False).process for _ in range(6)]
    assert [run.communicate(timeout=PATIENCE)[0].decode() for run in runs] == [expected] * 6
    assert [run.returncode for run in runs] == [0] * 6
    assert cache.resolve() == expected and cache.sections() == LARGE


@pytest.mark.parametrize("removed", [True, False], ids=["removed", "emptied"])
def test_entries_that_go_while_they_are_in_use(lab, cache, removed):
    address = re.search(r"\bchoose .*\n(0x\w+)", cache.check(), re.M)[1]
    livestack = lab.start(*lab.command("--json", "--resolve", cache.library), env=cache.env,
                          ready=False)
    livestack.tell("0")
    livestack.read_line()
    for entry in cache.entries():
        entry.unlink() if removed else os.truncate(entry, 0)
    livestack.tell(address)
    names = re.findall(r'"function": ?"(.*?)"', livestack.read_line())
    assert "choose" in names if removed else not names
    livestack.process.stdin.close()
    assert livestack.process.wait(PATIENCE) == 0


def test_a_damaged_section_is_reported_and_not_kept(lab, cache):
    offset = int(re.search(r"\.debug_info +\w+ +\w+ (\w+)",
                           tool("readelf", "-SW", cache.library))[1], 16)
    with open(cache.library, "r+b") as file:
        file.seek(offset + 5000)
        file.write(b"damage")
    result = lab.run(*cache.command()[1:], env=cache.env)
    assert "choose" not in result.stdout and "damaged" in result.stderr
    assert cache.sections() == [".debug_str"]


def test_it_can_be_turned_off(lab, cache):
    cache.check("--no-cache")
    for settings in ({"LIVESTACK_CACHE_DIR": "", "HOME": lab.directory}, {}, {"HOME": ""},
                     {"LIVESTACK_CACHE_DIR": "relative"}, {"HOME": lab.directory / "missing"}):
        cache.check(env=environment(**settings))
    assert list(lab.directory.iterdir()) == [cache.library]
    cache.check()
    cache.forge()
    cache.check("--no-cache")


@pytest.mark.parametrize("name, below", [("HOME", ".cache/livestack"),
                                         ("XDG_CACHE_HOME", "livestack")])
def test_it_is_in_the_usual_place_and_private(lab, cache, name, below):
    cache.check(env=environment(**{name: lab.directory}))
    path = lab.directory / below
    assert cache.sections(path) == LARGE
    assert [stat.S_IMODE(file.stat().st_mode) for file in (path, *cache.entries(path))] == [
        0o700, 0o600, 0o600]


def test_a_directory_that_others_can_write_to_is_not_used(cache):
    cache.check()
    cache.forge()
    cache.path.chmod(0o777)
    cache.check()


@needs_root
def test_root_leaves_another_users_home_alone(lab, cache):
    home = lab.directory / "home"
    home.mkdir()
    of_another_user(home)
    env = environment(HOME=home)
    cache.check(env=env)
    assert not list(home.iterdir())

    cache.check(env=env, prefix=lab.as_user())
    path = home / ".cache/livestack"
    entries = cache.entries(path)
    assert [entry.stat().st_uid for entry in entries] == [ORDINARY_USER] * 2
    for entry in entries:
        entry.unlink()
    cache.check(env=env)
    assert not list(path.iterdir())

    # Nor does it follow that user's link to a directory of its own.
    (lab.directory / "roots").mkdir()
    cache.path.symlink_to("roots")
    os.lchown(cache.path, ORDINARY_USER, ORDINARY_USER)
    cache.check()
    assert not cache.entries()
    os.lchown(cache.path, 0, 0)
    cache.check()
    assert cache.sections() == LARGE


@needs_root
@pytest.mark.parametrize("options, count", [("size=10m", 2), ("size=1m", 0), ("ro", 0),
                                            ("nr_inodes=2", 1)])
def test_a_small_full_or_read_only_disk(cache, options, count):
    cache.path.mkdir()
    script = f'mount -t tmpfs -o mode=700,{options} none cache && "$@" && ls cache'
    assert cache.check(prefix=["unshare", "--mount", "sh", "-c", script, "sh"]).count(BOOT) == count


def test_a_limit_on_the_size_of_files(cache):
    cache.check(prefix=["prlimit", "--fsize=65536"])
    assert cache.sections() == [".debug_info"]


def test_a_home_that_does_not_answer(cache, fuse):
    fuse.stall()
    try:
        cache.check("--timeout", 1, prefix=fuse.inside, env=environment(HOME=fuse.mounted))
    finally:
        fuse.server.end()


def unused_entry(cache, name, size=0):
    cache.path.mkdir(exist_ok=True)
    entry = cache.path / f"{name}.debug_line.0.boot-{BOOT}"
    entry.touch()
    os.truncate(entry, size)
    return entry


def test_the_longest_unused_makes_way_and_other_files_stay(cache):
    old = unused_entry(cache, "old", 2 << 30)
    recent = unused_entry(cache, "recent", 1 << 20)
    os.utime(recent, (time.time() + 1000, 0))
    notes = unused_entry(cache, "notes", 2 << 30).rename(cache.path / "notes.txt")
    cache.check()
    assert (old.exists(), recent.exists(), notes.exists()) == (False, True, True)
    assert cache.sections() == [*LARGE, ".debug_line"]


def test_the_number_of_entries_is_bounded(cache):
    for number in range(1024):
        unused_entry(cache, number)
    cache.check()
    assert len(cache.entries()) == 1024
