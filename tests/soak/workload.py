"""workload.py DIRECTORY: a machine's comings and goings, on about half a core, until it is killed.

Four runtimes that keep replacing their code take turns with builds, short processes of programs
that nobody has seen before, and libraries that are loaded and unloaded.
"""

import ctypes
import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGETS = ROOT / "tests" / "targets"
TURN = 0.2  # Seconds that a runtime runs at a time.
ROUNDS_OF_A_RUNTIME = 20  # Then a new process takes its place.
NEW_PROGRAMS = 5  # In each round.
RUNS_OF_EACH = 4


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)


class Runtime:
    def __init__(self, *command: object, order: bytes = b"") -> None:
        self.command = [str(word) for word in command]
        self.order = order
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdin and self.process.stdout
        assert self.process.stdout.readline(), self.command
        os.write(self.process.stdin.fileno(), self.order)
        self.process.send_signal(signal.SIGSTOP)

    def restart(self) -> None:
        self.process.kill()
        self.process.communicate()
        self.start()

    def take_turn(self) -> None:
        assert self.process.poll() is None, self.command
        self.process.send_signal(signal.SIGCONT)
        time.sleep(TURN)
        self.process.send_signal(signal.SIGSTOP)


def start_runtimes() -> list[Runtime]:
    run("go", "build", "-o", "go-churn", TARGETS / "go/goroutines.go", TARGETS / "go/churn.go")
    run("javac", "-d", ".", TARGETS / "java/Unloading.java")
    return [Runtime(sys.executable, TARGETS / "python/churn.py"),
            Runtime("./go-churn", "bare", order=b"churn\n"),
            Runtime("java", "-XX:+UseSerialGC", "-Xmx64m", "Unloading"),
            Runtime("node", "--expose-gc", TARGETS / "javascript/churn.js")]


def build_and_load(serial: int) -> None:
    library = Path(f"library_{serial}.so").absolute()
    run("gcc", "-O2", "-g", "-shared", "-fPIC", f"-Din_library=in_library_{serial}",
        "-o", library, TARGETS / "burner.c")
    loaded = ctypes.CDLL(str(library))
    loaded[f"in_library_{serial}"]()
    ctypes.CDLL(None).dlclose(ctypes.c_void_p(loaded._handle))
    library.unlink()


def run_new_programs(model: bytes, serial: int) -> None:
    for number in range(serial * NEW_PROGRAMS, (serial + 1) * NEW_PROGRAMS):
        program = Path(f"brief_{number}").absolute()
        program.write_bytes(model.replace(b"work_00000", b"work_%05d" % (number % 100_000)))
        program.chmod(0o755)
        run("sh", "-c", f"{program}; " * RUNS_OF_EACH + "ls / | sort | wc")
        program.unlink()


def cpu_used(runtimes: list[Runtime]) -> float:
    """Seconds, by this process and all that it has started."""
    ticks = sum(int(field) for runtime in runtimes for field in
                Path(f"/proc/{runtime.process.pid}/stat").read_text().split()[13:15])
    return sum(os.times()[:4]) + ticks / os.sysconf("SC_CLK_TCK")


def main() -> None:
    os.chdir(sys.argv[1])
    run("gcc", "-O2", "-g", f"-Wl,--build-id=0x{b'work_00000'.hex()}", "-o", "model",
        TARGETS / "brief.c")
    model = Path("model").read_bytes()
    sources = sorted((ROOT / "resolve/base").glob("*.c"))
    runtimes = start_runtimes()
    print("ready", flush=True)
    for serial in itertools.count():
        began, used = time.monotonic(), cpu_used(runtimes)
        for index, runtime in enumerate(runtimes):
            if (serial + 1) % ROUNDS_OF_A_RUNTIME == index * ROUNDS_OF_A_RUNTIME // len(runtimes):
                runtime.restart()
            runtime.take_turn()
        run("gcc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", "-c", sources[serial % len(sources)])
        build_and_load(serial)
        run_new_programs(model, serial)
        time.sleep(max(2 * (cpu_used(runtimes) - used) - (time.monotonic() - began), 0))


if __name__ == "__main__":
    main()
