"""Codes the rows of a batch, from docs/recording-format.md and without livestack."""

from collections import defaultdict
from itertools import groupby

GRID, CHARGE, END, STALL, OPEN_STALL, LATEST_STACK = range(6)


class RangeCoder:
    """A model is any key. The chances last from one finish() to the next."""

    def __init__(self):
        self.chances = defaultdict(lambda: 8192)
        self.low, self.range, self.size = 0, 2**64 - 1, 8

    def narrow(self, start, length):
        self.low, self.range = self.low + start, length
        if length < 2**32:
            self.low, self.range, self.size = self.low << 32, length << 32, self.size + 4

    def flag(self, model, flag):
        chance = self.chances[model]
        bound = (self.range >> 14) * chance
        self.narrow(*((bound, self.range - bound) if flag else (0, bound)))
        self.chances[model] += -(chance // 64) if flag else (16384 - chance) // 64

    def bits(self, model, count, value):
        digits = bin(value % 2**count + 2**count)[3:]
        for index, digit in enumerate(digits[:4]):
            self.flag((model, digits[:index]), digit == "1")
        for group in (digits[index:index + 16] for index in range(4, count, 16)):
            self.narrow(int(group, 2) * (self.range >> len(group)), self.range >> len(group))

    def number(self, model, value):
        length = value.bit_length()
        for index in range(min(length + 1, 58)):
            self.flag((model, index), index < length)
        self.bits((model, "bits", length), max(length - 1, 0), value)

    def difference(self, model, value):
        self.number(model, 2 * value if value >= 0 else -2 * value - 1)

    def finish(self):
        output = self.low.to_bytes(self.size, "big")
        self.low, self.range, self.size = 0, 2**64 - 1, 8
        return output


class ThreadHistory:
    def __init__(self, position):
        self.position, self.span, self.recent = position, None, []


class RowCoder:
    """It serves for one epoch. Append the state of each new stack to `states`."""

    def __init__(self, weight_unit, span_unit, grain):
        self.weight_unit, self.span_unit, self.grain = weight_unit, span_unit, grain
        self.coder, self.states, self.threads, self.stacks_before = RangeCoder(), [], {}, 0

    def batch(self, end, charges, stalls=(), open_stalls=(), latest_stacks=()):
        """Rows are (thread, stack, start, end), for charges also (wall, cpu), and for latest
        stacks only the first two."""
        self.end, self.next_new = end - end % self.span_unit, self.stacks_before + 1
        self.stacks_before = len(self.states)
        rows = [*((self.shape_of(*row[2:5]), *row) for row in charges),
                *((STALL, *row) for row in stalls), *((OPEN_STALL, *row) for row in open_stalls),
                *((LATEST_STACK, *row, end, end) for row in latest_stacks)]
        last = -1
        for thread, own in groupby(sorted(rows, key=lambda row: (row[1], row[3])),
                                   lambda row: row[1]):
            self.coder.number("thread", thread - last)
            self.thread = self.threads.setdefault(thread, ThreadHistory(self.end))
            last, self.before = thread, END
            for shape, _, *row in own:
                self.row(shape, *row)
            self.coder.number(("shape", self.before), END)
        self.coder.number("thread", 0)
        return self.coder.finish()

    def slack(self, start, end, wall):
        return end - start - wall - -wall % self.span_unit

    def shape_of(self, start, end, wall):
        slack = self.slack(start, end, wall)
        return GRID if slack >= 0 and slack % self.grain == start % self.grain == 0 else CHARGE

    def stack(self, shape, stack):
        recent = self.thread.recent
        code = (1 if stack == self.next_new else recent.index(stack) + 3 if stack in recent else
                2 if recent[:1] == [stack - 1] else 0)
        self.coder.number(("stack", shape), code)
        if not code:
            self.coder.bits("stack number", len(self.states).bit_length(), stack)
        if code > 2:
            del recent[code - 3]
        self.thread.recent = [stack, *recent[:28]]
        self.next_new += code == 1

    def span(self, state, start, end):
        self.coder.difference(("start", self.before),
                              (start - self.thread.position) // self.span_unit)
        self.coder.number(("length", state),
                          0 if end == self.end else (end - start) // self.span_unit)

    def row(self, shape, stack, start, end, wall=0, cpu=0):
        coder, thread, unit = self.coder, self.thread, self.weight_unit
        coder.number(("shape", self.before), shape)
        self.stack(shape, stack)
        state = self.states[stack - 1] if stack <= len(self.states) else None
        if shape == GRID:
            coder.number(("grid wall", state), wall // unit)
            coder.difference(("grid start", self.before),
                             start // self.grain - thread.position // self.grain)
            coder.number(("slack", state, min((wall // self.grain).bit_length(), 3)),
                         self.slack(start, end, wall) // self.grain)
            thread.position = start
        elif shape == CHARGE:
            self.span(state, start, end)
            coder.flag(("fills", state), fills := 2 * wall > end - start)
            if fills:
                coder.difference(("missing", state), (end - start) // unit - wall // unit)
            else:
                coder.number(("wall", state), wall // unit)
            thread.position, thread.span = end, (start, end)
        elif shape != LATEST_STACK:
            coder.flag("repeats", thread.span == (start, end))
            if thread.span != (start, end):
                self.span(state, start, end)
        if shape in (GRID, CHARGE):
            likely = wall if state == "running" else 0
            coder.number(("cpu", state), 0 if cpu == likely else cpu // unit + 1)
        self.before = shape
