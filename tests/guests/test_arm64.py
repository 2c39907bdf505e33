"""Cairn is cross-built and records on arm64. What it and perf write there is read here."""
import os
import shutil
import subprocess

import pytest

from support.cut_stacks import assert_not_cut
from support.guest import SYSROOT, Guest, need_part
from support.heap import FAMILY, MAPPINGS, figures_of, leaks
from support.live import MAIN, passes_through, samples_in
from support.machine import BUILD, ROOT, need_program
from support.program import parse_folded, share
from support.runtimes.cpython import SCRIPTS, assert_own_view
from support.runtimes.go_stacks import PATHS, assert_whole, build_go
from support.waiting import assert_known_times

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

COMPILER = "aarch64-linux-gnu-gcc"
STEPS = {
    "bpf": "cairn record arm64_cases 60; cairn export -f folded --count -o folded",
    "perf": "echo 2 >/proc/sys/kernel/perf_event_paranoid\n"
            "su nobody -c 'cairn record arm64_cases 60'",
    "cycles": "cairn record --no-cgroup -e cycles --period 1000000 arm64_cases 60",
    "cycles_on_cpus": "cairn record -e cycles --period 1000000 arm64_cases 60",
    "deep": "cairn record -F 499 depth large 300 thread 60",
    "wall": "cairn record --wall known 1 1000",
    "heap": "cairn record --heap allocations leaks 20",
    "heap_probes": "cairn record --heap static_allocations waiting 20 </dev/null",
    "static": "chroot /static /cairn record /arm64_cases 60; mv /static/profile.cairn .",
    "static_bpf": "/static/cairn record --method bpf arm64_cases 60",
    "perf_data": "perf record -e cpu-clock:u -F 999 --call-graph dwarf --no-bpf-event "
                 "arm64_cases 60\n"
                 "perf script -F tid >listed",
}
GO_RELEASES = ["debian", "newest"]
STEPS |= {f"go_{release}_{case}": f"cairn record -F 3989 go_{release} {case}"
          for release in GO_RELEASES for case in PATHS}
RECORDINGS = ["bpf", "perf", "cycles", "perf_data", "static_bpf"]


def cross_build():
    """The ordinary program, which the static one is built from."""
    folder = BUILD / "arm64"
    need_part("sysroot")
    need_program(COMPILER)
    subprocess.run(["cmake", "-S", ROOT, "-B", folder,
                    "--toolchain", ROOT / "cmake/toolchains/aarch64.cmake",
                    "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O1"], check=True)
    subprocess.run(["cmake", "--build", folder, "-j", str(os.cpu_count()),
                    "-t", "cairn_static_program"], check=True)
    return folder / "cairn"


@pytest.fixture(scope="module")
def guest(module_folder, compiled):
    guest = Guest("arm64", module_folder)
    guest.install(cross_build(), SYSROOT / "usr/bin/perf", *(
        compiled(source, "-mbranch-protection=standard", compiler=COMPILER)
        for source in ("guests/arm64_cases.c", "recording/depth.c")))
    guest.copy(BUILD / "arm64/static/cairn", "static/cairn")
    guest.copy(compiled("guests/arm64_cases.c", "-static", compiler=COMPILER), "static/arm64_cases")
    guest.install(compiled("waiting/known.c", "-pthread", compiler=COMPILER))
    guest.install(compiled("heap/allocations.c", "-pthread", compiler=COMPILER))
    guest.copy(compiled("heap/allocations.c", "-pthread", "-static", compiler=COMPILER),
               "usr/bin/static_allocations")
    guest.install(*(build_go(release, module_folder / f"go_{release}", GOARCH="arm64", CC=COMPILER)
                    for release in GO_RELEASES))
    return guest


@pytest.fixture(scope="module")
def steps(guest):
    return guest.run(STEPS, seconds=600)


@pytest.fixture(scope="module", params=RECORDINGS)
def stacks(request, guest, steps):
    step = steps[request.param].check()
    assert step.stdout == "signed\n"
    source = ["perf.data", "--sysroot", guest.root] if request.param == "perf_data" else []
    return step.cairn.stacks("--no-kernel", "--no-inline", *source)


def assert_all_end_in(stacks, *frames):
    """Every stack that holds the last of the frames has come by exactly the others."""
    found = {stack: count for stack, count in stacks.items() if frames[-1] in stack}
    assert sum(found.values()) > 30, stacks
    for stack in found:
        assert stack[1] == "_start" and stack[-len(frames):] == frames, stack


@pytest.mark.parametrize("method", ["bpf", "perf"])
def test_the_best_method_allowed_is_used_and_no_stack_is_cut(steps, method):
    info = steps[method].check().cairn.json("info")
    assert (info["arch"], info["facts"]["method"], info["lost"]) == ("aarch64", method, 0)
    assert_not_cut(steps[method].cairn.stacks())


