"""The wait from the end of a clang++ run to its report, beside perf without inlined frames."""
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from bench.measure import CAIRN, ROOT, Command, Figure, cost_of, need_program

SOURCE = ROOT / "tests" / "programs" / "names" / "containers.cpp"
ROUNDS = 3


def wait_s(record: Command, report: Command, folder: Path) -> float:
    """The recorder's closing work counts as well as the report."""
    compiler: Command = [need_program("clang++"), "-O2", "-DWITH_REGEX", "-c", SOURCE]
    cost_of([*record, "--", "sh", "-c", '"$@" && : >ended', "sh", *compiler], cwd=folder)
    cost_of(report, cwd=folder)
    waited_s = time.time() - (folder / "ended").stat().st_mtime
    (folder / "ended").unlink()
    return waited_s


def run(folder: Path) -> Iterator[Figure]:
    perf = need_program("perf")
    sampling = ["-N", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf"]
    rounds = [
        (
            wait_s([CAIRN, "record"], [CAIRN, "report"], folder),
            wait_s([perf, "record", *sampling], [perf, "report", "--stdio", "--no-inline"], folder),
        )
        for _ in range(ROUNDS)
    ]
    own, peer = (statistics.median(waits) for waits in zip(*rounds))
    yield Figure(
        "clang++: from its end to the report, with inlined frames",
        f"{own:.2f} s",
        f"perf --no-inline {peer:.2f} s",
        target="at most a fifth",
        met=own <= peer / 5,
    )
