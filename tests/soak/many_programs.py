"""many_programs.py BUILD: records 20,000 short processes of 2,000 different programs.

It fails unless livestack ends with the descriptors that it had after the first hundred, and has
hardly grown since it last saw a new program.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from support.churn import Footprint, make_programs, run_in_turn

PROGRAMS = 2000
CHECKPOINTS = (100, 2000, 10_000, 20_000)  # Processes so far.
MAX_LATE_GROWTH_KIB = 16 << 10  # In the second half of the run.


def record(build: Path, directory: Path) -> list[Footprint]:
    programs = make_programs(directory, PROGRAMS)
    output = directory / "all.folded"
    footprints = []
    command = [f"{build}/livestack", "--children", "-F", "999", "-o", str(output), "--", "sh"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as livestack:
        for before, total in zip((0, *CHECKPOINTS), CHECKPOINTS):
            turns = [programs[turn % PROGRAMS] for turn in range(before, total)]
            footprints.append(now := run_in_turn(livestack, turns, len(turns)))
            print(f"{total:6} processes: {now.kib} KiB and {len(now.descriptors)} descriptors,",
                  f"{now.apart_from_system_files} apart from the system's files", flush=True)
    if livestack.returncode:
        sys.exit(f"livestack ended with {livestack.returncode}")
    text = output.read_text()
    print(sum(f"work_{number:05}" in text for number in range(PROGRAMS)), "programs are named")
    return footprints


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        first, *_, halfway, last = record(Path(sys.argv[1]), Path(directory))
    if last.apart_from_system_files != first.apart_from_system_files:
        sys.exit(f"descriptors were kept: {last.descriptors}")
    if last.kib - halfway.kib > MAX_LATE_GROWTH_KIB:
        sys.exit("memory did not level off")


if __name__ == "__main__":
    main()
