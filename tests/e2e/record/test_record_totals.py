"""A profile's total is the CPU time that the target used, by the target's own clocks."""
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from support.live import (MAIN, await_ready, finish, need_bpf, only_child, proceed, recording,
                          running, samples_in, suspend, wait_until)
from support.machine import need_program, need_root
from support.marks import slow
from support.program import parse_folded, share

NOT_SAMPLED = "[not sampled]"
URANDOM = "dd if=/dev/urandom of=/dev/null bs=1M status=none count="


@pytest.fixture(scope="module")
def requests(compiled):
    return compiled("recording/requests.c", "-pthread")


def total_ms(cairn, *selection):
    return cairn.json("report", *selection)["weight"] / 1e6


def record_requests(cairn, requests, how, *options):
    """Gives the true times."""
    if how == "command":
        return json.loads(cairn.record(*options, requests, 1500, 0.3).stdout)
    with running(requests, 1500, 0.3, "wait", **cairn.identity) as target:
        with recording(cairn, *options, "-p", target.pid) as recorder:
            proceed(target)
            true_ms = json.loads(target.stdout.readline())
            target.wait()
            finish(recorder)
    return true_ms


@pytest.mark.parametrize("how, options", [("command", []), slow("attached", []),
                                          slow("attached", ["--method", "perf"])])
def test_short_threads_are_sampled_without_bias(cairn, requests, how, options):
    need_bpf(cairn)
    true_ms = record_requests(cairn, requests, how, *options)
    for function in ("prepare", "answer"):
        assert total_ms(cairn, "--focus", function) == approx(true_ms[function], rel=0.25)
    assert total_ms(cairn) == approx(true_ms["all"], rel=0.15)


@pytest.mark.parametrize("how", [slow("command"), "attached"])
def test_without_privilege_a_long_thread_keeps_its_cost(unprivileged, requests, how):
    true_ms = record_requests(unprivileged, requests, how)
    assert total_ms(unprivileged, "--focus", "prepare") == approx(true_ms["prepare"], rel=0.25)
    assert total_ms(unprivileged, "--focus", NOT_SAMPLED) > 0.8 * true_ms["answer"]
    assert total_ms(unprivileged) == approx(true_ms["all"], rel=0.05)


def test_events_that_follow_threads_give_the_total_too(cairn, requests):
    true_ms = record_requests(cairn, requests, "command", "--no-cgroup")
    assert "thread by thread" in cairn.json("info")["facts"]["scope"]
    assert total_ms(cairn) == approx(true_ms["all"], rel=0.05)


def test_a_rate_of_another_event_weighs_each_sample_by_its_period(cairn, life):
    cairn.record("-e", "page-faults", "-F", 5000, life, "many", 1000, "/bin/true")
    info = cairn.json("info")
    event, = info["events"]
    assert event["weight"] == approx(event["counted"], rel=0.5)
    at_that_rate = 5000 * info["duration_ns"] / 1e9  # which a busy machine makes long
    assert event["samples"] < max(event["weight"] / 2, 1.5 * at_that_rate)


@pytest.mark.parametrize("rate", [99, slow(999)])
def test_short_processes_stand_under_their_own_names(unprivileged, life, rate):
    used_s = float(unprivileged.record("-F", rate, life, "many", 1500, "/bin/true").stdout)
    assert total_ms(unprivileged) == approx(used_s * 1e3, rel=0.05)
    assert total_ms(unprivileged, "--process", "true") > 0.6 * used_s * 1e3


def test_time_in_the_kernel_stands_under_its_process(unprivileged, life, worker):
    script = f"{worker} 300; sleep 0.2; {life} many 1 /bin/{URANDOM}100"
    dd_s = float(unprivileged.record("sh", "-c", script).stdout)
    assert total_ms(unprivileged, "--process", "dd", "--focus", NOT_SAMPLED) == approx(
        dd_s * 1e3, rel=0.1)
    assert total_ms(unprivileged, "--process", "named") == approx(300, rel=0.15)
    info = unprivileged.json("info")
    assert info["samples"] == approx(300, rel=0.2) and info["stacks"]["unknown"] == 0


def test_a_short_process_that_sleeps_is_not_charged_for_one_that_works(unprivileged, life):
    script = f"for i in $(seq 100); do {life} many 1 /bin/sleep 0.008; /bin/{URANDOM}1; done"
    slept_s = sum(map(float, unprivileged.record("sh", "-c", script).stdout.split()))
    asleep_ms = total_ms(unprivileged, "--process", "sleep", "--process", "life")
    assert asleep_ms / total_ms(unprivileged) == approx(slept_s * 1e3 / total_ms(unprivileged),
                                                        abs=0.1)


