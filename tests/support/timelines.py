"""A saved recording whose every time is known, for the Timeline view and the exports."""

from support.recording_file import MS, RecordingFile, message

LENGTH = 12_600  # In milliseconds, as all times here. That is 63 columns of 200.
MAIN, JANITOR, LOOP = 1, 2, 3
WORKERS = range(4, 8)
SOURCE = """void compact_cache(void)
{
    sweep_every_entry();
}
"""
MUTEX = [(2, "mutex"), (3, "futex"), (4, "mutex"), (5, "mutex"), (6, 0x5507000)]


def tid_of(thread):
    return 99 + thread


class Server:
    """The workers parse half of the time up to 6 s, and then encode all the time. The rest waits.

    The stalls are all that breaks this. Each batch has 200 ms.
    """

    def __init__(self, source):
        file = self.file = RecordingFile()
        image = file.image("/opt/server")
        names = ["main", "serve", "parse", "encode", "take_lock", "render", "poll", "fsync"]
        site = {name: file.name(file.site(image=image, address=0x1000 + 0x100 * n), (name, None, 0))
                for n, name in enumerate(names)}
        site["compact"] = file.name(file.site(image=image, address=0x2000),
                                    ("compact_cache", str(source), 3))
        site["queue"] = file.name(file.site("label"), ("[waiting for a CPU]", None, 0))
        variable = file.name(file.site("variable", image=image, address=0x7000),
                             ("cache_lock", None, 0))
        mutex = [(1, variable), *MUTEX]
        disk = message((2, "disk"), (3, "fsync"), (4, "/var/journal"), (5, "journal"))

        def stack(path, *more):
            return file.stack([site[name] for name in reversed(path.split(";"))], *more)
        self.parse, self.encode = stack("main;serve;parse"), stack("main;serve;encode")
        self.idle = stack("main;poll", (8, "blocked"))
        locking = stack("main;serve;take_lock", (8, "blocked"), (3, message(*mutex)))
        held = [(3, message(*mutex, (8, tid_of(JANITOR)), (9, "thread"))), (8, JANITOR)]
        # A thread, its stack, the start and the end, and the stall's kind and further fields.
        self.events = [
            (JANITOR, stack("main;compact"), 4000, 4600, None, []),
            (WORKERS[0], locking, 4000, 4600, "lock", held + [(9, 4000 * MS), (10, 4600 * MS)]),
            (WORKERS[1], locking, 4200, 4600, "lock", held + [(9, 4200 * MS), (10, 4600 * MS)]),
            (WORKERS[2], stack("main;serve;encode;queue", (8, "queued")), 8000, 8200, "cpu", []),
            (WORKERS[3], stack("main;serve;fsync", (8, "blocked"), (3, disk)), 1000, 1200, "disk",
             [(3, disk)]),
            (LOOP, stack("main;render"), 9800, 10_200, "busy", [])]

    def charges(self, thread, start, end):
        """In the form that RecordingFile.batch() takes."""
        def charge(stack, wall, on_cpu):
            return thread, stack, start * MS, end * MS, wall * MS, wall * MS * on_cpu
        for who, stack, first, last, kind, _ in self.events:
            if who == thread and first <= start < last:
                return [charge(stack, 200, kind in (None, "busy"))]
        if thread not in WORKERS:
            return [charge(self.idle, 200, False)]
        if start < 6000:
            return [charge(self.parse, 100, True), charge(self.idle, 100, False)]
        return [charge(self.encode, 200, True)]

    def finish(self):
        names = ["server", "janitor", "loop", *(f"worker-{n}" for n in range(1, 5))]
        self.file.status((8, 10 * MS), name="server")
        for thread, name in enumerate(names, MAIN):
            self.file.thread(thread, tid_of(thread), name, (2, self.idle), process="server")
        for end in range(200, LENGTH + 1, 200):
            stalls = [(6, message((1, thread), (2, stack), (4, kind), (6, first * MS),
                                  (7, last * MS), *more))
                      for thread, stack, first, last, kind, more in self.events
                      if kind and last == end]
            self.file.batch(end * MS, [charge for thread in range(MAIN, WORKERS.stop)
                                       for charge in self.charges(thread, end - 200, end)], *stalls)
        return self.file.finish()


def save_server(lab):
    (lab.directory / "cache.c").write_text(SOURCE)
    path = lab.directory / "server.livestack"
    path.write_bytes(Server(lab.directory / "cache.c").finish())
    return path
