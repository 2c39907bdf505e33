"""Builds tests/programs/unwinding/go_stacks, and knows the stacks that it must have."""
import os
import subprocess

import pytest

from support.live import passes_through
from support.machine import PROGRAMS, TOOLS, need_program
from support.program import share

MAIN = ("runtime.goexit", "runtime.main", "main.main")
INTO_C = ("main.intoC", "runtime.asmcgocall", "c_spin")
# For each case, a function beyond the switch, and the calls that lead to it.
PATHS = {
    "cgo": (*MAIN, *INTO_C),
    "callback": (*MAIN, "main.backAndForth", "c_calls_back", "runtime.cgocallback",
                 "main.calledBack", *INTO_C),
    "systemstack": (*MAIN, "main.onSystemStack", "runtime.systemstack", "runtime.callers.func1"),
    "morestack": ("runtime.goexit", "main.descend", "runtime.morestack", "runtime.copystack"),
    "signal": (*MAIN, "main.takeSignals", "runtime.sigtramp", "runtime.sigtrampgo"),
    "large": (*MAIN, "main.largeFrame"),
}


def build_go(release, output, *flags, **variables):
    """`release` is "debian" or "newest". The cache lies beside the output."""
    go = need_program("go") if release == "debian" else TOOLS / "go/bin/go"
    if not os.path.exists(go):
        pytest.skip("the newest Go is not installed; scripts/install-tools gets it")
    env = {**os.environ, "GOCACHE": str(output.parent / "go-cache"), "CGO_ENABLED": "1",
           "CC": "gcc", "GOFLAGS": "-buildvcs=false", **variables}
    if not output.exists():
        subprocess.run([go, "build", *flags, "-o", output], check=True, env=env,
                       cwd=PROGRAMS / "unwinding/go_stacks")
    return output


def share_on_path(cairn, case):
    """Of the samples that are beyond the case's switch."""
    path = PATHS[case]
    beyond = {stack: count for stack, count in cairn.stacks().items()
              if path[-1] in map(plain, stack)}
    assert sum(beyond.values()) > 10
    return share(beyond, lambda stack: passes_through(map(plain, stack), *path))


def plain(frame):
    return frame.removesuffix("_[i]").removesuffix(".abi0")


def assert_whole(cairn, case):
    assert share_on_path(cairn, case) > 0.97
    walks = cairn.json("info")["stacks"]
    assert walks["broken"] + walks["truncated"] <= walks["complete"] / 50
