"""In a stripped C library, each blocking call has a row of its own."""

import re

from support import releases
from support.exports import pprof_top


@releases.each("glibc", "musl")
def test_time_belongs_to_the_call_that_the_program_made(lab, release):
    for pose, call in ("read", "read"), ("epoll", "epoll_p?wait"):
        target = lab.start(lab.build("poses.c", cc=release.cc), pose).wait_until_blocked()
        arguments = "-p", target.pid, "-d", 0.2, "--no-lines"
        [stack] = [stack for stack in lab.record(*arguments).stacks if len(stack) > 1]
        assert re.search(rf";wait_in_{pose}(;{call})+$", ";".join(stack))
        assert re.search(rf"FUNCTION.*\n.*%  {call} ", lab.run(*arguments).stdout)
        lab.run(*arguments, "-o", "profile.pb.gz")
        top = pprof_top(lab.directory / "profile.pb.gz")
        assert max(top, key=lambda name: top[name][0]) == stack[-1]
