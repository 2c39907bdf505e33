"""Python's frames in each version, against its own view and its own clock."""
import json
import re
import subprocess

import pytest

from support.machine import ROOT, need_program
from support.marks import slow_as_root
from support.runtimes.cpython import (BUILDS, SCRIPTS, UNKNOWN, WORKERS, ask, assert_own_view,
                                      assert_workers, need_python, places_held, record_script,
                                      samples_of, weight_of)

pytestmark = pytest.mark.parametrize("version", BUILDS)


@pytest.fixture
def python(version):
    return need_python(version)


def test_the_layout_is_that_of_its_headers(python, folder):
    headers = ask(python, "sysconfig.get_path('include')")
    command = [need_program("gcc"), "-w", f"-I{headers}", f"-I{headers}/internal", f"-I{ROOT}/src",
               f"-I{headers}/internal/mimalloc", SCRIPTS / "layout.c", "-o", folder / "layout"]
    subprocess.run(command, check=True)
    assert subprocess.check_output([folder / "layout"], text=True) == ""


def test_stacks_are_those_that_python_sees(anyone, python):
    assert_own_view(anyone, record_script(anyone, python, "still.py", 0.04, "spin").stdout)


def test_waits_are_where_python_sees_them(anyone, python):
    """The short ones come when they end, and the longer ones are found while they last."""
    result = record_script(anyone, python, "still.py", 0.05, "sleep", options=["--wall"])
    views, recorded = places_held(anyone, result.stdout)
    assert set(recorded) == views if anyone.privileged else set(recorded) & views
    assert sum(recorded[view] for view in views) > 0.6 * 9 * 0.05e9


def test_known_shares_come_back(anyone, python):
    result = record_script(anyone, python, "shares.py", 1, 0.002, options=["-F", 2999])
    samples, known = samples_of(anyone), json.loads(result.stdout)
    weights = {name: weight_of(samples, name) for name in known}
    shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    assert shares == pytest.approx(known, abs=0.03 if anyone.privileged else 0.05)
    assert sum(weights.values()) > 0.85e9
    info = anyone.json("info")
    assert info["stacks"]["complete"] >= 0.99 * (info["samples"] - info["stacks"]["kernel_only"])
    in_library = [each for each in samples if re.search("gmtime|tz_convert", "".join(each.names))]
    assert weight_of(in_library, "in_c") > 0.95 * weight_of(in_library) > 0


def test_code_that_comes_and_goes_never_has_a_wrong_name(anyone, python):
    printed = record_script(anyone, python, "generated.py", 0.5).stdout
    functions, addresses = map(int, printed.split())
    assert addresses < 0.8 * functions
    inside = [each.python for each in samples_of(anyone) if {"even", "odd"} & {*each.functions}]
    named = [stack[-2:] for stack in inside if stack[-2].name != UNKNOWN]
    assert len(inside) > 50 and (len(named) == len(inside) or not anyone.privileged)
    for caller, callee in named:
        number = int(re.fullmatch(r"f(\d+)", caller.name)[1])
        assert (caller.file, caller.line) == (f"/generated/{number}", number % 50 + 2)
        assert callee.name == ("odd" if number % 2 else "even")


@slow_as_root
def test_each_thread_has_its_own_frames_and_name(anyone, python):
    record_script(anyone, python, "workers.py", "threads")
    assert_workers(anyone)
    for function in WORKERS:
        rows = anyone.json("report", "--by", "thread", "--focus", function)["functions"]
        assert [row["name"] for row in rows] == [f"the worker that runs {function} ✓"]
