"""Names, lines and inlined calls from the function table of each release of Go."""

import pytest
from support import chain, releases
from support.lab import TARGETS

STRIPPED = "-ldflags=-s -w"


@releases.each("go")
@pytest.mark.parametrize("flags", [[STRIPPED], [STRIPPED + " -linkmode=external"]],
                         ids=["internal", "external"])
def test_inlined_frames(lab, release, flags):
    program = release.build(TARGETS / "chain.go", lab.directory / "chain", *flags)
    dump = lab.dump(lab.start(program, env={"GODEBUG": "asyncpreemptoff=1"}).wait_until_busy())
    chain.check_thread(dump.thread(), chain.GO, rename=str)
    assert dump.module("chain")["names"] == "Go table"
    assert "note" not in dump.module("chain")
