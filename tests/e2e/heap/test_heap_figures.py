"""What `record --heap` counts, against programs whose allocations are known."""
import math
import re
import statistics
import subprocess

import pytest

from support.heap import (ALLOCATORS, EXACT, FAMILY, MAPPINGS, MIB, OPERATORS, figures_of, leaks,
                          sites_of, with_allocator)
from support.live import passes_through, samples_in
from support.machine import PROGRAMS, need_program
from support.marks import slow


def test_a_small_program_is_exact_by_default(anyone, allocations):
    messages = anyone.record("--heap", allocations, "leaks", 1000).stderr
    heap = anyone.json("heap")
    assert figures_of(heap) == leaks(1000)
    assert [site["name"] for site in heap["sites"]] == ["cache", "churn", "leak"]
    assert (heap["peak_space"], heap["inuse_space"]) == (40 * MIB + 999 * 200 + 4000, 200000)
    assert [site["peak_space"] for site in heap["sites"]] == [40 * MIB, 4000, 999 * 200]
    assert [site["temporary_objects"] for site in heap["sites"]] == [0, 5000, 0]
    assert heap["exact"] and heap["alloc_space_margin"] == 0
    assert "heap: 59.3 MiB allocated" in messages
    text = anyone.run("heap").stdout
    assert "exact" in text and re.search(r"Not freed: 195 KiB in 1,000 blocks\n.*\n.* leak ", text)


def test_a_large_program_gets_estimates_with_margins_beside_its_cpu_time(anyone, allocations):
    anyone.record("--heap", allocations, "leaks", 100000)
    heap = anyone.json("heap")
    assert not heap["exact"] and heap["samples"] < 100000 and heap["lost"] == 0
    for name, (allocated, _, kept) in leaks(100000).items():
        site = sites_of(heap)[name]
        assert abs(site["alloc_space"] - allocated) <= 2.5 * site["alloc_space_margin"]
        assert abs(site["inuse_space"] - kept) <= 2.5 * site["inuse_space_margin"]
    assert 0 < heap["inuse_space_margin"] < 0.35 * heap["inuse_space"]
    assert sites_of(heap)["cache"]["peak_space"] == 40 * MIB
    assert sites_of(heap)["churn"]["temporary_objects"] == sites_of(heap)["churn"]["alloc_objects"]
    assert "+/-" in anyone.run("heap").stdout
    report = anyone.json("report")
    assert report["event"] == "cpu-clock" and report["weight"] > 0


def test_the_librarys_work_is_not_the_programs(anyone, allocations):
    anyone.record(*EXACT, "-F", 4999, allocations, "leaks", 30000)
    stacks = anyone.stacks()
    assert samples_in(stacks, "[profiler overhead]") > 10
    assert samples_in(stacks, "stack_sender_send") == 0


def test_what_drew_no_sample_is_not_called_exact(cairn, allocations):
    cairn.record("--heap", "--heap-period", "1G", allocations, "leaks", 1)
    heap = cairn.json("heap", "--focus", "leak")
    assert not heap["exact"] and abs(heap["inuse_space"] - 200) <= heap["inuse_space_margin"]
    cairn.record("--heap", allocations, "leaks", 20000)
    for selection in (["--focus", "cache"], ["--to", "0.001"]):
        assert not cairn.json("heap", *selection)["exact"]


