"""What the benchmarks of recording share."""
import os
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bench.measure import CAIRN, ROOT, Command, Skipped, cairn_json, need_program, output_of

WORKLOADS = ROOT / "bench" / "workloads"
PROGRAMS = ROOT / "tests" / "programs" / "recording"
NOBODY = 65534

Stacks = Counter[tuple[str, ...]]


@dataclass
class Recorder:
    """Cairn, or perf beside it, run in a folder as some user."""

    folder: Path
    program: Path = CAIRN
    identity: dict[str, Any] = field(default_factory=dict)

    @property
    def is_root(self) -> bool:
        return not self.identity and os.geteuid() == 0

    @property
    def who(self) -> str:
        return "as root" if self.is_root else "without root"

    @property
    def perf_data(self) -> Path:
        return self.profile.with_suffix(".data")

    @property
    def profile(self) -> Path:
        return self.folder / f"user-{self.identity.get('user', os.geteuid())}.cairn"

    def command(self, *arguments: str | Path) -> Command:
        return [self.program, "record", "-o", self.profile, *arguments]

    def record(self, *arguments: str | Path) -> str:
        """What the recorded command printed."""
        return output_of(self.command(*arguments), cwd=self.folder, **self.identity)

    def perf_command(self, options: Iterable[str], command: Command) -> Command:
        """Without privilege perf may have only the user's frames, and must ask for no more."""
        scope = [] if self.is_root else ["--user-callchains"]
        return [*perf_record(self.perf_data, *options, *scope), *command]

    def record_by_perf(self, options: Iterable[str], command: Command) -> str:
        return output_of(self.perf_command(options, command), cwd=self.folder, **self.identity)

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


class PerfSetting(NamedTuple):
    name: str
    flags: tuple[str, ...]


# The first keeps the most of each stack in the least space. The second often costs less.
PERF_EXPERT = PerfSetting("perf -z, 64 KB", ("-z", "--call-graph", "dwarf,65528"))
PERF_DEFAULT = PerfSetting("perf, 8 KB", ("--call-graph", "dwarf"))
PERF_SETTINGS = PERF_EXPERT, PERF_DEFAULT


def perf_record(data: Path, *options: str) -> Command:
    """Without these flags perf ends by idling for a second, reading its file again for build IDs,
    and copying binaries to its cache."""
    data.unlink(missing_ok=True)
    return [need_program("perf"), "record", "-q", "-N", "--no-bpf-event", "--buildid-mmap",
            "-o", data, *options, "--"]


def cpu_clock(rate_hz: int) -> tuple[str, ...]:
    return "-e", "cpu-clock", "-F", str(rate_hz)


def perf_script(data: Path, fields: str, *options: str) -> Command:
    return [need_program("perf"), "script", "-f", "--no-inline", "--max-stack", "16384", "-i", data,
            "-F", fields, *options]


def side_by_side(values: Iterable[str], settings: Iterable[PerfSetting] = PERF_SETTINGS) -> str:
    return "; ".join(f"{setting.name}: {value}"
                     for setting, value in zip(settings, values, strict=True))


@contextmanager
def nested_cgroup() -> Iterator[Path]:
    own = Path("/proc/self/cgroup").read_text().partition("0::/")[2].partition("\n")[0]
    roots = [Path("/sys/fs/cgroup", mount, own) for mount in ("unified", ".")]
    root = next((root for root in roots if (root / "cpu.stat").exists()), None)
    if not root or not os.access(root, os.W_OK):
        raise Skipped("needs a cgroup of version 2 that can be written")
    cgroup = root / f"cairn-bench-{os.getpid()}"
    cgroup.mkdir()
    try:
        yield cgroup
    finally:
        while (cgroup / "cgroup.procs").read_text():
            time.sleep(0.05)
        cgroup.rmdir()


@contextmanager
def started(command: Command, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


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
