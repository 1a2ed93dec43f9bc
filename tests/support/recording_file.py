"""Writes version 1 of a .livestack file, from docs/recording-format.md and without livestack.

Files of version 1 must open in every later release, so sample() must never change what it writes.
"""

import io
import struct
import zlib

from support.recording_rows import RowCoder

SIGNATURE = b"\x89livestack\r\n\x1a\n"
US, MS, SECOND = 1000, 1000_000, 1000_000_000
EPOCH = 1_000_000_000 * SECOND  # 2001-09-09 01:46:40 UTC
WEIGHT_UNIT, SPAN_UNIT, GRAIN = US, MS, 200 * MS
BUILD_ID = bytes(range(20))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Of pairs of a field's number and an integer, a text, a list of integers or bytes."""
    encoded = b""
    for field, value in fields:
        if isinstance(value, int):
            encoded += varint(field << 3) + varint(value)
            continue
        value = value.encode() if isinstance(value, str) else value
        value = b"".join(map(varint, value)) if isinstance(value, list) else value
        encoded += varint(field << 3 | 2) + varint(len(value)) + value
    return encoded


def block(kind, body=b""):
    packed = zlib.compress(body)
    head = kind.encode() + struct.pack("<II", len(packed), zlib.crc32(packed))
    return head + struct.pack("<I", zlib.crc32(head)) + packed


def split_blocks(data):
    """The kind and the message of each whole block of a file."""
    at = len(SIGNATURE) + 2
    while (end := at + 13 + int.from_bytes(data[at + 1:at + 5], "little")) <= len(data):
        yield chr(data[at]), zlib.decompress(data[at + 13:end])
        at = end


def fields_of(body):
    """The number and the value of each field of a message."""
    stream = io.BytesIO(body)

    def number():
        [byte] = stream.read(1)
        return byte if byte < 128 else byte & 127 | number() << 7

    while stream.tell() < len(body):
        tag = number()
        yield tag >> 3, stream.read(number()) if tag & 7 else number()


def start_of(data):
    """When the recording began, in seconds since 1970."""
    return dict(fields_of(next(split_blocks(data))[1]))[3] / SECOND


class RecordingFile:
    def __init__(self, host="alpha", start=EPOCH, cpu_only=False, more=()):
        header = message((1, "0.1.0"), (2, host), (3, start), (4, 10 * MS), (5, WEIGHT_UNIT),
                         (6, SPAN_UNIT), (7, int(cpu_only)), (10, GRAIN), *more)
        self.blocks = [block("H", header)]
        self.strings, self.sites, self.site_fields = {}, {}, []
        self.site_count = self.image_count = 0
        self.begin_epoch()

    def string(self, text):
        if text and text not in self.strings:
            self.strings[text] = len(self.strings) + 1
            self.site_fields.append((1, text))
        return self.strings.get(text, 0)

    def image(self, path, build_id=BUILD_ID, detail="dwarf"):
        self.image_count += 1
        segment = message((1, 0x1000), (2, 0x8000), (3, 0x1000))
        self.site_fields += [(2, message((1, path), (2, build_id), (3, 999), (4, segment))),
                             (5, message((1, self.image_count), (2, detail)))]
        return self.image_count

    def site(self, kind="native", module=None, image=0, address=0):
        self.site_fields.append(
            (3, message((1, kind), (2, self.string(module)), (3, image), (4, address))))
        self.site_count += 1
        return self.site_count

    def name(self, site, *frames, offset=0):
        """Frames are (function, file, line), innermost first."""
        numbers = [number for function, file, line in frames
                   for number in (self.string(function), self.string(file), line)]
        self.site_fields.append(
            (4, message((1, site), (2, numbers[-3]), (3, offset), (4, 0x80), (5, numbers))))
        return site

    def stack(self, sites, *more):
        self.batch_fields.append((4, message((6, sites), *more)))
        self.rows.states.append(dict(more).get(8, "running"))
        return len(self.rows.states)

    def path(self, text, module="prog"):
        """The stack "ROOT;...;LEAF" of code without an image. A leaf "read" is blocked."""
        names = text.split(";")
        for name in names:
            if name not in self.sites:
                self.sites[name] = self.name(self.site(module=module), (name, None, 0))
        if text not in self.stacks:
            self.stacks[text] = self.stack([self.sites[name] for name in reversed(names)],
                                           (8, "blocked" if names[-1] == "read" else "running"))
        return self.stacks[text]

    def thread(self, number, tid, name, *more, pid=100, process="prog"):
        self.batch_fields.append((5, message((1, number), (4, 1), (5, pid), (6, tid), (7, process),
                                             (8, name), (10, ord("S")), *more)))

    def status(self, *more, name="prog"):
        self.batch_fields.append((3, message((1, name), (2, 100), (3, 1), (6, "peek perf"), *more)))

    def begin_epoch(self):
        self.stacks, self.batch_fields = {}, [(2, 1)]
        self.rows = RowCoder(WEIGHT_UNIT, SPAN_UNIT, GRAIN)

    def flush_sites(self):
        if self.site_fields:
            self.blocks.append(block("S", message(*self.site_fields)))
        self.site_fields = []

    def batch(self, end, charges=(), *more, cpu_stalls=(), open_cpu_stalls=(), latest_stacks=()):
        self.flush_sites()
        rows = self.rows.batch(end, charges, cpu_stalls, open_cpu_stalls, latest_stacks)
        self.blocks.append(block("B", message((1, end), *self.batch_fields, (9, rows), *more)))
        self.batch_fields = []

    def finish(self, version=1):
        self.flush_sites()
        return SIGNATURE + struct.pack("<H", version) + b"".join(self.blocks) + block("E")


