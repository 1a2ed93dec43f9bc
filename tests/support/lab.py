"""Builds targets, starts them, and runs livestack on them."""

import fcntl
import hashlib
import json
import os
import re
import select
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.retries import retry_until

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("LIVESTACK_BUILD", "build")
TARGETS = ROOT / "tests" / "targets"
PATIENCE = 60  # Seconds. Only a failing test waits this long.
# Each of pytest's workers has its own, since a user's processes share the locked memory for perf.
# A container may have no IDs above 65535.
ORDINARY_USER = 30000 + os.getpid() % 35000
I386 = "gcc -m32 -idirafter /usr/include/x86_64-linux-gnu"
CANCELLATION_HELPERS = "__syscall_cancel", "__internal_syscall_cancel", "__syscall_cancel_arch"
CLOSING_LINE = re.compile(
    r"^livestack: (?P<samples>\d+) samples, (?P<lost>\d+) lost, (?P<complete>\d+)% complete, "
    r"via (?P<via>[a-z+]+), longest pause (?P<pause>\d+) us(?P<remarks>.*)$", re.M)

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def wait_for(condition, what):
    """Returns the condition's first true value; for states that no descriptor announces."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.002)
    return value


def become_ordinary_user():
    """As a preexec_fn, where `user=True` will not do."""
    if os.geteuid() == 0:
        os.setgroups([])
        os.setgid(ORDINARY_USER)
        os.setuid(ORDINARY_USER)


def own_libc():
    return re.search(r"/\S*/libc[.-]\S*$", Path("/proc/self/maps").read_text(), re.M)[0]


def line_of(source, mark):
    """The number of the one line of a target's source that holds the mark."""
    lines = (TARGETS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if mark in line]
    return number


def functions(thread, inlined=True):
    """The names in a thread of a JSON dump, innermost first; None where there is none."""
    return [frame.get("function") for frame in thread["frames"]
            if inlined or not frame["inlined"]]


def without_helpers(names):
    """From glibc 2.41 on, these stand between a function such as read() and its system call."""
    return [name for name in names if name not in CANCELLATION_HELPERS]


def addresses(thread):
    return [int(frame["pc"], 16) for frame in thread["frames"] if not frame["inlined"]]


def group_name(names_by_tid, prefix):
    """How a text dump heads many threads: by the three lowest IDs, which may have wrapped."""
    lowest = (names_by_tid[tid].removeprefix(prefix) for tid in sorted(names_by_tid)[:3])
    return f"{prefix}{{{','.join(lowest)},...}}"


def holds_run(names, run):
    """Whether the names of `run` follow each other somewhere in `names`."""
    return any(list(names[i:i + len(run)]) == list(run) for i in range(len(names)))


def states_of(pid):
    """Each thread's state letter, by ID."""
    states = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            states[int(task.name)] = (task / "stat").read_bytes().rsplit(b") ")[-1][:1].decode()
        except (FileNotFoundError, ProcessLookupError):
            pass
    return states


def wchan_of(target):
    return Path(f"/proc/{target.pid}/wchan").read_text()


def await_work(pid):
    """Waits until a process has computed for a while, and so has left any start-up code."""
    def cpu_time():
        return sum(int((task / "schedstat").read_text().split()[0])
                   for task in Path(f"/proc/{pid}/task").iterdir())
    start = cpu_time()
    wait_for(lambda: cpu_time() > start + 10_000_000, "the target to compute")


class Target:
    """A process that a test has started. Its output is read a line at a time."""

    def __init__(self, command, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        self.process = subprocess.Popen([str(word) for word in command], bufsize=0, **options)
        self.pid = self.process.pid

    def read_line(self):
        ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE)
        assert ready, "the target said nothing"
        return self.process.stdout.readline().decode(errors="replace").strip()

    def tell(self, line=""):
        self.process.stdin.write(line.encode() + b"\n")

    def states(self):
        return states_of(self.pid)

    def wait_until_blocked(self, but=0):
        """Waits until no more than `but` threads are running."""
        wait_for(lambda: list(self.states().values()).count("R") <= but, "the threads to block")
        return self

    def wait_until_busy(self):
        await_work(self.pid)
        return self

    def end(self):
        self.process.kill()
        self.process.wait()
        for pipe in self.process.stdin, self.process.stdout, self.process.stderr:
            if pipe:
                pipe.close()


@dataclass
class Dump:
    status: int
    stderr: str
    json: dict

    @property
    def process(self):
        [process] = self.json["processes"]
        return process

    @property
    def threads(self):
        return self.process["threads"]

    def thread(self, name=None):
        """The one thread of that name, or the main thread."""
        [thread] = [thread for thread in self.threads
                    if (thread["name"] == name if name else thread["tid"] == self.process["pid"])]
        return thread

    def module(self, name):
        [module] = [module for module in self.process["modules"]
                    if os.path.basename(module["path"]) == name]
        return module


