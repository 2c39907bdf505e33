"""The recorder's capacity, on a replayed stream of 256 CPUs and 4,096 threads."""
import json
import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.live import WORKLOADS, cpu_clock
from bench.measure import BUILD, Command, Figure, Skipped, cost_of, need_program, output_of

SAMPLES = 500_000
RUNS = 5
LEAST_SPEEDUP = 1.6
LEAST_SERIAL_RATE = 256_000


def capture(path: Path, command: Command) -> Path:
    with open(path, "wb") as pipe:
        cost_of([need_program("perf"), "record", "-q", "-N", "--no-bpf-event", "-o", "-",
                 "--sample-cpu", "--call-graph", "dwarf,65528", *cpu_clock(999), "--", *command],
                stdout=pipe)
    return path


def replay(stacks: Path, workers: int) -> dict[str, int]:
    return dict(json.loads(output_of([BUILD / "tests/tools/replay_rings", stacks, str(workers),
                                      str(SAMPLES), stacks.with_suffix(".cairn")])))


def compare(title: str, stacks: Path) -> Iterator[Figure]:
    rounds = [(replay(stacks, 1), replay(stacks, 2)) for _ in range(RUNS)]

    def rate(workers: int, clock: str) -> float:
        return statistics.median(runs[workers - 1]["samples"] / runs[workers - 1][clock] * 1e9
                                 for runs in rounds)

    one, two = rate(1, "wall_ns"), rate(2, "wall_ns")
    yield Figure(f"{title} ({rounds[0][0]['copy_bytes'] / 1000:.0f} KB a copy): samples a second",
                 f"{two:,.0f} with two workers, {two / one:.2f} times one's {one:,.0f}",
                 target=f"{LEAST_SPEEDUP} times", met=two >= LEAST_SPEEDUP * one)
    reader = rate(2, "reader_ns")
    yield Figure("The same: capacity of the serial stages, in samples a second",
                 f"the reader {reader:,.0f}; the pipeline's thread at least {two:,.0f}",
                 target=f"{LEAST_SERIAL_RATE:,}", met=min(reader, two) >= LEAST_SERIAL_RATE)


def run(folder: Path) -> Iterator[Figure]:
    if len(os.sched_getaffinity(0)) < 2:
        raise Skipped("needs two CPUs")
    python: Command = [need_program("python3"), WORKLOADS / "interpreter.py", "3000"]
    yield from compare("CPython", capture(folder / "plain.data", python))
    yield from compare("CPython with deep stacks", capture(folder / "deep.data", [*python, "deep"]))
