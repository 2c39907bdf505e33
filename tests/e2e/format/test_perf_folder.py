"""The folder that perf record --threads writes."""
import subprocess

import pytest

from support.machine import need_recording_perf
from support.writers.perf_data import USER, PerfData

PID = 7
STACKS = {("old", "a+0x10"): 2, ("new", "b+0x10"): 3}


def write_folder(cairn, zstd=False, **options):
    """Each sample's name and mapping are in another file, and the last file starts earliest."""
    perf = PerfData()

    def samples(*times):
        return [perf.sample(time, PID, 0x1010, chain=[USER, 0x1010]) for time in times]

    parts = [[*samples(3, 12), perf.end_of_round(), perf.end_of_round(), *samples(13)], [],
             [perf.mapping(1, PID, 0x1000, 0x2000, 0, "/absent/a"), *samples(2),
              perf.name(10, PID, "new", is_exec=True),
              perf.mapping(11, PID, 0x1000, 0x2000, 0, "/absent/b"), *samples(14)]]
    if zstd:
        parts = [part and perf.compressed(part, 81, piece=50) for part in parts]
    return perf.folder(cairn.folder / "perf.data", [perf.name(0, PID, "old")], *parts, **options)


@pytest.mark.parametrize("zstd", [False, True])
def test_the_files_are_put_in_order_of_time(cairn, zstd):
    path = write_folder(cairn, zstd)
    assert cairn.stacks(path) == cairn.stacks(path / "data") == STACKS


def test_the_folder_of_a_perf_that_was_killed(cairn):
    path = write_folder(cairn, finished=False)
    assert cairn.stacks(path) == STACKS and "unfinished" in cairn.run("info", path).stderr


def test_a_cut_file_takes_nothing_from_the_others(cairn):
    part = write_folder(cairn) / "data.0"
    part.write_bytes(part.read_bytes()[:-1])
    assert cairn.stacks(part.parent) == {**STACKS, ("new", "b+0x10"): 2}
    assert "data.0: cut short at byte 176" in cairn.run("info", part.parent).stderr


def test_a_missing_file_is_named(cairn):
    (write_folder(cairn) / "data.0").unlink()
    assert "data.0" in cairn.refusal("info", "perf.data")


def test_no_output_replaces_one_of_the_files(cairn):
    part = write_folder(cairn) / "data.2"
    before = part.read_bytes()
    assert cairn.run("export", "-f", "folded", "-o", part, "perf.data", status=None).returncode
    assert part.read_bytes() == before


@pytest.mark.parametrize("options", [["-g"], ["-z", "--call-graph", "dwarf"]], ids=["fp", "zstd"])
def test_a_real_folder_has_the_samples_that_perf_finds(cairn, options):
    perf = need_recording_perf()
    work = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
    subprocess.run([perf, "record", "-qN", "--no-bpf-event", "-e", "cpu-clock:u", "-c", "1000000",
                    "--threads", *options, "sh", "-c", f"({work}) & {work}; wait"],
                   cwd=cairn.folder, check=True)
    tids = subprocess.check_output([perf, "script", "-G", "-F", "tid"], cwd=cairn.folder,
                                   stdin=subprocess.DEVNULL).split()
    samples = cairn.json("samples", "--no-inline", "perf.data")["samples"]
    assert tids and sorted(sample["tid"] for sample in samples) == sorted(map(int, tids))
