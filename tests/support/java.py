"""Starts the programs of tests/targets/java, and asks jstack what is right."""

import fcntl
import functools
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.chain import tool
from support.lab import TARGETS

SOURCES = TARGETS / "java"
# These keep a JVM, and so its core, small.
SMALL = ["-Xmx48m", "-Xss512k", "-XX:ReservedCodeCacheSize=16m", "-XX:CompressedClassSpaceSize=16m",
         "-XX:-UsePerfData"]


@dataclass(frozen=True)
class Jdk:
    home: Path
    user: bool = False  # An ordinary user can run it.

    @functools.cached_property
    def version(self):
        return re.search(r'JAVA_VERSION="([\d.]+)', (self.home / "release").read_text())[1]

    @property
    def major(self):
        return int(self.version.split(".")[0])

    @property
    def previews(self):
        return ["--enable-preview"] if self.major == 21 else []

    def classes(self, lab):
        """Compiled once in a run of the tests."""
        directory = lab.cache / f"classes-{self.major}"
        with open(f"{directory}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not directory.exists():
                tool(self.home / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-encoding", "utf8",
                     "--release", self.major, *self.previews, "-d", directory,
                     *(source for source in SOURCES.glob("*.java")
                       if self.major > 17 or source.stem != "Modern"))
        return directory

    def start(self, lab, name, *flags):
        """Methods are compiled at once, so that they are in the same state in every run."""
        library = lab.build("java/poses.c", "-shared", "-fPIC", f"-I{DEBIAN.home}/include",
                            f"-I{DEBIAN.home}/include/linux")
        return lab.start("env", "MALLOC_ARENA_MAX=1", self.home / "bin/java", "-Xbatch", *SMALL,
                         "--enable-native-access=ALL-UNNAMED", *self.previews,
                         "-XX:CompileCommand=quiet", *flags, "-cp", self.classes(lab), name,
                         library, user=self.user)

    def jstack(self, target):
        """Each thread's name and frames, by its ID; and the monitor of each in a deadlock."""
        try:
            raw = subprocess.check_output([self.home / "bin/jstack", str(target.pid)])
        finally:
            Path(f"/tmp/.java_pid{target.pid}").unlink(missing_ok=True)
        listing, *reports = raw.decode(errors="replace").split("Found one Java-level deadlock")
        threads = {int(tid, 0): (name, [frame_of(*found) for found in FRAME.findall(body)])
                   for name, tid, body in THREAD.findall(listing)}
        waits = re.findall(r'^"(.*)":\n  waiting to lock monitor (\w+)', "".join(reports), re.M)
        return threads, {name: int(monitor, 16) for name, monitor in waits}


DEBIAN = Jdk(Path("/usr/lib/jvm/default-java"), user=True)
THREAD = re.compile(r'^"(.*)" #\d+ .* nid=(\w+) .*\n((?:.+\n)*)', re.M)
FRAME = re.compile(r"\tat (.*)\((?:.*/)?(.*?)(?::(\d+))?\)")


def frame_of(function, file, line):
    return re.sub(r"/0x\w+", "", function), file if line else None, int(line) if line else None


def java_frames(thread):
    """Innermost first, as Jdk.jstack() gives them."""
    return [(frame["function"], Path(frame["file"]).name if "line" in frame else None,
             frame.get("line")) for frame in thread["frames"] if frame.get("language") == "java"]


def physical_frames(thread):
    """What holds each Java method's frame: the same object for methods that are inlined."""
    holders, waiting = {}, []
    for frame in thread["frames"]:
        if frame.get("language"):
            waiting.append(frame["function"])
        else:
            holders.update(dict.fromkeys(waiting, frame))
            waiting = []
    return holders


def patch(target, address, data):
    with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(address)
        memory.write(data)
