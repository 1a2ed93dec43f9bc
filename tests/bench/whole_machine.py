"""What --all costs: on a cgroup of the benchmark's own, and on the whole of a guest."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from figures import Figure, Outcome, at_most, check
from running import AS_USER, Bench, cpu_time, require, run_weighed, settled, wait_for

SECONDS = 20
SETTLED_AFTER = 10  # Seconds.


@contextmanager
def town(bench: Bench, idle: int, user: list[str]) -> Iterator[Path]:
    """A cgroup with that many idle processes and a busy one."""
    if os.geteuid() != 0:
        sys.exit("this row needs root")
    mounts = map(str.split, Path("/proc/mounts").read_text().splitlines())
    root = next(mount[1] for mount in mounts if mount[2] == "cgroup2")
    cgroup = Path(tempfile.mkdtemp(prefix="livestack-bench-", dir=root))
    cgroup.chmod(0o755)
    inside = ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', str(cgroup), *user,
              str(bench.programs / "town")]
    try:
        with settled(*inside, "idle", idle - 1), settled(*inside, "busy", busy=1):
            yield cgroup
    finally:
        (cgroup / "cgroup.kill").write_text("1")
        wait_for(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), "them to end")
        cgroup.rmdir()


def thread_names(pid: int) -> list[str]:
    try:
        return [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/comm")]
    except OSError:
        return []


def measure(bench: Bench, label: str, idle: int, user: list[str]) -> list[Figure]:
    """The share of a core in all and once settled, and the memory, under the usual limit."""
    settled_shares = []

    def watch(pid: int) -> None:
        wait_for(lambda: "sampler\n" in thread_names(pid), "the recording to begin")
        time.sleep(SETTLED_AFTER)
        before, start = cpu_time(pid), time.monotonic()
        time.sleep(SECONDS - SETTLED_AFTER - 3)
        settled_shares.append((cpu_time(pid) - before) / 10 / (time.monotonic() - start))
    with town(bench, idle, user) as cgroup:
        result = run_weighed("prlimit", "--nofile=1024", *user, bench.livestack, "--cgroup", cgroup,
                             "-d", SECONDS, "--format=folded", "--group=process", meanwhile=watch)
    require(result.output.count(";sit_idle;") >= idle - 1 and ";stay_busy" in result.output,
            "livestack")
    return [Figure(f"{label}, with set-up", [result.cpu / 10 / SECONDS], "% of a core"),
            Figure(f"{label}, after it", settled_shares, "% of a core"),
            Figure(f"{label}, memory", [result.memory], "MiB")]


def outcome(bench: Bench, how: str, user: list[str]) -> Outcome:
    few = measure(bench, "500 idle", 500, user)
    many = measure(bench, "5,000 idle", 5000, user)
    growth = max(large.median / small.median for small, large in zip(few, many))
    return Outcome(f"{SECONDS} s of a cgroup with idle processes and a busy one, {how}",
                   [*few, *many],
                   [*map(at_most, few, (3, 1.5, 150)),
                    check(f"ten times the processes cost {growth:.1f} times as much", "at most 10",
                          growth <= 10)])


def as_root(bench: Bench) -> Outcome:
    return outcome(bench, "with events for each CPU", [])


def as_user(bench: Bench) -> Outcome:
    return outcome(bench, "as an ordinary user", AS_USER)


ROWS = {"all": as_root, "all-user": as_user}
