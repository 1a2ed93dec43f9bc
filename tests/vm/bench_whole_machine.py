"""bench_whole_machine.py BUILD: livestack --all beside perf record -a, in an emulated guest.

Emulation makes both many times slower, so only the ratios carry over.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from guest import Guest, cache_directory

SECONDS = 20
PAGE_KIB = 64  # busybox's time takes KiB for pages.
TOWN = Path(__file__).parents[1] / "targets" / "town.c"
PERF = "env LD_LIBRARY_PATH=/tmp/perf /tmp/perf/perf"
# What is measured, its command, and the file that it writes.
TRIALS = [
    ("livestack --all --cpu", f"./livestack --all --cpu -d {SECONDS} -o /tmp/cpu.livestack",
     "/tmp/cpu.livestack"),
    ("livestack --all", f"./livestack --all -d {SECONDS} -o /tmp/wall.livestack",
     "/tmp/wall.livestack"),
    ("perf record -a --call-graph dwarf",
     f"{PERF} record -a -e cpu-clock -F 99 --call-graph dwarf -o /tmp/perf.data sleep {SECONDS}",
     "/tmp/perf.data"),
    ("perf script, to unwind that",
     f"{PERF} script --no-inline -i /tmp/perf.data >/tmp/perf.txt",
     "/tmp/perf.txt"),
]


def output(guest: Guest, script: str) -> str:
    result = guest.run(script, timeout=600)
    if result.status != 0:
        sys.exit(f"{script} failed: {result.stderr.decode()}")
    return result.stdout.decode()


def measure(guest: Guest) -> None:
    output(guest, """
        tar -C /tmp -xf perf.tar
        ./town idle 499 >/tmp/idle </dev/null 2>&1 &
        ./town busy >/dev/null 2>&1 &
        until [ -s /tmp/idle ]; do usleep 100000; done""")
    print(f"{SECONDS} s of 500 idle processes and a busy one, at 99 Hz, on emulated ppc64le")
    for label, command, file in TRIALS:
        user, system, memory, size = map(float, output(guest, f"""
            time -f '%U %S %M' -o /tmp/cost {command} && cat /tmp/cost && wc -c <{file}""").split())
        print(f"  {label:36} {user + system:6.2f} s of CPU  {memory / PAGE_KIB / 1024:5.0f} MiB"
              f"  {size / 1024:8,.0f} KiB written", flush=True)
    stacks = output(guest, "./livestack --load /tmp/cpu.livestack --format folded")
    if "stay_busy" not in stacks or "stay_busy" not in output(guest, "cat /tmp/perf.txt"):
        sys.exit("one of them gave a wrong answer, so its time means nothing")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        town = Path(directory) / "town"
        subprocess.run(["powerpc64le-linux-gnu-gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE",
                        TOWN, "-o", town], check=True)
        files = [Path(sys.argv[1]) / "guests/ppc64le/livestack", town,
                 cache_directory("ppc64le") / "perf.tar"]
        with Guest("ppc64le", files) as guest:
            measure(guest)


if __name__ == "__main__":
    main()
