"""The builds of CPython that tests run, and the Python frames in a recording of one."""
import functools
import json
import os
import subprocess
from collections import Counter
from typing import NamedTuple

import pytest

from support.live import need_bpf, passes_through
from support.machine import NOBODY, PROGRAMS, TOOLS, need_program
from support.writers import cairn_file as stored

VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t")
BUILDS = ("system", *(pytest.param(each, marks=pytest.mark.extended) for each in VERSIONS))
SCRIPTS = PROGRAMS / "python"
UNKNOWN = "[unknown]"
GUESSED = 4  # among a location's flags
WORKERS = ("count", "checksum", "descend")


def need_python(version):
    """One of VERSIONS, or the system's."""
    if version == "system":
        return need_program("python3")
    path = TOOLS / "python" / version / "bin" / "python3"
    if not path.exists():
        pytest.skip(f"Python {version} is not installed; scripts/install-tools gets it")
    return path.resolve()


def ask(python, expression):
    program = f"import sys, sysconfig; print({expression})"
    return subprocess.check_output([python, "-c", program], text=True).strip()


def record_script(cairn, python, name, *arguments, options=()):
    """From a copy, since the checkout may be closed to other users. Root records with BPF."""
    if cairn.privileged:
        need_bpf(cairn)
    if cairn.identity and subprocess.run(["test", "-x", python], user=NOBODY).returncode:
        pytest.skip(f"{python} is closed to other users")
    script = cairn.folder / name
    script.write_bytes((SCRIPTS / name).read_bytes())
    os.utime(script, (0, 0))
    return cairn.record(*options, "--", python, "-B", script, *arguments)


class Frame(NamedTuple):
    name: str
    file: str
    line: int


class Sample(NamedTuple):
    weight: int
    is_guessed: bool  # in Python's frames
    names: list  # of all frames, outermost first
    python: list  # the Frames of Python alone

    @property
    def functions(self):
        return [frame.name for frame in self.python]


def samples_of(cairn):
    """Read without Cairn. They hold the interpreter's own frames too."""
    data = (cairn.folder / "profile.cairn").read_bytes()
    strings = [""] + [text.decode(errors="replace") for kind, content in stored.chunks(data)
                      if kind == stored.STRINGS for text in content.split(b"\0")[:-1]]
    functions, frames, locations, stacks = ([None] + stored.table(data, kind) for kind in (
        stored.FUNCTIONS, stored.FRAMES, stored.LOCATIONS, stored.STACKS))
    innermost = dict(stored.table(data, stored.NAMES))
    paths = {row[0]: strings[row[1]] for row in stored.table(data, stored.MODULES)}

    @functools.cache
    def spell(stack):
        names, python, flags = [], [], 0
        while stack:
            back, location = stacks[stack]
            stack, frame = stack - back, innermost[location]
            while frames[frame][3]:  # to the function that the others were inlined into
                frame -= frames[frame][3]
            function, file, line = frames[frame][:3]
            linkage_name, full_name, module = functions[function][:3]
            names.append(strings[full_name or linkage_name])
            if paths.get(module) == "[python]":
                python.append(Frame(names[-1], strings[file], line))
                flags |= locations[location][3]
        return bool(flags & GUESSED), names[::-1], python[::-1]

    return [Sample(row[1], *spell(row[2])) for row in stored.table(data, stored.SAMPLES)]


def weight_of(samples, test=lambda sample: True):
    """Of those that pass a test, or are in a Python function of that name."""
    passes = test if callable(test) else lambda sample: test in sample.functions
    return sum(sample.weight for sample in samples if passes(sample))


def places_held(cairn, printed):
    """For still.py: Python's views, and the weight of each stack that was recorded under hold()."""
    views = {tuple(Frame(*frame) for frame in view) for view in json.loads(printed)}
    recorded = Counter()
    for sample in samples_of(cairn):
        if sample.functions[-2:] == ["hold", "stay"]:
            recorded[tuple(sample.python[:-2])] += sample.weight
    assert len(views) == 9
    return views, recorded


def assert_own_view(cairn, printed):
    views, recorded = places_held(cairn, printed)
    staying = [sample for sample in samples_of(cairn) if "stay" in sample.functions]
    if cairn.privileged:
        assert set(recorded) == views and not any(sample.is_guessed for sample in staying)
    else:
        assert sum(recorded[view] for view in views) > 0.7 * weight_of(staying)
        assert all(sample.is_guessed for sample in staying)
    called_back = [sample.names for sample in staying if "compare" in sample.functions]
    assert called_back
    for names in called_back:
        assert passes_through(["qsort" if "qsort" in name else name for name in names], "_start",
                              "sort_in_c", "bsearch", "sort_in_c.<locals>.<lambda>",
                              "Seldom.__invert__", "Seldom.__iter__", "qsort", "compare")


def assert_workers(cairn):
    """For workers.py. Without privilege, a deep stack's native part may be cut."""
    samples = samples_of(cairn)
    for function in WORKERS:
        assert weight_of(samples, function) > 0.29e9
    deep = [each for each in samples if passes_through(each.functions, "descend", "repeat")]
    depths = Counter(each.functions.count("descend") for each in deep)
    assert depths[2500] >= (1 if cairn.privileged else 0.8) * len(deep) > 0
    assert not (cairn.privileged and any("[truncated]" in each.names for each in deep))
