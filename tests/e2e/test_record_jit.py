"""Code that node generates is named, and walks pass through it."""
import os
from pathlib import Path

import pytest

from support.live import finish, proceed, recording, running
from support.machine import NOBODY, PROGRAMS, need_program, need_root
from support.program import share

SCRIPT = PROGRAMS / "recording" / "hot.js"


def is_hot(frame):
    return "fibonacci" in frame and frame.endswith("_[j]")


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_names_come_from_a_perf_map_or_a_jitdump(cairn, flag):
    pid = int(cairn.record(need_program("node"), flag, SCRIPT, 400).stdout)
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    hot = {stack: count for stack, count in cairn.stacks().items() if any(map(is_hot, stack))}
    assert sum(hot.values()) > 200
    assert share(hot, lambda stack: stack[1] == "_start") > 0.95
    assert share(hot, lambda stack: 5 < sum(map(is_hot, stack)) <= 27) > 0.8


def test_a_map_that_is_not_the_owners_is_refused(cairn):
    need_root()
    script = f"console.log('ready'); process.stdin.once('data', () => require('{SCRIPT}'))"
    node = [need_program("node"), "--perf-basic-prof", "-e", script, 300]
    with running(*node, cwd=cairn.folder) as target:
        path = Path(f"/tmp/perf-{target.pid}.map")
        os.chown(path, NOBODY, NOBODY)
        with recording(cairn, "-p", target.pid) as recorder:
            proceed(target)
            target.stdin.close()
            messages = finish(recorder)
    path.unlink()
    assert f"{path}: not used" in messages
    assert not any(is_hot(frame) for stack in cairn.stacks() for frame in stack)
