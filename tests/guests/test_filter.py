"""A clock on every CPU gives the target's samples and nothing of other tasks, under Linux 6.1."""
import json

import pytest
from pytest import approx

from support.guest import STOP_FIRST, Guest
from support.live import MAIN, samples_in
from support.machine import BUILD, need_program

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

WORK = "member small 3 main 60"
OPTIONS = {"bpf": "", "perf": "--method perf", "fp": "--method fp", "wall": "--wall",
           "faults": "-e page-faults -F 5000"}
UNPRIVILEGED = "echo 2 >/proc/sys/kernel/perf_event_paranoid; su nobody -c '{}'"


def among_outsiders(script):
    """One spins, and another starts processes, from before the recording until after it."""
    return f"""
        outsider small 3 thread 600000 & spinner=$!
        while :; do outsider small 3 main 1; done & forker=$!
        {script}
        kill $spinner; kill $forker
    """


def attached(options, command):
    return f"""
        STOP_FIRST=1 {command} & target=$!
        until grep -q 'State:.T' /proc/$target/status; do sleep 0.005; done
        cairn record {options} -p $target & recorder=$!
        until [ -e profile.cairn ]; do kill -0 $recorder; sleep 0.05; done
        kill -CONT $target; wait $recorder
    """


STEPS = {
    **{f"command_{name}": among_outsiders(f"cairn record {options} dash -c '{WORK}; {WORK}; :'")
       for name, options in OPTIONS.items()},
    "two_events": among_outsiders(
        f"record_events profile.cairn bpf any cpu-clock,page-faults/1 dash -c '{WORK}; :'"),
    "attached": among_outsiders(attached("", WORK)),
    "asleep": among_outsiders("sleep 600 & sleep 0.2; cairn record -d 0.3 -p $!; kill $!"),
    "requests": attached("", "requests 150 0.4"),
    "moved": f"""
        mkdir /sys/fs/cgroup/home /sys/fs/cgroup/away; echo $$ >/sys/fs/cgroup/home/cgroup.procs
        cairn record dash -c 'cat /proc/self/cgroup; {WORK}
                              echo $$ >/sys/fs/cgroup/away/cgroup.procs; {WORK}; :'
    """,
    "unprivileged_requests": UNPRIVILEGED.format("cairn record requests 150 0.4"),
    "unprivileged_processes": UNPRIVILEGED.format(
        'cairn record -F 99 life many 100 /usr/bin/member small 3 main 1'),
}


@pytest.fixture(scope="module")
def steps(module_folder, compiled):
    guest = Guest("amd64", module_folder)
    guest.install(BUILD / "cairn", BUILD / "tests/tools/record_events", need_program("dash"),
                  compiled("recording/life.c"),
                  compiled("recording/depth.c", STOP_FIRST),
                  compiled("recording/requests.c", STOP_FIRST))
    for role in ("member", "outsider"):
        (guest.root / "usr/bin" / role).symlink_to("depth")
    return guest.run(STEPS, seconds=800)


def names_in(step):
    info = step.check().cairn.json("info")
    assert "through a BPF filter" in info["facts"]["scope"] and info["lost"] == 0
    return {process["name"] for process in info["processes"]}


@pytest.mark.parametrize("name", OPTIONS)
def test_a_command_gives_its_descendants_and_no_others(steps, name):
    assert names_in(steps[f"command_{name}"]) - {"dash"} == {"member"}


@pytest.mark.parametrize("step", ["command_bpf", "command_perf", "command_wall"])
def test_its_samples_are_all_there(steps, step):
    stacks = steps[step].check().cairn.stacks("--event", "cpu-clock")
    assert samples_in(stacks, "member", *MAIN, "spin") == approx(120, rel=0.2)


def test_each_of_two_events_gives_the_target_and_no_others(steps):
    assert names_in(steps["two_events"]) - {"dash"} == {"member"}
    faults = steps["two_events"].cairn.json("info")["events"][1]
    assert faults["weight"] == approx(faults["counted"], rel=0.1) and faults["counted"] > 100


def test_attaching_gives_that_process_and_no_others(steps):
    assert names_in(steps["attached"]) == {"member"}
    assert samples_in(steps["attached"].cairn.stacks(), *MAIN, "spin") == approx(60, rel=0.2)


def test_nothing_reaches_the_rings_while_only_others_run(steps):
    """Cairn drops no sample by its process, so one that the kernel wrote would show."""
    assert ": 0 samples in" in steps["asleep"].check().stderr and "0 lost" in steps["asleep"].stderr


def test_short_threads_of_a_running_process_get_their_share(steps):
    true_ms, stacks = json.loads(steps["requests"].check().stdout), steps["requests"].cairn.stacks()
    for function in ("prepare", "answer"):
        assert samples_in(stacks, function) == approx(true_ms[function], rel=0.2)


def test_a_command_keeps_its_cgroup_and_is_followed_to_another(steps):
    assert steps["moved"].check().stdout == "0::/home\n"
    assert samples_in(steps["moved"].cairn.stacks(), *MAIN, "spin") == approx(120, rel=0.2)


def test_without_privilege_a_long_thread_has_its_cost_and_the_total_is_right(steps):
    step = steps["unprivileged_requests"].check()
    true_ms, stacks = json.loads(step.stdout), step.cairn.stacks()
    assert samples_in(stacks, "prepare") == approx(true_ms["prepare"], rel=0.2)
    assert sum(stacks.values()) == approx(true_ms["all"], rel=0.03)


def test_without_privilege_short_processes_are_counted(steps):
    step = steps["unprivileged_processes"].check()
    stacks = step.cairn.stacks()
    assert sum(stacks.values()) / 99 == approx(float(step.stdout), rel=0.05)
    assert samples_in(stacks, "member", "[not sampled]") > 0.7 * sum(stacks.values())
