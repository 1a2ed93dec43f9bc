"""Other releases of C libraries and runtimes, for `make check-releases`.

    @releases.each("glibc", "musl")
    def test_it(lab, release):
        lab.start(lab.build("poses.c", cc=release.cc), "read")

A release is fetched when it is first used, and kept outside the tree. To add a runtime, derive a
class from Release and give it a row in FAMILIES.
"""

import fcntl
import functools
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.chain import tool
from support.lab import ROOT

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "livestack-releases"
# Names of releases or of families; or "ends", the oldest and newest of each family; or "all".
WANTED = set(os.environ.get("LIVESTACK_RELEASES", "all").split())
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
NEWEST = "newest"  # As a version: whichever one Debian's testing suite has.


def unpack_conda(directory, *packages):
    tool("micromamba", "create", "--quiet", "--yes", "--no-deps", "--always-copy", "--prefix",
         directory, "--override-channels", "--channel", "conda-forge", *packages)


def install_conda(directory, package):
    """With the libraries that it needs."""
    tool("micromamba", "create", "--quiet", "--yes", "--prefix", directory, "--override-channels",
         "--channel", "conda-forge", package)


def unpack_debian(directory, suite, *packages):
    """With a private state, apt needs no root and leaves the machine's lists alone."""
    with tempfile.TemporaryDirectory() as name:
        state = Path(name)
        (state / "lists/partial").mkdir(parents=True)
        mirror = tool(ROOT / "packaging/mirror.sh").strip()
        (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {suite} main\n")
        settings = {"Dir::State::Lists": state / "lists", "Dir::Cache": state,
                    "Dir::Etc::SourceList": state / "sources.list", "APT::Sandbox::User": "root",
                    "Dir::Etc::SourceParts": os.devnull, "Dir::State::status": os.devnull}
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        tool(*apt, "update", "--error-on=any")
        tool(*apt, "download", *packages, cwd=state)
        for package in state.glob("*.deb"):
            tool("dpkg-deb", "--extract", package, directory)
    # An absolute link would lead to this machine's file.
    for link in directory.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(directory / target.relative_to("/"))


@dataclass(frozen=True)
class Release:
    version: str
    suite: str = ""  # Of Debian. Without one, it comes from conda-forge.

    @property
    def family(self):
        return type(self).__name__.lower()

    @property
    def name(self):
        return f"{self.family}-{self.version}"

    @functools.cached_property
    def directory(self):
        directory, done = CACHE / self.name, CACHE / f"{self.name}.done"
        CACHE.mkdir(parents=True, exist_ok=True)
        with open(CACHE / f"{self.name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (done.exists() and directory.exists()):
                done.unlink(missing_ok=True)
                shutil.rmtree(directory, ignore_errors=True)
                self.install(directory)
                done.touch()
        return directory


class Glibc(Release):
    """`cc` builds C programs that load this release. It is stripped, as in most containers."""

    def install(self, directory):
        if self.suite:
            unpack_debian(directory, self.suite, "libc6", "libc6-dev", "linux-libc-dev")
            for name in "lib", "lib64":  # Its linker scripts expect a merged /usr.
                if not (directory / name).exists():
                    (directory / name).symlink_to(f"usr/{name}")
        else:
            with tempfile.TemporaryDirectory(dir=CACHE) as name:
                unpack_conda(f"{name}/whole", f"sysroot_linux-64={self.version}",
                             "kernel-headers_linux-64")
                shutil.copytree(f"{name}/whole/x86_64-conda-linux-gnu/sysroot", directory, True,
                                shutil.ignore_patterns("locale", "gconv", "share"))
        for library in "libc.so.6", "libpthread.so.0", "ld-linux-x86-64.so.2":
            tool("strip", (directory / self.libraries / library).resolve())

    @property
    def libraries(self):
        return "lib/x86_64-linux-gnu" if self.suite else "lib64"

    @property
    def cc(self):
        root, part = self.directory, self.libraries
        # Without -B and -L, gcc would find this machine's start-up files and libraries first.
        return (f"gcc --sysroot={root} -B{root}/usr/{part} -L{root}/usr/{part} -static-libgcc "
                f"-Wl,--dynamic-linker={root}/{part}/ld-linux-x86-64.so.2,-rpath={root}/{part}")


class Musl(Release):
    """`cc` builds C programs that load this release, which is stripped and has no CFI."""

    def install(self, directory):
        unpack_debian(directory, self.suite, "musl", "musl-dev", "musl-tools")
        libraries = directory / "usr/lib/x86_64-linux-musl"
        specs = (libraries / "musl-gcc.specs").read_text().replace("/usr/", f"{directory}/usr/")
        (directory / "specs").write_text(specs.replace(" /lib/ld-", f" {directory}/ld-"))
        # On Alpine this is the file's own name, and not a link to it.
        [loader] = directory.glob("**/lib/ld-musl-x86_64.so.1")
        shutil.copy(loader, directory)
        (libraries / "libc.so").unlink(missing_ok=True)
        (libraries / "libc.so").symlink_to(directory / loader.name)

    @property
    def cc(self):
        return f"gcc -specs={self.directory}/specs"


class Libcxx(Release):
    """`cc` builds C++ programs with it. Debian cannot install it beside libunwind-dev."""

    def install(self, directory):
        names = "libc++-{0}-dev libc++1-{0} libc++abi-{0}-dev libc++abi1-{0} libunwind-{0}"
        unpack_debian(directory, self.suite, *names.format(self.version).split())

    @property
    def root(self):
        return self.directory / f"usr/lib/llvm-{self.version}"

    @property
    def cc(self):
        # Newer headers need a newer clang, and the library's interface is stable.
        headers = FAMILIES["libcxx"][0].root / "include/c++/v1"
        return (f"clang++ -stdlib=libc++ -nostdinc++ -isystem {headers} -w "
                f"-L{self.root}/lib -Wl,--disable-new-dtags,-rpath={self.root}/lib")


class Go(Release):
    def install(self, directory):
        if self.suite:
            name = f"golang-{self.version}"
            unpack_debian(directory, self.suite, f"{name}-go", f"{name}-src")
            (directory / "go").symlink_to(f"usr/lib/go-{self.version}")
        else:
            unpack_conda(directory, f"go={self.version}")

    def build(self, source, output, *flags, **environment):
        """`source` may be a list of files."""
        sources = source if isinstance(source, list) else [source]
        root = (self.directory / "go").resolve()
        tool(root / "bin/go", "build", *flags, "-o", output, *sources, env={
            "PATH": os.environ["PATH"], "GOROOT": str(root), "GOCACHE": f"{self.directory}/cache",
            "GOPATH": f"{self.directory}/path", "GOPROXY": "off", "GOTOOLCHAIN": "local",
            "CC": "gcc", "CGO_ENABLED": "1", **environment})
        return output


class Python(Release):
    """A version that ends in t is the build without the GIL."""

    def install(self, directory):
        name = "python-freethreading" if self.version.endswith("t") else "python"
        install_conda(directory, f"{name}={self.version.rstrip('t')}")

    @property
    def command(self):
        return self.directory / "bin/python"


class Jdk(Release):
    def install(self, directory):
        unpack_conda(directory, f"openjdk={self.version}")

    @property
    def home(self):
        return self.directory / "lib/jvm"


class Node(Release):
    def install(self, directory):
        install_conda(directory, f"nodejs={self.version}")

    @property
    def command(self):
        return self.directory / "bin/node"


# Oldest first. docs/platforms.md has the same table.
FAMILIES = {
    "glibc": [Glibc("2.17"), Glibc("2.28"), Glibc("2.31", "bullseye"), Glibc("2.34"), Glibc("2.39"),
              Glibc("2.41", "trixie"), Glibc(NEWEST, "testing")],
    "musl": [Musl("1.2.2", "bullseye"), Musl("1.2.5", "trixie"), Musl(NEWEST, "testing")],
    "libcxx": [Libcxx("14", "bookworm"), Libcxx("19", "bookworm")],
    "go": [*(Go(f"1.{minor}") for minor in range(18, 27)), Go("1.27", "testing")],
    "jdk": [Jdk("21"), Jdk("25")],
    "python": [Python(f"3.{minor}") for minor in (8, 9, 10, 11, 12, 13, "13t", 14, "14t", 15)],
    "node": [Node(str(major)) for major in (18, 20, 22, 24, 26)],
}


def is_wanted(release):
    oldest, *_, newest = FAMILIES[release.family]
    return bool(WANTED & {"all", release.family, release.name}
                or "ends" in WANTED and release in (oldest, newest))


def each(*families):
    """Runs a test once for each release of these families, as its argument `release`."""
    return pytest.mark.parametrize("release", [release for family in families
                                               for release in FAMILIES[family]],
                                   ids=lambda release: release.name)
