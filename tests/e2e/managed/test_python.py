"""Python's frames in each version, against its own view and its own clock."""
import json
import re
import subprocess
from collections import Counter

import pytest

from support.cpython import (BUILDS, SCRIPTS, UNKNOWN, Frame, ask, need_python, record_script,
                             samples_of, weight_of)
from support.live import need_bpf, passes_through
from support.machine import ROOT, need_program

pytestmark = pytest.mark.parametrize("version", BUILDS)


@pytest.fixture
def python(version):
    return need_python(version)


@pytest.fixture
def recorder(anyone):
    """With BPF, or without privilege."""
    if anyone.privileged:
        need_bpf(anyone)
    return anyone


def test_the_layout_is_that_of_its_headers(python, folder):
    headers = ask(python, "sysconfig.get_path('include')")
    command = [need_program("gcc"), "-w", f"-I{headers}", f"-I{headers}/internal", f"-I{ROOT}/src",
               f"-I{headers}/internal/mimalloc", SCRIPTS / "layout.c", "-o", folder / "layout"]
    subprocess.run(command, check=True)
    assert subprocess.check_output([folder / "layout"], text=True) == ""


def places_held(cairn, printed):
    """Python's views, and the weight of each stack that was recorded under hold()."""
    views = {tuple(Frame(*frame) for frame in view) for view in json.loads(printed)}
    recorded = Counter()
    for sample in samples_of(cairn):
        if sample.functions[-2:] == ["hold", "stay"]:
            recorded[tuple(sample.python[:-2])] += sample.weight
    assert len(views) == 9
    return views, recorded


def test_stacks_are_those_that_python_sees(recorder, python):
    printed = record_script(recorder, python, "still.py", 0.04, "spin").stdout
    views, recorded = places_held(recorder, printed)
    staying = [sample for sample in samples_of(recorder) if "stay" in sample.functions]
    assert all(sample.is_guessed != recorder.privileged for sample in staying)
    if recorder.privileged:
        assert set(recorded) == views
    else:
        assert sum(recorded[view] for view in views) > 0.8 * weight_of(staying)
    called_back = [sample.names for sample in staying if "compare" in sample.functions]
    assert called_back
    for names in called_back:
        assert passes_through(names, "_start", "bsearch", "Seldom.__iter__", "ffi_call", "compare")
        assert passes_through(names, "sort_in_c", "ffi_call", "bsearch", "Seldom.__invert__")


def test_waits_are_where_python_sees_them(recorder, python):
    """The short ones come when they end, and the longer ones are found while they last."""
    result = record_script(recorder, python, "still.py", 0.05, "sleep", options=["--wall"])
    views, recorded = places_held(recorder, result.stdout)
    assert set(recorded) == views if recorder.privileged else set(recorded) & views
    assert sum(recorded[view] for view in views) > 0.6 * 9 * 0.05e9


def test_known_shares_come_back(recorder, python):
    result = record_script(recorder, python, "shares.py", 1, 0.002, options=["-F", 2999])
    samples, known = samples_of(recorder), json.loads(result.stdout)
    weights = {name: weight_of(samples, name) for name in known}
    shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    assert shares == pytest.approx(known, abs=0.03 if recorder.privileged else 0.05)
    assert sum(weights.values()) > 0.85e9
    info = recorder.json("info")
    assert info["stacks"]["complete"] >= 0.99 * (info["samples"] - info["stacks"]["kernel_only"])
    hashing = [each for each in samples if any("blake2b_compress" in name for name in each.names)]
    assert weight_of(hashing, "in_c") >= 0.98 * weight_of(hashing)


def test_code_that_comes_and_goes_never_has_a_wrong_name(recorder, python):
    printed = record_script(recorder, python, "generated.py", 0.5).stdout
    functions, addresses = map(int, printed.split())
    assert addresses < 0.8 * functions
    inside = [each.python for each in samples_of(recorder) if {"even", "odd"} & {*each.functions}]
    named = [stack[-2:] for stack in inside if stack[-2].name != UNKNOWN]
    assert len(inside) > 50 and (len(named) == len(inside) or not recorder.privileged)
    for caller, callee in named:
        number = int(re.fullmatch(r"f(\d+)", caller.name)[1])
        assert (caller.file, caller.line) == (f"/generated/{number}", number % 50 + 2)
        assert callee.name == ("odd" if number % 2 else "even")


@pytest.mark.parametrize("kind", ["threads", "fork", "spawn"])
def test_each_worker_has_its_own_frames(recorder, python, kind):
    record_script(recorder, python, "workers.py", kind)
    samples = samples_of(recorder)
    for function in "count", "checksum", "descend":
        assert weight_of(samples, function) > 0.12e9
    if recorder.privileged:
        deep = [each for each in samples if passes_through(each.functions, "descend", "repeat")]
        assert {each.functions.count("descend") for each in deep} == {2500}
        assert all(each.names[0] in ("_start", "clone3", "__clone3", "clone") for each in deep)
    if kind == "threads":
        for function in "count", "checksum", "descend":
            rows = recorder.json("report", "--by", "thread", "--focus", function)["functions"]
            assert [row["name"] for row in rows] == [f"the worker that runs {function} ✓"]
