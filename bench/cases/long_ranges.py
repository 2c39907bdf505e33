"""Queries on a day and on a week of intervals: their memory, and what summaries save.

CAIRN_RANGE_SCALE=10 makes both a tenth as long.
"""
import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from bench.cases.reports import STACKS, generate
from bench.measure import (BENCH_TOOLS, CAIRN, Command, Cost, Figure, cost_of, median_costs,
                           output_of)
from bench.release import release

SCALE = int(os.environ.get("CAIRN_RANGE_SCALE", "1"))
DAY_MINUTES, WEEK_MINUTES = 1440 // SCALE, 7 * 1440 // SCALE
DAY_SAMPLES_A_MINUTE, WEEK_SAMPLES_A_MINUTE = 10_417, 64 * 99 * 60
WEEK_STACKS = 5_000
FIRST_MINUTE = datetime(2025, 3, 1)


def generate_intervals(folder: Path, samples: int, stacks: int, minutes: int) -> Path:
    folder.mkdir()
    output_of([BENCH_TOOLS / "large_profile", str(samples), str(stacks), folder, str(minutes)])
    return folder


def generate_week(folder: Path) -> Path:
    """An hour is generated, and its files are linked under the names of all the later minutes.

    So 3.8 billion samples take 50 MB. Each link is read and decoded like any other file. The
    times inside repeat, which `report` does not look at.
    """
    hour = sorted(generate_intervals(folder, WEEK_SAMPLES_A_MINUTE, WEEK_STACKS, 60).iterdir())
    for minute in range(len(hour), WEEK_MINUTES):
        start = FIRST_MINUTE + timedelta(minutes=minute)
        os.link(hour[minute % len(hour)], folder / f"{start:%Y%m%dT%H%M%S}.000Z_60s.cairn")
    return folder


def answer_of(command: Command, scratch: Path) -> tuple[Cost, str]:
    with open(scratch / "answer", "w+") as out:
        cost = cost_of(command, stdout=out)
        out.seek(0)
        return cost, out.read()


def spelled(cost: Cost) -> str:
    return f"{cost.wall_s:.2f} s, {cost.peak_mb:.0f} MB"


def megabytes(files: Iterator[Path]) -> float:
    return sum(file.stat().st_size for file in files) / 1e6


def first_and_later(intervals: Path) -> tuple[Cost, Cost, str]:
    """The first report finds no summaries, and leaves them. All must say the same."""
    report: Command = [CAIRN, "report", intervals]
    first, answer = answer_of(report, intervals.parent)
    if answer_of(report, intervals.parent)[1] != answer:
        raise RuntimeError(f"{intervals}: the summaries give another answer")
    return first, median_costs(3, partial(cost_of, report))[0], answer


def day(folder: Path) -> Iterator[Figure]:
    old_program = release()
    intervals = generate_intervals(folder / "day", DAY_SAMPLES_A_MINUTE, STACKS, DAY_MINUTES)
    old, old_answer = answer_of([old_program, "report", intervals], folder)
    first, later, answer = first_and_later(intervals)
    peer = f"release 0.1: {spelled(old)}"
    yield Figure(f"`report` on {DAY_MINUTES:,} intervals with "
                 f"{DAY_MINUTES * DAY_SAMPLES_A_MINUTE:,} samples of {STACKS:,} stacks",
                 f"{spelled(later)}: {old.wall_s / later.wall_s:.0f}x as fast", peer,
                 target="under 300 MB, at least 10x, the same rows",
                 met=later.peak_mb < 300 and old.wall_s >= 10 * later.wall_s
                 and sorted(answer.split()) == sorted(old_answer.split()))
    yield Figure("The same, the first time, which makes "
                 f"{megabytes(intervals.glob('.cairn-*')):.0f} MB of summaries for "
                 f"{megabytes(intervals.glob('2*')):.0f} MB of intervals",
                 f"{spelled(first)}: {old.wall_s / first.wall_s:.1f}x as fast", peer,
                 target="under 300 MB", met=first.peak_mb < 300)
    roots = cost_of([CAIRN, "roots", intervals])
    yield Figure("`roots` on the same", spelled(roots), target="under 300 MB",
                 met=roots.peak_mb < 300)
    view = cost_of([CAIRN, "view", "-o", folder / "day.html", intervals])
    yield Figure("`view` on the same",
                 f"{spelled(view)}; a page of {megabytes(folder.glob('day.html')):.0f} MB",
                 target="under 300 MB", met=view.peak_mb < 300)


def tenfold(folder: Path) -> Iterator[Figure]:
    """With fewer samples than these, many of the stacks would not occur."""
    inputs = {
        "one file": [generate(folder, size, STACKS) for size in (2_000_000, 20_000_000)],
        "70 intervals without summaries": [
            generate_intervals(folder / str(size), size, WEEK_STACKS, 70)
            for size in (WEEK_SAMPLES_A_MINUTE // 10, WEEK_SAMPLES_A_MINUTE)],
    }
    for form, paths in inputs.items():
        small, large = (cost_of([CAIRN, "report", path]).peak_mb for path in paths)
        yield Figure(f"`report`: memory for ten times the samples over the same stacks, in {form}",
                     f"{small:.1f} MB, {large:.1f} MB: {large / small:.2f}x",
                     target="at most 1.2x", met=large <= 1.2 * small)


def week(folder: Path) -> Iterator[Figure]:
    samples = WEEK_MINUTES * WEEK_SAMPLES_A_MINUTE
    first, later, answer = first_and_later(generate_week(folder / "week"))
    yield Figure(f"`report` on {WEEK_MINUTES:,} minutes of 64 cores at 99 Hz: {samples:,} samples "
                 f"of {WEEK_STACKS:,} stacks",
                 f"{spelled(later)}: {first.wall_s / later.wall_s:.0f}x as fast",
                 f"without summaries, making them: {spelled(first)}",
                 target="under 1 GB, at least 100x",
                 met=later.peak_mb < 1000 and first.wall_s >= 100 * later.wall_s
                 and f" {samples:,} samples" in answer)


def run(folder: Path) -> Iterator[Figure]:
    for part in tenfold, week, day:
        yield from part(folder)
