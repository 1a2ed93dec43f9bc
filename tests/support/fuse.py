"""A filesystem that can be made to stop answering; see targets/stallfs.c."""

import os

import pytest


class Fuse:
    """Shows `files` at `mounted`, to commands that begin with the words of `inside`."""

    def __init__(self, lab):
        if os.geteuid() != 0 or not os.path.exists("/dev/fuse"):
            pytest.skip("needs root and /dev/fuse")
        self.files = lab.directory / "files"
        self.mounted = lab.directory / "mounted"
        self.files.mkdir()
        self.mounted.mkdir()
        self.server = lab.start("unshare", "-m", lab.build("stallfs.c", "-lfuse3"), self.files,
                                self.mounted)
        self.inside = ["nsenter", "-m", "-t", self.server.pid]

    def stall(self):
        """Call server.end() afterwards: until then, a process that waits for it cannot end."""
        (self.files / "stall").touch()
