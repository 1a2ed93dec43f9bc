"""Boots a guest that prepare.sh has built, and runs shell scripts in it.

    with Guest("ppc64", [Path("build/livestack")]) as guest:
        result = guest.run("./livestack --version")

inside/agent.c is the other end, and describes the protocol.
"""

import math
import os
import re
import shlex
import socket
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

BOOT_SECONDS = 60
# For the agent's reply, on top of the script's own time limit.
REPLY_SECONDS = 20
CONSOLE_TAIL_LINES = 30
# A damaged kernel ends qemu at once, so that what it does next is not taken for a result.
KERNEL_OPTIONS = "oops=panic sysctl.kernel.panic_on_rcu_stall=1 panic=-1 quiet"


class Machine(NamedTuple):
    qemu: str
    board: str
    cpu: str
    console: str


# VOF skips the slow firmware. The emulator has none of these Spectre mitigations.
PSERIES = Machine(
    "qemu-system-ppc64",
    "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off",
    "power9",
    "hvc0",
)
# The architected pointer authentication cipher is very slow to emulate.
ARM_VIRT = Machine("qemu-system-aarch64", "virt", "max,pauth-impdef=on", "ttyAMA0")
MACHINES = {"ppc64le": PSERIES, "ppc64": PSERIES, "aarch64": ARM_VIRT}

# By the ELF header's e_machine, as bytes so that they tell the byte order too.
TRIPLES = {
    b"\x00\x14": "powerpc-linux-gnu",
    b"\x00\x15": "powerpc64-linux-gnu",
    b"\x15\x00": "powerpc64le-linux-gnu",
    b"\xb7\x00": "aarch64-linux-gnu",
}


