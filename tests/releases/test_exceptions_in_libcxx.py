"""LLVM's C++ library lays out an exception in another way than GCC's."""

from support import releases
from test_crash_reasons import crashed, dump_launched, exceptions


@exceptions
@releases.each("libcxx")
def test_an_uncaught_exception(lab, release, how, exception):
    program = lab.build("dying.cc", cc=release.cc)
    dump = dump_launched(lab, program, how, options=["--json", "--locals"])
    # After std::rethrow_exception(), no frame of this library need point to the exception.
    allowed = [exception, None] if how == "rethrown" else [exception]
    assert crashed(dump).get("exception") in allowed
