"""What the source of values.c says its variables are, and what gdb says of any program's."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support.lab import PATIENCE

ADDRESS = re.compile(r"0x[0-9a-f]{4,}")
EXPECTED = {
    "halt": {"depth": "6", "steady": "77"},
    "forgetful": {"passed": "5"},
    "jumped_to": {"changed": "1008"},
    "jumped_to_twice": {"ambiguous": "2"},
    "inlined": {"scale": "7", "doubled": "14"},
    "blocks": {"shadowed": "4", "round": "3", "sibling": "4", "nested": "-120"},
    "scalars": {"negative": "-3", "colour": "RED", "flag": "true", "large": "4000000000",
                "letter": "97 'a'", "split": "{first = 10, second = 20}", "constant": "12"},
    "compounds": {
        "ratio": "0.1", "single": "2.5", "wide": "-5000000000", "wild": "0x8",
        "record": '{id = 7, small = 5, negative = -9, label = ADDRESS "a label", code = "abc", '
                  'inner = {...}}',
        "numbers": "{1, -2, 3" + ", 0" * 13 + ", ...}",
        "hostile": r'"\x1b[2J\"\n\xff"',
        "heap": 'ADDRESS "on the heap"',
        "endless": f'ADDRESS "{"x" * 200}"...'},
}


def variables(thread, function):
    """By name: the value, with long addresses masked, or <why it is missing>."""
    [frame] = [frame for frame in thread["frames"]
               if re.search(rf"(^|::){function}($|[(.])", frame.get("function", ""))]
    return {each["name"]: ADDRESS.sub("ADDRESS", each.get("value") or f"<{each['missing']}>")
            for each in frame.get("arguments", []) + frame.get("locals", [])}


def check(thread, optimised=True, at_least=16):
    """Every value is right, though an optimised program may lack some, or parts of them."""
    right = 0
    for function, expected in EXPECTED.items():
        found = variables(thread, function)
        for name, value in expected.items():
            pattern = re.sub(r"<.*?>", ".+", re.escape(found[name]))
            assert found[name] == value or (optimised and re.fullmatch(pattern, value)), (
                function, name, found[name])
            right += found[name] == value
    assert right >= at_least


def ask_gdb(*arguments):
    output = subprocess.run(
        ["gdb-multiarch", "-nx", "-batch", "-iex", "set debuginfod enabled off",
         "-iex", "set backtrace past-main on", *map(str, arguments),
         "-x", Path(__file__).with_name("gdb_values.py")],
        capture_output=True, text=True, errors="replace", timeout=PATIENCE)
    match = re.search(r"^SCALARS (.*)", output.stdout, re.M)
    assert match, output.stderr
    return json.loads(match[1])


def is_same(text, value):
    word = text.split()[0]
    if isinstance(value, str):
        return word == value
    return float(word) == pytest.approx(value) if isinstance(value, float) else int(
        word, 0) == value


def compare_with_gdb(threads, scalars):
    """No value differs. Returns the scalars that both show, and those that only gdb does."""
    shown, absent = [], []
    for thread in threads:
        ours, theirs, number = {}, {}, 0
        for frame in thread["frames"]:
            for each in frame.get("arguments", []) + frame.get("locals", []):
                ours.setdefault((number, each["name"]), []).append(each)
            number += not frame["inlined"]
        for number, name, value in scalars[str(thread["tid"])]:
            theirs.setdefault((number, name), []).append(value)
        for key, values in theirs.items():
            texts = [each["value"] for each in ours.get(key, []) if "value" in each]
            same = [value for value in values if any(is_same(text, value) for text in texts)]
            # Inlined functions may use one name, of which either side may lack some.
            assert same or not texts or len(ours[key]) > len(values), (key, texts, values)
            # gdb shows what lies in a variable's place before it is set.
            if not all(each.get("missing") == "not set" for each in ours.get(key, [{}])):
                shown += [key] * len(same)
                absent += [(key, ours.get(key))] * (len(values) - len(same))
    return shown, absent


def check_against_gdb(threads, *arguments, at_least):
    shown, absent = compare_with_gdb(threads, ask_gdb(*arguments))
    print(f"{len(shown)} of gdb's {len(shown) + len(absent)} scalars; not {absent}")
    assert len(shown) >= max(at_least, 0.9 * (len(shown) + len(absent)))
