"""continuous.py BUILD SECONDS: leaves --all and --cgroup running with --every and --keep.

It needs root. Both watch only workload.py, which has a PID namespace and a cgroup to itself. It
fails unless their memory and descriptors at the end are within a tenth of those after a sixth of
the time, every file opens, and the files show each part of the workload.
"""

import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from support.churn import footprint

PATIENCE = 120
PERIODS = 60
KEEP = 5
WINDOW_PERIODS = 4  # A figure is the median of its readings over this many.
MAX_GROWTH = 0.1
SIGHTS = {"Python": "from_even", "Go": "main.alternate", "Java": "Unloading.main",
          "JavaScript": r"\boddd\b", "a compiler": "toplev::main",
          "a short process": r"work_\d+", "a library": r"in_library_\d+"}


@dataclass
class Watcher:
    title: str
    process: "subprocess.Popen[bytes]"
    pid: int  # Of livestack, which `process` may only have started.
    directory: Path
    readings: list[tuple[float, int, int]] = field(default_factory=list)
    opened: set[Path] = field(default_factory=set)
    sights: set[str] = field(default_factory=set)
    disk: int = 0

    def read(self, now: float) -> None:
        if self.process.poll() is not None:
            sys.exit(f"{self.title} ended with {self.process.returncode}")
        look = footprint(self.pid)
        self.readings.append((now, look.kib, len(look.descriptors)))

    def level(self, end: float, window: float) -> tuple[float, float]:
        """Resident KiB, and descriptors."""
        within = [reading for reading in self.readings if end - window < reading[0] <= end]
        return (statistics.median(reading[1] for reading in within),
                statistics.median(reading[2] for reading in within))

    def open_files(self, livestack: Path, has_ended: bool) -> None:
        files = sorted(self.directory.glob("[!.]*"))
        if len(files) > KEEP + (not has_ended):
            sys.exit(f"{self.title} has kept {len(files)} files")
        for path in files if has_ended else files[:-1]:
            if path in self.opened:
                continue
            self.opened.add(path)
            self.disk += path.stat().st_size
            text = read_file(livestack, path)
            self.sights |= {name for name, sign in SIGHTS.items() if re.search(sign, text)}


def read_file(livestack: Path, path: Path) -> str:
    command = (["go", "tool", "pprof", "-raw", str(path)] if path.suffix == ".gz"
               else [str(livestack), "--load", str(path), "--format=folded"])
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    if result.returncode or not result.stdout or "cut off" in result.stderr:
        sys.exit(f"{path} does not open: {result.stderr}")
    return result.stdout


def child_of(pid: int) -> int:
    deadline = time.monotonic() + PATIENCE
    while not (children := Path(f"/proc/{pid}/task/{pid}/children").read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return int(children)


def make_cgroup(cleanup: ExitStack) -> Path:
    def remove() -> None:
        (cgroup / "cgroup.kill").write_text("1")
        while "populated 1" in (cgroup / "cgroup.events").read_text():
            time.sleep(0.01)
        cgroup.rmdir()
    mounts = map(str.split, Path("/proc/mounts").read_text().splitlines())
    root = next(mount[1] for mount in mounts if mount[2] == "cgroup2")
    cgroup = Path(tempfile.mkdtemp(prefix="livestack-soak-", dir=root))
    cleanup.callback(remove)
    return cgroup


def start_workload(cgroup: Path, directory: Path) -> int:
    """Returns the first process of its namespace."""
    workload = subprocess.Popen(
        ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup,
         "unshare", "-fp", "--mount-proc", "--kill-child",
         sys.executable, "-B", Path(__file__).with_name("workload.py"), directory],
        stdout=subprocess.PIPE)
    if not workload.stdout or not workload.stdout.readline():
        sys.exit("the workload did not start")
    return child_of(workload.pid)


def start_watchers(livestack: Path, directory: Path, period: float,
                   cleanup: ExitStack) -> list[Watcher]:
    cgroup = make_cgroup(cleanup)
    enter = ["nsenter", f"--target={start_workload(cgroup, directory)}", "--pid", "--mount"]
    watchers = []
    kinds: list[tuple[list[str], list[str], str]] = [(enter, ["--all"], "livestack"),
                                                     ([], ["--cgroup", str(cgroup)], "pb.gz")]
    for before, scope, extension in kinds:
        files = directory / scope[0].lstrip("-")
        files.mkdir()
        process = subprocess.Popen([*before, str(livestack), *scope, f"--every={period}",
                                    f"--keep={KEEP}", "-o", f"{files}/%s.{extension}"])
        cleanup.callback(process.kill)
        watchers.append(Watcher(scope[0], process,
                                child_of(process.pid) if before else process.pid, files))
    return watchers


def judge(watcher: Watcher, seconds: float, window: float) -> list[str]:
    early, late = watcher.level(seconds / 6, window), watcher.level(seconds, window)
    print(f"{watcher.title}: {early[0] / 1024:.1f} MiB and {early[1]:.0f} descriptors after",
          f"{seconds / 6:.0f} s; {late[0] / 1024:.1f} MiB and {late[1]:.0f} at the end;",
          f"{len(watcher.opened)} files of {watcher.disk // len(watcher.opened) >> 10} KiB opened")
    faults = [f"its {what} grew"
              for what, before, after in zip(("memory", "descriptors"), early, late)
              if after > before * (1 + MAX_GROWTH)]
    # In a PID namespace, --all cannot have the events of each CPU, which see the shortest process.
    excused = {"a short process"} if watcher.title == "--all" else set()
    faults += [f"no file shows {name}" for name in SIGHTS.keys() - watcher.sights - excused]
    if len(watcher.opened) < PERIODS:
        faults.append("files are missing")
    return [f"{watcher.title}: {fault}" for fault in faults]


def main() -> None:
    livestack, seconds = Path(sys.argv[1], "livestack").absolute(), float(sys.argv[2])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the cgroup is removed.
    period = max(seconds / PERIODS, 1)
    seconds, window = period * PERIODS, period * WINDOW_PERIODS
    with tempfile.TemporaryDirectory() as directory, ExitStack() as cleanup:
        watchers = start_watchers(livestack, Path(directory), period, cleanup)
        began = time.monotonic()
        reports = 0
        while (now := time.monotonic() - began) < seconds + 1:
            for watcher in watchers:
                watcher.read(now)
                watcher.open_files(livestack, has_ended=False)
            if now > (reports + 1) * window:
                reports += 1
                levels = (watcher.level(now, window) for watcher in watchers)
                print(f"{now:5.0f} s:", *(f"{kib / 1024:6.1f} MiB {descriptors:4.0f} descriptors "
                                          for kib, descriptors in levels), flush=True)
            time.sleep(period / 30)
        faults = []
        for watcher in watchers:
            ticks = Path(f"/proc/{watcher.pid}/stat").read_text().split()[13:15]
            share = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") / seconds
            print(f"{watcher.title} took {share:.1%} of a core", flush=True)
            os.kill(watcher.pid, signal.SIGTERM)
            if watcher.process.wait(PATIENCE):
                faults.append(f"{watcher.title} ended with {watcher.process.returncode}")
            watcher.open_files(livestack, has_ended=True)
            faults += judge(watcher, seconds, window)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