class Result(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class GuestError(Exception):
    """The guest could not be packed or booted, or it has died."""


class GuestTimeout(GuestError):
    """A script, or the guest itself, took too long."""


def cache_directory(name: str) -> Path:
    """Where prepare.sh puts a guest; guests.sh has the same rule."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("LIVESTACK_VM_CACHE") or caches / "livestack-vm") / name


class _Initramfs:
    """A root file system in memory, in which programs bring their libraries along."""

    def __init__(self, sysroot: Path) -> None:
        self._sysroot = sysroot
        self._entries: dict[str, tuple[int, bytes]] = {}
        self._needed: list[tuple[str, str]] = []

    def add_directory(self, target: str) -> None:
        path = PurePosixPath(target)
        for directory in [*reversed(path.parents), path][1:]:
            self._entries.setdefault(str(directory), (stat.S_IFDIR | 0o755, b""))

    def add_data(self, target: str, data: bytes, permissions: int = 0o644) -> None:
        self.add_directory(os.path.dirname(target))
        self._entries[target] = (stat.S_IFREG | permissions, data)

    def add(self, target: str, source: Path) -> None:
        """Copies a file or a tree, following links, and makes it readable by everyone."""
        if source.is_dir():
            self.add_directory(target)
            for child in sorted(source.iterdir()):
                self.add(f"{target}/{child.name}", child)
            return
        data = source.read_bytes()
        self.add_data(target, data, 0o755 if source.stat().st_mode & 0o100 else 0o644)
        if data.startswith(b"\x7fELF") and data[18:20] in TRIPLES:
            self._note_dependencies(source, TRIPLES[data[18:20]])

    def write(self, path: Path) -> None:
        """Adds the libraries, then writes a cpio archive in the "newc" format."""
        self._add_libraries()
        with path.open("wb") as archive:
            for target, (mode, data) in [*self._entries.items(), ("/TRAILER!!!", (0, b""))]:
                name = os.fsencode(target[1:]) + b"\0"
                # inode, mode, uid, gid, links, mtime, size, 4 device numbers, name size, sum
                fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name), 0)
                header = b"070701" + b"".join(b"%08x" % field for field in fields)
                for part in (header + name, data):
                    archive.write(part + bytes(-len(part) % 4))

    def _note_dependencies(self, source: Path, triple: str) -> None:
        # Unchecked: tests may ship a damaged file on purpose.
        listing = subprocess.run(
            ["readelf", "--wide", "--program-headers", "--dynamic", source],
            capture_output=True, env={**os.environ, "LC_ALL": "C"}, check=False,
        ).stdout.decode(errors="replace")
        libraries = re.findall(r"\(NEEDED\).*\[([^/]+?)\]", listing)
        for loader in re.findall(r"program interpreter: (/.+)\]", listing):
            self._needed.append((loader, triple))
            # glibc loads it by name, to cancel a thread or to take a backtrace.
            libraries.append("libgcc_s.so.1")
        self._needed += [(f"/lib/{triple}/{library}", triple) for library in libraries]

    def _add_libraries(self) -> None:
        given = {os.path.basename(target) for target in self._entries}
        while self._needed:
            target, triple = self._needed.pop()
            if target in self._entries:
                continue
            name = os.path.basename(target)
            places = [
                self._sysroot / "lib" / triple / name,
                self._sysroot / "usr/lib" / triple / name,
                Path("/usr") / triple / "lib" / name,
            ]
            source = next((place for place in places if place.exists()), None)
            if source:
                self.add(target, source)
            elif name not in given:
                raise GuestError(f"no {name} for {triple}, nor among the given files")


def _pack(prepared: Path, files: list[Path], archive: Path) -> None:
    sysroot = prepared / "sysroot"
    root = _Initramfs(sysroot)
    for directory in ("/dev", "/proc", "/run", "/sys", "/t", "/tmp"):
        root.add_directory(directory)
    root.add_data("/etc/passwd", b"root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n")
    root.add_data("/etc/group", b"root:x:0:\nnogroup:x:65534:\n")
    root.add("/init", Path(__file__).parent / "inside/init")
    root.add("/bin", prepared / "tools")
    root.add("/bin/busybox", sysroot / "bin/busybox")
    root.add("/bin/eu-stack", sysroot / "usr/bin/eu-stack")
    root.add("/lib/terminfo", sysroot / "lib/terminfo")
    if (prepared / "modules").exists():
        root.add("/modules", prepared / "modules")

    if len({file.name for file in files}) < len(set(files)):
        raise GuestError("two of the given files have the same name")
    for file in files:
        root.add(f"/t/{file.name}", file)
    root.write(archive)


class Guest:
    """A virtual machine with the given files and directories under /t. For one thread only."""

    _port: socket.socket

    def __init__(self, name: str, files: list[Path], cpu: str | None = None,
                 smp: str = "2") -> None:
        if name not in MACHINES:
            raise ValueError(f"the guest must be one of {', '.join(MACHINES)}, not {name!r}")
        self.name = name
        self.cpu = cpu or MACHINES[name].cpu
        self._smp = smp  # As qemu takes it. Only two CPUs are online at the start.
        self._files = list(files)
        self._resources = ExitStack()
        self._console: Path | None = None
        self._received = bytearray()

    def __enter__(self) -> Self:
        prepared = cache_directory(self.name)
        if not (prepared / "kernel").exists():
            raise GuestError(f"run {Path(__file__).parent}/prepare.sh {self.name} first")
        with self._stopping_on_failure():
            scratch = Path(self._resources.enter_context(tempfile.TemporaryDirectory()))
            _pack(prepared, self._files, scratch / "initramfs")
            self._console = scratch / "console"
            self._start_qemu(prepared / "kernel", scratch / "initramfs", self._console)
            self._read_line(time.monotonic() + BOOT_SECONDS)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    @property
    def running(self) -> bool:
        return self._console is not None

    def run(self, script: str, timeout: float = 60) -> Result:
        """Runs a script as root in /t, with no input. Death by signal N is status 128 + N.

        A timeout kills the script's process group and raises GuestTimeout. The guest stays
        usable after that, unless it was the guest itself that hung.
        """
        if self._console is None:
            raise GuestError(f"{self.name} is not running")
        if timeout <= 0:
            raise ValueError("the timeout must be positive")
        code = os.fsencode(script)
        deadline = time.monotonic() + timeout + REPLY_SECONDS
        with self._stopping_on_failure():
            self._port.settimeout(REPLY_SECONDS)
            self._port.sendall(b"%d %d\n" % (math.ceil(timeout * 1000), len(code)) + code)
            outcome, result = self._read_reply(deadline)
        if outcome == b"timeout":
            raise GuestTimeout(self._with_console(
                f"the script did not end within {timeout} s:\n{script}\n"
                f"end of stdout: {result.stdout[-2000:]!r}\n"
                f"end of stderr: {result.stderr[-2000:]!r}"
            ))
        return result

    def fetch(self, path: str | PurePosixPath) -> bytes:
        """Returns the contents of a file in the guest. A relative path starts at /t."""
        result = self.run(f"cat < {shlex.quote(str(path))}")
        if result.status != 0:
            raise GuestError(f"{self.name}: {result.stderr.decode(errors='replace').strip()}")
        return result.stdout

    def _start_qemu(self, kernel: Path, initramfs: Path, console: Path) -> None:
        machine = MACHINES[self.name]
        self._port, far_end = socket.socketpair()
        self._resources.enter_context(self._port)
        with far_end, console.open("wb") as log:
            qemu = subprocess.Popen(
                [
                    machine.qemu, "-machine", machine.board, "-cpu", self.cpu,
                    "-smp", self._smp, "-m", "1G",
                    "-nodefaults", "-nic", "none", "-display", "none",
                    "-no-reboot", "-serial", "stdio",
                    "-chardev", f"socket,id=agent,fd={far_end.fileno()}",
                    "-device", "virtio-serial-pci,max_ports=2",
                    "-device", "virtserialport,chardev=agent",
                    "-kernel", kernel, "-initrd", initramfs,
                    "-append", f"console={machine.console} maxcpus=2 {KERNEL_OPTIONS}",
                ],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[far_end.fileno()],
            )
        # These run in reverse. The guest has no disk, so nothing is lost by killing it.
        self._resources.callback(qemu.wait)
        self._resources.callback(qemu.kill)

    def _stop(self) -> None:
        self._console = None
        self._received.clear()
        self._resources.close()

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        """After half an exchange the two ends are out of step, so the guest has to go."""
        try:
            yield
        except BaseException as error:
            try:
                if isinstance(error, TimeoutError):
                    raise GuestTimeout(self._with_console("the guest does not answer")) from None
                if isinstance(error, ConnectionError):
                    raise GuestError(self._with_console("qemu has ended")) from None
                raise
            finally:
                self._stop()

    def _with_console(self, message: str) -> str:
        text = self._console.read_text(errors="replace") if self._console else ""
        tail = text.splitlines()[-CONSOLE_TAIL_LINES:] or ["(empty)"]
        return "\n".join([f"{self.name}: {message}", "end of the console:", *tail])

    def _receive(self, deadline: float) -> None:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self._port.settimeout(left)
        data = self._port.recv(1 << 20)
        if not data:
            raise ConnectionResetError
        self._received += data

    def _read(self, size: int, deadline: float) -> bytes:
        while len(self._received) < size:
            self._receive(deadline)
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def _read_line(self, deadline: float) -> bytes:
        while b"\n" not in self._received:
            self._receive(deadline)
        return self._read(self._received.index(b"\n") + 1, deadline)

    def _read_reply(self, deadline: float) -> tuple[bytes, Result]:
        output = {b"stdout": bytearray(), b"stderr": bytearray()}
        while True:
            kind, number = self._read_line(deadline).split()
            if kind not in output:
                return kind, Result(int(number), bytes(output[b"stdout"]), bytes(output[b"stderr"]))
            output[kind] += self._read(int(number), deadline)
