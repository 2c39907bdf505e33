"""What `cairn record --wall` records."""
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from support.live import (MAIN, finish, has_stored_samples, need_bpf, need_namespaces, recording,
                          running, samples_in, suspend, wait_until)
from support.machine import NOBODY, need_program, need_recording
from support.program import Cairn
from support.waiting import BLOCKED, RUNNABLE, assert_known_times, idling, thread_times, times

SECOND = 10**9


@pytest.fixture(scope="module")
def waits_method(module_folder):
    trial = Cairn(module_folder)
    need_bpf(trial)
    trial.record("--wall", "true")
    return trial.json("info")["facts"]["waits"]


@pytest.fixture
def traced(cairn, waits_method):
    assert "verifier" not in waits_method, waits_method
    return cairn


@pytest.fixture(params=["traced", "unprivileged"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def known(compiled):
    return compiled("waiting/known.c", "-pthread")


@pytest.fixture(scope="module")
def ping_pong(compiled):
    return compiled("waiting/ping_pong.c", "-pthread")


@pytest.fixture(scope="module")
def pool(compiled):
    return compiled("waiting/pool.c", "-pthread")


def test_known_times_stand_under_their_stacks(traced, known):
    result = traced.record("--wall", known, 3, 400)
    assert_known_times(traced, result.stdout)
    assert "polled" not in result.stderr and " waiting for a CPU, " in result.stderr
    assert samples_in(times(traced), "reading", "read", "vfs_read_[k]", BLOCKED) > 0


def test_without_privilege_blocked_time_still_has_its_stacks(unprivileged, known):
    result = unprivileged.record("--wall", known, 1, 2000)
    stacks = times(unprivileged)
    for step, nanoseconds in {"asleep": 8e8, "locked_out": 5e8, "reading": 3e8}.items():
        assert samples_in(stacks, *MAIN, step, BLOCKED) == approx(nanoseconds, rel=0.25), step
    lifetime = sum(json.loads(result.stdout).values())
    assert max(thread_times(unprivileged).values()) == approx(lifetime, rel=0.1)
    advice, = (line for line in result.stderr.splitlines() if "polled" in line)
    assert "root" in advice or "without BPF" in advice


def test_waiting_for_a_cpu_is_not_being_blocked(either, shares):
    one_cpu = str(min(os.sched_getaffinity(0)))
    either.record("--wall", "taskset", "-c", one_cpu, shares, 200, 3)
    main = either.json("info")["processes"][0]["pid"]
    others = [f"--thread={tid}" for tid in thread_times(either) if tid != main]
    workers = either.json("info", *others)["thread_time"]
    assert workers["runnable_ns"] > workers["running_ns"] > 10 * workers["blocked_ns"]


def queued_ns(process):
    """Stops it, and gives its second thread's wait for a CPU by the scheduler's own count."""
    suspend(process)
    tasks = Path(f"/proc/{process.pid}/task")
    ticker, = set(tasks.iterdir()) - {tasks / str(process.pid)}
    return int((ticker / "schedstat").read_text().split()[1])


def test_a_woken_thread_waits_for_a_cpu_under_the_call_that_blocked(traced, pool):
    """Under this policy the ticker cannot take the one CPU from the main thread when it wakes."""
    one_cpu = min(os.sched_getaffinity(0))
    with running("taskset", "-c", one_cpu, "chrt", "--batch", 0, pool, 0, 1, 60000) as target:
        before_ns = queued_ns(target)
        with recording(traced, "--wall", "-F", 9999, "-p", target.pid) as recorder:
            target.send_signal(signal.SIGCONT)
            time.sleep(1.5)
            expected_ns = queued_ns(target) - before_ns
            recorder.terminate()
            finish(recorder)
    waits = times(traced, "--thread", "ticker")
    assert samples_in(waits, "tick", "usleep", RUNNABLE) == approx(expected_ns, rel=0.15, abs=1e7)


def test_short_waits_are_sampled_without_bias(traced, ping_pong):
    """Each thread adds up to its lifetime, and so does each of two calls at one depth."""
    measured = json.loads(traced.record("--wall", ping_pong, 30000, 40000).stdout)
    stacks, lifetime = times(traced), sum(measured.values())
    for total in thread_times(traced).values():
        assert total == approx(lifetime, rel=0.1)
    for step, nanoseconds in measured.items():
        assert samples_in(stacks, *MAIN, step) == approx(nanoseconds, abs=0.1 * lifetime), step
    waiting = traced.json("info")["events"][1]
    assert waiting["samples"] < 1.1 * waiting["weight"] / 1e6 + 100  # not one a switch


@pytest.mark.slow
def test_waits_of_microseconds_add_up(traced, ping_pong):
    """Here the switches themselves are much of the time."""
    result = traced.record("--wall", "-F", 4999, ping_pong, 50000, 0)
    lifetime, stacks = sum(json.loads(result.stdout).values()), times(traced)
    total = sum(samples_in(stacks, name) for name in ("answer", "ask_quick", "ask_slow"))
    assert total == approx(2 * lifetime, rel=0.06)


@pytest.mark.slow
def test_the_clock_rests_while_switches_are_very_frequent(traced, ping_pong):
    one_cpu = min(os.sched_getaffinity(0))
    result = traced.record("--wall", "--no-cgroup", "taskset", "-c", one_cpu, ping_pong, 200000, 0)
    lifetime = sum(json.loads(result.stdout).values())
    assert list(thread_times(traced).values()) == [approx(lifetime, rel=0.05)] * 2
    if 2 * 200000 / lifetime * SECOND < 30000:
        pytest.skip("the machine is too busy for switches to be very frequent")
    ticks = traced.json("info")["events"][0]
    assert ticks["samples"] < ticks["weight"] / 1e6 / 2


@pytest.mark.slow
def test_many_threads_that_wake_often_cost_a_bounded_number_of_stacks(traced, pool):
    cpu = str(min(os.sched_getaffinity(0)))
    with running("taskset", "-c", cpu, pool, 0, 100, 60000) as target:
        traced.record("--wall", "-F", 99, "-d", 2, "-p", target.pid)
    waiting = traced.json("info", "--thread", "ticker")["events"][1]
    assert waiting["samples"] < 100 * 2 * 99 / 4
    assert sum(thread_times(traced, "--thread", "ticker").values()) == approx(200e9, rel=0.1)


def test_threads_asleep_throughout_are_counted_without_privilege(unprivileged, pool):
    need_recording(unprivileged.privileged)
    with running(pool, 4, 1, 60000, **unprivileged.identity) as target:
        unprivileged.record("--wall", "-d", 1, "-p", target.pid)
        assert target.poll() is None
    totals = thread_times(unprivileged, "--thread", "idler")
    assert list(totals.values()) == [approx(SECOND, rel=0.05)] * 4
    if not os.path.exists("/proc/sys/kernel/yama"):  # which may keep a sibling's memory closed
        assert idling(unprivileged) == approx(4 * SECOND, rel=0.1)


def test_a_lack_of_access_to_sleepers_is_named(traced, pool):
    command = [need_program("setpriv"), "--bounding-set", "-sys_ptrace", traced.path, "record"]
    with running(pool, 1, 0, 60000, user=NOBODY) as target:
        result = subprocess.run([*command, "--wall", "-d", "0.5", "-p", str(target.pid)],
                                cwd=traced.folder, capture_output=True, text=True, check=True)
    assert "stack needs CAP_SYS_PTRACE" in result.stderr
    assert list(thread_times(traced, "--thread", "idler").values()) == [approx(0.5e9, rel=0.01)]


def test_only_the_target_is_sampled(traced, shares, pool):
    """Though every switch on the machine passes through the program."""
    with running(pool, 0, 1, 60000):
        traced.record("--wall", "sh", "-c", f"{shares} 50; {shares} 50; true")
    assert {process["name"] for process in traced.json("info")["processes"]} <= {"sh", "shares"}
    assert samples_in(times(traced, "--event", "cpu-clock"), "spin") > 50e6


def test_a_sleeper_that_leaves_a_cgroup_is_followed_no_more(traced, cgroup):
    with running("sh", "-c", "echo ready; read line") as member:
        (cgroup / "cgroup.procs").write_text(str(member.pid))
        start_ns = time.monotonic_ns()
        with recording(traced, "--wall", "--cgroup", cgroup) as recorder:
            wait_until(lambda: has_stored_samples(traced))
            (cgroup.parent / "cgroup.procs").write_text(str(member.pid))
            inside_ns = time.monotonic_ns() - start_ns
            time.sleep(inside_ns / SECOND)
            member.stdin.close()
            member.wait()
            recorder.terminate()
            finish(recorder)
    assert 0 < sum(times(traced).values()) < inside_ns


def test_a_cgroup_takes_in_a_sleeper_that_is_moved_there(traced, pool, cgroup):
    with running(pool, 2, 0, 60000) as member, running(pool, 1, 0, 60000):
        with recording(traced, "--wall", "-d", 2, "--cgroup", cgroup) as recorder:
            (cgroup / "cgroup.procs").write_text(str(member.pid))
            finish(recorder)
    assert [process["pid"] for process in traced.json("info")["processes"]] == [member.pid]
    assert 2 * 0.5e9 < idling(traced) <= 2 * 2e9


def test_threads_have_the_ids_of_the_recorders_namespace(traced, known):
    need_namespaces()
    result = subprocess.run(
        ["unshare", "--pid", "--fork", "--mount-proc", traced.path, "record", "--wall", known, "1",
         "1500"], cwd=traced.folder, capture_output=True, text=True, check=True)
    assert_known_times(traced, result.stdout, ["asleep", "locked_out", "reading"])
    assert max(thread_times(traced)) < 100


def test_a_killed_recorder_has_stored_the_waits_that_went_on(traced, pool):
    with running(pool, 1, 0, 60000) as target:
        with recording(traced, "--wall", "-p", target.pid) as recorder:
            wait_until(lambda: time.sleep(0.2) or has_stored_samples(traced)
                       and traced.json("info")["duration_ns"] > SECOND)
            recorder.kill()
            recorder.wait()
    assert idling(traced) > traced.json("info")["duration_ns"] - 0.5e9


def test_each_interval_holds_its_own_share(traced, pool):
    with running(pool, 2, 0, 60000) as target:
        traced.record("--wall", "--every", 1, "-d", 2.5, "-o", "kept", "-p", target.pid)
    files = sorted((traced.folder / "kept").glob("*.cairn"))
    assert len(files) >= 3
    for file in files:
        duration = traced.json("info", file)["duration_ns"]
        assert idling(traced, file) == approx(2 * duration, abs=1e8)
    assert idling(traced, "kept") == approx(2 * 2.5e9, rel=0.05)
    assert sum(thread_times(traced, "kept").values()) == approx(3 * 2.5e9, rel=0.03)


@pytest.mark.parametrize("arguments, words", [
    (["-e", "page-faults", "true"], "cannot be added to page-faults"),
    (["--gdb", "./socket", "--elf", "/bin/true", "--pc-only"], "needs the firmware's tasks"),
])
def test_what_cannot_wait_is_refused(cairn, arguments, words):
    assert words in cairn.refusal("record", "--wall", *arguments, status=2)
    assert not (cairn.folder / "profile.cairn").exists()
