"""What a span and a tracepoint cost at 500,000 a second, beside bpftrace; how true spans are."""
import re
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.live import WORKLOADS, Recorder, compiled
from bench.measure import Command, Figure, cairn_json, need_program, need_root, output_of

RUNS = 5
ROUNDS = 200_000
ROUND_NS = 2000
TRACEPOINT = "syscalls:sys_enter_getppid"

# Both keep what Cairn keeps: an exact count with a thousand stacks a second, and every duration.
COUNT_SCRIPT = (f"tracepoint:{TRACEPOINT} /pid == cpid/ "
                "{ @calls = count(); if (rand % 500 == 0) { @stacks[ustack] = count(); } }")
SPAN_SCRIPT = ("uprobe:{0}:handle {{ @start[tid] = nsecs; }} uretprobe:{0}:handle "
               "{{ @took = hist(nsecs - @start[tid]); delete(@start[tid]); }}")
WITH_TRACEFS: Command = ["unshare", "--mount", "sh", "-ec", """
    cd /sys/kernel; mount -t tmpfs none debug; mkdir debug/tracing
    mount -t tracefs none debug/tracing; exec "$@"
""", "sh"]


def round_ns(command: Command) -> float:
    """By the program's own clock."""
    return float(re.findall(r"^\d+\.\d$", output_of(command), re.MULTILINE)[0])


def compare(what: str, program: Command, ours: Command, script: str) -> Figure:
    theirs: Command = [*WITH_TRACEFS, need_program("bpftrace"), "-e", script,
                       "-c", " ".join(map(str, program))]
    runs = [[round_ns(command) for command in (program, ours, theirs)] for _ in range(RUNS)]
    alone_ns, our_ns, their_ns = (statistics.median(run[i] for run in runs) for i in range(3))
    our_ns, their_ns = our_ns - alone_ns, their_ns - alone_ns
    return Figure(f"{what}, {1e9 / alone_ns:,.0f} a second, median of {RUNS}: time added to each",
                  f"{our_ns:,.0f} ns ({our_ns / their_ns:.2f} of bpftrace's)",
                  f"bpftrace {their_ns:,.0f} ns", target="no more than bpftrace",
                  met=our_ns <= their_ns)


def percentiles(recorder: Recorder, timed: Path, least_us: int) -> Figure:
    """The program's clock is read in the function, so the probes' traps are not in its times."""
    calls = 2000
    output = output_of(recorder.command("--span", "handle", timed, str(calls), str(least_us)))
    own = sorted(map(int, re.findall(r"^\d+$", output, re.MULTILINE)))
    span = cairn_json("spans", recorder.profile)["spans"][0]
    errors = [span[f"p{rank}_ns"] / own[calls * rank // 100 - 1] - 1 for rank in (50, 99)]
    return Figure(f"Spans of {least_us:,} us and up: median and 99th percentile against its own",
                  " and ".join(f"{error:+.1%}" for error in errors), target="within 5%",
                  met=all(abs(error) <= 0.05 for error in errors))


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    recorder, frequent = Recorder(folder), compiled(WORKLOADS / "frequent.c", folder)
    idle_ns, busy_ns = (round_ns([frequent, "100000", steps]) for steps in ("0", "1000"))
    steps = round(1000 * (ROUND_NS - idle_ns) / (busy_ns - idle_ns))
    program: Command = [frequent, str(ROUNDS), str(steps)]

    yield compare("A tracepoint", program, recorder.command("-e", TRACEPOINT, *program),
                  COUNT_SCRIPT)
    counted = cairn_json("report", recorder.profile)["weight"]
    yield compare("A span", program, recorder.command("--span", "handle", *program),
                  SPAN_SCRIPT.format(frequent))
    timed = cairn_json("spans", recorder.profile)["spans"][0]["count"]
    yield Figure(f"Of {ROUNDS:,}, those counted and those timed", f"{counted:,} and {timed:,}",
                 target="all", met=counted == timed == ROUNDS)
    program_with_clock = compiled(WORKLOADS / "timed_calls.c", folder)
    for least_us in (100, 1000):
        yield percentiles(recorder, program_with_clock, least_us)
