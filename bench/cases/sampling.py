"""Whether all CPU time is sampled, and what the sampled program pays."""
import os
import statistics
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench.live import (PERF_DEFAULT, PERF_SETTINGS, PROGRAMS, WORKLOADS, Recorder, compiled,
                        cpu_clock, nested_cgroup, perf_script, side_by_side, unprivileged)
from bench.measure import Command, Figure, cost_of, need_root, output_of

RUNS = 11
RUN_S = 0.9  # long enough to hold Cairn's first naming and storing
TRIAL_TURNS = 4_000_000


class Timing(NamedTuple):
    """What interrupted.c prints."""

    total_s: float
    interrupted_s: float


def seen_by_perf(recorder: Recorder, options: Iterable[str], command: Command) -> str:
    cpu_s = float(recorder.record_by_perf([*options, *PERF_DEFAULT.flags], command))
    periods_ns = output_of(perf_script(recorder.perf_data, "period", "-G")).split()
    return f"{sum(map(int, periods_ns)) / 1e9:.2f} s of {cpu_s:.2f} s"


def seen_by_perf_in_a_cgroup(recorder: Recorder, command: Command) -> str:
    """An inherited event starts its period anew in each process, so perf's expert ties it to a
    cgroup. The dummy event and --synth keep the side-band records to that cgroup too."""
    with nested_cgroup() as cgroup:
        mount = next(folder for folder in cgroup.parents if folder.is_mount())
        options = ["-a", "--synth=no", "-e", "dummy", *cpu_clock(99), "-G",
                   str(cgroup.relative_to(mount))]
        inside: Command = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup, *command]
        return seen_by_perf(recorder, options, inside)


def short_processes(recorder: Recorder, life: Path) -> Figure:
    command: Command = [life, "many", "3000", "/bin/true"]
    cpu_s = float(recorder.record("-F", "99", *command))
    info = recorder.info()
    event = info["events"][0]
    sampled_s = event["weight"] / 1e9
    theirs = f"perf {seen_by_perf(recorder, cpu_clock(99), command)}"
    if recorder.is_root:
        theirs = f"perf on a cgroup {seen_by_perf_in_a_cgroup(recorder, command)}; plain {theirs}"
    return Figure(f"3,000 short processes at 99 Hz, {recorder.who}: CPU time in the profile",
                  f"{sampled_s:.2f} s, in {info['samples']} samples, of {cpu_s:.2f} s by getrusage "
                  f"({event['counted'] / 1e9:.2f} s by the event's count)", theirs,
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


def beside_perf(what: str, shares: list[float], floor: str) -> Figure:
    ours, *theirs = shares
    return Figure(what, f"{ours:.1%}", side_by_side(f"{share:.1%}" for share in theirs), floor,
                  "perf's least + 1 point", ours <= min(theirs) + 0.01)


def slowdown(recorder: Recorder, stack_kib: int) -> Iterator[Figure]:
    program = compiled(WORKLOADS / "interrupted.c", recorder.folder)
    trial = timing_of(output_of([program, "0", str(TRIAL_TURNS)]))
    turns = round(TRIAL_TURNS * RUN_S / (trial.total_s - trial.interrupted_s))
    command: Command = [program, str(stack_kib), str(turns)]
    runs = interleaved(
        lambda: output_of(command), lambda: recorder.record(*command),
        *(partial(recorder.record_by_perf, [*cpu_clock(999), *setting.flags], command)
          for setting in PERF_SETTINGS))

    what = f"At 999 Hz under {stack_kib} KB of stack, {recorder.who}, median of {RUNS}"
    alone_s, *sampled_s = ([timing.total_s for timing in timings] for timings in runs)
    low_s, middle_s, high_s = statistics.quantiles(alone_s)
    yield beside_perf(f"{what}: slowdown",
                      [statistics.median(each / alone - 1 for each, alone in zip(totals, alone_s))
                       for totals in sampled_s],
                      f"alone, the quartiles are {(high_s - low_s) / middle_s:.1%} apart")
    alone, *sampled = (statistics.median(each.interrupted_s / each.total_s for each in timings)
                       for timings in runs)
    yield beside_perf(f"{what}: time spent interrupted", sampled, f"alone {alone:.1%}")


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
    plain = unprivileged(folder)
    yield short_processes(recorder, life)
    yield short_processes(plain, life)
    yield many_processes(recorder, life)
    yield from all_cores_busy(recorder)
    for stack_kib in (8, 56):
        yield from slowdown(recorder, stack_kib)
        yield from slowdown(plain, stack_kib)
