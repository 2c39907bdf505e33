"""What --wall costs a program that does little but switch, and whether its totals stay true."""
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from bench.live import (PERF_DEFAULT, PROGRAMS, PerfSetting, Recorder, compiled, own_cpu_s,
                        perf_record, side_by_side, started, unprivileged)
from bench.measure import Command, Figure, cairn_json, children_cpu_s, need_program, need_root
from bench.release import release

WAITING = PROGRAMS.parent / "waiting"
RUNS = 7
ROUNDS = 100_000
SLOW_NS = 5000
IDLE_THREADS = 2000
IDLE_S = 5
# The program's stacks fit in 1 KB, and a larger copy at each switch would only cost more.
PERF_SETTINGS = PerfSetting("perf -z, 1 KB", ("-z", "--call-graph", "dwarf,1024")), PERF_DEFAULT


class Run(NamedTuple):
    steps_ns: dict[str, int]  # by the program's own clock
    recorder_s: float
    cpu_s: float  # of the recorder and the program together

    @property
    def total_s(self) -> float:
        return sum(self.steps_ns.values()) / 1e9


def run_once(command: Command, recorder: Recorder) -> Run:
    output = recorder.folder / "printed"
    before_s = children_cpu_s()
    with output.open("w") as printed:
        recorder_s = own_cpu_s(command, stdout=printed, cwd=recorder.folder, **recorder.identity)
    return Run(json.loads(output.read_text()), recorder_s, children_cpu_s() - before_s)


def errors(recorder: Recorder, run: Run) -> list[float]:
    """Of the profile's total for each call, against the program's own."""
    functions = cairn_json("report", recorder.profile)["functions"]
    totals = {function["name"]: function["total"] for function in functions}
    return [totals[step] / measured_ns - 1 for step, measured_ns in run.steps_ns.items()]


def run_by_perf(setting: PerfSetting, program: Command, recorder: Recorder) -> tuple[Run, float]:
    """With its file's size in MB."""
    data = recorder.perf_data
    perf = perf_record(data, "-e", "context-switches", "-c", "1", *setting.flags)
    run, size_mb = run_once([*perf, *program], recorder), data.stat().st_size / 1e6
    data.unlink()  # or its pages would be written out during the next runs
    return run, size_mb


def beside_perf(what: str, spell: Callable[[float], str], values: list[float],
                floor: str = "") -> Figure:
    """Without privilege perf gets no sample of a context switch, so that has no peer."""
    ours, without, *theirs = values
    return Figure(what, f"{spell(ours)} ({spell(without)} without privilege)",
                  side_by_side(map(spell, theirs), PERF_SETTINGS), floor, "below perf's least",
                  ours < min(theirs))


def ping_pong(folder: Path, where: str, program: Command) -> Iterator[Figure]:
    traced, polled = Recorder(folder), unprivileged(folder)
    rounds, misses = [], []
    for _ in range(RUNS):
        own = [run_once(program, traced), *(run_once(recorder.command("--wall", *program), recorder)
                                            for recorder in (traced, polled))]
        theirs, sizes_mb = zip(*(run_by_perf(each, program, traced) for each in PERF_SETTINGS))
        rounds.append([*own, *theirs])
        misses.append(errors(traced, own[1]))

    def medians(measure: Callable[[Run, Run], float]) -> list[float]:
        """For each recorder, of its run and the same round's run without one."""
        table = ([measure(run, alone) for run in runs] for alone, *runs in rounds)
        return [statistics.median(column) for column in zip(*table)]

    alone_s = statistics.median(runs[0].total_s for runs in rounds)
    what = f"Pipe ping-pong {where} ({2 * ROUNDS / alone_s:,.0f} waits a second), median of {RUNS}"
    yield beside_perf(f"{what}: slowdown", "{:.0%}".format,
                      medians(lambda run, alone: run.total_s / alone.total_s - 1))
    yield beside_perf(f"{what}: the recorder's own CPU time", "{:.2f} s".format,
                      medians(lambda run, _: run.recorder_s))
    yield beside_perf(f"{what}: CPU time added in all", "{:.2f} s".format,
                      medians(lambda run, alone: run.cpu_s - alone.cpu_s),
                      f"alone it takes {statistics.median(runs[0].cpu_s for runs in rounds):.2f} s")
    own_mb = [recorder.profile.stat().st_size / 1e6 for recorder in (traced, polled)]
    yield beside_perf(f"Pipe ping-pong {where}: the file", "{:,.2f} MB".format,
                      [*own_mb, *sizes_mb])
    quick, slow = map(statistics.fmean, zip(*misses))
    yield Figure(f"Pipe ping-pong {where}, mean of {RUNS}: error in the time of two calls",
                 f"{quick:+.1%} and {slow:+.1%}", target="within 5%",
                 met=max(abs(quick), abs(slow)) <= 0.05)


def cost_of_wakers(folder: Path, program: Command) -> Figure:
    """Release 0.1 records neither objects nor wakers."""
    recorders = Recorder(folder), Recorder(folder, release())

    def slowdowns() -> list[float]:
        alone_s = run_once(program, recorders[0]).total_s
        return [run_once(recorder.command("--wall", *program), recorder).total_s / alone_s - 1
                for recorder in recorders]

    rounds = [slowdowns() for _ in range(RUNS)]
    now, before = (statistics.median(each[side] for each in rounds) for side in (0, 1))
    return Figure(f"Pipe ping-pong on one CPU, median of {RUNS}: slowdown with wakers",
                  f"{now:.0%} ({100 * (now - before):+.0f} points)", f"0.1, without: {before:.0%}",
                  target="at most 10 points more", met=now - before <= 0.1)


def idle_pool(folder: Path) -> Figure:
    recorder = Recorder(folder)
    command: Command = [compiled(WAITING / "pool.c", folder), str(IDLE_THREADS), "0", "600000"]
    with started(command, stdout=subprocess.PIPE) as pool:
        assert pool.stdout and pool.stdout.readline()
        time.sleep(0.5)
        short_s, long_s = (
            own_cpu_s(recorder.command("--wall", "-d", str(seconds), "-p", str(pool.pid)))
            for seconds in (1, 1 + IDLE_S))
    return Figure(f"{IDLE_THREADS:,} idle threads: the recorder's CPU, once it has started",
                  f"{(long_s - short_s) / IDLE_S:.1%} of a core")


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    program: Command = [compiled(WAITING / "ping_pong.c", folder), str(ROUNDS), str(SLOW_NS)]
    pinned: Command = [need_program("taskset"), "-c", str(min(os.sched_getaffinity(0))), *program]
    yield from ping_pong(folder, "on one CPU", pinned)
    yield cost_of_wakers(folder, pinned)
    yield from ping_pong(folder, "on any CPUs", program)
    yield idle_pool(folder)
