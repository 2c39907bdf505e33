"""Spans, against the program's own counts and times."""
import os
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from support.live import (ended_afterwards, finish, need_bpf, recording, running, samples_in,
                          wait_until)
from support.machine import PROGRAMS, ROOT, need_program
from support.program import share

MS = 10**6
OVERHEAD = "[profiler overhead]"


@pytest.fixture(scope="module")
def calls(compiled):
    return compiled("latency/calls.c", "-pthread")


@pytest.fixture(scope="module")
def marked(compiled):
    return compiled("latency/marked.c", f"-I{ROOT}/include", "-Wall", "-Wextra", "-Werror")


def spans(cairn, *options):
    return {span["name"]: span for span in cairn.json("spans", *options)["spans"]}


def on_one_cpu(*command):
    return "taskset", "-c", min(os.sched_getaffinity(0)), *command


def test_count_and_percentiles_are_the_programs_own(cairn, calls):
    need_bpf(cairn)
    output = cairn.record("--wall", "--span", "handle", calls, "requests", 300).stdout
    inside, around = (sorted(map(int, output.split()[column::2])) for column in (0, 1))
    span = spans(cairn)["handle"]
    assert (span["count"], span["unfinished"]) == (300, 0)
    for member, rank in ("p50_ns", 149), ("p99_ns", 296), ("max_ns", 299):
        assert inside[rank] <= span[member] <= around[rank]
    longest = cairn.json("spans", "--longest", "-n", 2)["longest"]
    assert len(longest) == 2 and longest[0]["duration_ns"] == span["max_ns"]

    slow = ["--span", "handle", "--slower-than", "25ms"]
    assert 6 <= spans(cairn, *slow)["handle"]["count"] < 20
    assert cairn.json("report", *slow)["weight"] == approx(spans(cairn, *slow)["handle"]["weight"],
                                                           rel=0.1)
    assert cairn.json("waits", *slow)["waits"][0]["function"] == "stall"
    assert share(cairn.stacks("--span", "handle"), "handle") > 0.95
    stacks = cairn.json("info")["stacks"]
    assert stacks["broken"] + stacks["truncated"] == 0


def test_recursion_tail_calls_and_longjmp(cairn, calls):
    need_bpf(cairn)
    tails = ["jump_to_own", "jump_to_library", "jump_through_pointer"]
    cairn.record(*(f"--span={name}" for name in [*tails, "recurse", "leap", "nap"]), calls,
                 "ways-out", 20)
    found = spans(cairn)
    assert {name: (span["count"], span["unfinished"]) for name, span in found.items()} == {
        **dict.fromkeys(tails, (20, 0)), "recurse": (100, 0), "nap": (40, 0), "leap": (20, 10)}
    assert all(2 * MS < span["p50_ns"] < 30 * MS for span in found.values())


def test_two_recorders_time_one_function(cairn, calls):
    need_bpf(cairn)
    with ended_afterwards(subprocess.Popen([calls, "requests", "100000"],
                                           stdout=subprocess.DEVNULL)) as server:
        options = "--span", "handle", "-p", server.pid
        with recording(cairn, *options) as first:
            cairn.run("record", *options, "-d", 0.5, "-o", "second.cairn")
            first.terminate()
            finish(first)
        assert server.poll() is None
    for span in spans(cairn)["handle"], spans(cairn, "second.cairn")["handle"]:
        assert span["count"] > 10 and span["unfinished"] <= 1


def test_exceptions_pass_through(cairn, compiled):
    need_bpf(cairn)
    program = compiled("latency/throws.cpp", compiler="g++")
    assert cairn.record("--span", "shop::Cart::total", program, 40).stdout == "20\n"
    span = spans(cairn)["shop::Cart::total"]
    assert (span["count"], span["unfinished"]) == (40, 20) and span["p50_ns"] > MS


def test_a_span_leaves_its_function_the_short_name(cairn, compiled):
    need_bpf(cairn)
    cairn.record("--wall", "--span", "shop::Cart::total",
                 compiled("latency/throws.cpp", compiler="g++"), 10)
    assert cairn.json("callers", "shop::Cart::total")["function"]["name"] == "shop::Cart::total"


@pytest.mark.unsanitized
def test_goroutines_whose_stacks_move(cairn):
    need_bpf(cairn)
    subprocess.run([need_program("go"), "build", PROGRAMS / "latency/handlers.go"], check=True,
                   cwd=cairn.folder)
    assert cairn.record("--span", "main.handle", "./handlers").stdout == "done\n"
    span = spans(cairn)["main.handle"]
    assert (span["count"], span["unfinished"]) == (200, 0) and span["p50_ns"] > 5 * MS


