"""Whether all CPU time is sampled, and what the sampled program pays."""
import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.live import PROGRAMS, WORKLOADS, Recorder, compiled, perf_record, perf_script
from bench.measure import Command, Figure, cost_of, need_root, output_of

RUNS = 11
TURNS = "12000000"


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


def slowdown(recorder: Recorder, stack_kib: int) -> Iterator[Figure]:
    program = compiled(WORKLOADS / "interrupted.c", recorder.folder)
    command: Command = [program, str(stack_kib), TURNS]
    rounds = []
    for _ in range(RUNS):
        perf = perf_record(recorder.folder / "perf.data", 999, "dwarf,65528")
        outputs = output_of(command), recorder.record(*command), output_of([*perf, *command])
        rounds.append([[float(number) for number in output.split()] for output in outputs])

    what = f"At 999 Hz under {stack_kib} KB of stack, median of {RUNS}"
    ours, theirs = (statistics.median(runs[i][0] / runs[0][0] - 1 for runs in rounds)
                    for i in (1, 2))
    yield Figure(f"{what}: slowdown", f"{ours:.1%}", f"perf {theirs:.1%}",
                 target="perf's + 1 point", met=ours <= theirs + 0.01)
    alone, ours, theirs = (statistics.median(runs[i][1] / runs[i][0] for runs in rounds)
                           for i in range(3))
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
