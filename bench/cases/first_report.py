"""The wait from the end of a clang++ run to its report, beside perf without inlined frames."""
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from bench.live import PERF_SETTINGS, cpu_clock, perf_record, side_by_side
from bench.measure import CAIRN, ROOT, Command, Figure, cost_of, need_program

SOURCE = ROOT / "tests" / "programs" / "names" / "containers.cpp"
ROUNDS = 3


def wait_s(record: Command, report: Command, folder: Path) -> float:
    """The recorder's closing work counts as well as the report."""
    compiler: Command = [need_program("clang++"), "-O2", "-DWITH_REGEX", "-c", SOURCE]
    cost_of([*record, "sh", "-c", '"$@" && : >ended', "sh", *compiler], cwd=folder)
    cost_of(report, cwd=folder)
    waited_s = time.time() - (folder / "ended").stat().st_mtime
    (folder / "ended").unlink()
    return waited_s


def run(folder: Path) -> Iterator[Figure]:
    data = folder / "perf.data"
    # Like Cairn's report, this has self and total cost, and no call graph.
    report: Command = [need_program("perf"), "report", "--stdio", "--no-inline", "-g", "none"]
    rounds = [
        (
            wait_s([CAIRN, "record"], [CAIRN, "report"], folder),
            *(wait_s(perf_record(data, *cpu_clock(999), *setting.flags), report, folder)
              for setting in PERF_SETTINGS),
        )
        for _ in range(ROUNDS)
    ]
    own, *peers = (statistics.median(waits) for waits in zip(*rounds))
    yield Figure(
        "clang++: from its end to the report, with inlined frames",
        f"{own:.2f} s",
        "without them, " + side_by_side(f"{peer:.2f} s" for peer in peers),
        target="at most a fifth of the least",
        met=own <= min(peers) / 5,
    )
