"""Linux 6.1: its verifier, the whole machine, cgroup v2, and settings that only root may change."""
import pytest

from support.cut_stacks import assert_not_cut
from support.guest import STOP_FIRST, Guest, on_cpu
from support.live import MAIN, samples_in
from support.machine import BUILD, need_program
from support.program import share

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

# Each is the same program, so that a process's name tells its part in a step.
ROLES = ["early", "member", "outsider", "before", "meanwhile", "after"]
SPIN = "small 3 main"
DEEP = "cairn record -F 499 depth large 300 main 60"
OFFLINE = "echo 0 >/sys/devices/system/cpu/cpu1/online\n"
ONLINE = "echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 0.5\n"
BEFORE, MEANWHILE, AFTER = (on_cpu(cpu, f"{role} {SPIN} 80", "${recorder:-$PPID}")
                            for cpu, role in ((1, "before"), (0, "meanwhile"), (1, "after")))
LATE = MEANWHILE + ONLINE + AFTER
HOTPLUG = BEFORE + OFFLINE + LATE
COUNT_EVENTS = "ls -l /proc/$recorder/fd | grep -c perf_event\n"


def with_settings(script, paranoid=3, kptr_restrict=0):
    return (f"echo {paranoid} >/proc/sys/kernel/perf_event_paranoid\n"
            f"echo {kptr_restrict} >/proc/sys/kernel/kptr_restrict\n{script}")


def as_nobody(command, *capabilities):
    names = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ("/usr/bin/setpriv --reuid nobody --regid nogroup --clear-groups "
            f"--inh-caps {names} --ambient-caps {names} {command}")


def recorded(target, script):
    return f"""
        cairn record {target} & recorder=$!
        until [ -e profile.cairn ]; do kill -0 $recorder; sleep 0.05; done
        {script}
        kill $recorder; wait $recorder
    """


def stopped(role):
    """Starts a process that has loaded its libraries and then waits for SIGCONT."""
    return f"""
        STOP_FIRST=1 {role} {SPIN} 150 & {role}=$!
        until grep -q 'State:.T' /proc/${role}/status; do sleep 0.005; done
    """


def resumed(role):
    return f"kill -CONT ${role}; wait ${role}\n"


STEPS = {
    "deep": DEEP,
    "whole": stopped("early") + recorded("-a", resumed("early") + """
        for i in $(seq 100); do echo 1 >/proc/sys/vm/stat_refresh; unshare -n true; done
        sleep 0.5
    """),
    "short": f"""
        mkdir /sys/fs/cgroup/home
        cairn record -F 1999 dash -c '
            echo $$ >/sys/fs/cgroup/home/cgroup.procs
            for i in $(seq 100); do depth {SPIN} 0; done
            cat /sys/fs/cgroup/home/cpu.stat >cpu.stat'
    """,
    "forks": "cairn record -F 4999 dash -c 'for i in $(seq 600); do (:); done'",
    "cgroup": stopped("member") + """
        mkdir -p /sys/fs/cgroup/service/worker
        echo $member >/sys/fs/cgroup/service/worker/cgroup.procs
    """ + recorded("--cgroup /service", resumed("member") + f"outsider {SPIN} 50"),
    **{f"own_{level}": with_settings(as_nobody("cairn record reader 60"), level)
       for level in (3, 2, 1)},
    **{f"all_{level}": with_settings(
        stopped("outsider") + as_nobody("cairn record -a -d 0.3 & recorder=$!") + """
        until [ -e profile.cairn ] || ! kill -0 $recorder 2>/dev/null; do sleep 0.02; done
        """ + resumed("outsider") + "wait $recorder", level) for level in (1, 0, -1)},
    # The disk's driver, which is the last module, comes once the kernel's symbols have been read.
    "module": "rmmod virtio_blk\n" + recorded("-a -F 1999", """
        reader 60; sleep 2
        insmod /modules/5.ko
        echo 0 >/sys/block/vda/queue/read_ahead_kb
        dd if=/dev/vda of=/dev/null bs=4096 count=1500
    """),
    "hidden": with_settings("cairn record reader 60", kptr_restrict=2),
    **{f"capable_{level}": with_settings(as_nobody(DEEP, "perfmon", "bpf"), level)
       for level in (3, 2)},
    "hotplug_all": ONLINE + recorded("-a", HOTPLUG),
    "hotplug_filtered": f"cairn record sh -ec '{HOTPLUG}'",
    "hotplug_threads": f"cairn record --no-cgroup sh -ec '{HOTPLUG}'",
    "hotplug_often": recorded("-a", COUNT_EVENTS + (OFFLINE + ONLINE) * 5 + COUNT_EVENTS),
    "late_all": OFFLINE + recorded("-a", LATE),
    "late_filtered": OFFLINE + f"cairn record sh -ec '{LATE}'",
    "late_threads": OFFLINE + f"cairn record --no-cgroup sh -ec '{LATE}'",
    "late_perf": OFFLINE + f"cairn record --no-cgroup --method perf sh -ec '{LATE}'",
}


