"""Whether all CPU time is sampled, and what the sampled program pays."""
import os
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from bench.live import PROGRAMS, WORKLOADS, Recorder, compiled, perf_record, perf_script
from bench.measure import Command, Figure, cost_of, need_root, output_of

RUNS = 11
RUN_S = 0.9  # long enough to hold Cairn's first naming and storing
TRIAL_TURNS = 4_000_000


class Timing(NamedTuple):
    """What interrupted.c prints."""

    total_s: float
    interrupted_s: float


def short_processes(recorder: Recorder, life: Path) -> Figure:
    command: Command = [life, "many", "3000", "/bin/true"]
    cpu_s = float(recorder.record("-F", "99", *command))
    event = recorder.info()["events"][0]
    sampled_s = event["weight"] / 1e9
    data = recorder.folder / "perf.data"
    their_cpu_s = float(output_of([*perf_record(data, 99), *command]))
    their_s = sum(map(int, output_of(perf_script(data, "-G", "-F", "period")).split())) / 1e9
    return Figure("3,000 short processes at 99 Hz: CPU time in the profile",
                  f"{sampled_s:.2f} s of {cpu_s:.2f} s by getrusage "
                  f"({event['counted'] / 1e9:.2f} s by the event's count)",
                  f"perf {their_s:.2f} s of {their_cpu_s:.2f} s",
                  target="within 10%", met=abs(sampled_s / cpu_s - 1) <= 0.1)


def many_processes(recorder: Recorder, life: Path) -> Figure:
    few, many = (cost_of(recorder.command(life, "many", count)) for count in ("10000", "50000"))
    return Figure("Peak memory over 50,000 processes",
                  f"{many.peak_mb:.0f} MB ({few.peak_mb:.0f} MB over 10,000)")


def timing_of(output: str) -> Timing:
    return Timing(*map(float, output.split()))


def interleaved(*jobs: Callable[[], str]) -> list[list[Timing]]:
    """Each job's timings. The order turns, so that none always follows another's aftermath."""
    timings: list[list[Timing]] = [[] for _ in jobs]
    for turn in range(RUNS):
        for index in ((turn + step) % len(jobs) for step in range(len(jobs))):
            timings[index].append(timing_of(jobs[index]()))
    return timings


def slowdown(recorder: Recorder, stack_kib: int) -> Iterator[Figure]:
    program = compiled(WORKLOADS / "interrupted.c", recorder.folder)
    trial = timing_of(output_of([program, "0", str(TRIAL_TURNS)]))
    turns = round(TRIAL_TURNS * RUN_S / (trial.total_s - trial.interrupted_s))
    command: Command = [program, str(stack_kib), str(turns)]
    data = recorder.folder / "perf.data"
    # Without that option perf idles for a second at its exit.
    runs = interleaved(
        lambda: output_of(command), lambda: recorder.record(*command),
        lambda: output_of([*perf_record(data, 999, "dwarf,65528", "--no-bpf-event"), *command]))

    what = f"At 999 Hz under {stack_kib} KB of stack, median of {RUNS}"
    totals = [[timing.total_s for timing in timings] for timings in runs]
    ours, theirs = (statistics.median(sampled_s / alone_s - 1
                                      for sampled_s, alone_s in zip(totals[i], totals[0]))
                    for i in (1, 2))
    low_s, middle_s, high_s = statistics.quantiles(totals[0])
    yield Figure(f"{what}: slowdown", f"{ours:.1%}", f"perf {theirs:.1%}",
                 f"alone, the quartiles are {(high_s - low_s) / middle_s:.1%} apart",
                 "perf's + 1 point", ours <= theirs + 0.01)
    alone, ours, theirs = (statistics.median(each.interrupted_s / each.total_s for each in timings)
                           for timings in runs)
    yield Figure(f"{what}: time spent interrupted", f"{ours:.1%}", f"perf {theirs:.1%}",
                 f"alone {alone:.1%}", "perf's + 1 point", ours <= theirs + 0.01)


def all_cores_busy(recorder: Recorder) -> Iterator[Figure]:
    cores = min(len(os.sched_getaffinity(0)), 64)
    program = compiled(PROGRAMS / "shares.c", recorder.folder)
    recorder.record("-F", "9999", program, "3000", str(cores))
    info = recorder.info()
    lost = info["lost"] / (info["lost"] + info["samples"])
    what = f"{cores} cores busy at 9,999 Hz"
    yield Figure(f"{what}: samples lost",
                 f"{lost:.3%} of {info['samples']:,}; "
                 f"throttled for {info['throttled_ns'] / 1e6:.0f} ms",
                 target="under 0.1%", met=lost < 0.001)
    ratio = info["events"][0]["weight"] / info["events"][0]["counted"]
    yield Figure(f"{what}: the samples' weight", f"{ratio:.1%} of the counted CPU time",
                 target="within 5%", met=abs(ratio - 1) <= 0.05)


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    recorder, life = Recorder(folder), compiled(PROGRAMS / "life.c", folder)
    yield short_processes(recorder, life)
    yield many_processes(recorder, life)
    yield from all_cores_busy(recorder)
    for stack_kib in (8, 56):
        yield from slowdown(recorder, stack_kib)
