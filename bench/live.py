"""What the benchmarks of recording share."""
import os
import shutil
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.measure import CAIRN, ROOT, Command, cairn_json, need_program, output_of

WORKLOADS = ROOT / "bench" / "workloads"
PROGRAMS = ROOT / "tests" / "programs" / "recording"
NOBODY = 65534

Stacks = Counter[tuple[str, ...]]


@dataclass
class Recorder:
    """Cairn, run in a folder as some user."""

    folder: Path
    program: Path = CAIRN
    identity: dict[str, Any] = field(default_factory=dict)

    @property
    def profile(self) -> Path:
        return self.folder / f"user-{self.identity.get('user', os.geteuid())}.cairn"

    def command(self, *arguments: str | Path) -> Command:
        return [self.program, "record", "-o", self.profile, *arguments]

    def record(self, *arguments: str | Path) -> str:
        """What the recorded command printed."""
        return output_of(self.command(*arguments), cwd=self.folder, **self.identity)

    def info(self) -> Any:
        return cairn_json("info", self.profile)

    def stacks(self) -> Stacks:
        """Samples by (process, outermost, ..., innermost)."""
        lines = output_of([CAIRN, "export", "--count", "--no-inline", self.profile]).splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines)
        return Counter({tuple(frames.split(";")): int(count) for frames, count in pairs})


def unprivileged(folder: Path) -> Recorder:
    if os.geteuid() != 0:
        return Recorder(folder)
    copy = Path(shutil.copy(CAIRN, folder))  # the checkout may be closed to other users
    return Recorder(folder, copy, {"user": NOBODY, "group": NOBODY, "extra_groups": []})


def compiled(source: Path, folder: Path) -> Path:
    output_of([need_program("gcc"), "-O2", "-g", source, "-o", folder / source.stem])
    return folder / source.stem


def perf_record(data: Path, rate_hz: int, call_graph: str = "dwarf", *options: str) -> Command:
    data.unlink(missing_ok=True)
    return [need_program("perf"), "record", "-q", "-N", "-e", "cpu-clock", "-F", str(rate_hz),
            "--call-graph", call_graph, "-o", data, *options, "--"]


def perf_script(data: Path, *options: str) -> Command:
    return [need_program("perf"), "script", "--no-inline", "--max-stack", "16384", "-i", data,
            *options]


def process_cpu_s(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid() numbers it


def own_cpu_s(command: Command, **options: Any) -> float:
    """The CPU time of all of a command's threads, without that of its children."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
    process = subprocess.Popen(command, **options)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    seconds = process_cpu_s(process.pid)
    if process.wait() != 0:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return seconds


def complete_share(info: Any) -> float:
    return float(info["stacks"]["complete"] / (info["samples"] - info["stacks"]["kernel_only"]))
