"""Code without unwind tables, code that is not mapped plainly from its file, and a jitdump's."""
import json
import os
import platform
import subprocess

import pytest

from support.live import MAIN, finish, passes_through, proceed, recording, running
from support.machine import M32, TOOLS, need_32_bit, need_recording_perf
from support.marks import slow_as_root, slow_unprivileged
from support.program import share

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="holds x86-64 code")


def share_through(cairn, *frames, file="profile.cairn"):
    return share(cairn.stacks("--no-inline", file), lambda stack: passes_through(stack, *frames))


def assert_known_shares(cairn, program):
    used = json.loads(cairn.record("-F", 2999, program).stdout)
    for name, amount in used.items():
        assert share_through(cairn, *MAIN, name) == pytest.approx(amount / sum(used.values()),
                                                                  abs=0.08)
    walks = cairn.json("info")["stacks"]
    assert walks["broken"] <= walks["complete"] / 100
    return walks


@slow_as_root
@pytest.mark.parametrize("compiler, flags", [("gcc", "-DGMP -lgmp"), ("musl-gcc", "-static")])
def test_libraries_without_tables(anyone, compiled, compiler, flags):
    program = compiled("unwinding/without_tables.c", "-DSPIN_MS=400", *flags.split(),
                       compiler=compiler)
    walks = assert_known_shares(anyone, program)
    assert walks["guessed"] > walks["complete"] / 2


def test_a_table_that_leaves_out_a_push(cairn, compiled):
    """As that of memcpy() in the 32-bit C library does."""
    need_32_bit()
    assert_known_shares(cairn, compiled("unwinding/without_tables.c", "-DSPIN_MS=400", *M32))


@x86_64_only
def test_a_stripped_routine_is_one_row(cairn, compiled):
    def rows(*flags):
        cairn.record(compiled("unwinding/without_tables.c", "-DSPIN_MS=400", "-static", *flags,
                              compiler="musl-gcc"))
        report = cairn.json("report", "--no-inline", "--no-kernel")
        return sum(row["self"] > report["weight"] / 50 for row in report["functions"])

    assert rows("-s") == pytest.approx(rows(), abs=3)


@x86_64_only
def test_zeros_between_stripped_routines(cairn, compiled):
    cairn.record(compiled("unwinding/small_routines.c", "-s"))
    report = cairn.json("report", "--no-kernel")
    assert sum(row["self"] > report["weight"] / 4 for row in report["functions"]) == 2


def test_32_bit_callees_that_pop_their_arguments(cairn, compiled):
    need_32_bit()
    cairn.record(compiled("unwinding/small_routines.c", *M32, "-g0",
                          "-fno-asynchronous-unwind-tables"))
    stacks = cairn.stacks("--focus", "make_pair")
    assert stacks.total() > 30
    assert all(passes_through(stack, *MAIN, "use_pairs") for stack in stacks)


@pytest.fixture
def moved(compiled):
    return compiled("unwinding/moved_code.c", "-DSPIN_MS=400")


def test_moved_code_keeps_its_tables_and_names(anyone, moved):
    anyone.record(moved, "copy")
    assert share_through(anyone, *MAIN, "outer", "inner") > 0.8


@pytest.mark.parametrize("flags", ["", "-fuse-ld=lld", "-Wl,-z,noseparate-code"])
def test_code_that_was_moved_before_attaching(cairn, compiled, flags):
    moved = compiled("unwinding/moved_code.c", "-DSPIN_MS=400", *flags.split())
    with running(moved, "copy", "wait") as target, recording(cairn, "-p", target.pid) as recorder:
        proceed(target)
        finish(recorder)
    assert share_through(cairn, *MAIN, "outer", "inner") > 0.8


def test_other_bytes_in_that_place_get_no_names(cairn, moved):
    cairn.record(moved, "other")
    assert share_through(cairn, "inner") == 0 and share_through(cairn, "[jit]_[j]") > 0.8


@pytest.mark.parametrize("host", ["data", "program"])
def test_a_library_inside_another_file(anyone, compiled, folder, host):
    loader = compiled("unwinding/packed.c", "-DSPIN_MS=300")
    library = compiled("unwinding/packed.c", "-DLIBRARY", "-shared", "-fPIC",
                       "-Wl,-e,packed_outer,--no-as-needed", "-lc")
    head = (loader.read_bytes() if host == "program" else b"PK").ljust(2**17, b"\0")
    (folder / "archive").write_bytes(head + library.read_bytes() + b"more")
    anyone.record(loader, "archive", len(head))
    assert share_through(anyone, *MAIN, "packed_outer", "packed_inner") > 0.8


THROUGH_DUMPED = (*MAIN, "made.up_[j]", "spin")


@slow_unprivileged
@x86_64_only
@pytest.mark.parametrize("mode, is_guessed", [("records", False), ("held", True)])
def test_a_jitdumps_code_needs_no_frame_pointer(anyone, compiled, mode, is_guessed):
    anyone.record(compiled("unwinding/dumped_code.c", "-DSPIN_MS=500"), mode)
    assert share_through(anyone, *THROUGH_DUMPED) > 0.9
    walks = anyone.json("info")["stacks"]
    assert (walks["guessed"] > walks["complete"] / 4) == is_guessed


@x86_64_only
def test_a_jitdump_beside_perf_data_and_injected_into_it(cairn, compiled):
    options = {"cwd": cairn.folder, "env": {**os.environ, "HOME": str(cairn.folder)}, "check": True}
    perf = need_recording_perf()
    subprocess.run([perf, "record", "-q", "--no-bpf-event", "-k1", "-e", "cpu-clock",
                    "--call-graph=dwarf", compiled("unwinding/dumped_code.c"), "records"],
                   **options)
    assert share_through(cairn, *THROUGH_DUMPED, file="perf.data") > 0.8
    subprocess.run([perf, "inject", "--jit", "-i", "perf.data", "-o", "injected.data"], **options)
    assert share_through(cairn, *MAIN, "made.up", "spin", file="injected.data") > 0.8


@pytest.mark.extended
def test_cpythons_trampolines(cairn):
    python = TOOLS / "python/3.13/bin/python3"
    if not python.exists():
        pytest.skip("CPython 3.13 is not installed; scripts/install-tools gets it")
    (cairn.folder / "job.py").write_text(
        "import os\ndef work():\n    for _ in range(30_000_000): pass\n"
        "work()\nos.unlink(f'/tmp/jit-{os.getpid()}.dump')\n")
    cairn.record(python, "-X", "perf_jit", "job.py")
    assert share(cairn.stacks("--interpreter-frames"), lambda stack: stack[1] == "_start" and any(
        frame.startswith("py::work:") for frame in stack)) > 0.8
