"""Labs for the modes that look at every process, in which they see only the test's own."""

import ctypes
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from support.lab import Lab, wait_for

LIBC = ctypes.CDLL(None, use_errno=True)


def enter_namespace(path):
    with open(path) as file:
        assert LIBC.setns(file.fileno(), 0) == 0, os.strerror(ctypes.get_errno())


class NamespaceLab(Lab):
    """Starts targets and livestack in a PID namespace, whose first process is a shell.

    A target's `pid` is the one outside, and `inner_pid` the one that livestack sees.
    """

    arguments = ("--all",)

    def __init__(self, binaries, directory):
        super().__init__(binaries, directory)
        unshare = super().start("unshare", "-fp", "--mount-proc", "--kill-child",
                                "sh", "-c", "echo ready; read line")
        self.init = int(subprocess.check_output(["pgrep", "-P", str(unshare.pid)]))
        self.enter = ["nsenter", f"--target={self.init}", "--pid", "--mount",
                      f"--wdns={directory}"]

    def start(self, *command, **options):
        def enter_mounts():
            enter_namespace(f"/proc/{self.init}/ns/mnt")
            os.chdir(self.directory)
        enter_namespace(f"/proc/{self.init}/ns/pid")  # It holds only for our children.
        try:
            target = super().start(*command, preexec_fn=enter_mounts, **options)
        finally:
            enter_namespace("/proc/self/ns/pid")
        status = Path(f"/proc/{target.pid}/status").read_bytes()
        target.inner_pid = int(status.split(b"\nNSpid:")[1].splitlines()[0].split()[-1])
        return target

    def start_livestack(self, *arguments, user=False, **options):
        return self.start(self.livestack, *arguments, user=user, ready=False, **options)

    def command(self, *arguments, **options):
        return [*self.enter, *super().command(*arguments, **options)]

    def close(self):
        os.kill(self.init, signal.SIGKILL)  # The kernel then ends the rest.
        super().close()


class CgroupLab(Lab):
    """Starts targets in a new cgroup of version 2, at `path`, and livestack outside it."""

    def __init__(self, binaries, directory):
        super().__init__(binaries, directory)
        root = next(line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()
                    if line.split()[2] == "cgroup2")
        self.path = Path(tempfile.mkdtemp(prefix="livestack-test-", dir=root))
        self.path.chmod(0o755)
        self.arguments = ("--cgroup", self.path)

    def start(self, *command, below="", **options):
        """`below` is the path of a cgroup within this one, such as "web.service"."""
        (self.path / below).mkdir(parents=True, exist_ok=True)
        members = self.path / below / "cgroup.procs"
        target = super().start(*command, preexec_fn=lambda: members.write_text("0"), **options)
        target.inner_pid = target.pid
        return target

    def start_outside(self, *command, **options):
        return super().start(*command, **options)

    def start_livestack(self, *arguments, user=False, **options):
        return super().start(self.livestack, *arguments, user=user, ready=False, **options)

    def close(self):
        (self.path / "cgroup.kill").write_text("1")
        super().close()
        wait_for(lambda: "populated 0" in (self.path / "cgroup.events").read_text(),
                 "the cgroup to empty")
        for directory, _, _ in os.walk(self.path, topdown=False):
            os.rmdir(directory)