def test_estimates_are_unbiased_and_within_their_margins(cairn, allocations):
    runs = 100
    sizes = [16 << i % 14 for i in range(200)]
    truths = {"small": (480000, 20000), "large": (2000000, 20), "mixed": (sum(sizes), 200)}
    cairn.record("--heap", "--heap-period", "64K", allocations, "seeds", runs)
    pids = [row["pid"] for row in cairn.json("info", "-e", "alloc_space")["processes"]]
    assert len(pids) == runs
    heaps = [sites_of(cairn.json("heap", "--process", pid)) for pid in pids]
    for name, truth in truths.items():
        for event, true in zip(("alloc_space", "alloc_objects"), truth):
            found = [heap[name][event] if name in heap else 0 for heap in heaps]
            error = statistics.stdev(found) / math.sqrt(runs)
            assert error > 0 and abs(statistics.mean(found) - true) < 5.5 * error, (name, event)
        sites = [heap[name] for heap in heaps if name in heap]
        covered = sum(abs(site["alloc_space"] - truth[0]) <= site["alloc_space_margin"]
                      for site in sites)
        assert covered >= 0.9 * runs, name
        spread = statistics.stdev(site["alloc_space"] for site in sites)
        assert statistics.median(site["alloc_space_margin"] for site in sites) < 6 * spread


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_way_to_allocate_counts_once(cairn, allocations, operators, allocator):
    script = f"{allocations} family; {allocations} mappings; {operators}"
    cairn.record(*EXACT, "sh", "-c", with_allocator(allocator) + script)
    expected = {**FAMILY, **MAPPINGS, **OPERATORS,
                "by_strdup": (14, 2, 7)}
    assert figures_of(cairn.json("heap"), expected) == expected


def test_threads_forks_and_execs_are_followed(anyone, allocations):
    anyone.record(*EXACT, allocations, "tasks")
    expected = {"in_thread": (12000000, 12000, 6000000), "in_child": (3 * 777, 3, 3 * 777),
                **leaks(10)}
    assert figures_of(anyone.json("heap"), expected) == expected
    threads = anyone.json("report", "-e", "alloc_space", "--focus", "in_thread", "--by", "thread")
    assert [row["self"] for row in threads["functions"]] == [500000] * 24


def test_a_process_that_has_ended_does_not_add_to_the_peak(cairn, allocations):
    cairn.record(*EXACT, "sh", "-c", f"{allocations} mappings; {allocations} mappings; :")
    site = sites_of(cairn.json("heap"))["through_malloc"]
    assert (site["peak_space"], site["inuse_space"]) == (16 * MIB, 32 * MIB)


def test_stacks_are_whole_when_deep_and_on_a_fiber(anyone, allocations):
    anyone.record(*EXACT, allocations, "stacks", 500)
    stacks = anyone.stacks("-e", "alloc_space", "--focus", "leak")
    assert sorted(stack.count("descend") for stack in stacks) == [2, 4, 501]
    for stack in stacks:
        assert stack[-1] == "leak"
        assert "on_fiber" in stack or passes_through(stack, "_start", "main", "descend")
    assert anyone.json("info", "-e", "alloc_space")["stacks"]["complete"] >= 3


def test_a_program_of_musl_is_traced(cairn, compiled):
    cairn.record(*EXACT, compiled("heap/allocations.c", compiler="musl-gcc"), "leaks", 9)
    assert figures_of(cairn.json("heap")) == leaks(9)


@pytest.mark.extended
def test_rust_is_charged_outside_its_standard_library(cairn):
    subprocess.run([need_program("rustc"), "-O", "-g", PROGRAMS / "heap/boxes.rs"], check=True,
                   cwd=cairn.folder)
    cairn.record("--heap", "./boxes")
    expected = {"boxes::forget": (5000, 1, 5000), "boxes::borrow": (8000, 1, 0)}
    assert figures_of(cairn.json("heap"), expected) == expected


@pytest.mark.parametrize("command", [["sed", "-E", "s/([a-z]+) ([a-z]+)/\\2 \\1/g", __file__],
                                     slow(["readelf", "-Wa", "/bin/sh"])], ids=["sed", "readelf"])
def test_exact_figures_are_valgrinds(cairn, command):
    command = [need_program(command[0]), *command[1:]]
    told = subprocess.run([need_program("valgrind"), "--run-libc-freeres=no", *command],
                          capture_output=True, text=True, check=True).stderr.replace(",", "")
    expected = re.search(r"in use at exit: (\d+) bytes in (\d+) blocks\n.* (\d+) allocs \d+ frees "
                         r"(\d+) bytes", told).groups()
    cairn.record(*EXACT, *command)
    heap = cairn.json("heap")
    events = ("inuse_space", "inuse_objects", "alloc_objects", "alloc_space")
    assert [heap[event] for event in events] == list(map(int, expected))
