"""The package that `make deb` has built from the source archive."""

import subprocess

from support.chain import tool
from support.lab import BUILD

[PACKAGE] = BUILD.glob("deb/livestack_*.deb")


def test_lintian_finds_no_error():
    result = subprocess.run(["lintian", "--allow-root", "--fail-on", "error", PACKAGE],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_it_depends_on_the_libraries_that_are_loaded_later():
    depends = tool("dpkg-deb", "--field", PACKAGE, "Depends")
    assert "libunwind" in depends and "libzydis" in depends


def test_each_shell_finds_its_completions():
    listing = tool("dpkg-deb", "--contents", PACKAGE)
    for path in ("bash-completion/completions/livestack", "zsh/vendor-completions/_livestack",
                 "fish/vendor_completions.d/livestack.fish", "man/man1/livestack.1.gz"):
        assert f"./usr/share/{path}\n" in listing


def test_the_unit_is_shipped_but_not_started(tmp_path):
    assert "lib/systemd/system/livestack.service\n" in tool("dpkg-deb", "--contents", PACKAGE)
    tool("dpkg-deb", "--control", PACKAGE, tmp_path / "control")
    scripts = "".join(path.read_text() for path in tmp_path.glob("control/postinst"))
    assert "deb-systemd-invoke" not in scripts
    # This guard enables it again only if the administrator had.
    assert " enable " not in scripts or "debian-installed" in scripts
