"""perf.data to a named profile, beside perf script, samply import and only reading the bytes."""
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.live import cpu_clock, perf_record, perf_script
from bench.measure import (CAIRN, Command, Cost, Figure, cairn_json, cost_of, find_program,
                           median_costs, need_program, output_of)

FILE_SIZE = "400M"

# Each level passes through C (sorted, map), so that the native stack grows with the Python one.
PYTHON_SOURCE = """
import json, re
def work(depth):
    if depth:
        return sorted(map(work, [depth - 1] * 2))[0]
    text = json.dumps([{"n": n, "s": str(n) * 3} for n in range(20)])
    return len(re.findall(r"[0-9]+", text)) + len(json.loads(text))
while True:
    for depth in range(4, 12):
        work(depth)
"""

CXX_SOURCE = """
#include <regex>
#include <string>
bool has(const std::string &s, const char *p) { return std::regex_search(s, std::regex(p)); }
bool has(const std::wstring &s, const wchar_t *p) { return std::regex_search(s, std::wregex(p)); }
"""


def record(path: Path, rate_hz: int, copy_bytes: int, command: Command) -> None:
    """perf ends the command when the file has its size. Uncompressed, every reader is fastest."""
    perf = perf_record(path, *cpu_clock(rate_hz), "--call-graph", f"dwarf,{copy_bytes}",
                       f"--max-size={FILE_SIZE}")
    output_of(["sh", "-c", '"$@"; sync "$0"', path, *perf, *command], cwd=path.parent)


def record_python(path: Path) -> None:
    record(path, 4999, 16384, [need_program("python3"), "-c", PYTHON_SOURCE])


def record_clang(path: Path) -> None:
    (path.parent / "regex.cpp").write_text(CXX_SOURCE)
    record(path, 1499, 65528, [need_program("clang++"), "-O2", "-c", "regex.cpp"])


def against(what: str, own: Cost, peer_name: str, peer: Cost, least: float) -> Figure:
    ratio = peer.wall_s / own.wall_s
    return Figure(what, f"{own.wall_s:.3f} s, {ratio:.1f} times as fast",
                  f"{peer_name}: {peer.wall_s:.2f} s", "", f"{least} times", ratio >= least)


def measure(name: str, data: Path) -> Iterator[Figure]:
    export: Command = [CAIRN, "export", "-o", data.with_suffix(".cairn"), data]
    samply = find_program("samply", conda=True)
    commands: list[Command] = [
        perf_script(data, "comm,ip,sym"), [*export, "--no-inline"], export,
        ["dd", f"if={data}", "of=/dev/null", "bs=128K"]]
    if samply:
        commands.append([samply, "import", "-s", "-o", data.with_suffix(".json.gz"), data])
    perf, plain, inlined, reading, *imports = median_costs(
        5, *(partial(cost_of, command) for command in commands))

    samples = cairn_json("info", data.with_suffix(".cairn"))["samples"]
    what = f"perf.data of {name} ({data.stat().st_size / 1e6:.0f} MB, {samples:,} samples)"
    yield against(f"{what}, --no-inline", plain, "perf script --no-inline", perf, 12)
    if imports:
        yield against("The same", plain, "samply import", imports[0], 2)
    else:
        yield Figure("The same", f"{plain.wall_s:.3f} s", "skipped: samply is not installed")
    over_floor = plain.wall_s / reading.wall_s
    yield Figure("The same", f"{plain.wall_s:.3f} s, {over_floor:.1f} times the floor", "",
                 f"reading the bytes: {reading.wall_s:.3f} s", "2 times at most", over_floor <= 2)
    yield Figure("The same, peak memory", f"{plain.peak_mb:.0f} MB",
                 f"perf script: {perf.peak_mb:.0f} MB", "", "under 100 MB", plain.peak_mb < 100)
    yield against("The same, with inlining and lines", inlined, "perf script --no-inline", perf, 4)


def run(folder: Path) -> Iterator[Figure]:
    data = folder / "perf.data"
    for name, make in (("CPython", record_python), ("clang++", record_clang)):
        make(data)
        yield from measure(name, data)
        data.unlink()
