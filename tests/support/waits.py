"""What the threads of targets/locks.c and targets/objects.c wait for, on any architecture."""

import re

# By thread: the kind, the object, and whether the thread "holder" owns it.
LOCKS = {
    "normal": ("mutex", "mutex normal_lock", True),
    "recursive": ("mutex", "mutex recursive_lock", True),
    "checking": ("mutex", "mutex checking_lock", True),
    "robust": ("mutex", "mutex robust_lock", True),
    "inherit": ("mutex", "mutex inherit_lock", True),
    "timed": ("mutex", "mutex normal_lock", True),
    "member": ("mutex", r"mutex table\+0x40", True),
    "heap": ("mutex", "mutex 0x[0-9a-f]+", True),
    "woken": ("mutex", "mutex woken_lock", True),
    "reader": ("rwlock", "read-write lock written_lock", True),
    "writer": ("rwlock", "read-write lock written_lock", True),
    "after-readers": ("rwlock", "read-write lock read_lock", False),
    "condition": ("condition", "condition variable work_ready", False),
    "semaphore": ("semaphore", "semaphore tickets", False),
    "timed-ticket": ("semaphore", "semaphore tickets", False),
    "barrier": ("barrier", "barrier finish_line", False),
    "join": ("join", r"join of thread \d+", True),
    "stdio": ("libc lock", r"glibc's lock \w+", False),
    "impostor": ("futex", "futex impostor", False),
}
# musl records no owner of a normal mutex or a read-write lock, and some objects have no address.
MUSL_LOCKS = {
    **{name: (kind, on, name in ("recursive", "checking", "robust", "inherit", "join"))
       for name, (kind, on, _) in LOCKS.items()},
    "condition": ("condition", "condition variable", False),
    "barrier": ("barrier", "barrier", False),
    "stdio": ("libc lock", r"musl's lock \w+", False),
}


def check_locks(dump, locks=LOCKS):
    holder = dump.thread("holder")["tid"]
    for name, (kind, on, owned) in locks.items():
        wait = dump.thread(name)["wait"]
        assert wait.get("kind") == kind and re.fullmatch(on, wait["on"]), (name, wait)
        assert wait.get("owner") == (holder if owned else None), (name, wait)
        assert wait.get("timed", False) == name.startswith("timed")
        assert "unknown_layout" not in wait
    orphan = dump.thread("orphan")["wait"]
    assert orphan["on"] == "mutex orphan_lock"
    assert orphan.get("owner_is") == ("exited" if locks["normal"][2] else None)
    assert "deadlocks" not in dump.process


def check_unknown_layouts(dump):
    for name, kind in ("normal", "mutex"), ("join", "join"):
        wait = dump.thread(name)["wait"]
        assert (wait["kind"], wait.get("owner"), wait.get("unknown_layout")) == (kind, None, True)


def check_cycle(dump, *names):
    [cycle] = dump.process["deadlocks"]
    assert sorted(cycle) == sorted(dump.thread(name)["tid"] for name in names)


def check_core_of_cycle(dump):
    """A core names no threads."""
    waits = {thread["wait"].get("on"): thread for thread in dump.threads if "wait" in thread}
    first, second = waits["mutex first_lock"], waits["mutex second_lock"]
    assert (first["wait"]["owner"], second["wait"]["owner"]) == (second["tid"], first["tid"])
    assert dump.process["deadlocks"] == [sorted([first["tid"], second["tid"]])]


def check_objects(dump, expected, child):
    """`expected` is the text of the file that the target wrote."""
    objects = dict(line.split("\t") for line in expected.replace("CHILD", str(child)).splitlines())
    assert len(objects) >= 15
    assert {name: dump.thread(name)["wait"].get("on") for name in objects} == objects
    for name in "waitpid", "waitid", "wait", "flock", "lockf":
        assert dump.thread(name)["wait"]["owner"] == child
    assert dump.thread("pipe")["wait"]["fd"] == 67
    left = re.fullmatch(r"([\d.]+) s left", dump.thread("sleep-until")["wait"]["on"])
    assert 4000 < float(left[1]) <= 5000
