"""The gmon writer on 10 million samples: its time and memory must not follow the address range."""
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.measure import BENCH_TOOLS, Figure, output_of

SAMPLES = 10_000_000


@dataclass
class Writing:
    seconds: float
    memory_bytes: float
    file_bytes: float

    def __str__(self) -> str:
        return (f"{self.seconds:.2f} s, {self.memory_bytes / 1e6:.0f} MB of memory, "
                f"a file of {self.file_bytes / 1e6:.0f} MB")


def write(folder: Path, places: int, span_bytes: int) -> Writing:
    tool = BENCH_TOOLS / "gmon_writer"
    figures = output_of([tool, str(SAMPLES), str(places), str(span_bytes)], cwd=folder)
    return Writing(*map(float, figures.split()))


def run(folder: Path) -> Iterator[Figure]:
    wide, narrow = write(folder, 100_000, 1 << 32), write(folder, 100_000, 1 << 24)
    yield Figure(
        "gmon writer: 10 M samples at 100,000 addresses over 4 GB",
        str(wide),
        floor=f"over 16 MB: {narrow}",
        target="memory within 10% of that over 16 MB",
        met=wide.memory_bytes <= 1.1 * narrow.memory_bytes,
    )
    yield Figure(
        "gmon writer: 10 M samples, each at a random address of 4 GB",
        str(write(folder, SAMPLES, 1 << 32)),
    )