@pytest.fixture(scope="module")
def steps(module_folder, compiled):
    guest = Guest("amd64", module_folder, cpus=2)
    guest.install(BUILD / "cairn", need_program("setpriv"), need_program("dash"),
                  compiled("recording/depth.c", STOP_FIRST), compiled("guests/reader.c"))
    for role in ROLES:
        (guest.root / "usr/bin" / role).symlink_to("depth")
    return guest.run(STEPS, seconds=600)


def info_of(step):
    return step.check().cairn.json("info")


def samples_by_process(step):
    return {process["name"]: process["samples"] for process in info_of(step)["processes"]}


def assert_whole_recursion(step):
    stacks = step.check().cairn.stacks("--focus", "spin")
    assert samples_in(stacks, *MAIN, *["large"] * 300, "spin") == sum(stacks.values()) > 10
    assert all(stack.count("large") == 300 for stack in stacks)
    assert info_of(step)["facts"]["method"] == "bpf"


def assert_refused(step, status, *words):
    line, = step.check(status).stderr.splitlines()
    assert all(word in line for word in words), line
    assert not (step.folder / "profile.cairn").exists()


def test_the_bpf_program_passes_the_verifier(steps):
    assert_whole_recursion(steps["deep"])


def test_a_module_that_is_loaded_meanwhile_has_its_names(steps):
    stacks = steps["module"].check().cairn.stacks("--process", "dd")
    assert samples_in(stacks, "virtio_queue_rq_[k]") + samples_in(
        stacks, "virtio_queue_rqs_[k]") > 5  # which of them depends on the number of CPUs
    assert share(stacks, "[kernel]_[k]") == share(stacks, "cleanup_module_[k]") == 0


def test_two_capabilities_do_for_root(steps):
    assert_whole_recursion(steps["capable_2"])


def test_debians_paranoid_3_refuses_those_capabilities_too(steps):
    assert_refused(steps["capable_3"], 125, "kernel.perf_event_paranoid is 3")


def test_a_process_that_was_running_before_has_whole_stacks(steps):
    stacks = steps["whole"].check().cairn.stacks("--process", "early")
    assert samples_in(stacks, *MAIN, "small", "spin") > 100
    assert_not_cut(stacks)


def test_kernel_threads_are_kernel_only(steps):
    threads = [process for process in info_of(steps["whole"])["processes"]
               if process["name"].startswith(("kworker", "ksoftirqd", "rcu_"))]
    assert sum(thread["samples"] for thread in threads) > 10
    assert all(thread["stacks"]["kernel_only"] == thread["samples"] for thread in threads)
    assert samples_in(steps["whole"].cairn.stacks(), "kthread_[k]", "worker_thread_[k]") > 10


def test_the_whole_machine_includes_short_processes_and_not_idling(steps):
    processes = info_of(steps["whole"])["processes"]
    assert sum(process["name"] in ("unshare", "true") for process in processes) > 50
    assert share(steps["whole"].cairn.stacks(), "do_idle_[k]") < 0.02


