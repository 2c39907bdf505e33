"""How many stacks of real programs reach an entry point, and whether deep ones are exact."""
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.live import (PROGRAMS, WORKLOADS, Recorder, compiled, complete_share, perf_record,
                        unprivileged)
from bench.measure import Command, Figure, need_program, need_root, output_of
from bench.outermost import perf_stacks, samply_stacks, share_reaching_entry


def peers(folder: Path, process: str, command: Command) -> str:
    data = folder / "perf.data"
    output_of([*perf_record(data, 499), *command], cwd=folder)
    stacks = samply_stacks(data)
    samply = f"{share_reaching_entry(stacks, process):.1%}" if stacks else "is not installed"
    return f"perf {share_reaching_entry(perf_stacks(data), process):.1%}, samply {samply}"


def real_program(recorder: Recorder, title: str, process: str, command: Command,
                 least: float = 0.995) -> Figure:
    recorder.record(*command)
    share = share_reaching_entry(recorder.stacks(), process)
    return Figure(f"Stacks that reach the entry: {title}",
                  f"{share:.1%} (its own count, of all processes: "
                  f"{complete_share(recorder.info()):.1%})",
                  "" if recorder.identity else peers(recorder.folder, process, command),
                  target=f"{least:.1%}", met=share >= least)


def recursion(recorder: Recorder, title: str, shape: str, frames: int) -> Figure:
    command: Command = [compiled(PROGRAMS / "depth.c", recorder.folder), shape, str(frames), "main",
                        "500"]
    recorder.record(*command)
    stacks = [(stack, count) for stack, count in recorder.stacks().items() if "spin" in stack]
    exact = sum(count for stack, count in stacks
                if stack[1] == "_start" and stack.count(shape) == frames)
    total = sum(count for _, count in stacks)
    return Figure(f"Stacks with exactly their frames: {title}", f"{exact} of {total}",
                  "reach the entry: " + peers(recorder.folder, "depth", command), target="all",
                  met=0 < exact == total)


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    recorder = Recorder(folder)
    yield recursion(recorder, "300 of 1 KB", "large", 300)
    yield recursion(recorder, "5,000 small ones", "small", 5000)

    source = shutil.copy(WORKLOADS / "patterns.cpp", folder)
    clang: Command = [need_program("clang++"), "-O2", "-S", "-o", "/dev/null", source]
    yield real_program(recorder, "clang++", "clang", clang)
    yield real_program(unprivileged(folder), "clang++ without root", "clang", clang, least=0.97)
    yield real_program(recorder, "CPython", "python",
                       [need_program("python3"), WORKLOADS / "interpreter.py", "3000", "deep"])
    yield real_program(recorder, "node", "node", [need_program("node"), WORKLOADS / "objects.js"])
    yield real_program(recorder, "Redis", "redis-server",
                       [WORKLOADS / "redis-load", need_program("redis-server", conda=True).parent])
    postgres: Command = [WORKLOADS / "postgres-load", need_program("postgres", conda=True).parent]
    output_of([*postgres, "prepare"], cwd=folder)
    yield real_program(recorder, "PostgreSQL", "postgres", postgres)
