"""Rings and descriptors on a machine with 32 CPUs, under Linux 6.1."""
import re

import pytest
from pytest import approx

from support.guest import Guest
from support.live import MAIN, samples_in
from support.machine import BUILD

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

CPUS = 32
ON_LAST_CPU = f"taskset {1 << CPUS - 1:x}"
RECORD = f"{ON_LAST_CPU} cairn record"


def unprivileged(limit_kib, frames):
    return f"""
        echo 2 >/proc/sys/kernel/perf_event_paranoid; ulimit -l {limit_kib}
        su nobody -c '{RECORD} -F 499 depth large {frames} main 40'
    """


def attached(before, options="", target="", then=""):
    """The target has 40 threads. They are watched on its CPUs, and it then runs on the last."""
    return f"""
        {target} idle_threads 39 40 & target=$!
        until grep -q 'State:.T' /proc/$target/status; do sleep 0.02; done
        {before}
        {RECORD} {options} -p $target & recorder=$!
        until [ -e profile.cairn ]; do kill -0 $recorder; sleep 0.1; done
        {then}
        taskset -p {1 << CPUS - 1:x} $target >/dev/null; kill -CONT $target; wait $recorder
    """


STEPS = {
    "online": "for cpu in /sys/devices/system/cpu/cpu*/online; do echo 1 >$cpu; done; nproc",
    "deep": f"{RECORD} depth large 3000 main 100",
    "hinted": attached(f"""
        (ulimit -n 1024; {RECORD} -p $target 2>refusal) || true
        ulimit -Sn 1024; ulimit -Hn $(sed 's/.* to //' refusal)
    """, then="grep perf_event /proc/$recorder/maps >rings"),
    "bound": attached("ulimit -n 1024", "--no-cgroup --method perf", target=ON_LAST_CPU),
    "unprivileged": unprivileged(8192, 55),
    "cramped": "echo 200 >/proc/sys/kernel/perf_event_mlock_kb\n" + unprivileged(0, 55),
}


@pytest.fixture(scope="module")
def steps(module_folder, compiled, depth):
    guest = Guest("amd64", module_folder, cpus=CPUS)
    guest.install(BUILD / "cairn", depth, compiled("recording/idle_threads.c", "-pthread"))
    steps = guest.run(STEPS, seconds=800)
    assert int(steps["online"].check().stdout) == CPUS
    return steps


def depths_in(step):
    return {stack.count("large") for stack in step.check().cairn.stacks() if "spin" in stack}


def test_a_stack_of_three_megabytes_is_whole(steps):
    assert depths_in(steps["deep"]) == {3000}


def test_the_rings_lock_a_bounded_amount(steps):
    spans = re.findall(r"^(\w+)-(\w+)", steps["hinted"].check().read("rings"), re.MULTILINE)
    assert len(spans) == 2 * CPUS
    assert sum(int(end, 16) - int(start, 16) for start, end in spans) < 265 << 20


def test_a_refusal_names_a_limit_on_descriptors_that_is_enough(steps):
    step = steps["hinted"].check()
    limit = re.search(r"40 threads on 32 CPUs .* `ulimit -n` to (\d+)", step.read("refusal"))[1]
    assert 40 * CPUS < int(limit) < 60 * CPUS and "ulimit" not in step.stderr
    assert samples_in(step.cairn.stacks(), *MAIN, "spin") == approx(40, rel=0.25)


def test_short_of_descriptors_threads_are_watched_where_they_may_run(steps):
    step = steps["bound"].check()
    assert "only on the CPUs of their affinity" in step.stderr
    assert samples_in(step.cairn.stacks(), *MAIN, "spin") == approx(40, rel=0.25)


def test_without_privilege_the_copy_stays_64_kb(steps):
    assert depths_in(steps["unprivileged"]) == {55}
    assert "ulimit -l" not in steps["unprivileged"].stderr


def test_a_smaller_copy_is_announced(steps):
    assert max(depths_in(steps["cramped"])) <= 32  # 31 whole frames, and the address in the next
    assert "only 32.0 KiB of each stack is copied" in steps["cramped"].stderr
