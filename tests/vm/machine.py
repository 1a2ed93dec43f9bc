"""A guest with livestack and the targets in it, driven as Lab drives the host."""

import json
import shlex
from dataclasses import dataclass

from guest import Guest, GuestError
from support.lab import Dump, Profile
from support.retries import MAX_ATTEMPTS, note_retry


@dataclass(frozen=True)
class Platform:
    name: str
    guest: str
    cpu: str | None
    cc: str
    arch: str  # As a dump spells it.
    smp: str = "2"


PLATFORMS = [
    Platform("ppc64le-scv", "ppc64le", "power9", "powerpc64le-linux-gnu-gcc", "ppc64le"),
    Platform("ppc64le-sc", "ppc64le", "power8", "powerpc64le-linux-gnu-gcc", "ppc64le"),
    Platform("ppc64", "ppc64", None, "powerpc64-linux-gnu-gcc", "ppc64"),
    Platform("ppc32", "ppc64", None, "powerpc-linux-gnu-gcc", "ppc"),
    Platform("aarch64", "aarch64", None, "aarch64-linux-gnu-gcc -mbranch-protection=standard",
             "aarch64"),
]

# Emulation is slow, so no deadline of livestack's own may decide a test.
UNHURRIED = "--timeout=60"
STATES = "sed 's/.*) //; s/ .*//' /proc/$pid/task/*/stat"


class Machine:
    def __init__(self, platform, files):
        self.platform = platform
        self.files = files
        self.guest = None
        self.pids = []

    def boot(self):
        """An emulated kernel that oopses or hangs as it starts says nothing of livestack."""
        for attempts_left in reversed(range(MAX_ATTEMPTS)):
            self.guest = Guest(self.platform.guest, self.files, self.platform.cpu,
                               self.platform.smp)
            self.pids = []
            try:
                self.guest.__enter__()
                return self.reset()
            except GuestError as error:
                self.halt()
                if not attempts_left:
                    raise
                note_retry(f"booting again after: {error}")

    def make_ready(self):
        """Between two tests, where the kernel may die as well."""
        try:
            self.reset()
        except GuestError as error:
            note_retry(f"booting again after: {error}")
            self.halt()
            self.boot()

    def halt(self):
        self.guest.__exit__()

    def run(self, script):
        result = self.guest.run(script, timeout=180)
        return result.status, result.stdout.decode(), result.stderr.decode()

    def output(self, script):
        status, stdout, stderr = self.run(script)
        assert status == 0, stdout + stderr
        return stdout

    def start(self, command, until="true"):
        """Starts a target and waits for its first line, then for a condition in the shell."""
        pid = int(self.output(f"""
            rm -f /tmp/out; mkfifo /tmp/in.$$; {command} >/tmp/out 2>&1 <>/tmp/in.$$ & pid=$!
            until [ -s /tmp/out ] && {until}; do kill -0 $pid || exit 1; usleep 5000; done
            mv /tmp/out /tmp/out.$pid; echo $pid"""))
        self.pids.append(pid)
        return pid

    def start_blocked(self, command):
        """A thread that is only on its way can be in state D, as in an exec."""
        return self.start(command, until=f"! {STATES} | grep -qv S")

    def start_busy(self, command):
        ran = "$(cut -d' ' -f1 /proc/$pid/task/*/schedstat | sort -n | tail -n 1)"
        return self.start(command, until=f"now={ran} && [ $now -gt $((${{at:=$now}} + 30000000)) ]")

    def finish(self, pid, signal="TERM"):
        """Asks a target to end, and returns the lines that it printed after its first."""
        self.pids.remove(pid)
        return self.output(f"""
            kill -{signal} {pid}
            while grep -qs '^State:.[^Z]' /proc/{pid}/status; do usleep 5000; done
            cat /tmp/out.{pid}""").splitlines()[1:]

    def livestack(self, *arguments, prefix=""):
        return self.run(f"{prefix} ./livestack {UNHURRIED} {shlex.join(map(str, arguments))}")

    def dump(self, pid, *arguments, **options):
        status, stdout, stderr = self.livestack("--dump", "-j", "-p", pid, *arguments, **options)
        assert status in (0, 1), stderr
        return Dump(status, stderr, json.loads(stdout))

    def dump_core(self, path):
        stdout = self.output(f"./livestack {UNHURRIED} --dump -j --core {path} && rm {path}")
        return Dump(0, "", json.loads(stdout))

    def record(self, *arguments, prefix=""):
        status, stdout, stderr = self.livestack("-o", "/tmp/profile.folded", *arguments,
                                                prefix=f"rm -f /tmp/profile.folded; {prefix}")
        assert status == 0, stderr
        return Profile(self.guest.fetch("/tmp/profile.folded").decode(), stderr, stdout)

    def set_sysctl(self, name, value):
        self.output(f"echo {value} >/proc/sys/{name.replace('.', '/')}")

    def reset(self):
        pids, self.pids = self.pids, []
        self.output(f"""
            for pid in {" ".join(map(str, pids))}; do kill -9 $pid; done
            cd /proc/sys/kernel && echo 2 >perf_event_paranoid && echo 0 >yama/ptrace_scope""")
