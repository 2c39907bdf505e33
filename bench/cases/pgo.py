"""What clang gains from Cairn's sample profile, against plain -O2 and instrumented PGO."""
import os
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.measure import CAIRN, Figure, cost_of, median_costs, need_program, output_of
from bench.pgo_programs import Program, programs

RUNS = 21
FOR_PROFILING = ("-gline-tables-only", "-fdebug-info-for-profiling")
TRAINING_TIMES = 20  # about 40,000 samples


@dataclass
class Speedups:
    """Over plain -O2."""

    sampled: float
    instrumented: float


def build_sampled(program: Program, plain: Path) -> Path:
    recording, profile = plain.with_suffix(".cairn"), plain.with_suffix(".prof")
    output_of([CAIRN, "record", "-F", "9999", "-o", recording, "--", plain,
               *program.training.arguments(TRAINING_TIMES)])
    output_of([CAIRN, "export", "-f", "llvm-sample", "-o", profile, recording])
    return program.build(plain.with_suffix(".sampled"), *FOR_PROFILING,
                         f"-fprofile-sample-use={profile}")


def build_instrumented(program: Program, plain: Path) -> Path:
    raw, profile = plain.with_suffix(".profraw"), plain.with_suffix(".profdata")
    counting = program.build(plain.with_suffix(".counting"), "-fprofile-generate")
    output_of([counting, *program.training.arguments()],
              env={**os.environ, "LLVM_PROFILE_FILE": str(raw)})
    output_of([need_program("llvm-profdata-19"), "merge", "-o", profile, raw])
    return program.build(plain.with_suffix(".instrumented"), f"-fprofile-use={profile}")


def measure(program: Program, folder: Path) -> Speedups:
    plain = program.build(folder / program.name)
    recorded = program.build(folder / f"{program.name}-lines", *FOR_PROFILING)
    builds = plain, build_sampled(program, recorded), build_instrumented(program, plain)
    commands = [[build, *program.measured.arguments()] for build in builds]
    if len({output_of(command) for command in commands}) != 1:
        raise RuntimeError(f"the builds of {program.name} give different results")
    base, *others = median_costs(RUNS, *(partial(cost_of, command) for command in commands))
    return Speedups(*(base.cpu_s / cost.cpu_s for cost in others))


def run(folder: Path) -> Iterator[Figure]:
    results = []
    for program in programs(folder):
        results.append(result := measure(program, folder))
        yield Figure(f"Sample PGO: speed of {program.name} over -O2, median of {RUNS} runs",
                     f"{result.sampled:.3f}", peer=f"instrumented PGO: {result.instrumented:.3f}",
                     target="at least 1", met=result.sampled >= 1)
    sampled = statistics.geometric_mean(result.sampled for result in results)
    instrumented = statistics.geometric_mean(result.instrumented for result in results)
    yield Figure("Sample PGO: geometric mean",
                 f"{sampled:.3f}, {(sampled - 1) / (instrumented - 1):.0%} of the peer's gain",
                 peer=f"instrumented PGO: {instrumented:.3f}", target="half of the peer's gain",
                 met=sampled - 1 >= (instrumented - 1) / 2)
