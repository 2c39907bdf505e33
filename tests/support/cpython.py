"""The builds of CPython that tests run, and the Python frames in a recording of one."""
import os
import subprocess
from typing import NamedTuple

import pytest

from support import cairn_file as stored
from support.machine import NOBODY, PROGRAMS, TOOLS, need_program

VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t")
BUILDS = ("system", *(pytest.param(each, marks=pytest.mark.extended) for each in VERSIONS))
SCRIPTS = PROGRAMS / "python"
UNKNOWN = "[unknown]"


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
    """From a copy, since the checkout may be closed to other users."""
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
    is_guessed: bool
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
    functions, frames, stacks = ([None] + stored.table(data, kind)
                                 for kind in (stored.FUNCTIONS, stored.FRAMES, stored.STACKS))
    innermost = dict(stored.table(data, stored.NAMES))
    paths = {row[0]: strings[row[1]] for row in stored.table(data, stored.MODULES)}

    def spell(row):
        stack, names, python = row[2], [], []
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
        return Sample(row[1], bool(row[8]), names[::-1], python[::-1])

    return [spell(row) for row in stored.table(data, stored.SAMPLES)]


def weight_of(samples, test=lambda sample: True):
    """Of those that pass a test, or are in a Python function of that name."""
    passes = test if callable(test) else lambda sample: test in sample.functions
    return sum(sample.weight for sample in samples if passes(sample))
