"""32-bit x86 programs on a 64-bit kernel, live and in perf.data."""
import os
import subprocess

import pytest

from support.live import need_bpf, passes_through, samples_in
from support.machine import M32, need_32_bit, need_program, need_recording_perf, need_root
from support.program import share

# The calls that each case of the program makes, which must hang under the entry.
PATHS = {
    "plain": ("_start", "main", "work", "spin"),
    "signal": ("_start", "main", "signalled", "raise", "handler", "work", "spin"),
    "rt_signal": ("_start", "main", "signalled", "raise", "handler", "work", "spin"),
    "clocks": ("_start", "main", "clocks"),
    "thread": ("work", "spin"),
    "fiber": ("handler", "work", "spin"),
}
PATHS |= {"signal_aside": PATHS["signal"], "rt_signal_aside": PATHS["signal"]}


@pytest.fixture
def program(compiled):
    need_32_bit()
    return lambda *flags: compiled("unwinding/portable.c", *M32, "-pthread", *flags)


def assert_whole(cairn, path, *files):
    samples = cairn.json("samples", "--no-inline", *files)["samples"]
    names = [[frame["name"] for frame in reversed(sample["frames"])] for sample in samples]
    inside = [(sample["end"], passes_through(stack, *path))
              for sample, stack in zip(samples, names) if path[-1] in stack]
    assert len(inside) > len(samples) / 2
    assert set(inside) == {("complete", True)}


@pytest.mark.parametrize("case", PATHS)
def test_by_bpf(cairn, program, case):
    need_bpf(cairn)
    cairn.record("--method", "bpf", program(), case)
    assert_whole(cairn, PATHS[case])


@pytest.mark.parametrize("flags", [(), ("-static",)])
@pytest.mark.parametrize("case", ["rt_signal", "clocks"])
def test_without_privilege(unprivileged, program, case, flags):
    unprivileged.record(program(*flags), case)
    assert_whole(unprivileged, PATHS[case])


def test_by_frame_pointers(cairn, program):
    cairn.record("--method", "fp", program("-fno-omit-frame-pointer"), "plain")
    assert share(cairn.stacks(), lambda stack: passes_through(stack, "main", "work", "spin")) > 0.5


def test_system_calls_pass_through_the_vdso(cairn, program):
    need_root()
    cairn.record(program(), "system_calls")
    assert_whole(cairn, ("_start", "__kernel_vsyscall"))
    assert share(cairn.stacks(), lambda stack: passes_through(
        stack, "main", "system_calls", "getppid", "__kernel_vsyscall")) > 0.5


@pytest.mark.parametrize("user", ["cairn", "unprivileged"])
def test_waits(request, program, user):
    cairn = request.getfixturevalue(user)
    cairn.record("--wall", program(), "sleeps")
    assert samples_in(cairn.stacks(), "_start", "main", "sleeps", "usleep", "__kernel_vsyscall")


def test_perf_data_has_perfs_names_and_not_the_64_bit_vdsos(cairn, program):
    home = {**os.environ, "HOME": str(cairn.folder)}
    subprocess.run([need_recording_perf(), "record", "-q", "--no-bpf-event", "-e", "cpu-clock",
                    "--call-graph", "dwarf", "--", "env", program(), "clocks"], cwd=cairn.folder,
                   env=home, check=True)
    listed = subprocess.check_output([need_program("perf"), "buildid-list"], cwd=cairn.folder,
                                     env=home, text=True)
    modules = cairn.json("info", "perf.data", env=home)["modules"]
    assert any(f"{module['build_id']} [vdso32]" in listed for module in modules
               if module["build_id"]), listed
    assert_whole(cairn, PATHS["clocks"], "perf.data", "--debug-dir", ".debug")
