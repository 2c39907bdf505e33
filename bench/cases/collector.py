"""Pushing by OTLP to the OpenTelemetry Collector's own receiver, which goes away for a while.

The recorder is ended and started again during the outage, so the queue has to outlive it.
"""
import importlib
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.cases.continuous import start_ms_of
from bench.live import PROGRAMS, compiled, started
from bench.measure import CAIRN, ROOT, Command, Figure, Skipped, cairn_json, output_of

EVERY_S = 0.5
UP_S, AWAY_S = 4, 20
LONGEST_PAUSE_S = 30  # between Cairn's tries


@contextmanager
def recorder(folder: Path, pid: int, url: str, environment: dict[str, str]) -> Iterator[None]:
    command: Command = [CAIRN, "record", "-p", str(pid), "--every", str(EVERY_S), "-o", "intervals",
                        "--push", url, "--push-protocol", "otlp"]
    with started(command, cwd=folder, env=environment, stderr=subprocess.PIPE) as process:
        yield
        process.terminate()
        messages = process.communicate()[1]
        if process.returncode != 0:
            raise RuntimeError(f"{command} exited with {process.returncode}: {messages}")


def waiting(folder: Path) -> int:
    return len(list(folder.glob("intervals/.push-*/*.push")))


def record(folder: Path, collector: Any, environment: dict[str, str]) -> int:
    """Gives the number of requests that waited when the Collector came back."""
    with started([compiled(PROGRAMS / "shares.c", folder), "600000"]) as load:
        with recorder(folder, load.pid, collector.url, environment):
            time.sleep(UP_S)
            collector.stop()
            time.sleep(AWAY_S / 2)
        with recorder(folder, load.pid, collector.url, environment):
            time.sleep(AWAY_S / 2)
            backlog = waiting(folder)
            collector.start()
            deadline = time.monotonic() + 2 * LONGEST_PAUSE_S
            while waiting(folder) and time.monotonic() < deadline:
                time.sleep(0.1)
            time.sleep(UP_S)
    return backlog


def run(folder: Path) -> Iterator[Figure]:
    sys.path.append(str(ROOT / "tests"))
    otlp, program = map(importlib.import_module, ("rigs.otlp", "support.program"))
    if not otlp.COLLECTOR.exists():
        raise Skipped("the Collector is not installed; scripts/install-tools gets it")
    with otlp.Collector() as collector:
        backlog = record(folder, collector, otlp.environment())

    weights = {start_ms_of(file): cairn_json("info", file)["events"][0]["weight"]
               for file in folder.glob("intervals/*.cairn")}
    recorded = Counter(pair for pair in weights.items() if pair[1])
    arrived = Counter((profile["time_ns"] // 10**6, otlp.total_of([profile], "cpu/nanoseconds"))
                      for profile in collector.profiles if profile["type"] == "cpu/nanoseconds")
    yield Figure(f"Intervals that arrive at the OpenTelemetry Collector, with it away for "
                 f"{AWAY_S} s and the recorder restarted meanwhile",
                 f"{(recorded & arrived).total()} of {recorded.total()} with their totals, "
                 f"{backlog} of them from the queue; {(arrived - recorded).total()} more",
                 target="all, once", met=arrived == recorded and backlog > 0)

    folded = output_of([CAIRN, "export", "-f", "folded", "--count", folder / "intervals"])
    stacks = otlp.stacks_of_folded(program.parse_folded(folded))
    received = otlp.stacks_of(collector.profiles)
    yield Figure("The same: samples that arrive under their own stacks",
                 f"{(stacks & received).total():,} of {stacks.total():,}, in {len(stacks)} stacks",
                 target="all", met=received == stacks)
