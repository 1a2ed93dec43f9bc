"""docs/dump.schema.json against live dumps. Every dump of a core is held to it as it is made."""

import copy
import re

import jsonschema
import pytest

from support.cores import SCHEMA
from support.lab import ROOT


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_live_dump_fits_and_has_no_key_that_the_schema_lacks(lab, sampler):
    target = lab.start(lab.build("parked.c"), 2, 3, "busy").wait_until_blocked(but=1)
    dump = lab.dump(target, "--sampler", sampler)
    closed = copy.deepcopy(SCHEMA.schema)
    for record in closed, *closed["definitions"].values():
        record["additionalProperties"] = False
    jsonschema.validate(dump.json, closed)

    dump.thread()["frames"][0]["pc"] = 4096
    assert not SCHEMA.is_valid(dump.json)


def keys_of(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        for part in schema.values():
            yield from keys_of(part)


def test_the_schema_has_the_keys_that_the_writers_have():
    """Many keys are written only for a rare state, which no one dump has."""
    source = "".join(path.read_text() for path in (ROOT / "ui/report/dump").glob("*.c"))
    written = re.findall(r'\bjson_(?:put|object_set|begin)\w*\([^";]*"(\w+)"', source)
    written += re.findall(r'\\"(\w+)\\":', source)
    known = set(keys_of(SCHEMA.schema))
    assert not set(written) - known
    assert not known - set(re.findall(r'"(\w+)\\?"', source))


def test_the_manual_has_every_key():
    table = (ROOT / "docs/formats.md").read_text().split("## JSON dump")[1]
    assert not set(keys_of(SCHEMA.schema)) - set(re.findall(r"`(\w+)`", table))
