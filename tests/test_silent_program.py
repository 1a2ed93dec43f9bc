"""Attaching to a process whose program is on a filesystem that has stopped answering."""

import shutil
import signal
import subprocess

from support.lab import PATIENCE, wait_for
from support.safety import status_field

# Without it, livestack has to mind set-uid programs.
WITHOUT_CAP_SYS_PTRACE = ["setpriv", "--bounding-set=-sys_ptrace"]


def test_a_trace_does_not_wait_for_it(lab, fuse):
    shutil.copy(lab.build("sleeper.c"), fuse.files)
    target = lab.start(*fuse.inside, *WITHOUT_CAP_SYS_PTRACE,
                       fuse.mounted / "sleeper").wait_until_blocked()
    fuse.stall()
    try:
        tracing = lab.start(*WITHOUT_CAP_SYS_PTRACE,
                            *lab.command("--trace", "openat", "-p", target.pid),
                            ready=False, stderr=subprocess.PIPE).process
        wait_for(lambda: status_field(target.pid, "TracerPid"), "the attachment")
        tracing.send_signal(signal.SIGINT)
        stderr = tracing.communicate(timeout=PATIENCE)[1]
        assert tracing.returncode == 0, stderr
    finally:
        fuse.server.end()
