"""Generated code is named by what its runtime writes, and walks pass through it."""
import os
from pathlib import Path

import pytest

from support.live import (finish, need_namespaces, only_child, proceed, recording, running,
                          wait_until)
from support.machine import NOBODY, PROGRAMS, need_root
from support.program import share

SCRIPT = PROGRAMS / "recording" / "hot.js"


def is_hot(frame):
    return "fibonacci" in frame and frame.endswith("_[j]")


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_names_come_from_a_perf_map_or_a_jitdump(cairn, unknown_node, flag):
    pid = int(cairn.record(*unknown_node, flag, SCRIPT, 400).stdout)
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    hot = {stack: count for stack, count in cairn.stacks().items() if any(map(is_hot, stack))}
    assert sum(hot.values()) > 200
    assert share(hot, lambda stack: stack[1] == "_start") > 0.95
    assert share(hot, lambda stack: 5 < sum(map(is_hot, stack)) <= 27) > 0.8


def waiting_node(node, flag, path):
    script = f"console.log('ready'); process.stdin.once('data', () => require('{path}'))"
    return [*node, flag, "-e", script, 300]


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_attaching_to_node_in_a_container(cairn, unknown_node, flag):
    need_namespaces()
    # Its /tmp is its own, and there it is process 1.
    script = (f'exec 3<"{SCRIPT}" && mount -t tmpfs none /tmp && '
              'cd /tmp && cat <&3 >hot.js && exec "$@"')
    container = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script, "sh"]
    with running(*container, *waiting_node(unknown_node, flag, "./hot.js")) as outer:
        with recording(cairn, "-p", only_child(outer)) as recorder:
            proceed(outer)
            # Not for a name, which node may keep in its buffer until it exits.
            wait_until(lambda: "_[j]" in cairn.run("export", status=None).stdout)
            outer.stdin.close()
            finish(recorder)
    assert share(cairn.stacks(), lambda stack: any(map(is_hot, stack))) > 0.3


def test_a_map_that_is_not_the_owners_is_refused(cairn, unknown_node):
    need_root()
    command = waiting_node(unknown_node, "--perf-basic-prof", SCRIPT)
    with running(*command, cwd=cairn.folder) as target:
        path = Path(f"/tmp/perf-{target.pid}.map")
        os.chown(path, NOBODY, NOBODY)
        with recording(cairn, "-p", target.pid) as recorder:
            proceed(target)
            target.stdin.close()
            messages = finish(recorder)
    path.unlink()
    assert f"{path}: not used" in messages
    assert not any(is_hot(frame) for stack in cairn.stacks() for frame in stack)
