"""The tests of Java's frames on each release, and what only the later ones have."""

import pytest

from support import releases
from support.chain import tool
from support.java import Jdk, java_frames
from support.lab import functions
from support.python import by_runtime_name
from test_java import *  # noqa: F401, F403
from test_java import assert_agrees, assert_owners, pose

pytestmark = releases.each("jdk")


@pytest.fixture
def jdk(release):
    return Jdk(release.home)


def test_other_locking_modes_and_headers(lab, jdk):
    for flags in {21: ["-XX:LockingMode=2", "-XX:+UseZGC -XX:+ZGenerational"],
                  25: ["-XX:LockingMode=1", "-XX:+UseCompactObjectHeaders"]}[jdk.major]:
        target = pose(lab, jdk, "-XX:+UnlockExperimentalVMOptions", "-XX:-PrintWarnings",
                      *flags.split())
        expected, _ = jdk.jstack(target)  # First, as in test_other_kinds_of_heap.
        process = lab.dump(target).process
        assert_agrees(process, expected)
        assert_owners(process)
        assert by_runtime_name(process)["buyer"]["wait"]["on"] == "monitor of Poses$Stock"


def test_virtual_threads_and_foreign_calls(lab, jdk):
    threads = by_runtime_name(lab.dump(jdk.start(lab, "Modern")).process)
    marks = ["Modern.run", "__pthread_once_slow", "Modern.callOut", "start_thread"]
    assert [name for name in functions(threads["foreign"]) if name in marks] == marks
    [carrier] = [thread for thread in threads.values() if "Modern.spin" in functions(thread)]
    names = [name for name, _, _ in java_frames(carrier)]
    assert carrier["end"] == "complete" and names[:2] == ["Modern.spin", "Modern.descend"]
    assert "[frames in the heap]" in names and "jdk.internal.vm.Continuation.run" in names


def test_an_older_release_gets_a_note(lab, release):
    """One older release is tried beside each of those that are read."""
    old = releases.Jdk({"21": "8", "25": "11"}[release.version])
    home = old.home if old.home.exists() else old.directory
    (lab.directory / "Idle.java").write_text(
        "class Idle { public static void main(String[] none) throws Exception {"
        ' System.out.println("ready"); System.in.read(); } }')
    tool(home / "bin/javac", "Idle.java", cwd=lab.directory)
    runtime = lab.dump(lab.start(home / "bin/java", "Idle")).process["runtime"]
    assert "livestack reads JDK 17, 21 and 25" in runtime["note"]
    assert "perf-map-agent" in runtime["note"]
    assert runtime.get("version", "8").split(".")[0] == old.version
