"""Inputs that grow in one dimension, and the calls whose cost must only follow them.

As a program, with DIMENSION PERCENT FOLDER, it makes them and prints the calls as JSON; without, it
prints the dimensions.
"""
import json
import subprocess
import sys
from pathlib import Path

from support.faults.reading_jobs import WRITTEN, export
from support.program import Cairn
from support.writers import perf_data as pd

CONVERTED = ["in.cairn", "in.folded", "in.pb.gz", "in.syscap"]
ON_A_PROFILE = [
    "report", "report --by line", "report --by module", "report --by thread", "report --by root",
    "report --focus f1* --hide f2* --ignore f3* --thread *", "tree --json",
    "tree --invert --json", "callers main", "samples", "roots", "roots --exact", "diff in.cairn",
    *(f"export -f {name}" for name in WRITTEN),
]


def script(folder, samples, converted=CONVERTED):
    """Each sample is (pid, tid, event, frames); a frame is (name, module), innermost first."""
    (folder / "in.txt").write_text("".join(
        f"app {pid}/{tid} [000] {5 + turn / 1000:.6f}: 1000 {event}:\n"
        + "".join(f"\t1000 {name} (/absent/{module})\n" for name, module in frames)
        + "\t2000 main (/absent/app)\n\n"
        for turn, (pid, tid, event, frames) in enumerate(samples)))
    for name in converted:
        export(folder, name, "in.txt")
    return [*(f"info {name}" for name in ["in.txt", *converted]), "export -f syscap in.syscap",
            *(f"{call} in.cairn" for call in ON_A_PROFILE)]


def sample(*names, pid=7, tid=7, event="cpu-clock", module="app"):
    return pid, tid, event, [(name, module) for name in names]


def scripted(make):
    return lambda folder, count: script(folder, (make(i) for i in range(count)))


def deep(name_of):
    return lambda folder, count: script(
        folder, (sample(f"g{leaf}", *map(name_of, range(count))) for leaf in range(4)))


def events(folder, count):
    """Less the formats that hold no more than 256."""
    calls = script(folder, (sample("f", event=f"e{i}") for i in range(count)),
                   [name for name in CONVERTED if "pb" not in name])
    return [call for call in calls if not {"pprof", "callgrind", "otlp"} & {*call.split()}]


def long_names(folder, count):
    names = [f"f{'x' * count}", f"f{'<a' * (count // 3)}{'>' * (count // 3)}(int)",
             f"{'a::' * (count // 3)}f()", f"f{'.' * count}", f"_Z{'17h' * (count // 3)}"]
    return script(folder, map(sample, names))


def recorded(make):
    def write(folder, count):
        perf = pd.PerfData()
        records = [perf.name(1, 7, "app"), *(r for i in range(count) for r in make(perf, i))]
        (folder / "perf.data").write_bytes(perf.file(records))
        return ["info perf.data", "export -f syscap perf.data", "export -f pprof perf.data",
                "export -f firefox perf.data", "report --debug-dir . perf.data"]

    return write


def mapped(perf, i, path="//anon", pid=7):
    """Each lies below the last, as the kernel places them."""
    start = 2**46 - i * 0x2000
    return [perf.mapping(2 + i, pid, start, start + 0x1000, 0, path),
            perf.sample(2 + i, pid, start + 8, chain=[pd.USER, start + 8])]


def forked(perf, i):
    return [perf.task(7, 2 + i, 8 + i, 7), *mapped(perf, i, pid=8 + i)]


def addresses(folder, count):
    source = "".join(f".type f{i},%function\nf{i}: .zero 16\n.size f{i},16\n" for i in range(count))
    subprocess.run("gcc -xassembler - -nostdlib -static -Wl,-Ttext=0x10000,-e0 -o app".split(),
                   input=source, text=True, cwd=folder, check=True)
    places = range(0x10000, 0x10000 + 16 * count, 16)
    (folder / "in.txt").write_text("".join(f"{place:#x}\n" for place in places))
    (folder / "in.swo").write_bytes(
        b"\0\0\0\0\0\x80" + b"".join(b"\x17" + place.to_bytes(4, "little") for place in places))
    to_gmon = "export -f gmon -o gmon.out --elf app in.txt"
    Cairn(folder).run(*to_gmon.split())
    return ["symbols app", to_gmon, "annotate f1 --elf app in.txt",
            *(f"info --elf app {name}" for name in ("in.txt", "in.swo", "gmon.out"))]


def files(folder, count):
    (folder / "all").mkdir()
    script(folder, (sample(f"f{i}", pid=i, tid=i) for i in range(1, 9)))
    for i in range(count):
        (folder / f"all/{i}.cairn").hardlink_to(folder / "in.cairn")
        (folder / f"{i}").write_text(f"app {i + 1} 5.0: 1 cpu-clock:\n\t10 f{i} (/absent/m{i})\n\n")
    return ["info all", "info " + " ".join(map(str, range(count)))]


# What makes each, and its full size.
DIMENSIONS = {
    "samples": (scripted(lambda i: sample(f"f{i % 7}")), 100_000),
    "functions": (scripted(lambda i: sample(f"f{i}")), 50_000),
    "stacks": (scripted(lambda i: sample(*(f"f{digit}" for digit in str(i)))), 50_000),
    "callers": (scripted(lambda i: sample("leaf", f"f{i}")), 50_000),
    "depth": (deep(lambda i: f"f{i}"), 16_000),
    "recursion": (deep(lambda i: f"f{i % 2}"), 16_000),
    "name_length": (long_names, 1_000_000),
    "processes": (scripted(lambda i: sample("f", pid=i + 1, tid=i + 1)), 50_000),
    "threads": (scripted(lambda i: sample("f", tid=i + 1)), 50_000),
    "modules": (scripted(lambda i: sample("f", module=f"m{i}")), 50_000),
    "events": (events, 50_000),
    "mappings": (recorded(mapped), 100_000),
    "mapped_files": (recorded(lambda perf, i: mapped(perf, i, f"/absent/m{i}")), 50_000),
    "forks": (recorded(forked), 50_000),
    "addresses": (addresses, 100_000),
    "files": (files, 10_000),
}


def make(dimension, percent, folder):
    """Gives the calls, which run in that folder."""
    write, size = DIMENSIONS[dimension]
    return write(folder, size * percent // 100)


if __name__ == "__main__":
    print(json.dumps(make(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])) if sys.argv[1:]
                     else list(DIMENSIONS)))
