"""Probes in processes that begin during a recording, under a kernel with the breakpoint hook."""
import pytest

from support.guest import Guest
from support.machine import BUILD

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

RECORD = "cairn record -e call:tick --span tick calls"
STEPS = {
    "unseen-child": f"""
        ln -s /usr/bin/calls outsider
        cairn record -o other.cairn --span tick ./outsider bystander-in-probes & other=$!
        until [ -e other.cairn ]; do kill -0 $other; sleep 0.05; done
        {RECORD} unseen-child 100
        kill $other; wait $other || true
    """,
    "children": f"{RECORD} children 3",
    "unseen-program": f"{RECORD} unseen-program 100",
}


@pytest.fixture(scope="module")
def steps(module_folder, compiled):
    guest = Guest("amd64", module_folder, recent=True)
    guest.install(BUILD / "cairn", compiled("latency/calls.c", "-pthread"))
    return guest.run(STEPS, seconds=600)


@pytest.mark.parametrize("name, count", [("unseen-child", 100), ("children", 3000)])
def test_a_childs_calls_count_once_from_its_first_moment(steps, name, count):
    cairn = steps[name].check().cairn
    span = cairn.json("spans")["spans"][0]
    assert (span["count"], span["unfinished"], cairn.json("report")["weight"]) == (count, 0, count)
    assert cairn.json("spans")["exact"]


def test_the_hook_drops_another_recorders_target_at_the_same_breakpoints(steps):
    cairn = steps["unseen-child"].check().cairn
    assert cairn.json("spans", "other.cairn")["spans"][0]["count"] > 100
    assert {stack[0] for stack in cairn.stacks()} == {"calls"}


def test_a_program_that_ran_before_it_was_probed_is_told_of(steps):
    assert "new processes were probed up to" in steps["unseen-program"].check().stderr
    assert not steps["unseen-program"].cairn.json("spans")["exact"]
