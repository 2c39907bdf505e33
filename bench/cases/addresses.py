"""Files, lines and inlining of many addresses, beside llvm-symbolizer."""
import json
import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench.measure import (CAIRN, ROOT, Command, Cost, Figure, cost_of, median_costs, need_program,
                           output_of)

SOURCES = ROOT / "tests" / "programs" / "names"
ADDRESSES = 10_000

Place = tuple[str, int]


def subjects(folder: Path) -> Iterator[tuple[str, Path]]:
    yield "python3-dbg", need_program("python3-dbg").resolve()
    for compiler in ("g++", "clang++"):
        source = SOURCES / "containers.cpp"
        flags = ["-O2", "-g", "-DWITH_REGEX"]
        output_of([need_program(compiler), *flags, source, "-o", folder / compiler])
        yield f"{compiler} -O2", folder / compiler
    output_of([need_program("rustc"), "-O", "-g", SOURCES / "generics.rs", "-o", folder / "rust"])
    yield "rustc -O", folder / "rust"


def pick_addresses(binary: Path) -> list[int]:
    """From the functions that nm lists, so that Cairn has no say in the choice."""
    listing = output_of([need_program("nm"), "--defined-only", "-S", binary])
    rows = (line.split() for line in listing.splitlines())
    code = {(int(r[0], 16), int(r[1], 16)) for r in rows if len(r) == 4 and r[2] in "tTwW"}
    every = [address for start, size in sorted(code) for address in range(start, start + size)]
    return random.Random(1).sample(every, ADDRESSES)


def same_place(ours: Place, theirs: Place) -> bool:
    """llvm-symbolizer leaves paths as they were spelled, and doubles a relative build folder."""
    plain = os.path.normpath(theirs[0]) if theirs[0] else ""
    same_file = plain == ours[0] or plain.endswith("/" + ours[0].removeprefix("../"))
    return ours[1] == theirs[1] and (same_file or ours[1] == 0)


def agree(ours: Any, theirs: Any) -> bool:
    places = [(frame["file"], frame["line"]) for frame in ours["frames"]]
    others = [(frame["FileName"], frame["Line"]) for frame in theirs["Symbol"]]
    return len(places) == len(others) and all(map(same_place, places, others))


def job(command: Command, addresses: Path) -> Callable[[], Cost]:
    def run_once() -> Cost:
        with addresses.open() as source:
            return cost_of(command, stdin=source)

    return run_once


def compare(name: str, binary: Path, folder: Path) -> Iterator[Figure]:
    addresses = folder / "addresses"
    text = "".join(f"{address:#x}\n" for address in pick_addresses(binary))
    addresses.write_text(text)
    cairn: Command = [CAIRN, "symbols", "--at", binary]
    llvm: Command = [need_program("llvm-symbolizer"), "-e", binary]

    ours = json.loads(output_of([*cairn, "--json"], input=text))
    theirs = output_of([*llvm, "--output-style=JSON"], input=text).splitlines()
    share = sum(agree(a, json.loads(b)) for a, b in zip(ours, theirs, strict=True)) / ADDRESSES
    yield Figure(
        f"{name}: of {ADDRESSES:,} addresses, as llvm-symbolizer",
        f"{share:.2%}",
        target="at least 99.5%",
        met=share >= 0.995,
    )
    own, peer = median_costs(3, job(cairn, addresses), job(llvm, addresses))
    yield Figure(
        f"{name}: time to name them",
        f"{own.wall_s:.3f} s",
        f"llvm-symbolizer {peer.wall_s:.3f} s",
        target="faster",
        met=own.wall_s < peer.wall_s,
    )
    yield Figure(
        f"{name}: peak memory",
        f"{own.peak_mb:.0f} MB",
        f"llvm-symbolizer {peer.peak_mb:.0f} MB",
        target="no more",
        met=own.peak_mb <= peer.peak_mb,
    )


def run(folder: Path) -> Iterator[Figure]:
    for name, binary in subjects(folder):
        yield from compare(name, binary, folder)