def test_the_static_program_records_in_an_empty_chroot(steps):
    assert_all_end_in(steps["static"].check().cairn.stacks("--no-kernel", "--no-inline"),
                      "main", "calls_leaf", "leaf")


def test_waits_stand_under_their_stacks(steps):
    step = steps["wall"].check()
    assert "polled" not in step.stderr
    assert_known_times(step.cairn, step.stdout)


def test_a_leaf_has_its_caller(stacks):
    assert_all_end_in(stacks, "main", "calls_leaf", "leaf")


def test_a_return_address_is_found_signed_or_not_and_saved_or_not(stacks):
    assert_all_end_in(stacks, "main", "calls_late_saver", "late_saver")


def test_a_handler_leads_to_the_interrupted_code(stacks):
    whole = samples_in(stacks, *MAIN, "interrupted", "raise", "handler", "spin")
    assert whole == samples_in(stacks, "spin") > 30, stacks


def test_the_vdso_is_passed(stacks):
    def is_below_libc(stack):
        return passes_through(stack[:-1], *MAIN, "reads_clock", "clock_gettime")

    assert share(stacks, is_below_libc) > 0.05, stacks  # 0.16, with a deviation of 0.016
    assert_not_cut(stacks)


def test_equal_times_get_equal_shares(stacks):
    for function in ("calls_leaf", "calls_late_saver", "interrupted", "reads_clock"):
        assert share(stacks, function) == pytest.approx(0.25, abs=0.05)


def test_cycles_on_whole_cpus_have_the_same_total(steps):
    """Shares are not compared: in one such run of six, QEMU's PMU stops interrupting."""
    on_cpus, on_threads = (steps[name].check().cairn for name in ("cycles_on_cpus", "cycles"))
    assert on_cpus.json("report")["weight"] == pytest.approx(on_threads.json("report")["weight"],
                                                             rel=0.15)


def test_the_vdso_and_the_kernel_are_named(steps):
    functions = steps["bpf"].check().cairn.json("report")["functions"]
    names = {(function["module"], function["name"]) for function in functions}
    assert ("[vdso]", "__kernel_clock_gettime") in names
    assert ("[kernel]", "el0_svc") in names


def test_cycles_are_the_event(steps):
    event, = steps["cycles"].check().cairn.json("info")["events"]
    assert event["name"] == "cycles"
    assert event["weight"] == pytest.approx(event["counted"], rel=0.1)


def test_a_deep_recursion_in_a_thread_is_whole(steps):
    stacks = steps["deep"].check().cairn.stacks("--focus", "spin")
    assert sum(stacks.values()) > 10
    assert all(stack.count("large") == 300 and "descend" in stack for stack in stacks)
    assert share(stacks, "[truncated]") == share(stacks, "[broken]") == 0


def test_both_machines_read_the_same_from_one_file(steps):
    step = steps["bpf"].check()
    assert step.cairn.stacks() == parse_folded(step.read("folded"))


def test_perf_data_has_as_many_samples_as_perf_lists(guest, steps):
    step = steps["perf_data"].check()
    info = step.cairn.json("info", "perf.data", "--sysroot", guest.root)
    assert info["samples"] == len(step.read("listed").split()) > 100


@pytest.mark.parametrize("case", PATHS)
@pytest.mark.parametrize("release", GO_RELEASES)
def test_gos_switches_of_stacks(steps, release, case):
    assert_whole(steps[f"go_{release}_{case}"].check().cairn, case)


@pytest.mark.parametrize("name, expected", [("heap", leaks(20)),
                                            ("heap_probes", {**leaks(20), **FAMILY, **MAPPINGS})])
def test_the_heap_is_traced_with_whole_stacks(steps, name, expected):
    cairn = steps[name].check().cairn
    assert figures_of(cairn.json("heap"), expected) == expected
    assert cairn.json("info", "-e", "alloc_space", "--focus", "churn")["stacks"]["complete"] == 100


def test_python_stacks_are_those_that_it_sees(folder):
    """The sysroot has Debian's Python, on which perf depends."""
    guest = Guest("arm64", folder)
    guest.install(cross_build(), SYSROOT / "usr/bin/python3.11")
    library = "usr/lib/python3.11"
    shutil.copytree(SYSROOT / library, guest.root / library, symlinks=True)
    guest.install(*(SYSROOT / library).glob("lib-dynload/_ctypes.*"))
    guest.copy(SCRIPTS / "still.py", "still.py")
    record = "cairn record -F 499 python3.11 -S /still.py 0.2 spin 5"
    steps = guest.run({"bpf": record, "perf": "echo 2 >/proc/sys/kernel/perf_event_paranoid\n"
                                              f"su nobody -c '{record}'"}, seconds=600)
    for method, step in steps.items():
        step.check().cairn.privileged = method == "bpf"
        assert_own_view(step.cairn, step.stdout)
