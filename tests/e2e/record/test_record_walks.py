"""Stacks that BPF walks by published rules are those that a full copy gives."""
from collections import Counter

import pytest
from pytest import approx

from support.live import MAIN, finish, need_bpf, proceed, running, samples_in, wait_until
from support.machine import need_program
from support.marks import slow
from support.program import parse_folded, share

EVERY_FAULT = "-e", "page-faults", "--period", 1

# Without its own pool, the interpreter takes its faults in many places.
PYTHON = """
import json, re, sys, time
print("ready", flush=True); sys.stdin.readline()
kept = []
def descend(depth):
    if depth:
        return sum(map(descend, [depth - 1]))
    kept.append(json.loads(json.dumps([{"id": n, "tags": [str(n)] * 4} for n in range(40)])))
    kept.append(re.findall(r"\\d+", repr(kept[-1])))
    return 1
for turn in range(600):
    descend(turn % 12); time.sleep(0.001)
"""


@pytest.fixture(autouse=True)
def with_bpf(cairn):
    need_bpf(cairn)


def weights(cairn, *arguments):
    return parse_folded(cairn.run("export", "-f", "folded", *arguments).stdout)


def test_stale_return_addresses_mislead_no_walk(cairn, compiled):
    cairn.record(*EVERY_FAULT, compiled("recording/stale_words.c"), 2000)
    stacks = {stack[stack.index("main"):]: count
              for stack, count in cairn.stacks("--focus", "fault").items()}
    assert set(stacks) == {("main", "dispatch", "large_outer", "small_inner", "fault"),
                           ("main", "dispatch", "small_outer", "large_inner", "fault")}
    # Only a quarter of such stacks would be copied, so most of these were walked.
    assert all(count > 1000 for count in stacks.values())
    assert sum(weights(cairn, "--focus", "fault").values()) == approx(4000, abs=20)


def native_stacks(cairn, file):
    stacks = Counter()
    for stack, count in cairn.stacks("--interpreter-frames", file).items():
        if "_start" in stack:
            stacks[tuple(frame for frame in stack if not frame.endswith("_[j]"))] += count
    return stacks


def test_each_fault_of_a_real_program_has_the_stack_of_its_full_copy(cairn, folder):
    with running(need_program("python3"), "-c", PYTHON) as target:
        recorders = [cairn.start("record", *EVERY_FAULT, "--method", method, "-o", method, "-q",
                                 "-p", target.pid, stderr=-1, text=True)
                     for method in ("bpf", "perf")]
        wait_until(lambda: (folder / "bpf").exists() and (folder / "perf").exists())
        proceed(target)
        for recorder in recorders:
            with recorder:
                finish(recorder)
    assert cairn.json("info", "bpf")["lost"] == 0
    walked, copied = (native_stacks(cairn, method) for method in ("bpf", "perf"))
    assert not copied - walked
    assert copied.total() > 1000 and len(copied) > 50


@pytest.mark.parametrize("shape", ["array", slow("recursion")])
def test_a_stack_of_megabytes_is_whole_and_gets_no_more_than_its_share(cairn, compiled, shape):
    cairn.record(compiled("recording/large_stack.c"), shape, 1000)
    stacks = weights(cairn, "--focus", "work")
    assert samples_in(stacks, *MAIN) > 0.99 * sum(stacks.values())
    assert share(stacks, "deep") == approx(0.5, abs=0.1)


def test_code_that_is_replaced_by_its_like_gets_no_false_caller(cairn, compiled):
    """The two libraries are of one size, and their frames of two."""
    first, other = (compiled("recording/named.c", f"-DNAME={name}", "-shared", "-fPIC", *flags)
                    for name, flags in (("first", []), ("other", ["-fno-omit-frame-pointer"])))
    cairn.record(compiled("recording/life.c"), "swap", first, "first", other, "other")
    stacks = cairn.stacks("--focus", "spin")
    whole = samples_in(stacks, *MAIN, "first") + samples_in(stacks, *MAIN, "other")
    assert whole == sum(stacks.values()) - samples_in(stacks, "[truncated]") > 150
