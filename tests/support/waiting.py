"""What the tests of waiting time share, here and in the guest kernels."""
import json

from pytest import approx

from support.live import MAIN, samples_in
from support.program import parse_folded

BLOCKED, RUNNABLE = "[blocked]", "[waiting for CPU]"


def times(cairn, *selection):
    """Nanoseconds by stack."""
    return parse_folded(cairn.run("export", "-f", "folded", *selection).stdout)


def thread_times(cairn, *selection):
    """Nanoseconds by thread id."""
    rows = cairn.json("report", "--by", "thread", *selection)["functions"]
    totals = {}
    for row in rows:  # a thread that execs has one for each program
        totals[row["tid"]] = totals.get(row["tid"], 0) + row["self"]
    totals.pop(0, None)  # what is not sampled, of no thread in particular
    return totals


def idling(cairn, *selection):
    """The nanoseconds that the idle threads of waiting/pool.c waited for work."""
    return samples_in(times(cairn, *selection), "start_thread", "await_work", "pthread_cond_wait")


def assert_known_times(cairn, output, steps=("asleep", "locked_out", "reading", "computing")):
    """`output` is what waiting/known.c printed."""
    measured, stacks = json.loads(output), times(cairn)
    calls = {"asleep": "usleep", "locked_out": "pthread_mutex_lock", "reading": "read"}
    for step in steps:
        assert samples_in(stacks, *MAIN, step) == approx(measured[step], rel=0.05), step
        if step in calls:  # the rest is the wait for a CPU, which a busy machine makes long
            assert samples_in(stacks, *MAIN, step, calls[step], BLOCKED) > measured[step] / 2, step
    assert samples_in(stacks, "computing", BLOCKED) <= measured["computing"] * 0.05