def test_a_diff_of_several_runs_judges_the_tail_too(cairn, calls):
    need_bpf(cairn)
    for name, count in ("a", 100), ("b", 100), ("few", 5):
        cairn.record("--span", "handle", "-o", name, calls, "requests", count)
    tails = [(spans(cairn, name)["handle"]["p99_ns"], name) for name in "ab"]
    (low, old), (high, new) = sorted(tails)
    tail, runs = "handle (99th percentile)", [old, old, "few", "--vs", new, new, "--by", "span"]
    row = next(row for row in cairn.json("diff", *runs)["functions"] if row["name"] == tail)
    assert (row["old"]["self"], row["new"]["self"], row["significant"]) == (low, high, low < high)
    assert tail in cairn.run("diff", *runs, "--fail-above", 0, status=int(low < high)).stdout
    assert tail not in cairn.run("diff", old, new, "--by", "span").stdout


@pytest.mark.slow
def test_a_thread_that_is_preempted_in_a_probe_waits_for_the_profiler(cairn, calls):
    """Its two threads share one CPU."""
    need_bpf(cairn)
    cairn.record("--wall", "--span", f"tick@{calls}", *on_one_cpu(calls, "ticks", 40000))
    stacks = cairn.stacks()
    assert samples_in(stacks, OVERHEAD, "[waiting for CPU]") > 0
    assert samples_in(stacks, "asm_exc_int3") == samples_in(stacks, "asm_exc_debug") == 0


def test_very_many_are_counted_in_few_rows_and_their_cost_stands_apart(cairn, calls):
    need_bpf(cairn)
    cairn.record("--span", "tick", calls, "ticks", 60000)
    assert spans(cairn)["tick"]["count"] == 60000
    stacks = cairn.stacks()
    assert share(stacks, OVERHEAD) > 0.3 and samples_in(stacks, "uprobe_notify_resume") == 0
    assert not any(frame.endswith("_on_uprobe") for stack in stacks for frame in stack)
    assert share(stacks, lambda stack: bool({"often", "seldom", OVERHEAD} & {*stack})) > 0.95
    single_rows = 10000 * (1 + cairn.json("info")["duration_ns"] / 1e9)  # a burst, then a rate
    assert len(cairn.json("spans", "--longest", "-n", 0)["longest"]) < 1.5 * single_rows


@pytest.mark.slow
def test_a_probe_on_a_push_is_charged_to_nobody_and_breaks_no_stack(cairn, calls):
    need_bpf(cairn)
    cairn.record("-F", 4999, "--span", "pusher", calls, "pushes", 100000)
    stacks = cairn.stacks()
    assert share(stacks, "pusher") < 0.025 and share(stacks, "[broken]") < 0.005


def test_a_new_process_is_probed(cairn, calls):
    need_bpf(cairn)
    cairn.record("--span", "tick", "-e", "call:tick", calls, "later-program", 100)
    assert spans(cairn)["tick"]["count"] == cairn.json("report")["weight"] == 100


def test_a_child_from_before_the_recording_is_probed_once(cairn, calls):
    need_bpf(cairn)
    script = f"(echo ready; read line; exec {calls} ticks 100); true"
    with running("sh", "-c", script) as shell:
        options = "-e", f"call:tick@{calls}", "--children", "-p", shell.pid
        with recording(cairn, *options) as recorder:
            shell.stdin.close()
            finish(recorder)
    assert cairn.json("report")["weight"] == 100


@pytest.mark.parametrize("story", ["unseen-child", "unseen-program"])
def test_a_count_that_may_be_short_is_not_given_as_exact(cairn, calls, story):
    """A kernel that takes the breakpoint hook misses none of the child's calls."""
    need_bpf(cairn)
    result = cairn.record("--span", "tick", calls, story, 100)
    is_exact = cairn.json("spans")["exact"]
    assert is_exact == ("new processes were probed" not in result.stderr)
    assert is_exact == ("new processes were probed" not in cairn.run("tree").stderr)
    assert sum(span["count"] for span in spans(cairn).values()) == (100 if is_exact else 0)


def test_nor_is_that_of_a_probe_that_the_kernel_turns_into_a_call(cairn, calls):
    need_bpf(cairn)
    cairn.record("--span", "padded", calls, "padded-child", 100)
    assert spans(cairn)["padded"]["count"] == (100 if cairn.json("spans")["exact"] else 1)


def test_a_lost_fork_leaves_a_lower_bound_in_copies_too(cairn, calls):
    need_bpf(cairn)
    cairn.record("--span", f"tick@{calls}", "-o", "whole.cairn", *on_one_cpu(calls, "ticks", 10))
    cairn.record("--span", f"tick@{calls}", *on_one_cpu(calls, "lost-child", 100))
    cairn.run("export", "-o", "shared.cairn")
    assert cairn.json("spans", "whole.cairn")["exact"]
    for files in [], ["shared.cairn"], ["whole.cairn", "profile.cairn"]:
        assert not cairn.json("spans", *files)["exact"]


@pytest.mark.slow
def test_lost_hits_leave_a_lower_bound_and_join_no_two_calls(cairn, calls):
    need_bpf(cairn)
    cairn.record("--span", f"tick@{calls}", "--span", f"flood@{calls}",
                 *on_one_cpu(calls, "lost-hits", 200000))
    found = spans(cairn)
    assert found["tick"]["count"] < 200000 and "At least" in cairn.run("spans").stdout
    assert (found["flood"]["count"], found["flood"]["unfinished"]) == (1, 1)