def sample(**header):
    """Two seconds of a shop whose worker waits 300 ms for a lock, which the janitor holds."""
    file = RecordingFile(**header)
    shop = file.image("/opt/shop/bin/shop")
    libc = file.image("/opt/shop/lib/libc.so.6", BUILD_ID[::-1])
    main, serve, parse, compact, nameless = (
        file.site(image=shop, address=0x1000 + 0x100 * n) for n in range(5))
    lock = file.site(image=libc, address=0x2000)
    variable = file.site("variable", image=shop, address=0x7000)
    queued = file.name(file.site("label"), ("[waiting for a CPU]", None, 0))
    script = file.name(file.site("runtime", "python"), ("Cart.total", "/opt/shop/cart.py", 7))
    kernel = file.name(file.site("kernel", "[kernel]"), ("clear_page", None, 0))
    file.name(main, ("main", "/src/shop.c", 90))
    file.name(serve, ("serve", None, 0))

    mutex = [(1, variable), (2, "mutex"), (3, "futex"), (4, "mutex"), (5, "mutex"), (6, 0x5507000)]
    held = message(*mutex, (8, 102), (9, "thread"))
    parsing = file.stack([parse, serve, main])
    locking = file.stack([lock], (4, 1), (5, 2), (8, "blocked"), (3, message(*mutex)))
    compacting = file.stack([compact], (4, 2), (5, 1))
    waiting = file.stack([queued], (4, 1), (5, 2), (8, "queued"))
    file.status((4, 200), (8, 10 * MS), name="shop")
    file.thread(1, 101, "worker", (2, parsing), process="shop")
    file.thread(2, 102, "janitor", (2, compacting), process="shop")
    stall = message((1, 1), (2, locking), (3, held), (4, "lock"), (6, 700 * MS), (7, SECOND),
                    (8, 2), (9, 700 * MS), (10, SECOND))
    file.batch(SECOND, [(1, parsing, 0, 700 * MS, 700 * MS, 700 * MS),
                        (1, locking, 700 * MS, SECOND, 300 * MS, 0),
                        (2, waiting, 0, 100 * MS, 100 * MS, 0),
                        (2, compacting, 100 * MS, SECOND, 900 * MS, 850 * MS)], (6, stall))

    # Names come late, and lines after symbols.
    file.name(serve, ("serve", "/src/shop.c", 60))
    file.name(parse, ("next_token", "/src/lex.h", 12), ("parse", "/src/shop.c", 31))
    file.name(compact, ("compact_cache", "/src/cache.c", 140))
    file.name(lock, ("pthread_mutex_lock", None, 0))
    file.name(variable, ("cache_lock", None, 0))
    file.begin_epoch()
    scripted = file.stack([kernel, script, main])
    lost = file.stack([nameless], (7, "incomplete"))
    locking = file.stack([lock, serve, main], (8, "blocked"), (3, message(*mutex)))
    file.status((4, 400), (5, 3), (7, 25 * US), (8, 10 * MS), name="shop")
    held = message((18, locking), (8, 102), (9, "thread"))
    file.thread(1, 101, "worker", (2, locking), (3, held), process="shop")
    file.thread(2, 102, "janitor", (10, ord("R")), process="shop")
    tasks = message((2, scripted), (4, 1), (5, 12), (6, "asyncio"), (7, "Task-1"), (8, "waiting"))
    # Two stacks take turns in one span.
    file.batch(2 * SECOND, [(1, locking, SECOND, 2 * SECOND, SECOND, 0),
                            (2, scripted, SECOND, 2 * SECOND, 750 * MS, 750 * MS),
                            (2, lost, SECOND, 2 * SECOND, 250 * MS, 250 * MS)], (7, 1), (8, tasks),
               latest_stacks=[(2, scripted)])
    return file


# In microseconds of wall-clock time.
SAMPLE_FOLDED = {"main;serve;parse;next_token": 700_000, "main;serve;pthread_mutex_lock": 1300_000,
                 "main;compact_cache;[waiting for a CPU]": 100_000, "main;compact_cache": 900_000,
                 "main;Cart.total;clear_page_[k]": 750_000, "[incomplete];shop+0x1400": 250_000}