@pytest.mark.parametrize("loop_hz", [999, slow(1998), slow(1015)])  # a thread clock's true rate
def test_a_loop_in_step_with_the_clock_gets_its_true_shares(anyone, compiled, loop_hz):
    anyone.record(compiled("recording/in_step.c", "-pthread"), loop_hz, 1500)
    assert share(anyone.stacks(), "early") == approx(0.5, abs=0.12)
    assert total_ms(anyone, "--focus", "go_round") == approx(1550, rel=0.1)


FORKING_SERVER = """
import os, sys, time
def used():
    return time.process_time() + sum(os.times()[2:4])
kept = bytearray(100 << 20)
if not os.fork():
    while time.process_time() < 0.5:
        pass
    os._exit(0)
os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
print("ready", flush=True); sys.stdin.readline()
os.wait(); before = used(); time.sleep(0.6)
for _ in range(150):
    os.fork() or os._exit(0)
    os.wait()
time.sleep(0.3); print(used() - before, flush=True); os._exit(0)
"""


@pytest.mark.slow
def test_an_attached_server_has_its_childrens_exits_but_not_an_earlier_childs_time(unprivileged):
    python = need_program("python3")
    with running(python, "-c", FORKING_SERVER, **unprivileged.identity) as target:
        with recording(unprivileged, "-p", target.pid) as recorder:
            proceed(target)
            used_s = float(target.stdout.readline())
            finish(recorder)
    assert total_ms(unprivileged) == approx(used_s * 1e3, rel=0.1, abs=40)


def test_a_recording_that_has_nothing_else_replaces_an_earlier_one(unprivileged, worker):
    unprivileged.record(worker, 50)
    assert "idle" not in unprivileged.record("-F", 20, *f"{URANDOM}200".split()).stderr
    assert share(unprivileged.stacks(), NOT_SAMPLED) > 0.5


@pytest.mark.parametrize("options", [[], ["--count"]])
@pytest.mark.parametrize("name", ["folded", "pprof", "syscap"])
def test_exports_keep_its_share(unprivileged, worker, name, options):
    unprivileged.record("sh", "-c", f"{worker} 50; {URANDOM}30")
    expected = total_ms(unprivileged, "--focus", NOT_SAMPLED) / total_ms(unprivileged)
    unprivileged.run("export", "-f", name, *options, "-o", "exported")
    stacks = parse_folded(unprivileged.run("export", "-f", "folded", "exported").stdout)
    assert share(stacks, NOT_SAMPLED) == approx(expected, abs=0.01) and expected > 0.1


@pytest.mark.slow
def test_the_gate_sees_a_regression_in_the_kernel(unprivileged, worker):
    unprivileged.record("-o", "old.cairn", worker, 400)
    unprivileged.record("-o", "new.cairn", "sh", "-c", f"{worker} 400; {URANDOM}200")
    unprivileged.run("diff", "--fail-above", 10, "old.cairn", "new.cairn", status=1)


@pytest.mark.slow
def test_each_interval_has_its_part(unprivileged, life):
    used_s = float(unprivileged.record("--every", 0.3, "-o", "intervals", life, "many", 1,
                                       *f"/bin/{URANDOM}500".split()).stdout)
    parts = [total_ms(unprivileged, path) for path in sorted(
        (unprivileged.folder / "intervals").glob("*.cairn"))[:-1]]
    assert len(parts) > 1 and all(0 < part < 600 for part in parts)
    assert total_ms(unprivileged, "intervals") == approx(used_s * 1e3, rel=0.05)


def test_the_children_of_a_setuid_program_have_their_names(cairn, folder, life, worker):
    need_bpf(cairn)
    if os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("setuid programs do not work here")
    Path(shutil.copy(need_program("dash"), folder)).chmod(0o4755)
    cairn.record("--user", "nobody", "./dash", "-pc", f"sleep 0.5; {life} many 20 {worker} 10")
    assert samples_in(cairn.stacks(), "named", *MAIN, "work") > 120


def parent_of_workers(worker):
    """Its child and its grandchild each work for 200 ms once they have read a line."""
    child = shlex.quote(f"read line <&3; {worker} 200")
    inner = shlex.quote(f"sh -c {child} & echo ready; wait")
    return "sh", "-c", f"exec 3<&0; sh -c {child} & sh -c {inner} & wait; echo ready; read line"


def record_workers(cairn, worker, *options):
    with running(*parent_of_workers(worker), **cairn.identity) as parent:
        with recording(cairn, *options, "-p", parent.pid) as recorder:
            proceed(parent)
            proceed(parent)
            assert parent.stdout.readline() == "ready\n"
            proceed(parent)
            return finish(recorder)


def test_a_parent_whose_children_do_the_work_says_so(anyone, worker):
    messages = record_workers(anyone, worker)
    assert messages.count("add --children") == 1 and "idle" not in messages
    assert "add --children" in anyone.run("info").stdout


