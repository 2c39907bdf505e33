"""The main job: right shares, and what recording costs the recorder."""
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.live import (PROGRAMS, WORKLOADS, Recorder, compiled, complete_share, own_cpu_s,
                        perf_record, perf_script, unprivileged)
from bench.measure import CAIRN, Command, Figure, cost_of, median_costs, need_program, output_of

SHARES = {"half": 1 / 2, "third": 1 / 3, "sixth": 1 / 6}


def known_shares(recorder: Recorder, who: str) -> Figure:
    recorder.record(compiled(PROGRAMS / "shares.c", recorder.folder), "2000")
    stacks, complete = recorder.stacks(), complete_share(recorder.info())
    error = max(abs(sum(n for stack, n in stacks.items() if name in stack) / stacks.total() - share)
                for name, share in SHARES.items())
    return Figure(f"Known shares, {who}",
                  f"within {100 * error:.1f} points, {complete:.1%} complete",
                  target="3 points, 99.5%", met=error <= 0.03 and complete >= 0.995)


def python_at_4999_hz(folder: Path, title: str, *arguments: str) -> Iterator[Figure]:
    script = shutil.copy(WORKLOADS / "interpreter.py", folder)
    workload: Command = [need_program("python3"), script, *arguments]
    recorder, plain, data = Recorder(folder), unprivileged(folder), folder / "perf.data"
    our_s = own_cpu_s(recorder.command("-F", "4999", *workload))
    our_s += own_cpu_s([CAIRN, "export", "-f", "folded", recorder.profile])
    their_s = own_cpu_s([*perf_record(data, 4999), *workload]) + own_cpu_s(perf_script(data))
    info, size = recorder.info(), recorder.profile.stat().st_size
    what = f"{title} at 4,999 Hz"
    yield Figure(f"{what}, {info['samples']:,} samples: own CPU time to folded stacks",
                 f"{our_s:.2f} s, {our_s / their_s:.2f} of perf's",
                 f"perf record and script {their_s:.2f} s", target="0.20", met=our_s <= their_s / 5)

    their_samples = len(output_of(perf_script(data, "-G", "-F", "tid")).splitlines())
    yield Figure(f"{what}: bytes a sample", f"{size / info['samples']:.1f}",
                 f"perf {data.stat().st_size / their_samples:,.0f}", target="20",
                 met=size <= 20 * info["samples"])

    plain.record("-F", "4999", *workload)
    lost = info["lost"], plain.info()["lost"]
    yield Figure(f"{what}: samples lost", f"{lost[0]}; {lost[1]} without root", target="0",
                 met=not any(lost))


def start_and_stop(folder: Path) -> Figure:
    perf: Command = [need_program("perf"), "record", "-N", "true"]
    ours, theirs = median_costs(5, lambda: cost_of(Recorder(folder).command("true")),
                                lambda: cost_of(perf, cwd=folder))
    ratio = ours.wall_s / theirs.wall_s
    return Figure("`record -- true`: wall time", f"{ours.wall_s:.3f} s, {ratio:.2f} of perf's",
                  f"perf {theirs.wall_s:.2f} s", target="0.25", met=ratio <= 0.25)


def run(folder: Path) -> Iterator[Figure]:
    if os.geteuid() == 0:
        yield known_shares(Recorder(folder), "as root")
    yield known_shares(unprivileged(folder), "without root")
    yield from python_at_4999_hz(folder, "CPython", "10000")
    yield from python_at_4999_hz(folder, "CPython with deep stacks", "10000", "deep")
    yield start_and_stop(folder)
