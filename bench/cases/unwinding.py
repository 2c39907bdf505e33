"""Cairn's unwinder beside libdw, libunwind and framehop, on the same copies of real stacks."""
import json
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.measure import BUILD, ROOT, TOOLS, Command, Figure, Skipped, need_program, output_of

COPIES = 3000
THREADS = 64
LEAST_RATIO_TO_LIBDW = 30
PEERS = ("libunwind", "framehop")
PYTHON = """
import json, re
while True:
    json.loads(json.dumps([[{'a': [1.5] * 50}]] * 9))
    re.purge()
    re.compile('(a|b+)*[c-f]{2}')
"""


def peer_library(name: str) -> Path:
    return TOOLS / "peers" / f"{name}.so"


def speed(what: str, key: str, cairn: Any, peers: dict[str, Any]) -> Figure:
    ratios = {name: peer[key] / cairn[key] for name, peer in peers.items()}
    return Figure(
        what, f"{cairn[key]:.1f} ns",
        peer=", ".join(f"{name} {peer[key]:.1f} ns ({ratios[name]:.1f} times)"
                       for name, peer in peers.items()),
        target=f"ahead of all; libdw {LEAST_RATIO_TO_LIBDW} times",
        met=min(ratios.values()) > 1 and ratios["libdw"] >= LEAST_RATIO_TO_LIBDW)


def compare(name: str, command: Command) -> Iterator[Figure]:
    present = [peer for peer in PEERS if peer_library(peer).exists()]
    result = json.loads(output_of([
        BUILD / "tests/tools/compare_unwinders", *(f"-p{peer_library(peer)}" for peer in present),
        str(COPIES), *command]))
    cairn, *others = result["unwinders"]
    peers = dict(zip(["libdw", *present], others))
    copies = result["copies"]
    yield Figure(
        f"{name}: stacks equal to each peer's, where both finish",
        f"{result['complete']:,} of {copies:,} finished",
        peer=", ".join(f"{who} {peer['equal']:,} of {peer['compared']:,}"
                       for who, peer in peers.items()),
        target="all",
        met=result["timed"] > copies / 2 and all(
            peer["equal"] == peer["compared"] for peer in others),
    )
    yield speed(f"{name}: a frame, the copy just made", "fresh_ns", cairn, peers)
    yield speed(f"{name}: a frame, the copy stored among {copies:,}", "stored_ns", cairn, peers)
    yield speed(f"{name}: a frame, 64 copies over and over", "repeated_ns", cairn, peers)
    yield Figure(
        f"{name}: rule cache hits, starting empty",
        f"{1 - result['misses'] / result['frames']:.1%} over {result['frames']:,} frames",
    )


def run(folder: Path) -> Iterator[Figure]:
    if platform.machine() != "x86_64":
        raise Skipped("the stacks are copied from x86-64 programs")
    yield from compare("CPython", [need_program("python3"), "-c", PYTHON])
    source = folder / "pattern.cpp"
    source.write_text('#include <regex>\nstd::regex pattern("a+");\n')
    yield from compare("clang++", [need_program("clang++"), "-O2", "-S", "-o", "-", source])
    threads = folder / "threads"
    output_of([need_program("clang++"), "-O2", "-pthread", "-o", threads,
               ROOT / "bench/workloads/many_threads.cpp"])
    yield from compare(f"{THREADS} threads", [threads, str(THREADS)])
    missing = [peer for peer in PEERS if not peer_library(peer).exists()]
    if missing:
        raise Skipped(f"bench/peers/build has not built {' or '.join(missing)}")
