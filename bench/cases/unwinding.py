"""Cairn's unwinder beside libdw's, on the same stack copies from real programs."""
import json
import platform
from collections.abc import Iterator
from pathlib import Path

from bench.measure import BUILD, Command, Figure, Skipped, need_program, output_of

COPIES = 3000
LEAST_RATIO = 30
PYTHON = """
import json, re
while True:
    json.loads(json.dumps([[{'a': [1.5] * 50}]] * 9))
    re.purge()
    re.compile('(a|b+)*[c-f]{2}')
"""


def speed(what: str, cairn_ns: float, libdw_ns: float) -> Figure:
    ratio = libdw_ns / cairn_ns
    return Figure(what, f"{cairn_ns:.1f} ns, {ratio:.1f} times as fast",
                  peer=f"libdw {libdw_ns:.0f} ns", target=f"{LEAST_RATIO} times",
                  met=ratio >= LEAST_RATIO)


def compare(name: str, command: Command) -> Iterator[Figure]:
    result = json.loads(output_of([BUILD / "tests/tools/compare_unwinders", str(COPIES), *command]))
    compared = result["compared"]
    yield Figure(
        f"{name}: stacks equal to libdw's, where both finish",
        f"{result['equal']:,} of {compared:,} ({result['copies']:,} copied)",
        target="all",
        met=0 < compared == result["equal"],
    )
    cairn, libdw = result["cairn"], result["libdw"]
    yield speed(f"{name}: a frame, rules warm, the copy just made",
                cairn["fresh_ns"], libdw["fresh_ns"])
    yield speed(f"{name}: a frame, rules warm, the copy stored among {result['copies']:,}",
                cairn["stored_ns"], libdw["stored_ns"])
    hit_rate = result["hits"] / (result["hits"] + result["misses"])
    yield Figure(
        f"{name}: rule cache hits, starting empty",
        f"{hit_rate:.1%} over {result['frames']:,} frames",
    )


def run(folder: Path) -> Iterator[Figure]:
    if platform.machine() != "x86_64":
        raise Skipped("the stacks are copied from x86-64 programs")
    yield from compare("CPython", [need_program("python3"), "-c", PYTHON])
    source = folder / "pattern.cpp"
    source.write_text('#include <regex>\nstd::regex pattern("a+");\n')
    yield from compare("clang++", [need_program("clang++"), "-O2", "-S", "-o", "-", source])