def test_short_processes_weigh_what_the_kernel_counted(steps):
    used_us = int(steps["short"].check().read("cpu.stat").split()[1])
    assert info_of(steps["short"])["events"][0]["weight"] == pytest.approx(used_us * 1e3, rel=0.1)


def test_the_middle_of_exec_and_exit_is_not_broken(steps):
    """The other processes are busybox, which has no unwind tables."""
    stacks = steps["short"].check().cairn.stacks("--process", "d[ae]*")
    for function in ("load_elf_binary_[k]", "do_exit_[k]"):
        assert samples_in(stacks, function) > 10
    assert_not_cut(stacks)


def test_after_a_fork_only_the_copying_of_a_page_cuts_a_stack(steps):
    stacks = steps["forks"].check().cairn.stacks("--process", "dash")
    copying = samples_in(stacks, "wp_page_copy_[k]")
    assert samples_in(stacks, "[truncated]") < 0.2 * copying and copying > 30
    assert_not_cut(stacks)


def test_a_cgroup_gives_its_members_and_no_others(steps):
    assert list(samples_by_process(steps["cgroup"])) == ["member"]
    assert samples_in(steps["cgroup"].cairn.stacks(), *MAIN, "spin") > 100


def test_paranoid_3_is_named_with_its_cure(steps):
    assert_refused(steps["own_3"], 125, "kernel.perf_event_paranoid is 3",
                   "sysctl kernel.perf_event_paranoid=2")


def test_paranoid_2_allows_user_code(steps):
    stacks = steps["own_2"].check().cairn.stacks()
    assert samples_in(stacks, *MAIN, "spin") > 30
    assert not any(frame.endswith("_[k]") for stack in stacks for frame in stack)


def test_paranoid_1_adds_the_kernel_but_not_other_users(steps):
    stacks = steps["own_1"].check().cairn.stacks("--focus", "reads")
    assert share(stacks, lambda stack: stack[1] == "_start" and stack[-1].endswith("_[k]")) > 0.5
    assert_refused(steps["all_1"], 1, "kernel.perf_event_paranoid is 1", "sudo")


@pytest.mark.parametrize("level", [0, -1])
def test_paranoid_0_and_less_allow_the_whole_machine(steps, level):
    assert samples_by_process(steps[f"all_{level}"])["outsider"] > 30
    assert steps[f"all_{level}"].stderr.count("other users' mappings cannot be read") == 1


def test_hidden_addresses_give_one_name_and_one_reason(steps):
    step = steps["hidden"].check()
    stacks = step.cairn.stacks("--focus", "reads")
    assert {frame for stack in stacks for frame in stack if "_[k]" in frame} == {"[kernel]_[k]"}
    assert share(stacks, "[kernel]_[k]") > 0.5
    assert step.stderr.count("kptr_restrict") == 1
    assert step.cairn.run("info").stdout.count("kptr_restrict") == 1


def assert_sampled_once(step, *roles):
    """Each is due 80 samples, with a deviation of 3 from taking turns with the recorder."""
    stacks = step.check().cairn.stacks()
    for role in roles:
        assert 64 < samples_in(stacks, role, *MAIN, "spin") < 120, role


@pytest.mark.parametrize("target", ["all", "filtered", "threads"])
def test_a_cpu_may_go_offline_and_come_back(steps, target):
    assert_sampled_once(steps[f"hotplug_{target}"], "before", "meanwhile", "after")


def test_the_events_that_ended_with_a_cpu_are_closed(steps):
    """Each of the five returns opens three."""
    before, after = map(int, steps["hotplug_often"].check().stdout.split())
    assert 0 < after < before + 5


@pytest.mark.parametrize("target", ["all", "filtered", "threads", "perf"])
def test_a_cpu_that_was_offline_at_the_start_is_sampled_once_it_comes(steps, target):
    assert_sampled_once(steps[f"late_{target}"], "meanwhile", "after")
