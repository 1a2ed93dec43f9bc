"""Many different short programs, and what a livestack that has seen them all still holds."""

import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "targets" / "brief.c"
PATIENCE = 60


def make_programs(directory: Path, count: int) -> list[Path]:
    """Program N spends its time in work_N, with five digits, and has a build ID of its own."""
    model = directory / "model"
    subprocess.run(["gcc", "-O2", "-g", f"-Wl,--build-id=0x{b'work_00000'.hex()}", "-o", model,
                    SOURCE], check=True)
    contents = model.read_bytes()
    programs = [directory / f"brief_{number:05}" for number in range(count)]
    for number, program in enumerate(programs):
        program.write_bytes(contents.replace(b"work_00000", b"work_%05d" % number))
        program.chmod(0o755)
    return programs


@dataclass
class Footprint:
    kib: int  # Resident.
    descriptors: list[str]  # Where each leads.
    maps: str

    @property
    def holds_the_dead(self) -> bool:
        processes = re.findall(r"^/proc/\d+", "\n".join(self.descriptors), re.M)
        return ("/brief_" in self.maps + "".join(self.descriptors)
                or not all(map(os.path.exists, processes)))

    @property
    def apart_from_system_files(self) -> int:
        """Which of the shell, its libraries and the vDSO are open depends on where samples fell."""
        return sum(not link.startswith(("/usr/", "/lib", "/bin/", "/memfd:livestack-image"))
                   for link in self.descriptors)


def footprint(pid: int) -> Footprint:
    links = []
    for entry in Path(f"/proc/{pid}/fd").iterdir():
        try:
            links.append(os.readlink(entry))
        except FileNotFoundError:
            pass
    resident = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return Footprint(int(resident[0]), links, Path(f"/proc/{pid}/maps").read_text())


def footprint_at_rest(pid: int) -> Footprint:
    """Once no program that has ended is open. The least of five looks: /proc is opened briefly."""
    deadline = time.monotonic() + PATIENCE
    looks: list[Footprint] = []
    while len(looks) < 5:
        look = footprint(pid)
        looks = [] if look.holds_the_dead else [*looks, look]
        assert time.monotonic() < deadline, f"programs stay open: {look.descriptors}"
        time.sleep(0.02)
    return min(looks, key=lambda look: len(look.descriptors))


def run_in_turn(livestack: "subprocess.Popen[bytes]", programs: list[Path], runs: int) -> Footprint:
    """Has the shell that `livestack` launched run the programs round and round."""
    assert livestack.stdin and livestack.stdout
    for first in range(0, runs, 100):
        turns = range(first, min(first + 100, runs))
        line = "".join(f"{programs[turn % len(programs)]}; " for turn in turns)
        livestack.stdin.write(f"{line}echo done\n".encode())
        livestack.stdin.flush()
        assert livestack.stdout.readline() == b"done\n"
    return footprint_at_rest(livestack.pid)
