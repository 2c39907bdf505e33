"""What --wall costs a program that does little but switch, and whether its totals stay true."""
import json
import os
import resource
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.live import PROGRAMS, Recorder, compiled, own_cpu_s, unprivileged
from bench.measure import Command, Figure, cairn_json, need_program, need_root

WAITING = PROGRAMS.parent / "waiting"
RUNS = 7
ROUNDS = 100_000
SLOW_NS = 5000
IDLE_THREADS = 2000
IDLE_S = 5


class Run(NamedTuple):
    steps_ns: dict[str, int]  # by the program's own clock
    recorder_s: float
    cpu_s: float  # of the recorder and the program together

    @property
    def total_s(self) -> float:
        return sum(self.steps_ns.values()) / 1e9


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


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


def ping_pong(folder: Path, where: str, pinning: Command) -> Iterator[Figure]:
    traced, polled, data = Recorder(folder), unprivileged(folder), folder / "perf.data"
    program: Command = [*pinning, compiled(WAITING / "ping_pong.c", folder), str(ROUNDS),
                        str(SLOW_NS)]
    perf: Command = [need_program("perf"), "record", "-q", "-N", "--no-bpf-event", "-o", data,
                     "-e", "context-switches", "-c", "1", "--call-graph", "dwarf", "--"]
    rounds, misses = [], []
    for _ in range(RUNS):
        data.unlink(missing_ok=True)
        rounds.append((run_once(program, traced),
                       run_once(traced.command("--wall", *program), traced),
                       run_once(polled.command("--wall", *program), polled),
                       run_once([*perf, *program], traced)))
        misses.append(errors(traced, rounds[-1][1]))
        their_mb = data.stat().st_size / 1e6
        data.unlink()  # or its pages would be written out during the next runs

    alone_s = statistics.median(runs[0].total_s for runs in rounds)
    what = f"Pipe ping-pong {where} ({2 * ROUNDS / alone_s:,.0f} waits a second), median of {RUNS}"
    ours, without, theirs = (statistics.median(runs[i].total_s / runs[0].total_s - 1
                                               for runs in rounds) for i in (1, 2, 3))
    yield Figure(f"{what}: slowdown", f"{ours:.0%} ({without:.0%} without privilege)",
                 f"perf {theirs:.0%}", target="below perf's", met=ours < theirs)
    ours, without, theirs = (statistics.median(runs[i].recorder_s for runs in rounds)
                             for i in (1, 2, 3))
    yield Figure(f"{what}: the recorder's own CPU time, and its file",
                 f"{ours:.2f} s ({without:.2f} s without privilege), "
                 f"{traced.profile.stat().st_size / 1e6:.2f} MB",
                 f"perf {theirs:.2f} s, {their_mb:,.0f} MB", target="below perf's",
                 met=ours < theirs)
    ours, without, theirs = (statistics.median(runs[i].cpu_s - runs[0].cpu_s for runs in rounds)
                             for i in (1, 2, 3))
    yield Figure(f"{what}: CPU time added in all",
                 f"{ours:.2f} s ({without:.2f} s without privilege)", f"perf {theirs:.2f} s",
                 f"alone it takes {statistics.median(runs[0].cpu_s for runs in rounds):.2f} s",
                 "below perf's", ours < theirs)
    quick, slow = map(statistics.fmean, zip(*misses))
    yield Figure(f"Pipe ping-pong {where}, mean of {RUNS}: error in the time of two calls",
                 f"{quick:+.1%} and {slow:+.1%}", target="within 5%",
                 met=max(abs(quick), abs(slow)) <= 0.05)


def idle_pool(folder: Path) -> Figure:
    recorder = Recorder(folder)
    command: Command = [compiled(WAITING / "pool.c", folder), str(IDLE_THREADS), "0", "600000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as pool:
        try:
            assert pool.stdout and pool.stdout.readline()
            time.sleep(0.5)
            short_s, long_s = (
                own_cpu_s(recorder.command("--wall", "-d", str(seconds), "-p", str(pool.pid)))
                for seconds in (1, 1 + IDLE_S))
        finally:
            pool.kill()
    return Figure(f"{IDLE_THREADS:,} idle threads: the recorder's CPU, once it has started",
                  f"{(long_s - short_s) / IDLE_S:.1%} of a core")


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    cpu = str(min(os.sched_getaffinity(0)))
    yield from ping_pong(folder, "on one CPU", [need_program("taskset"), "-c", cpu])
    yield from ping_pong(folder, "on any CPUs", [])
    yield idle_pool(folder)
