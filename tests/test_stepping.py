"""The whole stack is right at every instruction. tests/vm does the same for other machines."""

import subprocess

import pytest
from support import stepping
from support.chain import tool
from support.lab import BUILD, I386, PATIENCE

ASSEMBLY = {"long_kernel", "stores_old_sp", "dispatches", "interpreter", "slides_its_frame",
            "saves_in_red_zone"}


def step(program, functions, *arguments, short_share=0):
    result = subprocess.run([BUILD / "tests/tools/stepper", program, *arguments],
                            capture_output=True, text=True, timeout=PATIENCE)
    stepping.check(result.returncode, result.stdout, result.stderr, functions, short_share)


@pytest.mark.parametrize("build", stepping.BUILDS)
@pytest.mark.parametrize("cc", ["gcc", "clang", I386], ids=["gcc", "clang", "i386"])
def test_every_instruction(lab, cc, build):
    program = lab.build("stepped.c", *stepping.FLAGS, *stepping.BUILDS[build], cc=cc)
    step(program, stepping.FUNCTIONS)


@pytest.mark.parametrize("build", ["optimised", "frame-pointers"])
@pytest.mark.parametrize("cc", ["g++", I386.replace("gcc", "gcc -x c++")], ids=["x86_64", "i386"])
def test_every_instruction_of_a_throw(lab, cc, build):
    program = lab.build("stepped_throw.cc", "-Wl,-z,now", *stepping.BUILDS[build], "-x", "none",
                        "-l:libstdc++.so.6", "-shared-libgcc", cc=cc)
    step(program, {"_Unwind_RaiseException", "_Unwind_Resume", "__cxa_begin_catch"},
         short_share=0.05)


@pytest.mark.parametrize("build", ["optimised", "frame-pointers"])
@pytest.mark.parametrize("capture", [[], ["perf"]], ids=["stop", "perf"])
@pytest.mark.parametrize("named", [True, False], ids=["named", "stripped"])
def test_every_instruction_of_assembly(lab, build, capture, named):
    program = lab.directory / "program"
    tool("objcopy", *(f"-N{name}" for name in ASSEMBLY if not named),
         lab.build("stepped_assembly.c", *stepping.BUILDS[build]), program)
    step(program, ASSEMBLY if named else {"course", "leaf"}, *capture)
