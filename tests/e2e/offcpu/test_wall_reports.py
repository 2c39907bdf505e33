"""What the other commands make of waiting time."""
import pytest
from pytest import approx

from support.live import need_bpf, running, samples_in
from support.program import Cairn, share
from support.waiting import BLOCKED, RUNNABLE, idling, thread_times, times


@pytest.fixture(scope="module")
def pooled(module_folder, compiled):
    """A second and a half of a pool that was asleep before, and still is after."""
    cairn = Cairn(module_folder)
    need_bpf(cairn)
    with running(compiled("waiting/pool.c", "-pthread"), 8, 0, 60000) as target:
        cairn.record("--wall", "-d", 1.5, "-p", target.pid)
    return cairn


def test_threads_asleep_throughout_are_counted_with_their_stacks(pooled):
    assert list(thread_times(pooled, "--thread", "idler").values()) == [approx(1.5e9, rel=0.01)] * 8
    assert idling(pooled) == approx(8 * 1.5e9, rel=0.05)
    assert thread_times(pooled, "--thread", "pool").popitem()[1] == approx(1.5e9, rel=0.05)


def test_a_range_cuts_a_long_wait(pooled):
    assert idling(pooled, "--from", "0.45s", "--to", "1.15s") == approx(8 * 0.7e9, rel=0.001)


def test_the_events_are_seen_together_or_apart(pooled):
    info = pooled.json("info")
    assert [(event["name"], event["default"]) for event in info["events"]] == [
        ("cpu-clock", True), ("waiting", True), ("wakeups", False)]
    ran, waited = (times(pooled, "--event", name) for name in ("cpu-clock", "waiting"))
    assert ran + waited == times(pooled)
    assert all(stack[-1] in (BLOCKED, RUNNABLE) for stack in waited)
    assert share(ran, BLOCKED) == share(ran, RUNNABLE) == 0
    assert info["thread_time"] == {"running_ns": sum(ran.values()),
                                   "runnable_ns": samples_in(waited, RUNNABLE),
                                   "blocked_ns": samples_in(waited, BLOCKED)}


def test_idle_threads_are_left_out_on_request(pooled):
    assert times(pooled, "--no-idle") == times(pooled, "--thread", "pool")
    waits = times(pooled, "--no-idle", "--event", "waiting")
    assert samples_in(waits, "rest", BLOCKED) > 0 == samples_in(waits, "await_work")


def test_so_are_the_waits_for_work_of_lightly_used_workers(cairn, compiled):
    """They stay lightly used unless a busy machine makes a job take 25 times as long."""
    need_bpf(cairn)
    cairn.record("--wall", compiled("waiting/workers.c", "-pthread"), 1_000_000)
    before, after = (times(cairn, "--thread", "worker", *more) for more in ([], ["--no-idle"]))
    assert samples_in(before, "take_job", BLOCKED) > 0 == samples_in(after, "take_job", BLOCKED)
    for step in ("compute", "await_answer"):
        assert samples_in(after, step) == samples_in(before, step) > 0


def test_a_report_leads_with_the_functions_that_waited(pooled):
    first, *others = pooled.json("report")["waits"]
    second, = (row for row in others if row["name"] == "rest" and row["call"] == "usleep")
    assert (first["name"], first["call"]) == ("await_work", "pthread_cond_wait")
    assert first["blocked"] == samples_in(times(pooled), "await_work", BLOCKED)
    assert second["runnable"] == samples_in(times(pooled), "rest", "usleep", RUNNABLE)
    text = pooled.run("report").stdout
    assert text.index("await_work") < text.index(BLOCKED)
    assert "waited" not in pooled.run("report", "--event", "cpu-clock").stdout


def test_every_wait_belongs_to_one_function_and_call(cairn):
    stacks = ("main;get;std::mutex::lock_[i];futex_[k];[blocked] 8\nmain;get;[waiting for CPU] 4\n"
              "kthread_[k];[blocked] 2\n[no stack];[waiting for CPU] 1\nmain;get 16\n")
    waits = cairn.json("report", "-", input=stacks)["waits"]
    assert [(row["name"], row["call"], row["blocked"], row["runnable"]) for row in waits] == [
        ("get", "std::mutex::lock", 8, 0), ("get", "", 0, 4), ("[kernel or runtime]", "", 2, 0),
        ("[no stack]", "", 0, 1)]


@pytest.mark.parametrize("format", ["pprof", "folded", "cairn"])
def test_waits_survive_an_export(pooled, format):
    pooled.run("export", "-f", format, "-o", f"copy.{format}")
    copy = times(pooled, f"copy.{format}")
    for state in (BLOCKED, RUNNABLE):
        assert samples_in(copy, state) == samples_in(times(pooled), state)
