"""`make install`, `make dist`, and the check of includes."""

import os
import subprocess
import tarfile

import pytest
from support.chain import tool
from support.lab import BUILD, ROOT


def make(*arguments, **environment):
    return tool("make", "-s", "-C", ROOT, *arguments,
                env={"PATH": os.environ["PATH"], **environment})


def files_in(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("prefix", [None, "/opt/my tools"])
def test_install_and_uninstall(lab, prefix):
    stage = lab.directory / "a stage"
    settings = [f"BUILD={BUILD}", f"--old-file={BUILD}/livestack", f"DESTDIR={stage}",
                *([f"PREFIX={prefix}"] if prefix else [])]
    prefix = prefix or "/usr/local"
    top = stage / prefix[1:]
    make("install", *settings)
    assert files_in(top) >= {
        "bin/livestack", "share/man/man1/livestack.1", "share/zsh/site-functions/_livestack",
        "share/bash-completion/completions/livestack", "share/doc/livestack/README.md",
        "share/fish/vendor_completions.d/livestack.fish", "share/doc/livestack/docs/usage.md",
        "lib/systemd/system/livestack.service"}
    assert len(files_in(top)) == len(files_in(stage))
    assert tool(top / "bin/livestack", "--version") == lab.run("--version").stdout
    assert f"Pa {prefix}/share/doc/livestack\n" in (top / "share/man/man1/livestack.1").read_text()

    (top / "bin/neighbour").touch()
    for _ in range(2):
        make("uninstall", *settings)
        assert files_in(top) == {"bin/neighbour"} and not list(stage.rglob("*livestack*"))


@pytest.mark.parametrize("in_environment", [False, True])
def test_the_usual_variables_add_to_what_is_needed(lab, in_environment):
    given = {"CC": "my-cc", "CFLAGS": "-my-c", "CPPFLAGS": "-my-cpp", "LDFLAGS": "-my-ld",
             "LDLIBS": "-lmine"}
    goal = "--dry-run", f"BUILD={lab.directory}", f"{lab.directory}/livestack"
    output = (make(*goal, **given) if in_environment else
              make(*goal, *map("=".join, given.items())))
    *compiling, linking = [set(line.split()) for line in output.splitlines()
                           if line.startswith("my-cc ")]
    assert compiling and all(words >= {"-my-c", "-my-cpp", "-D_GNU_SOURCE", "-std=gnu11"}
                             for words in compiling)
    assert linking >= {"-my-c", "-my-ld", "-lmine", "-ldw", "-pthread"}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout to compare with")
def test_the_archive_has_every_tracked_file(lab):
    make("dist", f"BUILD={lab.directory}")
    version = lab.run("--version").stdout.split()[1]
    with tarfile.open(lab.directory / f"livestack-{version}.tar.gz") as archive:
        names = set(archive.getnames())
    tracked = tool("git", "-c", "safe.directory=*", "-C", ROOT, "ls-files").splitlines()
    assert names >= {f"livestack-{version}/{name}" for name in tracked}
    assert not [name for name in names if "__pycache__" in name or "/.git/" in name]


@pytest.mark.parametrize("includes, complaint", [
    ({"top/a.c": "top/a.h", "top/a.h": "low/b.h", "low/b.c": "low/c.h"}, None),
    ({"top/a.c": "top/a.h", "low/b.c": "top/a.h"}, "low/b.c may not include top/a.h"),
    ({"top/a.c": "top/a.h", "low/b.c": "low/../top/a.h"}, "low/b.c may not include"),
    ({"top/a.c": "b.h", "low/b.c": "low/b.h"}, "top/a.c may not include b.h"),
    ({"top/a.h": "top/b.h", "top/b.h": "top/a.h", "low/c.c": "low/c.h"}, "top/b"),
    ({"top/a.c": "low/b.h", "low/b.c": "low/c.h", "low/c.c": "low/b.h"}, "low/c"),
])
def test_the_check_of_includes(lab, includes, complaint):
    for name, header in includes.items():
        (lab.directory / name).parent.mkdir(exist_ok=True)
        (lab.directory / name).write_text(f'#include <stdio.h>\n#include "{header}" // Why.\n')
    result = subprocess.run([ROOT / "make/check-includes.sh", "top", "low"], cwd=lab.directory,
                            capture_output=True, text=True)
    assert result.returncode == bool(complaint)
    assert complaint in result.stderr if complaint else not result.stderr
