"""Ranges of time, intervals, and the heap in other commands and formats."""
import pytest

from support.heap import EXACT, MIB, figures_of, leaks, sites_of
from support.program import Cairn
from support.writers.pprof_files import go_pprof_totals
from support.writers.sysprof import Sysprof

STEPS = 60


@pytest.fixture(scope="module")
def recorded(module_folder, allocations):
    """The same run as one file, profile.cairn, and as the intervals of `folder`."""
    cairn = Cairn(module_folder)
    cairn.record(*EXACT, allocations, "phases", STEPS)
    cairn.record(*EXACT, "--every", 0.1, "-o", "folder", allocations, "phases", STEPS)
    return cairn


def live(cairn, *arguments):
    sites = sites_of(cairn.json("heap", *arguments))
    return {name: site["inuse_space"] for name, site in sites.items() if site["inuse_space"]}


@pytest.mark.parametrize("source", ["profile.cairn", "folder"])
def test_the_whole_has_each_block_once(recorded, source):
    heap = recorded.json("heap", source)
    assert figures_of(heap) == {"early": (3 * MIB, 1, 0), "cache": (40 * MIB, 1, 40 * MIB),
                                "spike": (50 * MIB, 1, 0), "drip": (600000, STEPS, 600000)}
    assert heap["peak_space"] == 90 * MIB + 200000 and heap["inuse_objects"] == STEPS + 1


@pytest.mark.parametrize("source", ["profile.cairn", "folder"])
def test_a_range_has_what_was_allocated_in_it_and_lives_at_its_end(recorded, source):
    peak_ns = recorded.json("heap", source)["peak_ns"]
    before, after = (f"{peak_ns // 10**7 * 10 + step}ms" for step in (-50, 50))
    first = live(recorded, source, "--to", before)
    assert (first["early"], first["cache"]) == (3 * MIB, 40 * MIB) and first["drip"] < 200000
    later = recorded.json("heap", source, "--from", after)
    assert live(recorded, source, "--from", after) == {"drip": later["alloc_space"]}
    assert 0 < later["alloc_space"] < 400000
    assert later["peak_space"] == 40 * MIB + 600000
    between = live(recorded, source, "--from", before, "--to", after)
    assert first["drip"] + between["drip"] + later["inuse_space"] == 600000


def test_each_interval_knows_what_is_live(recorded):
    files = sorted((recorded.folder / "folder").glob("*.cairn"))
    heaps = [live(recorded, file) for file in files]
    heaps = heaps[next(i for i, heap in enumerate(heaps) if "drip" in heap):]
    drips = [heap["drip"] for heap in heaps]
    assert len(heaps) >= 5 and all(heap["cache"] == 40 * MIB for heap in heaps)
    assert drips == sorted(drips) and drips[0] < drips[-1] == 600000
    assert live(recorded, files[-4], files[-2]) == heaps[-2]
    stacks = recorded.stacks("-e", "inuse_space", "--focus", "cache", files[-2])
    assert [stack[-3:] for stack in stacks] == [("main", "phases", "cache")]


def test_an_export_keeps_the_history_or_else_the_answer(recorded):
    recorded.run("export", "-o", "whole.cairn", "folder")
    for selection in ([], ["--from", "0.3"]):
        assert recorded.json("heap", "whole.cairn", *selection) == recorded.json(
            "heap", "folder", *selection)
    recorded.run("export", "-o", "part.cairn", "--from", "0.4", "folder")
    assert recorded.json("heap", "part.cairn") == recorded.json("heap", "folder", "--from", "0.4")


def test_every_command_takes_the_events(recorded):
    for event, total in {"peak_space": 90 * MIB + 200000, "inuse_space": 40 * MIB + 600000,
                         "inuse_objects": STEPS + 1, "temporary_objects": 1}.items():
        assert recorded.json("report", "-e", event)["weight"] == total
        folded = recorded.run("export", "-f", "folded", "-e", event).stdout.splitlines()
        assert sum(int(line.split()[-1]) for line in folded) == total
    for command in (["tree"], ["callers", "drip"], ["annotate", "drip"], ["samples"]):
        assert "drip" in recorded.run(*command, "-e", "inuse_space").stdout
    for name in ("speedscope", "firefox", "callgrind", "svg"):
        assert "drip" in recorded.run("export", "-f", name, "-e", "inuse_space").stdout


def test_pprof_gets_its_usual_sample_types(recorded):
    recorded.run("export", "-o", "heap.pb.gz")
    totals = go_pprof_totals(recorded.folder / "heap.pb.gz")
    heap = recorded.json("heap")
    assert {name: total for name, total in totals.items() if "cpu" not in name} == {
        f"{event}/{'bytes' if 'space' in event else 'count'}": heap[event]
        for event in ("alloc_objects", "alloc_space", "inuse_objects", "inuse_space", "peak_space",
                      "temporary_objects")}
    assert figures_of(recorded.json("heap", "heap.pb.gz")) == figures_of(heap)


def test_sysprof_gets_allocations_and_their_frees(recorded, compiled):
    recorded.run("export", "-o", "heap.syscap")
    frames = Sysprof(compiled).read(recorded.folder / "heap.syscap", "allocation")
    sizes = [frame[4] for frame in frames]  # a free has none, and follows its block
    heap = recorded.json("heap")
    assert sum(sizes) == heap["alloc_space"]
    assert sum(size for size, after in zip(sizes, [*sizes[1:], 1]) if after) == heap["inuse_space"]


def test_diff_marks_a_leak_that_has_grown(cairn, allocations):
    for name, rounds in {"old.cairn": 3, "same.cairn": 3, "new.cairn": 4}.items():
        cairn.record("--heap", "-o", name, allocations, "leaks", rounds)
    gate = ("diff", "-e", "inuse_space", "--fail-above", 10, "old.cairn")
    cairn.run(*gate, "same.cairn")
    assert "+33.3%" in cairn.run(*gate, "new.cairn", status=1).stdout


def test_waiting_time_goes_beside_the_heap(cairn, allocations):
    cairn.record("--heap", "--wall", allocations, "leaks", 5)
    assert figures_of(cairn.json("heap")) == leaks(5)
    assert cairn.json("report")["event"] == "cpu-clock + waiting"
