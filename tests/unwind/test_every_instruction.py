"""At every instruction of a program, the walk gives the calls that were seen to be made."""
import platform
import subprocess
from collections import defaultdict

import pytest

from support.binaries import WITHOUT_RULES, without_tables
from support.machine import BUILD, M32, need_32_bit, need_program
from support.marks import slow

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="steps x86-64 code")

SHAPES = {"leaf", "saves_registers", "large_frame", "tail_call", "early_exit", "variadic",
          "over_aligned", "recursive", "handler", "main", "_start"}


def functions_by_verdict(program):
    output = subprocess.run([BUILD / "tests/tools/step_and_unwind", program], env={}, text=True,
                            stdout=subprocess.PIPE, check=True).stdout
    functions = defaultdict(set)
    for line in set(output.splitlines()):
        verdict, function, _ = line.split()
        functions[verdict].add(function)
    return functions


def check(functions):
    assert functions["wrong"] == set()
    assert functions["misguessed"] | functions["unfinished"] <= WITHOUT_RULES
    assert functions["guessed"] & SHAPES == set()
    assert functions["right"] >= SHAPES


@pytest.mark.unsanitized
def test_through_the_loader_the_plt_and_the_vdso(compiled):
    need_program("ld.lld")  # whose PLT has no rules
    functions = functions_by_verdict(compiled("frame_shapes.c", "-fuse-ld=lld", "-Wl,-z,lazy"))
    check(functions)
    assert {"strlen@plt", "vfork@plt"} <= functions["right"]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ""),
    ("gcc", "-O0"),
    ("gcc", "-fno-omit-frame-pointer -fcf-protection"),
    ("gcc", "-fno-asynchronous-unwind-tables"),
    ("clang", ""),
])
def test_in_a_static_program(compiled, compiler, flags):
    program = compiled("frame_shapes.c", "-static", *flags.split(), compiler=compiler)
    check(functions_by_verdict(program))


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ""), slow("gcc", "-O0"), slow("gcc", "-Os -fcf-protection"), slow("clang", ""),
    ("musl-gcc", ""),
])
def test_without_any_table(compiled, folder, compiler, flags):
    program = compiled("frame_shapes.c", "-static", "-Wl,--no-eh-frame-hdr", *flags.split(),
                       compiler=compiler)
    functions = functions_by_verdict(without_tables(program, folder))
    assert functions["wrong"] | functions["misguessed"] | functions["unfinished"] == set()
    assert functions["guessed"] >= SHAPES - {"_start"}


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", slow("-static -no-pie -fno-pie -fcf-protection")])
def test_in_a_32_bit_program(compiled, flags):
    need_32_bit()
    functions = functions_by_verdict(compiled("frame_shapes.c", *M32, *flags.split()))
    assert functions["wrong"] <= {"_start"}  # it calls a label of its own, and is shown once
    proved = SHAPES | {"__kernel_vsyscall", "__kernel_sigreturn"}
    proved |= set() if "-static" in flags else {"strlen@plt"}
    assert functions["right"] >= proved
    assert not any(functions[kind] & proved for kind in ("guessed", "misguessed", "unfinished"))
