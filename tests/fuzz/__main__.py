"""Runs each fuzz target, or those named, for so many seconds of CPU time, one on each CPU.

Usage: python3 -m fuzz FUZZER SECONDS [TARGET...]

Each target has a folder beside the fuzzer, which keeps its corpus from run to run, its log and any
finding. `CAIRN_FUZZ_TARGET=NAME ../fuzz FINDING` there shows a finding again. Once its fault is
mended, it goes into tests/fuzz/findings/TARGET, where the tests replay it.
"""
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.collect import inputs_of_tests, suiting
from fuzz.seeds import make_seeds, write_seeds

# libFuzzer's own limits follow the clock, which a busy machine or a pause would trip.
OPTIONS = ["-timeout=0", "-report_slow_units=1000000", "-malloc_limit_mb=512", "-max_len=32768",
           "-print_final_stats=1", "-entropic_scale_per_exec_time=1"]
IDLE_SECONDS_OF_A_DEADLOCK = 60


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def supervise(process, seconds):
    """Gives the CPU time that it had."""
    used = idle = 0
    while process.poll() is None:
        before, used = used, cpu_seconds(process.pid)
        idle = idle + 1 if used == before else 0
        if idle > IDLE_SECONDS_OF_A_DEADLOCK:
            process.send_signal(signal.SIGABRT)
        elif used >= seconds:
            process.send_signal(signal.SIGUSR1)
        time.sleep(1)
    return used


def last_figure(label, log):
    return int(["0", *re.findall(rf"{label}: +(\d+)", log)][-1])


def run(fuzzer, target, seconds):
    folder = fuzzer.parent / target
    environment = {**os.environ, "CAIRN_FUZZ_TARGET": target,
                   "ASAN_OPTIONS": "allocator_may_return_null=1:quarantine_size_mb=32"}
    with open(folder / "log", "wb") as file:
        process = subprocess.Popen([fuzzer, *OPTIONS, "corpus"], cwd=folder, env=environment,
                                   stdin=subprocess.DEVNULL, stderr=file)
    used = supervise(process, seconds)
    log = (folder / "log").read_text(errors="replace")
    passed = process.returncode == 0 and used >= seconds
    print(f"{target:14} {used:4.0f} CPU s {last_figure('executed_units', log):12,} executions "
          f"{last_figure('cov', log):7,} edges  {'ok' if passed else f'FAILED, see {folder}/log'}",
          flush=True)
    return passed


def prepare(folder, names):
    """Gives the targets to run."""
    inputs = inputs_of_tests(folder / "inputs-of-tests")
    with tempfile.TemporaryDirectory() as scratch:
        program, seeds = make_seeds(Path(scratch))
        if unknown := set(names) - set(seeds):
            sys.exit(f"no target {unknown.pop()}; name one of {', '.join(seeds)}")
        for target in names or seeds:
            write_seeds(folder / target, program, seeds[target] + suiting(target, inputs))
    return names or list(seeds)


def main():
    fuzzer, seconds = Path(sys.argv[1]).resolve(), float(sys.argv[2])
    targets = prepare(fuzzer.parent, sys.argv[3:])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda target: run(fuzzer, target, seconds), targets))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