def test_no_probe_outlives_a_killed_recorder(cairn, calls):
    def code():
        maps = Path(f"/proc/{target.pid}/maps").read_text().splitlines()
        start, end = (int(address, 16) for address in next(
            line for line in maps if " r-xp " in line).split()[0].split("-"))
        with open(f"/proc/{target.pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), end - start, start)

    need_bpf(cairn)
    with running(calls, "bystander") as target:
        before = code()
        with recording(cairn, "--span", "handle", "-p", target.pid) as recorder:
            assert code() != before
            recorder.kill()
        wait_until(lambda: code() == before)


def test_marks(cairn, marked):
    need_bpf(cairn)
    cairn.record(marked)
    found = spans(cairn)
    assert [(name, span["count"]) for name, span in found.items()] == [("request", 25),
                                                                       ("query", 25)]
    rows = cairn.json("report", "--by", "label:tenant")["functions"]
    assert {row["name"]: row["self"] / MS for row in rows} == approx(
        {"north": 150, "south": 50, "[none]": 50}, abs=35)
    assert share(cairn.stacks("--where", "tenant=n*"), "for_north") > 0.9
    assert share(cairn.stacks("--span", "query"), "for_south") > 0.8
    assert list(spans(cairn, "--where", "tenant=south")) == ["query"]
    assert samples_in(cairn.stacks(), "unwanted") == 0


def test_marks_without_privilege_are_one_line(unprivileged, marked):
    lines = [line for line in unprivileged.record(marked).stderr.splitlines() if "marks" in line]
    assert len(lines) == 1 and "sudo" in lines[0]


@pytest.mark.parametrize("flags", [["-x", "c++"], ["-std=c89", "-pedantic"], ["-DCAIRN_NO_MARKS"]])
def test_the_header_suits_other_dialects(folder, flags):
    (folder / "a.c").write_text('#include <cairn_mark.h>\nint main(void) { cairn_mark_begin("a");'
                                ' cairn_mark_label("k", 0); cairn_mark_end("a"); return 0; }\n')
    subprocess.run(["gcc", *flags, "-Wall", "-Werror", f"-I{ROOT}/include", "a.c"], check=True,
                   cwd=folder)
    assert subprocess.run([folder / "a.out"]).returncode == 0


def test_a_probe_that_cannot_be_set_is_one_line(cairn, unprivileged, calls):
    assert "sudo" in unprivileged.refusal("record", "--span", "handle", calls, status=125)
    need_bpf(cairn)
    for options, words in ((["--span", "handel"], "did you mean handle"),
                           (["-e", "call:usleeep"], "did you mean usleep"),
                           (["-e", "call:memcpy"], "chosen at run time"),
                           (["--span", "tick@libnone"], "no file 'libnone'"),
                           (["-e", "call:"], "names nothing"),
                           (["--span=malloc", "--span=__libc_malloc"], "are the same code"),
                           (["-e", "call:free,call:__libc_free"], "are the same code"),
                           (["-e", "sched:sched_switch:u"], "takes no modifiers"),
                           (["-e", "usdt:a:b"], "no USDT probe"),
                           (["-e", "sched:sched_swich"], "did you mean sched:sched_switch"),
                           (["--no-cgroup", "--span", "tick"], "--no-cgroup")):
        assert words in cairn.refusal("record", *options, calls, status=125)


def test_a_span_that_goes_on_at_the_end_is_unfinished(cairn, compiled):
    need_bpf(cairn)
    with recording(cairn, "--span", "await_byte", "-d", 0.3,
                   compiled("latency/blockers.c", "-pthread"), stdin=subprocess.PIPE) as recorder:
        time.sleep(1)
        recorder.stdin.close()
        finish(recorder)
    span = spans(cairn)["await_byte"]
    assert (span["count"], span["unfinished"], span["max_ns"]) == (1, 1, 0)
    last, = cairn.json("spans", "--longest")["longest"]
    assert last["time_ns"] + last["duration_ns"] <= 300 * MS


@pytest.mark.slow
def test_the_time_that_probes_take_to_find_is_not_the_targets(cairn, calls, monkeypatch):
    need_bpf(cairn)
    slow = cairn.folder / "ldd"
    slow.write_text("#!/bin/sh\nsleep 1.5\n: > listed\n")
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", f"{cairn.folder}:{os.environ['PATH']}")
    cairn.record("--wall", "--span", "tick", calls, "ticks", 10)
    assert (cairn.folder / "listed").exists()
    assert cairn.json("spans", "--longest")["longest"][0]["time_ns"] < 1500 * MS


def test_an_export_that_has_only_totals_gives_no_lengths(cairn, calls):
    need_bpf(cairn)
    cairn.record("--wall", "--span", "handle", calls, "requests", 50)  # the last one sleeps
    cairn.run("export", "-o", "totals.pb")
    for command in ("spans", "waits"):
        assert "only totals" in cairn.refusal(command, "totals.pb")
