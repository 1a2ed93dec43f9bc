"""Saved dumps as they reach a user: saved again, cut off, edited, or not dumps at all."""

import gzip
import json
import os
import re

import pytest
from support.lab import ROOT
from support.saved import load

# Every later release must read these files. Never write them anew.
KEPT = ROOT / "tests/data/dump-version-1.json"
RELEASED = ROOT / "tests/data/release-0.1.0"
TEXT = KEPT.read_text().replace("teller-1", "café-😀")
LINE = json.dumps(json.loads(TEXT)) + "\n"


def run_on(lab, contents):
    path = lab.directory / "saved"
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return lab.run("--load", path.name)


def assert_refused(result, pattern):
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch(rf"livestack: .*{pattern}.*; .+\n", result.stderr), result.stderr


def is_within(old, new):
    """Whether all is there still. Keys may be added."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def test_a_dump_of_version_1(lab):
    assert is_within(json.loads(KEPT.read_text()), load(lab, KEPT).json)
    text = lab.run("--load", KEPT).stdout
    assert "Linux 6.1.0 x86_64" in text and "DEADLOCK: 2 threads in a cycle, 3 more" in text
    assert re.search(r"\(inlined\) +lock_account +deadlock\.c:19\n.* transfer\+0x", text)


@pytest.mark.parametrize("name, status, words", [
    ("waits", 0, "mutex normal_lock held by"), ("deadlock", 0, "DEADLOCK: 2 threads in a cycle"),
    ("crashes", 1, "crashed with SIGSEGV"), ("kernel", 0, "(kernel)"),
    ("processes", 0, "2 processes")])
def test_dumps_that_the_first_release_saved(lab, name, status, words):
    # With other build IDs, no file of this machine can improve on their names.
    saved = re.sub(r'(?<="build_id": ")\w{4}', "0000", (RELEASED / f"{name}.jsonl").read_text())
    text = run_on(lab, saved)
    assert text.returncode == status and words in text.stdout
    loaded = lab.run("--load", "saved", "--json").stdout
    for old, new in zip(saved.splitlines(), loaded.splitlines(), strict=True):
        assert is_within(json.loads(old), json.loads(new))
    assert lab.run("--load", RELEASED / f"{name}.jsonl").returncode == status


@pytest.mark.parametrize("contents", [
    "\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), f"\n \n{TEXT.strip()}",
    ("\ufeff" + TEXT).encode("utf-16-le"), ("\ufeff" + TEXT).encode("utf-16-be"),
    json.dumps(json.loads(TEXT), indent="\t", sort_keys=True).replace("/", "\\/"),
    TEXT.replace('"pid"', '"note": null, "added": {"later": []}, "pid"'),
    gzip.compress(TEXT.encode()), f"```json\n{TEXT}```\n",
    json.dumps(json.loads(TEXT, parse_int=float)),
    TEXT.replace("2026-12-25T15:04:35Z", "2026-12-25 20:34:35.000+05:30"),
], ids=["mark", "crlf", "blanks", "utf-16-le", "utf-16-be", "reformatted", "more-keys", "gzip",
        "fenced", "floats", "zone"])
def test_saved_again(lab, contents):
    expected = run_on(lab, LINE).stdout
    assert "café-😀" in expected
    assert run_on(lab, contents).stdout == expected


def test_a_reformatted_series_on_standard_input(lab):
    result = lab.run("--load", "-", "--json", input=f"{TEXT}\ufeff{TEXT}{LINE}")
    assert [json.loads(line) for line in result.stdout.splitlines()] == [json.loads(
        lab.run("--load", "-", "--json", input=LINE).stdout)] * 3


def test_cut_off_anywhere(lab):
    places = [LINE.index(mark) + step for mark in ("false", "\\u", "version") for step in range(6)]
    for size in 1, *places, len(LINE) - 2:
        assert_refused(run_on(lab, LINE[:size]), f"is cut off after {size} bytes")
    assert_refused(run_on(lab, LINE[:20] + "\r\n"), "is cut off")
    assert_refused(run_on(lab, TEXT.encode("utf-16")[:999]), "is cut off")
    assert_refused(run_on(lab, gzip.compress(TEXT.encode())[:-200]), "is cut off")
    assert_refused(run_on(lab, LINE * 2 + LINE[:99]), "cut off in dump 3, which starts at line 3")


@pytest.mark.parametrize("contents, pattern", [
    ("", "is empty"),
    ("livestack 0.1.0 dump  2026", "is text, not a JSON dump"),
    (b"\x7fELF\0\0", "is no JSON dump"),
    ('{"name": "x"}', "is JSON, but no dump"),
    ('{"format": "livestack-dump", "version": 2, "processes": 7}', "is a dump of version 2"),
    ("12:00 started\n12:01 hangs\n" + TEXT, "before the dump that starts in line 3"),
    ("Jan 1 sh[7]: " + LINE, "before the dump that starts in line 1"),
    ('{"level": "info"}\n' + LINE, "before the dump that starts in line 2"),
    ("{main} started\n" + LINE, "before the dump that starts in line 2"),
    ("started\nlivestack 0.1.0 dump  2026", "is text, not a JSON dump"),
    (LINE + "Thanks!\n", "line 2 has other text after a dump"),
    (TEXT.replace('"time"', "time"), "is damaged: line 4"),
    (LINE[:-2] + ",}", "is damaged: line 1"),
    ('{"a":' + "[" * 100_000 + "0]", "is damaged"),
], ids=["empty", "text", "binary", "other", "newer", "log", "prefix", "json-log", "brace-log",
        "log-and-text", "trailing", "syntax", "comma", "nested"])
def test_no_dump(lab, contents, pattern):
    assert_refused(run_on(lab, contents), pattern)


@pytest.mark.parametrize("old, new, pattern", [
    ('"version": 1', '"version": "1"', 'version should be a whole number, not "1"'),
    ('"x86_64"', '"vax"', r"processes\[0\]\.arch should be a supported architecture"),
    ('"pc": "0x', '"pc": "', r"threads\[0\]\.frames\[0\]\.pc should be a hex address"),
    ('"pc"', '"ip"', r"frames\[0\]\.pc is missing"),
    ('"threads": [', '"threads": [7, ', r"threads\[0\] should be an object, not 7"),
    ('"owner": ', '"owner": -', r"wait\.owner should be a whole number"),
    ('"build_id": "', '"build_id": "0', r"modules\[0\]\.build_id should be pairs of hex digits"),
    ('"inlined": false', '"inlined": true', r"inlined should be false"),
    ('"frames": [', '"frames": [' + '{"inlined": true},' * 200, r"frames\[127\]\.inlined"),
    ('"saver"', '"a name that was edited"', r"threads\[1\]\.name should be at most 15 bytes"),
    ('"time": "', '"time": "at ', "time should be a time such as"),
], ids=lambda value: value[:20])
def test_a_wrong_value_is_named(lab, old, new, pattern):
    assert_refused(run_on(lab, LINE.replace(old, new)), pattern)


def test_any_value_of_the_wrong_type_is_refused(lab):
    keys = set(re.findall(r'"(\w+)": ', LINE))
    assert len(keys) > 30
    for key in keys:
        result = run_on(lab, LINE.replace(f'"{key}": ', f'"{key}": 0.5, "was {key}": '))
        assert_refused(result, "no dump" if key == "format" else f"{key} should be")


def test_a_file_that_cannot_be_read(lab):
    assert_refused(lab.run("--load", "absent"), "cannot read absent: No such file")
    assert_refused(lab.run("--load", "."), "Is a directory")


def test_a_file_past_the_limit(lab):
    run_on(lab, LINE)
    os.truncate(lab.directory / "saved", 1 << 40)
    assert_refused(lab.run("--load", "saved"), "is larger than 256 MiB")


def test_a_failure_leaves_the_output_as_it_was(lab):
    run_on(lab, LINE[:99])
    assert lab.run("--load", "saved", "-o", "saved").returncode == 2
    assert (lab.directory / "saved").read_text() == LINE[:99]