class Profile:
    """Folded stacks (root first) with their microseconds, and the closing line."""

    def __init__(self, folded, stderr, stdout=""):
        self.stacks = {}
        for line in folded.splitlines():
            stack, weight = line.rsplit(" ", 1)
            names = tuple(without_helpers(stack.split(";")))
            self.stacks[names] = self.stacks.get(names, 0) + int(weight)
        self.total = sum(self.stacks.values())
        self.stderr = stderr
        self.stdout = stdout
        match = CLOSING_LINE.search(stderr)
        assert match, stderr
        self.closing = match.groupdict()

    def time(self, *run):
        """Microseconds in stacks where these functions call each other in turn."""
        return sum(weight for stack, weight in self.stacks.items() if holds_run(stack, run))

    def share(self, *run):
        return 100 * self.time(*run) / self.total

    @property
    def attributed(self):
        """Microseconds that have a stack, not a label such as [kernel]."""
        return sum(weight for stack, weight in self.stacks.items()
                   if len(stack) > 1 or not re.fullmatch(r"\[.*\]", stack[0]))

    @property
    def names(self):
        return {name for stack in self.stacks for name in stack}


class Binaries:
    """livestack and the examples in `directory`, and the targets in `cache`, for any user."""

    def __init__(self, directory, cache):
        self.directory = directory
        self.cache = cache
        directory.chmod(0o755)
        self.livestack = Path(shutil.copy(BUILD / "livestack", directory))
        self.examples = Path(shutil.copytree(BUILD / "examples", directory / "examples"))

    def fill_cache(self):
        """Caches libc's DWARF, so that no test's course depends on its being the first."""
        with open(self.cache / "inflated.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            subprocess.run([self.livestack, "--resolve", own_libc(), "0"], check=True,
                           stdout=subprocess.DEVNULL)

    def build(self, source, *flags, cc="gcc", name=None):
        """Compiles a file of tests/targets with -O2 -g, once for each set of arguments."""
        command = [*cc.split(), "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{TARGETS}",
                   str(TARGETS / source), *map(str, flags)]
        key = hashlib.sha256(repr(command).encode()).hexdigest()[:12]
        output = self.cache / key / (name or Path(source).stem)
        with open(self.cache / f"{key}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Another worker may be building it.
            if not output.exists():
                output.parent.mkdir(exist_ok=True)
                subprocess.run([*command, "-o", output], check=True)
        return output


class Lab:
    """One test's processes and its scratch directory.

    `user=True` means an ordinary user: ORDINARY_USER if we are root, else ourselves.
    `deny` lists the system calls that livestack is refused, with commas: perf, ptrace, statx.
    """

    def __init__(self, binaries, directory):
        self.livestack = binaries.livestack
        self.build = binaries.build
        self.cache = binaries.cache
        self.examples = binaries.examples
        self.directory = directory
        directory.chmod(0o777)
        self.targets = []

    def as_user(self, user=True):
        if not user or os.geteuid() != 0:
            return []
        return ["setpriv", f"--reuid={ORDINARY_USER}", f"--regid={ORDINARY_USER}", "--clear-groups"]

    def start(self, *command, user=False, ready=True, **options):
        """Starts a process, which ends with the test. With `ready`, waits for its first line."""
        target = Target([*self.as_user(user), *command], **{"cwd": self.directory, **options})
        self.targets.append(target)
        if ready:
            assert target.read_line(), "the target ended before it was ready"
        return target

    def command(self, *arguments, user=False, deny=None):
        denial = [self.build("deny.c"), deny] if deny else []
        if deny and "ptrace" in deny:  # LeakSanitizer needs ptrace itself.
            denial = ["env", "ASAN_OPTIONS=detect_leaks=0", *denial]
        return [str(word) for word in
                [*self.as_user(user), *denial, self.livestack, *arguments]]

    def run(self, *arguments, user=False, deny=None, **options):
        """Runs livestack to its end."""
        options = {"cwd": self.directory, "timeout": PATIENCE, "text": True, **options}
        result = subprocess.run(self.command(*arguments, user=user, deny=deny),
                                capture_output=True, **options)
        assert not re.search(r"Sanitizer|runtime error", str(result.stderr)), result.stderr
        return result

    def dump(self, target, *arguments, **options):
        result = self.run("--dump", "--json", "-p", target.pid, *arguments, **options)
        assert result.returncode in (0, 1), result.stderr
        return Dump(result.returncode, result.stderr, json.loads(result.stdout))

    def record(self, *arguments, **options):
        """Records to a folded file. The arguments say what, and for how long."""
        output = self.directory / "profile.folded"
        output.unlink(missing_ok=True)
        result = self.run("-o", output, *arguments, **options)
        assert result.returncode == 0, result.stderr
        return Profile(output.read_text(), result.stderr, result.stdout)

    def record_until(self, condition, *arguments, **options):
        """Records a few times if need be, for an event that no length of time is sure to hold."""
        def attempt():
            profile = self.record(*arguments, **options)
            return condition(profile) and profile
        return retry_until(attempt, "a recording that shows it")

    def close(self):
        for target in reversed(self.targets):
            target.end()
