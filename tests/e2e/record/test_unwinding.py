"""Recorded stacks are whole, however the binary is laid out and wherever its time goes."""
import os
import platform
import re
import shutil
import subprocess
from collections import Counter

import pytest

from support.machine import PROGRAMS, need_program
from support.marks import slow_as_root
from support.program import share

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="holds x86-64 assembly")
CHAIN = "unwinding/chain.c"


def record(anyone, *command, rate_hz=1999):
    """Samples by their user frames, outermost first."""
    anyone.record("-F", rate_hz, *command)
    stacks = Counter()
    for stack, count in anyone.stacks("--no-inline").items():
        stacks[tuple(frame for frame in stack[1:] if not frame.endswith("_[k]"))] += count
    return stacks


def callers_of(stacks, function):
    """The distinct stacks that lead to a function."""
    found = {stack[:stack.index(function)] for stack in stacks if function in stack}
    assert found, stacks
    return found


def below_main(stack):
    """Checks the way from the entry to main, and gives the rest."""
    assert stack[0] == "_start" and stack.index("main") == 3, stack
    return stack[4:]


def assert_path(stacks, *path):
    """All samples in the last function came from main by this path, and are most of the run."""
    assert {below_main(stack) for stack in callers_of(stacks, path[-1])} == {path[:-1]}
    assert share(stacks, path[0]) > 0.5


def assert_chain(anyone, program):
    assert_path(record(anyone, program), "mid", "spin")


def objcopy(*arguments):
    subprocess.run([need_program("llvm-objcopy"), *arguments], check=True)


@slow_as_root
@pytest.mark.parametrize("flags", [
    "",
    "-fuse-ld=lld",
    "-fuse-ld=lld -no-pie",
    "-fuse-ld=gold",
    "-DLARGE_BSS -no-pie -Wl,--section-start=.far_text=0x2000000",
    "-static",
    "-static-pie",
    "-fno-asynchronous-unwind-tables",
    "-fno-asynchronous-unwind-tables -gz",
])
def test_layouts(anyone, compiled, flags):
    if "lld" in flags:
        need_program("ld.lld")
    assert_chain(anyone, compiled(CHAIN, *flags.split()))


def test_library_whose_first_segment_is_not_at_zero(anyone, compiled):
    library = compiled(CHAIN, "-DONLY_MID", "-shared", "-fPIC", "-Wl,-Ttext-segment=0x30000000")
    assert_chain(anyone, compiled(CHAIN, "-DONLY_MAIN", str(library)))


def test_no_section_headers(anyone, compiled, folder):
    objcopy("--strip-sections", compiled(CHAIN, "-rdynamic"), folder / "bare")
    stacks = record(anyone, "./bare")
    (hottest, _), = stacks.most_common(1)
    mid, spin = below_main(hottest)
    assert mid == "mid" and re.fullmatch(r"bare\+0x[0-9a-f]+", spin)
    assert share(stacks, lambda stack: stack[:len(hottest)] == hottest) > 0.5


def test_rules_only_in_the_debug_file(anyone, compiled, folder):
    program = compiled(CHAIN, "-fno-asynchronous-unwind-tables")
    objcopy("--only-keep-debug", program, folder / "chain.debug")
    objcopy("--strip-all", f"--add-gnu-debuglink={folder}/chain.debug", program, folder / "chain")
    stacks = record(anyone, "./chain")
    assert_path(stacks, "mid", "spin")
    assert anyone.json("info")["stacks"]["guessed"] < sum(stacks.values()) / 10


@pytest.mark.slow
@x86_64_only
@pytest.mark.unsanitized
def test_three_million_rows(anyone, compiled):
    assert_path(record(anyone, compiled("unwinding/many_rows.c", "-g0")), "mid", "long_function")


@pytest.fixture
def case(anyone, compiled):
    if platform.machine() != "x86_64":
        pytest.skip("holds x86-64 assembly")
    return lambda name, *flags, **options: record(
        anyone, compiled("unwinding/cases.c", *flags), name, **options)


def test_assembly_borrows_no_neighbours_rule(case, anyone):
    stacks = case("assembly")
    assert share(stacks, "bare") > 0.5
    assert share(stacks, "neighbour") == 0
    in_bare = sum(count for stack, count in stacks.items() if "bare" in stack)
    counts = anyone.json("info")["stacks"]
    assert counts["guessed"] + counts["broken"] + counts["truncated"] >= in_bare


def test_signal_at_a_functions_first_instruction(case):
    assert_path(case("in_handler"), "in_handler", "traps_at_once", "__restore_rt", "spin_and_exit",
                "spin")


