"""Fresh recordings by perf, read by Cairn and by perf itself."""
import os
import re
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

from support.machine import IS_ROOT, need_program, need_recording_perf
from support.program import parse_folded, share

PYTHON_SOURCE = """
import json, time
def work(depth):
    return sorted(map(work, [depth - 1] * 2))[0] if depth else len(json.dumps([time.time()] * 9))
while time.process_time() < 0.4:
    work(9)
"""
FRAME = re.compile(r"^\s+([0-9a-f]+) (.*) \((.*)\)$", re.M)
KERNEL_START = 1 << 63
ENTRIES = {"_start", "clone3", "__clone3", "__GI___clone3", "__clone", "clone", "__GI___clone"}

Frame = namedtuple("Frame", "address name path")


def perf_record(*options):
    return [need_recording_perf(), "record", "-qN", "--no-bpf-event", "-e", "cpu-clock", "-F",
            "999", *options]


def record(folder, *options):
    subprocess.run(perf_record("-o", "perf.data", *options), cwd=folder, check=True)
    return folder / "perf.data"


def perf_script(path, *options):
    command = [need_program("perf"), "script", "-i", path, "--no-inline", "--no-demangle", *options]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)


def perfs_stacks(path):
    """In time order, innermost first."""
    text = perf_script(path, "--max-stack", "4096", "-F", "tid,ip,sym,dso")
    return [[Frame(int(address, 16), name, module) for address, name, module in FRAME.findall(part)]
            for part in re.split(r"^ *\d+ *$", text, flags=re.M)[1:]]


def code_bias(path):
    """An ELF address in the file's code, less its offset in the file."""
    if not path.startswith("/"):
        return 0
    segments = subprocess.check_output([need_program("readelf"), "-lW", path], text=True)
    offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E ", segments).groups()
    return int(address, 16) - int(offset, 16)


@pytest.mark.parametrize("workload", ["main thread", "other thread", "too deep", "python"])
def test_frames_equal_perfs_wherever_it_completes(cairn, depth, workload):
    command = {
        "main thread": [depth, "small", "40", "main", "150"],
        "other thread": [depth, "large", "3", "thread", "150"],
        "too deep": [depth, "large", "30", "main", "150"],
        "python": [sys.executable, "-c", PYTHON_SOURCE],
    }[workload]
    path = record(cairn.folder, "--call-graph", "dwarf", "--", *command)
    theirs = perfs_stacks(path)
    ours = cairn.json("samples", "--no-inline", path)["samples"]
    assert len(ours) == len(theirs) > 50
    biases = {module: code_bias(module) for module in {f.path for stack in theirs for f in stack}}

    # perf also stops at the clone3 that a parent calls, which is no entry.
    completed = [(stack, sample) for stack, sample in zip(theirs, ours)
                 if len(stack) > 2 and stack[-1].name in ENTRIES
                 and stack[-3].address < KERNEL_START]
    for stack, sample in completed:
        assert sample["end"] == "complete"
        assert len(sample["frames"]) == len(stack)
        for expected, frame in zip(stack, sample["frames"]):
            # perf shows offsets in the file, and a caller by the byte before its return address.
            assert int(frame["address"], 16) - expected.address - biases[expected.path] in (0, 1)
            if expected.address < KERNEL_START:
                assert frame["module"] == Path(expected.path).name
            if expected.path == str(depth):
                assert frame["name"] == expected.name.split(".")[0]
    if workload == "too deep":
        assert sum(sample["end"] == "truncated" for sample in ours) > 0.8 * len(ours)
    else:
        assert len(completed) > len(theirs) / 4


@pytest.mark.parametrize("options", [[], ["-z"], ["--buildid-mmap"]])
def test_perf_records_into_a_pipe(cairn, depth, options):
    command = perf_record("-o", "-", "--call-graph", "dwarf", *options, "--", depth, "small", "2",
                          "main", "150")
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=cairn.folder) as perf:
        result = cairn.run("export", "--count", "-", stdin=perf.stdout)
    assert not result.stderr
    whole = ("main", "descend", "small", "small", "spin")
    assert share(parse_folded(result.stdout),
                 lambda stack: stack[1] == "_start" and stack[4:9] == whole) > 0.8


def test_several_events_with_changing_periods_have_perfs_totals(cairn):
    path = record(cairn.folder, "-z", "-e", "page-faults", "-g", "--", sys.executable, "-c",
                  "for _ in range(20): b'x' * 40_000_000")
    periods = {}
    for line in perf_script(path, "-G", "-F", "event,period").splitlines():
        period, name = line.split()
        periods.setdefault(name[:-1], []).append(int(period))
    assert len(periods) == 2 and max(len(set(each)) for each in periods.values()) > 1
    assert {e["name"]: (e["samples"], e["weight"]) for e in cairn.json("info", path)["events"]} == {
        name: (len(each), sum(each)) for name, each in periods.items()}


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_kernel_frames_have_perfs_names(cairn):
    path = record(cairn.folder, "-g", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=64",
                  "count=300000", "status=none")
    ours = cairn.json("samples", "--no-inline", path)["samples"]
    pairs = [(expected.name.split(".")[0], frame["name"].split(".")[0])
             for stack, sample in zip(perfs_stacks(path), ours)
             for expected, frame in zip(stack, sample["frames"])
             if expected.address >= KERNEL_START and expected.name != "[unknown]"]
    if not pairs:
        pytest.skip("this kernel hides its addresses")
    assert ("vfs_read", "vfs_read") in pairs
    # The rest are other names for the same address.
    assert sum(a == b for a, b in pairs) > 0.7 * len(pairs)


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_without_a_build_id_only_this_machines_kernel_is_named(cairn):
    if Path("/proc/sys/kernel/kptr_restrict").read_text() == "2\n":
        pytest.skip("this kernel hides its addresses")
    path = record(cairn.folder, "-g", "--no-buildid", "--", "dd", "if=/dev/zero", "of=/dev/null",
                  "bs=64", "count=300000", "status=none")
    assert "vfs_read_[k]" in cairn.run("export", path).stdout
    release = os.uname().release.encode()
    path.write_bytes(path.read_bytes().replace(release, b"x" * len(release)))
    assert "vfs_read" not in cairn.run("export", path).stdout