def test_children_that_ended_unwatched_are_told_of_too(anyone, worker):
    with running(*parent_of_workers(worker), **anyone.identity) as parent:
        with recording(anyone, "-p", parent.pid) as recorder:
            suspend(recorder)
            proceed(parent)
            proceed(parent)
            assert parent.stdout.readline() == "ready\n"
            recorder.send_signal(signal.SIGCONT)
            proceed(parent)
            used_ms = re.search(r"used at least (\d+) ms", finish(recorder))[1]
    assert int(used_ms) == approx(400, rel=0.25)


def test_children_includes_the_descendants_that_run_already(anyone, worker):
    assert "--children" not in record_workers(anyone, worker, "--children")
    assert samples_in(anyone.stacks(), "named", *MAIN, "work") == approx(400, rel=0.25)


def test_children_leaves_out_another_users_process_and_names_it(unprivileged, worker):
    """The user's process has a child of root's, which has a child of the user's."""
    need_root()
    user = unprivileged.identity["user"]
    drop = f"{need_program('setpriv')} --reuid {user} --regid {user} --clear-groups"
    child = shlex.quote(f"echo ready; read line <&3; {worker} 200")
    roots = shlex.quote(f"{drop} sh -c {child}; :")
    script = f"exec 3<&0; sh -c {roots} & exec {drop} sh -c 'echo ready; exec sleep 600'"
    with running("sh", "-c", script) as parent:
        await_ready(parent)
        denied = only_child(parent)
        with recording(unprivileged, "--children", "-p", parent.pid) as recorder:
            proceed(parent)
            wait_until(lambda: Path(f"/proc/{denied}/stat").read_text().split()[2] == "Z")
            parent.kill()
            messages = finish(recorder)
    assert messages.count(f"left out process {denied}, which") == 1
    assert f"left out process {denied}," in unprivileged.run("info").stdout
    assert samples_in(unprivileged.stacks(), "named", *MAIN, "work") == approx(200, rel=0.25)


def test_idle_children_are_not_mentioned(cairn, worker):
    with running("sh", "-c", f"sleep 2 >/dev/null & exec {worker} 100 wait") as target:
        with recording(cairn, "-p", target.pid) as recorder:
            proceed(target)
            assert "--children" not in finish(recorder)


def test_the_recorder_is_no_child_to_record(cairn):
    script = f"{cairn.path} record -d 0.3 --children -p $$; :"
    result = subprocess.run(["sh", "-c", script], cwd=cairn.folder, capture_output=True, text=True)
    assert ": 0 samples in" in result.stderr


def events_opened(cairn, *target):
    """By strace: what each clock or side-band event was opened on, and its attributes."""
    log = cairn.folder / "calls"
    subprocess.run([need_program("strace"), "-v", "-o", log, "-e", "perf_event_open", cairn.path,
                    "record", "-d", "0.1", *map(str, target)], cwd=cairn.folder, check=True,
                   capture_output=True)
    calls = re.findall(r"\({(.*)}, (-?\d+), -?\d+, -1, (\S+)\)", log.read_text())
    return [("cgroup" if "PID_CGROUP" in flags else int(pid), attributes)
            for attributes, pid, flags in calls
            if "SW_CPU_CLOCK" in attributes or "mmap=1" in attributes]


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", [[], ["--wall"], ["--method", "fp"], ["--method", "perf"]])
def test_a_clock_that_is_wider_than_the_target_asks_for_nothing_of_a_task(cairn, options):
    need_bpf(cairn)
    wide = [attributes for pid, attributes in events_opened(cairn, *options, "true") if pid == -1]
    assert len(wide) == os.cpu_count()
    for attributes in wide:
        asked = re.search(r"sample_type=([\w|]+)", attributes)[1].replace("PERF_SAMPLE_", "")
        assert set(asked.split("|")) == {"TIME", "CPU", "IDENTIFIER"}
        assert not re.search(r"\b(mmap|comm|task)=1", attributes)


@pytest.mark.unsanitized
def test_other_clocks_are_no_wider_than_the_target(cairn, worker, cgroup):
    def subjects(*target):
        return {pid for pid, _ in events_opened(cairn, *target)} - {0}  # it tries them on itself

    need_root()
    opened = subjects("--no-cgroup", "sh", "-c", "echo $$ >pid")
    assert opened == {int((cairn.folder / "pid").read_text())}
    with running(worker, 1, "wait") as target:
        assert subjects("--no-cgroup", "-p", target.pid) == {target.pid}
        (cgroup / "cgroup.procs").write_text(str(target.pid))
        assert subjects("--cgroup", cgroup) == {"cgroup"}


def test_samples_in_an_exec_are_not_thinned_out(cairn):
    """Their registers are still the old program's, and lead to no stack that is worth copying."""
    need_bpf(cairn)
    cairn.record("sh", "-c", "for i in $(seq 400); do /bin/true; done")
    weights = [sample["weight"] for sample in
               cairn.json("samples", "--focus", "load_elf_binary")["samples"]]
    assert len(weights) > 10 and sum(weight > 3e6 for weight in weights) <= len(weights) / 10
