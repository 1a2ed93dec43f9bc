"""Run inside gdb: prints as JSON the scalars that `bt full` shows for each thread."""

import json

import gdb

INTEGERS = gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_PTR


def scalar(symbol, frame):
    code = symbol.type.strip_typedefs().code
    try:
        value = symbol.value(frame)
        if value.is_optimized_out:
            return None
        if code in INTEGERS:
            return int(value)
        if code in (gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_BOOL):
            return str(value)
        return float(value) if code == gdb.TYPE_CODE_FLT else None
    except gdb.error:
        return None


def scalars(frame):
    try:
        block = frame.block()
    except RuntimeError:
        return
    while block:
        for symbol in block:
            if symbol.is_argument or symbol.is_variable or (
                    symbol.is_constant and symbol.type.code != gdb.TYPE_CODE_ENUM):
                if (value := scalar(symbol, frame)) is not None:
                    yield symbol.name, value
        block = None if block.function else block.superblock


def stack():
    """Each variable as [the number of its frame, not counting inlined ones, name, value]."""
    frame, number = gdb.newest_frame(), 0
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            yield from ([number, *variable] for variable in scalars(frame))
            number += frame.type() != gdb.INLINE_FRAME
        frame = frame.older()


threads = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    threads[thread.ptid[1]] = list(stack())
print("SCALARS", json.dumps(threads))
