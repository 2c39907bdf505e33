"""What the benchmarks share: running things, and the rows that they report."""
import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = (ROOT / os.environ.get("CAIRN_BUILD", "build")).resolve()
CAIRN = BUILD / "cairn"
TOOLS = ROOT / ".tools"
BENCH_TOOLS = BUILD / "bench" / "tools"

Command = Sequence[str | Path]


@dataclass
class Figure:
    """One row of the table. `met` is None for a figure that has no target."""

    what: str
    cairn: str
    peer: str = ""
    floor: str = ""
    target: str = ""
    met: bool | None = None


class Skipped(Exception):
    """A benchmark cannot run here; the message says why."""


@dataclass
class Cost:
    """Of a command and the children that it waited for."""

    wall_s: float
    cpu_s: float
    peak_mb: float


def find_program(name: str, conda: bool = False) -> Path | None:
    """Debian's where it has one; with `conda`, the one that scripts/install-tools installed."""
    if conda:
        found = shutil.which(name, path=TOOLS / "conda" / "bin")
    else:
        found = shutil.which(name, path="/usr/bin:/usr/sbin:/bin:/sbin") or shutil.which(name)
    return Path(found) if found else None


def need_program(name: str, conda: bool = False) -> Path:
    found = find_program(name, conda)
    if not found:
        raise Skipped(f"{name} is not installed")
    return found


def need_root() -> None:
    if os.geteuid() != 0:
        raise Skipped("needs root")


def output_of(command: Command, **options: Any) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    if result.returncode != 0:
        raise RuntimeError(f"{command} exited with {result.returncode}: {result.stderr}")
    return str(result.stdout)


def cairn_json(*arguments: str | Path, **options: Any) -> Any:
    return json.loads(output_of([CAIRN, *arguments, "--json"], **options))


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(command: Command, **options: Any) -> Cost:
    """Runs a command, dropping its output unless `stdout` says otherwise."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as messages:
        os.chmod(peak.name, 0o622)  # the command may run as another user
        # A child of this interpreter would start with its peak memory; one of `time` does not.
        wrapped: Command = [need_program("time"), "-f", "%M", "-o", peak.name, *command]
        options = {"stdout": subprocess.DEVNULL, "stderr": messages, **options}
        start = time.perf_counter()
        process = subprocess.Popen(wrapped, **options)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            messages.seek(0)
            raise RuntimeError(f"{command} exited with {process.returncode}: {messages.read()}")
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024 / 1e6)


def median_costs(runs: int, *jobs: Callable[[], Cost]) -> list[Cost]:
    """Each job's median cost, with the jobs taking turns so that drift falls on all alike."""
    rounds = [[job() for job in jobs] for _ in range(runs)]
    return [
        Cost(
            statistics.median(cost.wall_s for cost in costs),
            statistics.median(cost.cpu_s for cost in costs),
            statistics.median(cost.peak_mb for cost in costs),
        )
        for costs in zip(*rounds)
    ]
