"""Waiting time under Linux 6.1, whose scheduler is followed by a probe, and for a whole machine."""
import json

import pytest
from pytest import approx

from support.guest import Guest, on_cpu
from support.live import MAIN, samples_in
from support.machine import BUILD
from support.waiting import BLOCKED, assert_known_times, thread_times, times

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

POOL = "pool 3 0 60000 >ready & pool=$!; until [ -s ready ]; do sleep 0.05; done\n"
STEPS = {
    "known": "cairn record --wall known 1 1000",
    "switching": "cairn record --wall --no-cgroup -F 3989 ping_pong 4000 100000",
    # A sample takes a third of that period here, enough to pull the program into step with a CPU's
    # clock. So that one ticks more slowly.
    "switching_by_cpu": "cairn record --wall ping_pong 12000 100000",
    "whole": POOL + "cairn record --wall -a -d 1; kill $pool",
    "polled": "echo 2 >/proc/sys/kernel/perf_event_paranoid\n"
              "su nobody -c 'cairn record --wall known 1 1000'",
    "hotplug": "cairn record --wall sh -ec 'echo 1 >/sys/devices/system/cpu/cpu1/online\n"
               f"sleep 0.5; {on_cpu(1, 'known 1 500')}'",
}


@pytest.fixture(scope="module")
def steps(module_folder, compiled):
    guest = Guest("amd64", module_folder, cpus=2)
    guest.install(BUILD / "cairn", *(compiled(f"waiting/{name}.c", "-pthread")
                                     for name in ("known", "ping_pong", "pool")))
    return guest.run(STEPS, seconds=600)


def test_known_times_stand_under_their_stacks(steps):
    step = steps["known"].check()
    assert "polled" not in step.stderr
    assert_known_times(step.cairn, step.stdout)


@pytest.mark.parametrize("name", ["switching", "switching_by_cpu"])
def test_running_and_waiting_add_up_to_each_lifetime(steps, name):
    step = steps[name].check()
    measured = json.loads(step.stdout)
    lifetime = sum(measured.values())
    # Here it takes a twentieth as long to load the program, which its own clock leaves out.
    totals = thread_times(step.cairn, "--focus", "main", "--focus", "answer")
    assert list(totals.values()) == [approx(lifetime, rel=0.05)] * 2
    for function, nanoseconds in measured.items():
        found = samples_in(times(step.cairn), *MAIN, function)
        assert found == approx(nanoseconds, abs=0.08 * lifetime), function


def test_the_whole_machine_waits(steps):
    cairn = steps["whole"].check().cairn
    stacks = times(cairn)
    assert samples_in(stacks, "await_work", "pthread_cond_wait", BLOCKED) == approx(3e9, rel=0.01)
    assert samples_in(stacks, "kthread_[k]", "worker_thread_[k]", BLOCKED) > 1e9
    assert samples_in(times(cairn, "--no-idle"), "await_work") == 0


def test_a_cpu_that_comes_online_gives_ticks_and_waits(steps):
    step = steps["hotplug"].check()
    assert_known_times(step.cairn, step.stdout)


def test_polling_finds_the_stacks_of_long_waits(steps):
    step = steps["polled"].check()
    measured, stacks = json.loads(step.stdout), times(step.cairn)
    for name in ("asleep", "locked_out", "reading"):
        assert samples_in(stacks, *MAIN, name, BLOCKED) == approx(measured[name], rel=0.15), name
