"""A stall is shown at a line of the program's own, and not at one of its language's library."""

import re

from support.recording_file import MS, SECOND, RecordingFile, message

# The language of a runtime's frames, a function and its file in the library, and the program's.
CASES = [
    (None, "syscall.Fsync", "/usr/lib/go/src/syscall/zsyscall_linux_amd64.go", "/src/save.go"),
    ("python", "dump", "/usr/lib/python3.11/json/__init__.py", "/src/node_modules/gyp/save.py"),
    ("java", "java.io.FileDescriptor.sync", "java/io/FileDescriptor.java", "com/shop/Save.java"),
    ("javascript", "fsyncSync", "node:fs", "/src/save.js"),
    ("javascript", "forEach", None, "/src/each.js"),
]


def test_the_line_is_the_programs_own(lab):
    file = RecordingFile()
    file.status((8, 10 * MS))
    file.thread(1, 101, "worker")
    stalls = []
    for index, (language, function, library, own) in enumerate(CASES):
        kind = "runtime" if language else "native"
        sites = [file.name(file.site(kind, language or "prog"), frame)
                 for frame in [(function, library, 7 if library else 0), ("save", own, 14)]]
        start = (1 + index) * 100 * MS
        stalls.append((6, message((1, 1), (2, file.stack(sites, (8, "blocked"))),
                                  (3, message((2, "disk"), (3, "fsync"))), (4, "disk"),
                                  (6, start), (7, start + 50 * MS))))
    file.batch(SECOND, (), *stalls)
    (lab.directory / "x.livestack").write_bytes(file.finish())
    result = lab.run("--load", "x.livestack", "--stalls", "20ms")
    assert re.findall(r"waited for the disk.* in (.*)", result.stdout) == [
        f"save {own.split('/')[-1]}:14" for *_, own in CASES]
