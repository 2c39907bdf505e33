"""How many stacks of real programs reach an entry point, and whether deep ones are exact."""
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench.live import (PERF_DEFAULT, PROGRAMS, WORKLOADS, PerfSetting, Recorder, compiled,
                        complete_share, cpu_clock, side_by_side, unprivileged)
from bench.measure import Command, Figure, need_program, need_root, output_of
from bench.outermost import perf_stacks, samply_stacks, share_reaching_entry

LEAST_AS_ROOT = 0.995
# samply finds no sample in a file that perf has compressed.
PERF_SETTINGS = PerfSetting("perf, 64 KB", ("--call-graph", "dwarf,65528")), PERF_DEFAULT


def peers(recorder: Recorder, process: str, command: Command) -> str:
    shares = []
    for setting in PERF_SETTINGS:
        recorder.record_by_perf([*cpu_clock(499), *setting.flags], command)
        stacks = samply_stacks(recorder.perf_data)
        samply = "is absent" if stacks is None else f"{share_reaching_entry(stacks, process):.1%}"
        shares.append(f"{share_reaching_entry(perf_stacks(recorder.perf_data), process):.1%} "
                      f"(samply {samply})")
    return side_by_side(shares, PERF_SETTINGS)


def real_program(recorder: Recorder, title: str, process: str, command: Command,
                 least: float | None = LEAST_AS_ROOT) -> Figure:
    recorder.record(*command)
    share = share_reaching_entry(recorder.stacks(), process)
    return Figure(f"Stacks that reach the entry: {title}, {recorder.who}",
                  f"{share:.1%} (its own count, of all processes: "
                  f"{complete_share(recorder.info()):.1%})", peers(recorder, process, command),
                  target=f"{least:.1%}" if least else "", met=share >= least if least else None)


def recursion(recorder: Recorder, title: str, shape: str, frames: int) -> Figure:
    command: Command = [compiled(PROGRAMS / "depth.c", recorder.folder), shape, str(frames), "main",
                        "500"]
    recorder.record(*command)
    stacks = [(stack, count) for stack, count in recorder.stacks().items() if "spin" in stack]
    exact = sum(count for stack, count in stacks
                if stack[1] == "_start" and stack.count(shape) == frames)
    total = sum(count for _, count in stacks)
    figure = Figure(f"Stacks with exactly their frames: {title}, {recorder.who}",
                    f"{exact} of {total}", "reach the entry: " + peers(recorder, "depth", command))
    return replace(figure, target="all", met=0 < exact == total) if recorder.is_root else figure


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    recorder, plain = Recorder(folder), unprivileged(folder)
    for title, shape, frames in ("300 of 1 KB", "large", 300), ("5,000 small ones", "small", 5000):
        yield recursion(recorder, title, shape, frames)
        yield recursion(plain, title, shape, frames)

    source, script, objects = (shutil.copy(WORKLOADS / name, folder)
                               for name in ("patterns.cpp", "interpreter.py", "objects.js"))
    programs: list[tuple[str, str, Command, float | None]] = [
        ("clang++", "clang", [need_program("clang++"), "-O2", "-S", "-o", "/dev/null", source],
         0.97),
        ("CPython", "python", [need_program("python3"), script, "3000", "deep"], None),
        ("node", "node", [need_program("node"), objects], None),
    ]
    for title, process, command, least_without_root in programs:
        yield real_program(recorder, title, process, command)
        yield real_program(plain, title, process, command, least_without_root)
    yield real_program(recorder, "Redis", "redis-server",
                       [WORKLOADS / "redis-load", need_program("redis-server", conda=True).parent])
    postgres: Command = [WORKLOADS / "postgres-load", need_program("postgres", conda=True).parent]
    output_of([*postgres, "prepare"], cwd=folder)
    yield real_program(recorder, "PostgreSQL", "postgres", postgres)
