"""The main job: right shares, and what recording costs the recorder."""
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.live import (PERF_SETTINGS, PROGRAMS, WORKLOADS, PerfSetting, Recorder, compiled,
                        complete_share, cpu_clock, own_cpu_s, perf_script, side_by_side,
                        unprivileged)
from bench.measure import CAIRN, Command, Figure, cost_of, median_costs, need_program, output_of

SHARES = {"half": 1 / 2, "third": 1 / 3, "sixth": 1 / 6}


class Work(NamedTuple):
    """Of one profiler, from recording to the text of the stacks."""

    cpu_s: float
    samples: int
    file_bytes: int

    @property
    def sample_bytes(self) -> float:
        return self.file_bytes / self.samples


def known_shares(recorder: Recorder) -> Figure:
    recorder.record(compiled(PROGRAMS / "shares.c", recorder.folder), "2000")
    stacks, complete = recorder.stacks(), complete_share(recorder.info())
    error = max(abs(sum(n for stack, n in stacks.items() if name in stack) / stacks.total() - share)
                for name, share in SHARES.items())
    return Figure(f"Known shares, {recorder.who}",
                  f"within {100 * error:.1f} points, {complete:.1%} complete",
                  target="3 points, 99.5%", met=error <= 0.03 and complete >= 0.995)


def work_of_cairn(recorder: Recorder, rate_hz: int, workload: Command) -> Work:
    cpu_s = own_cpu_s(recorder.command("-F", str(rate_hz), *workload), **recorder.identity)
    cpu_s += own_cpu_s([CAIRN, "export", "-f", "folded", recorder.profile])
    return Work(cpu_s, recorder.info()["samples"], recorder.profile.stat().st_size)


def work_of_perf(recorder: Recorder, setting: PerfSetting, rate_hz: int, workload: Command) -> Work:
    data = recorder.perf_data
    cpu_s = own_cpu_s(recorder.perf_command([*cpu_clock(rate_hz), *setting.flags], workload),
                      **recorder.identity)
    cpu_s += own_cpu_s(perf_script(data, "comm,ip,sym"))
    samples = len(output_of(perf_script(data, "tid", "-G")).splitlines())
    return Work(cpu_s, samples, data.stat().st_size)


def costs(recorder: Recorder, title: str, rate_hz: int, workload: Command,
          most_bytes: int | None = None) -> Iterator[Figure]:
    ours = work_of_cairn(recorder, rate_hz, workload)
    theirs = [work_of_perf(recorder, setting, rate_hz, workload) for setting in PERF_SETTINGS]
    what = f"{title} at {rate_hz:,} Hz, {recorder.who}"
    ratio = ours.cpu_s / min(work.cpu_s for work in theirs)
    yield Figure(f"{what}: own CPU time to folded stacks",
                 f"{ours.cpu_s:.2f} s for {ours.samples:,} samples, {ratio:.2f} of perf's least",
                 side_by_side(f"{work.cpu_s:.2f} s for {work.samples:,}" for work in theirs),
                 target="0.20", met=ratio <= 0.2)
    yield Figure(f"{what}: bytes a sample", f"{ours.sample_bytes:.1f}",
                 side_by_side(f"{work.sample_bytes:,.0f}" for work in theirs),
                 target=str(most_bytes or ""),
                 met=ours.sample_bytes <= most_bytes if most_bytes else None)
    lost = recorder.info()["lost"]
    yield Figure(f"{what}: samples lost", str(lost), target="0", met=not lost)


def start_and_stop(recorder: Recorder) -> Figure:
    ours, theirs = median_costs(
        5, lambda: cost_of(recorder.command("true"), **recorder.identity),
        lambda: cost_of(recorder.perf_command([], ["true"]), **recorder.identity))
    ratio = ours.wall_s / theirs.wall_s
    return Figure(f"`record -- true`, {recorder.who}: wall time",
                  f"{ours.wall_s:.3f} s, {ratio:.2f} of perf's", f"perf {theirs.wall_s:.2f} s",
                  target="0.25", met=ratio <= 0.25)


def run(folder: Path) -> Iterator[Figure]:
    script, source = (shutil.copy(WORKLOADS / name, folder)
                      for name in ("interpreter.py", "patterns.cpp"))
    python: Command = [need_program("python3"), script, "10000"]
    clang: Command = [need_program("clang++"), "-O2", "-S", "-o", "/dev/null", source]
    for recorder in [Recorder(folder)] * (os.geteuid() == 0) + [unprivileged(folder)]:
        yield known_shares(recorder)
        yield from costs(recorder, "CPython", 4999, python, most_bytes=20)
        yield from costs(recorder, "CPython with deep stacks", 4999, [*python, "deep"],
                         most_bytes=20)
        yield from costs(recorder, "clang++", 999, clang)
        yield start_and_stop(recorder)
