"""Starts targets, and runs and times the tools that look at them."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 120  # Seconds.
# Makes a command an ordinary user's.
AS_USER = (["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
           if os.geteuid() == 0 else [])


class Bench:
    """The programs, copied to where any user can run them, and room for files."""

    def __init__(self, build: Path, directory: Path) -> None:
        directory.chmod(0o755)
        self.directory = directory
        self.livestack = Path(shutil.copy(build / "livestack", directory))
        self.programs = Path(shutil.copytree(build / "bench", directory / "programs"))
        shutil.copy(build / "examples/shares", self.programs)
        os.environ["LIVESTACK_CACHE_DIR"] = str(directory / "cache")

    def empty_cache(self) -> None:
        shutil.rmtree(self.directory / "cache", ignore_errors=True)


@dataclass
class Run:
    output: str
    messages: str
    elapsed: float  # Milliseconds, as is the next.
    cpu: float
    memory: float = 0  # MiB at the peak, from run_weighed().


def words(command: Sequence[object]) -> list[str]:
    return [str(word) for word in command]


def require(right: object, who: str) -> None:
    if not right:
        sys.exit(f"{who} gave a wrong answer, so its time means nothing")


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.005)


def run(*command: object, meanwhile: Callable[[int], object] = lambda pid: None,
        statuses: Sequence[int] = (0,)) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        process = subprocess.Popen(words(command), stdin=subprocess.DEVNULL, stdout=output,
                                   stderr=messages)
        meanwhile(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{' '.join(words(command))} failed: {messages.read()}")
        return Run(output.read(), messages.read(), 1000 * elapsed,
                   1000 * (usage.ru_utime + usage.ru_stime))


def run_weighed(*command: object, meanwhile: Callable[[int], object] = lambda pid: None) -> Run:
    """Also finds the peak memory. A child of ours would inherit Python's, so time starts it."""
    with tempfile.NamedTemporaryFile("r") as report:
        result = run("time", "-f", "%M", "-o", report.name, *command,
                     meanwhile=lambda pid: meanwhile(child_of(pid)))
        result.memory = int(report.read()) / 1024
        return result


def child_of(pid: int) -> int:
    """Its first child, or 0 if that has come and gone."""
    def children() -> list[str]:
        return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False,
                              text=True).stdout.split()
    wait_for(lambda: children() or states(pid) == ["Z"], "a child")
    return int([*children(), "0"][0])


def states(pid: int) -> list[str]:
    return [(task / "stat").read_text().rsplit(") ")[-1][0]
            for task in Path(f"/proc/{pid}/task").iterdir()]


def cpu_time(pid: int) -> float:
    """Milliseconds so far, of all its threads, by the clock of clock_getcpuclockid(3)."""
    return 1000 * time.clock_gettime(~pid << 3 | 2)


def on_cpu(index: int) -> list[str]:
    """Keeps a command on the first or the second of our CPUs."""
    cpus = sorted(os.sched_getaffinity(0))
    if index >= len(cpus):
        sys.exit("this row needs two CPUs")
    return ["taskset", "-c", str(cpus[index])]


class Target:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.pid = process.pid

    def read_line(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline() or sys.exit(f"{self.process.args!r} has ended")

    def ask(self) -> str:
        print(file=self.process.stdin, flush=True)
        return self.read_line()


@contextmanager
def started(*command: object) -> Iterator[Target]:
    with subprocess.Popen(words(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        try:
            yield Target(process)
        finally:
            process.kill()


@contextmanager
def settled(*command: object, busy: int = 0) -> Iterator[Target]:
    """A target that has printed its first line, and has no more than `busy` running threads."""
    with started(*command) as target:
        target.read_line()
        wait_for(lambda: states(target.pid).count("R") <= busy, "the threads to block")
        yield target
