"""Profiles of tests/programs/pgo/known.c with a sample at every instruction that it runs."""
import functools
import platform
import re
from collections import Counter

import pytest

from support.binaries import build_id, tool
from support.machine import PROGRAMS
from support.writers.pprof_files import LOCATION, MAPPING, SAMPLE, PprofFile, record

KNOWN = PROGRAMS / "pgo/known.c"
OTHER_SOURCES = (PROGRAMS / "pgo/other_unit.c", PROGRAMS / "pgo/stepper.c")
FOR_PROFILING = ("-gline-tables-only", "-fdebug-info-for-profiling")


def build_known(compiled, *flags, compiler="clang"):
    if platform.machine() != "x86_64":
        pytest.skip("the stepper is for x86-64")
    return compiled(KNOWN, *OTHER_SOURCES, "-Wl,--build-id", *flags, compiler=compiler)


@functools.cache
def steps_of(program):
    """The stack of each step, innermost first."""
    return [tuple(int(word, 16) for word in reversed(line.split()))
            for line in tool(program).splitlines()]


def write_profile(path, program, stacks, event=("cpu", "nanoseconds"), weight=1000):
    """`stacks` gives the samples of each stack of ELF addresses."""
    code = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", tool("readelf", "-lW", program))
    offset, start, size = (int(number, 16) for number in code.groups())
    file = PprofFile(("samples", "count"), event)
    file.add(MAPPING, record(1, start, start + size, offset, file.string(str(program)),
                             file.string(build_id(program))))
    for address in sorted({address for stack in stacks for address in stack}):
        file.add(LOCATION, record(address, 1, address))
    for stack, count in stacks.items():
        file.add(SAMPLE, record(list(stack), [count, count * weight]))
    path.write_bytes(bytes(file))
    return path


def stepped_profile(folder, program, times=1, **options):
    stacks = {stack: count * times for stack, count in Counter(steps_of(program)).items()}
    return write_profile(folder / "steps.pb", program, stacks, **options)
