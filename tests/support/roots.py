"""Root directories other than ours: an empty one, and a minimal Debian."""

import os
import shlex
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

from support.chain import tool
from support.lab import PATIENCE, ROOT
from support.terminal import Terminal

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
HOUR = 3600


class Root:
    shared = "/proc"
    environment = {}

    def __init__(self, directory):
        self.directory = directory
        directory.mkdir()

    def add(self, file):
        """Copies a file to the top, and returns its path inside."""
        return "/" + Path(shutil.copy(file, self.directory)).name

    def command(self, *words, **environment):
        settings = {"PATH": PATH, **self.environment, **environment}
        return ["env", "-i", *(f"{name}={value}" for name, value in settings.items()),
                "unshare", "--mount", str(ROOT / "tests/packaging/enter.sh"), str(self.directory),
                self.shared, *map(str, words)]

    def run(self, *words, timeout=PATIENCE, **environment):
        """The standard output of a command that must succeed."""
        result = subprocess.run(self.command(*words, **environment), stdin=subprocess.DEVNULL,
                                capture_output=True, text=True, errors="replace", timeout=timeout)
        assert result.returncode == 0, result.stdout[-20000:] + result.stderr[-5000:]
        return result.stdout

    def terminal(self, lab, *words, **environment):
        command = shlex.join(self.command(*words, **{"TERM": "xterm", **environment}))
        return closing(Terminal(lab.directory, f'{command}; echo "status $?"; read -r line'))


class Debian(Root):
    """Fresh from debootstrap. It reaches the network as this machine does."""

    shared = "/proc /sys /dev"
    environment = {"HOME": "/root", "MAKEFLAGS": f"-j{os.cpu_count()}",
                   "NODE_EXTRA_CA_CERTS": "/etc/host-certificates.crt",
                   **{name: value for name, value in os.environ.items()
                      if name.lower().endswith("_proxy")}}

    def __init__(self, directory):
        super().__init__(directory)
        tool("tar", "-xf", ROOT / os.environ["LIVESTACK_MINIMAL_ROOT"], "-C", directory)
        for file in "/etc/resolv.conf", "/etc/hosts":
            shutil.copy(file, directory / "etc")
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", directory / "etc/host-certificates.crt")
        (directory / "etc/dpkg/dpkg.cfg.d/throwaway").write_text("force-unsafe-io\n")
        # No package may start its server: the network is this machine's.
        policy = directory / "usr/sbin/policy-rc.d"
        policy.write_text("#!/bin/sh\nexit 101\n")
        policy.chmod(0o755)

    def shell(self, script):
        return self.run("sh", "-ec", script, timeout=HOUR)

    def install(self, *packages):
        self.shell("apt-get update -qq; DEBIAN_FRONTEND=noninteractive "
                   f"apt-get install -qq --no-install-recommends {shlex.join(packages)}")
