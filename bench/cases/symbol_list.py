"""Listing the functions of the largest libLLVM by name, beside `perf probe -F`."""
from collections.abc import Iterator
from pathlib import Path

from bench.measure import (BENCH_TOOLS, CAIRN, Figure, Skipped, cost_of, median_costs, need_program,
                           output_of)


def largest_library() -> Path:
    found = {path.resolve() for path in Path("/usr/lib").glob("*/libLLVM*.so*") if path.exists()}
    if not found:
        raise Skipped("no libLLVM is installed")
    return max(found, key=lambda path: path.stat().st_size)


def run(folder: Path) -> Iterator[Figure]:
    library, perf = largest_library(), need_program("perf")
    own, peer = median_costs(
        9,
        lambda: cost_of([CAIRN, "symbols", library]),
        lambda: cost_of([perf, "probe", "-F", "-x", library, "--filter", "*"], cwd=folder),
    )
    sizes = output_of([BENCH_TOOLS / "symbol_memory", library])
    count, rows, names, index = map(int, sizes.split())
    yield Figure(
        f"{library.name}: time to list {count:,} functions",
        f"{own.wall_s:.3f} s",
        f"perf probe -F {peer.wall_s:.3f} s",
        target="faster",
        met=own.wall_s < peer.wall_s,
    )
    yield Figure(
        f"{library.name}: peak memory",
        f"{own.peak_mb:.1f} MB",
        f"perf probe -F {peer.peak_mb:.1f} MB",
        target="less",
        met=own.peak_mb < peer.peak_mb,
    )
    yield Figure(
        "Bytes a symbol, without the index by name",
        f"{rows / count:.1f}, and {names / count:.0f} of its name",
    )
    yield Figure(
        "Bytes a symbol, with the index by name",
        f"{(rows + index) / count:.1f}",
        target="at most 8 more",
        met=index / count <= 8,
    )
