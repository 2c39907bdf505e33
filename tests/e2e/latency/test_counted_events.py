"""Tracepoints, calls and other counted events, against perf's counts and the program's own."""
import subprocess

import pytest
from pytest import approx

from support.live import need_bpf, need_namespaces
from support.machine import ROOT, need_program
from support.marks import slow

GETPPID = "syscalls:sys_enter_getppid"


@pytest.fixture(scope="module")
def calls(compiled):
    return compiled("latency/calls.c", "-pthread")


def perf(cairn, *arguments):
    """It mounts tracefs for good where that is missing, so it gets mounts of its own."""
    need_namespaces()
    return subprocess.run(["unshare", "--mount", need_program("perf"), *map(str, arguments)],
                          cwd=cairn.folder, check=True, capture_output=True, text=True)


def weights(cairn, *options):
    return {row["name"]: row["self"] for row in cairn.json("report", *options)["functions"]}


@pytest.mark.parametrize("event, count", [(GETPPID, 40), slow(GETPPID, 2000000), ("call:tick", 40),
                                          ("call:syscall@libc", 100000)])
def test_totals_are_exact_and_stacks_bounded(cairn, calls, event, count):
    need_bpf(cairn)
    cairn.record("-e", event, calls, "ticks", count)
    info = cairn.json("info")
    assert [(row["name"], row["weight"], row["counted"]) for row in info["events"]] == [
        (event, count, count)]
    assert info["samples"] < 6000 + 3000 * info["duration_ns"] / 1e9
    assert cairn.json("report", "--focus", "often")["weight"] == approx(0.75 * count, rel=0.1)
    assert info["stacks"]["complete"] > 0.98 * info["samples"]


def test_counting_a_system_call_is_the_profilers_cost(cairn, calls):
    need_bpf(cairn)
    cairn.record("-e", f"cpu-clock,{GETPPID}", "-F", 9999, calls, "ticks", 500000)
    cpu = weights(cairn, "-n", 0)
    assert cpu["[profiler overhead]"] > 0
    assert not [name for name in cpu if name.startswith("trace_call_bpf")]
    assert "[profiler overhead]" not in weights(cairn, "-n", 0, "-e", GETPPID)


def test_a_tracepoints_count_is_perfs(cairn):
    need_bpf(cairn)
    event, command = "syscalls:sys_enter_openat", ["sh", "-c", "ls / | cat; :"]
    counted = int(perf(cairn, "stat", "-x,", "-e", event, *command).stderr.split(",")[0])
    cairn.record("-e", event, *command)
    assert cairn.json("report")["weight"] == counted > 10


def test_fields_are_labels(cairn, calls):
    need_bpf(cairn)
    events = "syscalls:sys_enter_close,sched:sched_process_exec"
    cairn.record("-e", events, "env", calls, "closes", 40)
    perf(cairn, "record", "-N", "--no-bpf-event", "-o", "perf.data", "-e", events, "env", calls,
         "closes", 40)
    for source in ("profile.cairn", "perf.data"):
        assert weights(cairn, source, "--by", "label:fd").items() >= {("100", 30), ("101", 10)}
        assert cairn.json("report", source, "--where", "fd=101")["weight"] == 10
        assert str(calls) in weights(cairn, source, "-e", "sched:*", "--by", "label:filename")
    cairn.run("export", "-f", "pprof", "-o", "out.pprof")
    either = ["--where", "fd=101", "--where", "fd=100"]
    assert cairn.json("report", "out.pprof", *either)["weight"] == 40
    assert "use one of" in cairn.refusal("report", "--by", "label:nothing")


def test_a_system_call_with_a_path_has_its_arguments_every_time(cairn):
    """Newer kernels describe the path as a field, which BPF is not given."""
    need_bpf(cairn)
    cairn.record("-e", "syscalls:sys_enter_openat", "sh", "-c", ": </dev/null;" * 300)
    by_folder = weights(cairn, "--by", "label:dfd")
    assert list(by_folder) == ["-100"] and by_folder["-100"] >= 300


def test_a_tracepoint_has_the_kernels_frames(cairn):
    need_bpf(cairn)
    cairn.record("-e", "sched:sched_switch", "sleep", 0.05)
    # While another tool listens too, the kernel calls both from one more function.
    assert any("do_nanosleep_[k]" in stack and "__schedule_[k]" in stack[-2:]
               for stack in cairn.stacks())


def test_a_usdt_probe(cairn, compiled):
    need_bpf(cairn)
    cairn.record("-e", "usdt:shop:served", compiled("latency/marked.c", f"-I{ROOT}/include"))
    assert weights(cairn)["main"] == cairn.json("report")["weight"] == 25


def test_several_events_have_a_column_each_and_exact_totals(anyone, compiled):
    anyone.record("-e", "cpu-clock", "-e", "page-faults,major-faults:u",
                  compiled("recording/life.c"), "many", 300, "/bin/true")
    clock, faults, _ = anyone.json("info")["events"]
    assert clock["name"] == "cpu-clock" and clock["weight"] > 0
    assert faults["weight"] == faults["counted"]
    rows = anyone.json("report")["functions"]
    assert sum(row["events"][0]["self"] for row in rows) == faults["weight"] > 3000
    assert "page-faults" in anyone.run("report").stdout.splitlines()[2]


def test_a_report_gives_instructions_a_cycle(cairn):
    def sample(event, count, function):
        return f"app 7 1.000000: {count} {event}:\n\t1000 {function} (/bin/app)\n\n"

    text = (sample("cycles:u", 100, "add") + sample("instructions:u", 250, "add")
            + sample("cycles:u", 400, "load") + sample("instructions:u", 100, "load"))
    rows = cairn.json("report", "-", input=text)["functions"]
    assert [(row["name"], row["ratios"]) for row in rows] == [
        ("load", {"instructions_per_cycle": 0.25}), ("add", {"instructions_per_cycle": 2.5})]
    assert "2.50" in cairn.run("report", "-", input=text).stdout


def test_modifiers_choose_the_mode(cairn):
    need_bpf(cairn)
    command = "dd if=/dev/urandom of=/dev/null bs=1M count=40 status=none".split()
    cairn.record("-e", "cpu-clock:k,cpu-clock:u", *command)
    kernel, user = cairn.json("info")["events"]
    assert kernel["samples"] > 10 * user["samples"] and kernel["samples"] > 30