def test_handler_on_another_stack(case, anyone):
    """Without privilege the kernel copies only one stack, and this code has no frame pointers."""
    stacks = case("on_another_stack")
    path = ("traps_at_once", "__restore_rt", "spin_and_exit")
    if anyone.privileged:
        assert_path(stacks, "on_another_stack", *path, "spin")
    else:
        assert callers_of(stacks, "spin") == {("[truncated]", *path)}


def test_call_as_the_last_instruction(case):
    assert_path(case("no_return"), "no_return", "ends_in_a_call", "spin_and_exit", "spin")


def test_prologues_epilogues_and_over_aligned_frames(case):
    stacks = case("prologues", rate_hz=9999)
    assert_path(stacks, "prologues", "short_calls", "aligned")
    assert_path(stacks, "prologues", "short_calls", "pushes")


def test_vfork(case):
    for _ in range(20):  # without the kernel's part, few samples fall on its ten instructions
        stacks = case("vforks", rate_hz=9999)
        in_vfork = [stack for stack in stacks if stack and stack[-1].endswith("vfork")]
        if in_vfork:
            break
    assert {below_main(stack)[:-1] for stack in in_vfork} == {("vforks",)}


@pytest.mark.parametrize("flags", [(), ("-fuse-ld=lld",)])
def test_plt_stub(case, flags):
    assert_path(case("stubs", "-Wl,-z,norelro", *flags), "stubs", "strlen@plt")


def test_vdso(case, anyone):
    stacks = case("clocks")
    assert share(stacks, lambda stack: stack[:1] == ("_start",) and "clocks" in stack) > 0.8
    in_vdso = [function["name"] for function in anyone.json("report")["functions"]
               if "vdso" in function["module"]]
    assert any("clock_gettime" in name for name in in_vdso), in_vdso
    for name in in_vdso:
        assert all(stack[0] == "_start" for stack in stacks if name in stack)


def test_fiber_ends_at_its_entry(case):
    assert callers_of(case("fiber"), "spin") == {("__start_context", "fiber_main")}


@x86_64_only
def test_fiber_without_symbols(anyone, compiled, folder):
    shutil.copy(compiled("unwinding/cases.c", "-static", "-s"), folder / "bare")
    (hottest, _), = record(anyone, "./bare", "fiber").most_common(1)
    assert len(hottest) == 3 and all(frame.startswith("bare+0x") for frame in hottest), hottest


def test_generated_code_with_frame_pointers(case, anyone):
    stacks = case("generated")
    (caller, _), = {below_main(stack) for stack in callers_of(stacks, "spin")}
    assert caller == "generated"
    assert anyone.json("info")["stacks"]["guessed"] >= share(stacks, "spin") * stacks.total() - 1


def test_loader_before_main(anyone):
    stacks = record(anyone, "sh", "-c", f"{shutil.which('true')};" * 150, rate_hz=9999)
    in_loader = Counter({stack: count for stack, count in stacks.items() if "dl_main" in stack})
    assert in_loader.total() > 20
    assert share(in_loader, lambda stack: stack[:2] == ("_start", "_dl_start")) > 0.9
    assert {stack[0] for stack in in_loader} <= {"_start", "[truncated]"}


@pytest.fixture(scope="module")
def go_program(session_folder):
    def build(*flags):
        output = session_folder / f"goroutines{len(flags)}"
        source = PROGRAMS / "unwinding/goroutines.go"
        subprocess.run([need_program("go"), "build", *flags, "-o", output, source], check=True,
                       env={**os.environ, "GOCACHE": str(session_folder / "go-cache")})
        return output

    return build


def test_goroutines_are_complete_and_so_are_their_clocks(anyone, go_program):
    stacks = record(anyone, "env", "GODEBUG=asyncpreemptoff=1", go_program())
    assert callers_of(stacks, "main.spin") == {
        ("runtime.goexit", "runtime.main", "main.main", "main.repeat"),
        ("runtime.goexit", "main.main.func1", "main.repeat")}
    assert callers_of(stacks, "time.now") == {
        ("runtime.goexit", "runtime.main", "main.main", "main.repeat", "main.clocks", "time.Now")}
    assert share(stacks, "[broken]") < 0.05


def test_stripped_go_is_named_by_its_runtimes_table(cairn, go_program):
    stacks = record(cairn, "env", "GODEBUG=asyncpreemptoff=1", go_program("-ldflags=-s -w"))
    assert {stack[:2] for stack in callers_of(stacks, "main.spin")} == {
        ("runtime.goexit", "runtime.main"), ("runtime.goexit", "main.main.func1")}


@x86_64_only
def test_frame_pointers_that_lead_to_no_code_give_no_frames(anyone, compiled):
    stacks = record(anyone, "--method", "fp", compiled("unwinding/false_chain.c"))
    assert callers_of(stacks, "spin") == {("[broken]",)}
    breaks = anyone.run("info").stdout.split("Where walks broke:")[1]
    assert re.search(r"\d  false_chain +needs frame pointers", breaks), breaks
