"""Deep stacks are whole with BPF, and otherwise say that they are not."""
import os
import signal

import pytest

from support.live import (await_ready, finish, need_bpf, passes_through, proceed, recording,
                          running, suspend)
from support.machine import NOBODY, paranoia
from support.program import share

DEEP = [("large", 300), ("small", 5000), ("untouched", 1)]


def spinning(cairn):
    stacks = {stack: count for stack, count in cairn.stacks().items() if "spin" in stack}
    assert sum(stacks.values()) > 10
    return stacks


@pytest.mark.parametrize("place, root", [("main", "_start"), ("thread", "start_thread")])
@pytest.mark.parametrize("shape, frames", DEEP)
def test_bpf_gets_exactly_the_frames(cairn, depth, shape, frames, place, root):
    need_bpf(cairn)
    cairn.record("-F", 499, depth, shape, frames, place, 100)
    for stack in spinning(cairn):
        assert stack.count(shape) == frames and passes_through(stack, root, "descend", "spin")
    assert "bpf" in cairn.run("info").stdout


@pytest.mark.parametrize("shape, frames", DEEP)
def test_without_privilege_a_cut_stack_is_marked(unprivileged, depth, shape, frames):
    messages = unprivileged.record(depth, shape, frames, "main", 100).stderr
    assert {stack[1] for stack in spinning(unprivileged)} == {"[truncated]"}
    assert "stacks are truncated" in messages
    assert "BPF" in unprivileged.run("info").stdout


def test_past_the_limit_of_frames_a_stack_is_truncated(cairn, depth):
    need_bpf(cairn)
    cairn.record("-F", 199, depth, "small", 20000, "main", 150)
    for stack in spinning(cairn):
        assert stack[1] == "[truncated]" and 16300 < stack.count("small") < 16384


def test_perfs_copy_can_be_forced(cairn, depth):
    assert "sudo" not in cairn.record("--method", "perf", depth, "large", 100, "main", 100).stderr
    for stack in spinning(cairn):
        assert stack[1] == "[truncated]" and 55 < stack.count("large") < 65


@pytest.mark.parametrize("frames", [50, 9000])
def test_frame_pointers_can_be_forced(cairn, compiled, frames):
    program = compiled("recording/depth.c", "-O0")
    cairn.record("--method", "fp", program, "small", frames, "main", 100)
    stacks = spinning(cairn)
    if frames == 50:
        assert share(stacks, lambda stack: stack.count("small") == 50 and "main" in stack) > 0.8
    else:
        assert share(stacks, "[truncated]") > 0.8


def record_unattended(cairn, depth, *arguments):
    """Nothing is read until the program is done, so one CPU's ring must hold all that is copied."""
    script = 'echo ready; read line; "$@"; echo ready'
    with running("sh", "-c", script, "sh", depth, *arguments) as target:
        os.sched_setaffinity(target.pid, [min(os.sched_getaffinity(0))])
        with recording(cairn, "-p", target.pid) as recorder:
            suspend(recorder)
            proceed(target)
            await_ready(target)
            recorder.send_signal(signal.SIGCONT)
            finish(recorder)
    return cairn.json("info")


@pytest.mark.parametrize("place", ["carved", "fiber"])
def test_a_stack_in_a_huge_mapping_is_not_copied_to_the_mappings_end(cairn, depth, place):
    need_bpf(cairn)
    assert record_unattended(cairn, depth, "large", 3, place, 80)["lost"] == 0
    # The first copies of a fiber are generous, so there are fewer, with greater weights.
    assert cairn.json("report", "--focus", "spin")["weight"] > 40e6
    assert all(s.count("large") == 3 and "[truncated]" not in s
               for s in cairn.stacks() if "spin" in s)


def test_copies_that_find_no_room_are_counted_as_lost(cairn, depth):
    need_bpf(cairn)
    info = record_unattended(cairn, depth, "large", 110, "main", 400)  # not yet thinned out
    assert info["lost"] > 150
    assert info["samples"] + info["lost"] == pytest.approx(400, rel=0.25)
    assert all(stack.count("large") == 110 for stack in spinning(cairn))


def test_the_copy_of_a_deep_fiber_grows_until_it_is_whole(cairn, depth):
    need_bpf(cairn)
    cairn.record("-F", 499, depth, "large", 100, "fiber", 700)
    stacks = spinning(cairn)
    assert all((stack.count("large") == 100) != ("[truncated]" in stack) for stack in stacks)
    assert share(stacks, "descend") > 0.1


def test_a_handler_on_a_stack_of_its_own_is_never_a_false_root(cairn, depth):
    need_bpf(cairn)
    cairn.record(depth, "large", 3, "handler", 100)
    assert all(s[1] in ("_start", "[truncated]") and s.count("large") == 3 for s in spinning(cairn))


def test_two_capabilities_are_enough(cairn, unprivileged, depth):
    need_bpf(cairn)
    if paranoia() > 2:
        pytest.skip("at this perf_event_paranoid some kernels want CAP_SYS_ADMIN")
    cairn.path, program = "setpriv", unprivileged.path
    cairn.run("--reuid", NOBODY, "--regid", NOBODY, "--clear-groups", "--inh-caps=+perfmon,+bpf",
              "--ambient-caps=+perfmon,+bpf", program, "record", depth, "large", 300, "main", 100)
    assert all(stack.count("large") == 300 for stack in spinning(unprivileged))
