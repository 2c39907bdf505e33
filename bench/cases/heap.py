"""What --heap costs programs that allocate much, beside heaptrack and jemalloc's profiler."""
import os
import re
import shutil
import statistics
from collections.abc import Callable, Iterator
from ctypes.util import find_library
from pathlib import Path

from bench.live import WORKLOADS, Recorder, unprivileged
from bench.measure import Command, Figure, cairn_json, find_program, need_program, output_of

RUNS = 3
MOST_SLOWDOWN = 1.1

# Gives the time that the program says its work took, without what a tool does before and after.
Run = Callable[[], float]


def seconds_in(printed: str) -> float:
    return float(re.findall(r"^seconds (\S+)$", printed, re.MULTILINE)[0])


def median_ratios(runs: int, plain: Run, *others: Run) -> list[float]:
    """Each against the plain run of its own round, so that drift falls on all alike."""
    rounds = [[run() for run in (plain, *others)] for _ in range(runs)]
    return [statistics.median(times[i] / times[0] for times in rounds)
            for i in range(1, len(others) + 1)]


class Workload:
    def __init__(self, recorder: Recorder, name: str, command: Callable[[int], Command]) -> None:
        """`command` takes the amount of work, of which 1 is about a fifth of a second."""
        self.recorder, self.name, self.command = recorder, name, command

    def run(self, size: int, *before: str | Path, **variables: str) -> Run:
        environment = {**os.environ, "PYTHONMALLOC": "malloc", **variables}
        return lambda: seconds_in(output_of([*before, *self.command(size)], env=environment,
                                            cwd=self.recorder.folder, **self.recorder.identity))

    def recorded(self, size: int, *options: str) -> Run:
        return self.run(size, *self.recorder.command(*options, "--"))

    def sampled(self) -> Iterator[Figure]:
        size = 10
        with_heap, cpu_alone = median_ratios(RUNS, self.run(size), self.recorded(size, "--heap"),
                                             self.recorded(size))
        peer = "jemalloc is not installed"
        if jemalloc := find_library("jemalloc"):
            profiled = self.run(size // 2, LD_PRELOAD=jemalloc,
                                MALLOC_CONF="prof:true,prof_final:true")
            [ratio] = median_ratios(RUNS, self.run(size // 2, LD_PRELOAD=jemalloc), profiled)
            peer = f"jemalloc's profiler, against plain jemalloc: {ratio:.2f}"
        yield Figure(f"{self.name}: time under --heap, against a plain run", f"{with_heap:.2f}",
                     peer, f"CPU samples alone: {cpu_alone:.2f}", f"under {MOST_SLOWDOWN}",
                     with_heap < MOST_SLOWDOWN)

    def exact(self) -> Iterator[Figure]:
        size = 1
        heaptrack = find_program("heaptrack")
        peers = [self.run(size, heaptrack, "-o", "heaptrack")] if heaptrack else []
        own, *peer = median_ratios(RUNS, self.run(size),
                                   self.recorded(size, "--heap", "--heap-period", "1"), *peers)
        heap = cairn_json("heap", self.recorder.profile)
        yield Figure(f"{self.name}: time under --heap-period 1, against a plain run",
                     f"{own:.1f}, for {heap['samples']:,} allocations with {heap['lost']} lost",
                     f"heaptrack: {peer[0]:.1f}" if peer else "heaptrack is not installed", "",
                     "no more than heaptrack", own <= peer[0] and heap["exact"] if peer else None)


def probed(folder: Path) -> Iterator[Figure]:
    program = folder / "static"
    compile_containers(program, "-static")
    workload = Workload(Recorder(folder), "", lambda size: [program, "1", str(size)])
    plain_s, probed_s = workload.run(30)(), workload.recorded(30, "--heap")()
    count = cairn_json("heap", workload.recorder.profile)["alloc_objects"]
    yield Figure("Probes on a static C++ program: time added to an allocation and its free",
                 f"{(probed_s - plain_s) / count * 1e6:.1f} µs, or {probed_s / plain_s:.0f} times")


def compile_containers(program: Path, *flags: str) -> None:
    output_of([need_program("g++"), "-O2", "-g", "-pthread", WORKLOADS / "containers.cpp", *flags,
               "-o", program])


def run(folder: Path) -> Iterator[Figure]:
    recorder = unprivileged(folder)
    python, script = need_program("python3"), shutil.copy(WORKLOADS / "records.py", folder)
    containers = folder / "containers"
    compile_containers(containers)
    for workload in (
        Workload(recorder, "CPython", lambda size: [python, script, str(size * 24)]),
        Workload(recorder, "C++ with 2 threads", lambda size: [containers, "2", str(size * 600)]),
    ):
        yield from workload.sampled()
        yield from workload.exact()
    if os.geteuid() == 0:
        yield from probed(folder)
