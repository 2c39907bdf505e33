"""Ten times the input, in each dimension, must cost each reader, writer and command about ten."""
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.measure import CAIRN, ROOT, Figure, cost_of, output_of

RUNS = 3
# Sorting adds a logarithm, and tables outgrow the processor's caches. A square would give 100.
WORST_RATIO = 25


def growing_inputs(*arguments: str) -> Any:
    command = [sys.executable, "-m", "support.faults.growing_inputs", *arguments]
    return json.loads(output_of(command, cwd=ROOT / "tests"))


def costs(folder: Path, dimension: str, percent: int) -> list[tuple[str, float]]:
    folder = folder / f"{dimension}-{percent}"
    folder.mkdir()
    return [
        (call[:50], min(cost_of([CAIRN, *call.split()], cwd=folder).cpu_s for _ in range(RUNS)))
        for call in growing_inputs(dimension, str(percent), str(folder))
    ]


def run(folder: Path) -> Iterator[Figure]:
    for dimension in growing_inputs():
        pairs = zip(costs(folder, dimension, 10), costs(folder, dimension, 100))
        ratios = sorted((large_s / small_s, call) for (_, small_s), (call, large_s) in pairs)
        worst, call = ratios[-1]
        yield Figure(
            f"CPU time of {len(ratios)} calls at 10 times the {dimension.replace('_', ' ')}",
            f"median {ratios[len(ratios) // 2][0]:.1f}x, worst {worst:.1f}x (`{call}`)",
            target=f"at most {WORST_RATIO}x",
            met=worst <= WORST_RATIO,
        )
