"""A recording that is left running, and pushed to a server that goes away for a minute.

CAIRN_CONTINUOUS_SECONDS shortens it.
"""
import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from bench.live import PROGRAMS, compiled, complete_share, nested_cgroup, process_cpu_s, started
from bench.measure import CAIRN, ROOT, Command, Figure, cairn_json, need_root

SECONDS = int(os.environ.get("CAIRN_CONTINUOUS_SECONDS", "600"))
EVERY_S = 10
AWAY_S = min(60, SECONDS // 3)
PROCESSES_A_SECOND = 200
BINARIES_A_SECOND = 2
LEAST_LOAD = 0.9  # of what was asked for; a machine that is busy otherwise gives less


class Reading(NamedTuple):
    """Of the recorder, with all its threads."""

    time_s: float
    cpu_s: float
    resident_mb: float
    peak_mb: float
    descriptors: int


class Outcome(NamedTuple):
    readings: list[Reading]
    processes: int
    binaries: int
    cgroup_cpu_s: float


def read(pid: int, start_s: float) -> Reading:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").open())
    resident_mb, peak_mb = (int(status[key].split()[0]) * 1024 / 1e6 for key in ("VmRSS", "VmHWM"))
    return Reading(time.monotonic() - start_s, process_cpu_s(pid), resident_mb, peak_mb,
                   len(os.listdir(f"/proc/{pid}/fd")))


def cpu_s_of(cgroup: Path) -> float:
    return int((cgroup / "cpu.stat").read_text().split()[1]) / 1e6


def watch(recorder_pid: int, start_s: float, server: Any) -> list[Reading]:
    readings, leaves = [], (SECONDS - AWAY_S) // 2
    for second in range(SECONDS):
        if second == leaves:
            server.stop()
        elif second == leaves + AWAY_S:
            server.start()
        time.sleep(1)
        readings.append(read(recorder_pid, start_s))
    return readings


def record(folder: Path, cgroup: Path, server: Any, environment: dict[str, str]) -> Outcome:
    load: Command = [compiled(PROGRAMS / "churn.c", folder),
                     *map(str, (SECONDS, PROCESSES_A_SECOND, BINARIES_A_SECOND, 1))]
    command: Command = [CAIRN, "record", "-q", "--cgroup", cgroup, "-F", "99", "--every",
                        str(EVERY_S), "--keep", "1d", "-o", "intervals", "--push", server.url]
    with started(load, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as churn:
        (cgroup / "cgroup.procs").write_text(str(churn.pid))
        start_s = time.monotonic()
        # Its warnings of the absent server would stand in the middle of the table.
        with started(command, cwd=folder, env=environment, stderr=subprocess.PIPE) as recorder:
            while not any(folder.glob("intervals/*.cairn")) and recorder.poll() is None:
                time.sleep(0.01)
            before_s = cpu_s_of(cgroup)
            print(file=churn.stdin, flush=True)
            readings = watch(recorder.pid, start_s, server)
            _, processes, binaries = churn.communicate()[0].split()
            recorder.terminate()
            messages = recorder.communicate()[1]
            if recorder.returncode != 0:
                raise RuntimeError(f"{command} exited with {recorder.returncode}: {messages}")
    return Outcome(readings, int(processes), int(binaries), cpu_s_of(cgroup) - before_s)


def costs(outcome: Outcome) -> Iterator[Figure]:
    last, fifth = outcome.readings[-1], SECONDS // 5
    early, late = outcome.readings[fifth:2 * fifth + 1], outcome.readings[-fifth - 1:]
    early_cpu, late_cpu = ((part[-1].cpu_s - part[0].cpu_s) / (part[-1].time_s - part[0].time_s)
                           for part in (early, late))
    is_busy = (outcome.cgroup_cpu_s >= LEAST_LOAD * SECONDS
               and outcome.processes >= LEAST_LOAD * SECONDS * PROCESSES_A_SECOND)
    yield Figure(f"{SECONDS} s at 99 Hz with `--every {EVERY_S} --push`, on a cgroup that uses "
                 f"{outcome.cgroup_cpu_s / SECONDS:.1f} cores and runs {outcome.processes:,} "
                 f"processes and {outcome.binaries:,} new binaries: the recorder's CPU time",
                 f"{last.cpu_s / last.time_s:.2%} of a core ({early_cpu:.2%} in the second fifth, "
                 f"{late_cpu:.2%} in the last)",
                 target=f"under 1%, at a core and {PROCESSES_A_SECOND} processes a second",
                 met=is_busy and last.cpu_s / last.time_s < 0.01)
    yield Figure("The same: peak memory", f"{last.peak_mb:.0f} MB", target="under 100 MB",
                 met=last.peak_mb < 100)
    early_mb, late_mb = (statistics.median(r.resident_mb for r in part) for part in (early, late))
    early_fds, late_fds = (statistics.median(r.descriptors for r in part) for part in (early, late))
    yield Figure("The same: memory and descriptors, in the second fifth and the last",
                 f"{early_mb:.1f} and {late_mb:.1f} MB; {early_fds:.0f} and {late_fds:.0f}",
                 target="level, within 10%",
                 met=late_mb <= 1.1 * early_mb and late_fds <= 1.1 * early_fds)


def start_ms_of(file: Path) -> int:
    start = datetime.strptime(file.name.partition("_")[0], "%Y%m%dT%H%M%S.%f%z")
    return round(start.timestamp() * 1000)


def sums(folder: Path, outcome: Outcome, server: Any) -> Iterator[Figure]:
    parts = {file: cairn_json("info", file) for file in sorted(folder.glob("*.cairn"))}
    whole = cairn_json("info", folder)
    samples = sum(part["samples"] for part in parts.values())
    sampled_s = sum(part["events"][0]["weight"] for part in parts.values()) / 1e9
    counted_s = whole["events"][0]["counted"] / 1e9
    yield Figure(f"The same: the samples of the {len(parts)} intervals",
                 f"{samples:,} ({whole['samples']:,} in the folder as one, {whole['lost']} lost, "
                 f"{complete_share(whole):.1%} complete), for {sampled_s:.1f} s",
                 floor=f"{outcome.cgroup_cpu_s:.1f} s by cpu.stat, "
                       f"{counted_s:.1f} s by the event's count",
                 target="within 5% and 2% of those, and none lost",
                 met=samples == whole["samples"] and not whole["lost"]
                 and abs(sampled_s / counted_s - 1) <= 0.02
                 and abs(sampled_s / outcome.cgroup_cpu_s - 1) <= 0.05)
    sent = {start_ms_of(file) for file, part in parts.items() if part["samples"]}
    arrived = {time_ns // 10**6 for time_ns in server.intervals()}
    yield Figure(f"The same: intervals that arrive, with the server away for {AWAY_S} s",
                 f"{len(sent & arrived)} of {len(sent)}, with {server.total():,} samples",
                 target="all", met=arrived == sent and server.total() == samples
                 and not server.faults)


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    sys.path.append(str(ROOT / "tests"))
    pyroscope = importlib.import_module("rigs.pyroscope")
    with nested_cgroup() as cgroup, pyroscope.Pyroscope(folder) as server:
        outcome = record(folder, cgroup, server, pyroscope.environment())
        yield from costs(outcome)
        yield from sums(folder / "intervals", outcome, server)
