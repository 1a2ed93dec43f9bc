"""Labs for the modes that look at every process, in which they see only the test's own."""

import ctypes
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from support.lab import PATIENCE, Lab, wait_for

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

    def start_livestack(self, *arguments, user=False, deny=None, **options):
        return self.start(*super().command(*arguments, user=user, deny=deny), ready=False,
                          **options)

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

    def start_livestack(self, *arguments, user=False, deny=None, **options):
        return super().start(*self.command(*arguments, user=user, deny=deny), ready=False,
                             **options)

    def close(self):
        (self.path / "cgroup.kill").write_text("1")
        super().close()
        wait_for(lambda: "populated 0" in (self.path / "cgroup.events").read_text(),
                 "the cgroup to empty")
        for directory, _, _ in os.walk(self.path, topdown=False):
            os.rmdir(directory)


class Recording:
    """Records the scope of a lab into a file, while the test makes things happen there."""

    def __init__(self, lab, *arguments, **options):
        self.lab = lab
        self.file = lab.directory / "scope.livestack"
        self.livestack = lab.start_livestack(*lab.arguments, "-o", self.file, *arguments,
                                             stderr=subprocess.PIPE, **options)
        self.await_batches()

    def await_batches(self, count=1):
        """Waits until that many more have been written."""
        def size():
            assert self.livestack.process.poll() is None, self.livestack.process.stderr.read()
            return self.file.stat().st_size if self.file.exists() else 0
        for _ in range(count):
            before = wait_for(size, "the recording to begin")
            wait_for(lambda: size() > before, "a batch")

    def stacks(self, *arguments):
        """The time of each stack so far, root first."""
        result = self.lab.run("--load", self.file, "--format", "folded", *arguments)
        lines = (line.rsplit(" ", 1) for line in result.stdout.splitlines())
        return {tuple(stack.split(";")): int(time) for stack, time in lines}

    def time(self, function, *arguments):
        return sum(time for stack, time in self.stacks(*arguments).items() if function in stack)

    def perf_events(self):
        links = (os.path.realpath(fd) for fd in Path(f"/proc/{self.livestack.pid}/fd").iterdir())
        return sum("perf_event" in link for link in links)

    def finish(self):
        """Returns what livestack has said."""
        self.livestack.process.send_signal(signal.SIGINT)
        said = self.livestack.process.communicate(timeout=PATIENCE)[1].decode()
        assert self.livestack.process.returncode == 0 and "Sanitizer" not in said, said
        return said
