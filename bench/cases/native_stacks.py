"""Programs whose code has no unwind tables or leaves its stack; and tables removed."""
import json
import os
import shutil
import struct
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from bench.live import (PERF_EXPERT, WORKLOADS, PerfSetting, Recorder, Stacks, cpu_clock,
                        side_by_side, unprivileged)
from bench.measure import ROOT, Command, Figure, cairn_json, need_program, need_root, output_of
from bench.outermost import perf_stacks, share_reaching_entry

LEAST_WHOLE = 0.99
MOST_POINTS_OFF = 3
MOST_DIFFERING = 0.001
PERF_SETTINGS = PERF_EXPERT, PerfSetting("by frame pointers", ("-g",))
SELF_TIMED = ROOT / "tests/programs/unwinding/without_tables.c"
NUMPY = "import numpy\na = numpy.random.rand(900, 900)\nfor _ in range(25): numpy.sort(a @ a)"
PT_GNU_EH_FRAME = 0x6474e550


class Program(NamedTuple):
    title: str
    command: Command
    times_itself: bool = False  # and prints the CPU time of two functions


def built(folder: Path, name: str, compiler: str, *arguments: str | Path) -> Command:
    output_of([need_program(compiler), "-O2", "-g", "-o", folder / name, *arguments])
    return [folder / name]


def programs(folder: Path) -> Iterator[Program]:
    timed: Command = [SELF_TIMED, "-DSPIN_MS=3000"]
    yield Program("GMP", built(folder, "gmp", "gcc", *timed, "-DGMP", "-lgmp"), True)
    yield Program("ffmpeg with x264", [need_program("ffmpeg"), "-v", "error", "-f", "lavfi", "-i",
                                       "testsrc2=d=20", "-c:v", "libx264", "-f", "null", "-"])
    yield Program("numpy with OpenBLAS", [need_program("python3"), "-c", NUMPY])
    yield Program("zstd", zstd())
    yield Program("static musl", built(folder, "musl", "musl-gcc", *timed, "-static"), True)
    yield Program("32-bit x86", built(folder, "x86", "gcc", *timed, "-m32", "-idirafter",
                                      "/usr/include/x86_64-linux-gnu"), True)
    yield Program("Boost fibers", built(folder, "fibers", "g++", WORKLOADS / "fibers.cpp",
                                        "-lboost_fiber", "-lboost_context"), True)
    output_of([need_program("go"), "build", "-o", folder, WORKLOADS / "service.go"],
              env={**os.environ, "GOCACHE": str(folder / "go-cache")})
    yield Program("a Go service with cgo", [folder / "service"], True)


def zstd() -> Command:
    return [need_program("zstd"), "-q", "-b3", "-i1", need_program("python3").resolve()]


def points_off(stacks: Stacks, output: str) -> float:
    """Of the first function's part of the two. Only whole stacks count for either."""
    used = json.loads(output)
    first, second = (sum(count for stack, count in stacks.items()
                         if name in stack and stack[1] not in ("[broken]", "[truncated]"))
                     for name in used)
    return float(100 * abs(first / max(first + second, 1) - used["first"] / sum(used.values())))


def whole(recorder: Recorder, program: Program) -> Figure:
    process = Path(program.command[0]).name
    output = recorder.record(*program.command)
    stacks = recorder.stacks()
    share = share_reaching_entry(stacks, process)
    is_timed = program.times_itself and recorder.is_root
    off = points_off(stacks, output) if is_timed else 0
    figure = Figure(f"Stacks that reach the entry: {program.title}, {recorder.who}",
                    f"{share:.1%}" + f"; shares {off:.1f} points off" * is_timed)
    if recorder.is_root:
        peers = []
        for setting in PERF_SETTINGS:
            recorder.record_by_perf([*cpu_clock(199), *setting.flags], program.command)
            peers.append(f"{share_reaching_entry(perf_stacks(recorder.perf_data), process):.1%}")
        figure.peer = side_by_side(peers, PERF_SETTINGS)
        figure.target = f"{LEAST_WHOLE:.0%}" + f"; {MOST_POINTS_OFF} points" * is_timed
        figure.met = share >= LEAST_WHOLE and off <= MOST_POINTS_OFF
    return figure


def remove_tables(path: Path) -> None:
    """From a 64-bit ELF file, which keeps its build ID."""
    content = bytearray(path.read_bytes().replace(b".eh_frame", b".no_frame"))
    start, size, count = struct.unpack_from("<Q14xHH", content, 32)
    for offset in range(start, start + size * count, size):
        if struct.unpack_from("<I", content, offset) == (PT_GNU_EH_FRAME,):
            struct.pack_into("<I", content, offset, 0)
    path.write_bytes(content)


def without_tables(recorder: Recorder, title: str, command: Command) -> Figure:
    """One perf.data is unwound twice: by the files themselves, and by copies without tables."""
    recorder.record_by_perf([*cpu_clock(999), *PERF_EXPERT.flags], command)
    sysroot = recorder.folder / "sysroot"
    for module in cairn_json("info", recorder.perf_data)["modules"]:
        if module["path"].startswith("/"):
            copy = sysroot / module["path"][1:]
            copy.parent.mkdir(parents=True, exist_ok=True)
            remove_tables(Path(shutil.copy(module["path"], copy)))
    reading: Command = ["samples", "--no-inline", "--no-kernel", recorder.perf_data]
    true, inferred = ([[frame.get("address") for frame in sample["frames"]]
                       if sample["end"] == "complete" else []
                       for sample in cairn_json(*reading, *more)["samples"]]
                      for more in (list[str](), ["--sysroot", str(sysroot)]))
    walks = cairn_json("info", "--sysroot", sysroot, recorder.perf_data)["stacks"]
    pairs = [pair for one, other in zip(true, inferred, strict=True) if one
             for pair in zip_longest(one, other)]
    differing = sum(one != other for one, other in pairs)
    return Figure(f"Frames that differ once all tables are removed: {title}",
                  f"{differing:,} of {len(pairs):,}, {differing / len(pairs):.3%} "
                  f"({walks['guessed']:,} of {len(true):,} stacks guessed)",
                  target=f"under {MOST_DIFFERING:.1%}",
                  met=differing / len(pairs) < MOST_DIFFERING and walks["guessed"] > len(true) / 2)


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    recorder, plain = Recorder(folder), unprivileged(folder)
    for program in programs(folder):
        yield whole(recorder, program)
        yield whole(plain, program)
    script = WORKLOADS / "interpreter.py"
    yield without_tables(recorder, "CPython", [need_program("python3"), script, "5000"])
    yield without_tables(recorder, "zstd", zstd())
    yield without_tables(recorder, "g++", [need_program("g++"), "-O2", "-S", "-o", "/dev/null",
                                           WORKLOADS / "patterns.cpp"])
