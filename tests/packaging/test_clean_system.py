"""What a newcomer does, each time on a minimal Debian. The clone has only what is committed."""

import json
import re

import pytest
from support import chain
from support.chain import tool
from support.lab import ROOT, Dump, needs_root
from support.roots import Debian

pytestmark = needs_root
DEMO, CHECK = re.findall(r"^    (make deps \w+)", (ROOT / "README.md").read_text(), re.M)[:2]


@pytest.fixture
def clone(lab):
    root = Debian(lab.directory / "newcomer")
    root.install("git", "make")
    origin = root.directory / "srv/livestack.git"
    tool("git", "init", "--quiet", "--bare", "--initial-branch=main", origin)
    tool("git", "-C", ROOT, "push", "--quiet", origin, "HEAD:refs/heads/main")
    root.shell("git clone --quiet file:///srv/livestack.git /livestack")
    return root


def test_the_first_command_of_the_readme(lab, clone):
    assert DEMO == "make deps demo"
    # The same goals, apart, since a screen is only watched for so long.
    clone.shell("cd /livestack; make deps all")
    with clone.terminal(lab, "sh", "-c", f"cd /livestack; {DEMO}") as terminal:
        terminal.expect(r"\Alivestack +shop +pid \d+(?s:.*)\d% +\w+ +shop")
        terminal.press("q")
        terminal.expect("^status 0")
    clone.shell("cd /livestack; make install")
    assert clone.run("livestack", "--version").startswith("livestack ")


def test_the_package(lab, clone):
    clone.shell("cd /livestack; make deps deb")
    [package] = clone.directory.glob("livestack/build/livestack_*.deb")
    user = Debian(lab.directory / "user")
    user.install(user.add(package))
    program = user.add(chain.program(lab))
    target = chain.start(lab, *user.command(program))

    for unwinder in "libdw", "libunwind":
        dump = user.run("livestack", "--dump", "--json", "--unwinder", unwinder, "-p", target.pid)
        chain.check_dump(Dump(0, "", json.loads(dump)))
    for arguments, row in [(["-p", target.pid], "spin +chain"),
                           (["--", "sleep", "infinity"], r"\w+ +libc\.so\.6")]:
        with user.terminal(lab, "livestack", *arguments) as terminal:
            terminal.expect(rf"\d% +{row}")
            terminal.press("q")
            terminal.expect("^status 0")

    user.shell("dpkg --purge livestack; rm /livestack_*.deb")
    assert not user.shell("find /usr /etc -name '*livestack*'")


def test_the_static_binary(lab, clone):
    clone.shell("cd /livestack; make deps static")
    version = clone.run("/livestack/build/livestack-static", "--version")
    assert "linking: static" in version and "(Zydis): yes" in version


def test_the_second_command_of_the_readme(clone):
    assert CHECK == "make deps check"
    output = clone.shell(f"cd /livestack; {CHECK}")
    print(*re.findall(r"^(?:RETRIED .*|=+ \d+ passed.*)", output, re.M), sep="\n")
    assert re.search(r"^=+ \d+ passed(, \d+ warnings?)? in ", output, re.M), output[-5000:]
