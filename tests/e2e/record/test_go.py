"""Go's stacks are whole across each of its switches, from Debian's Go and from the newest."""
import os
import subprocess

import pytest

from support.live import need_bpf, passes_through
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
    "signal": (*MAIN, "main.takeSignals", "runtime.sigtramp", "runtime.sighandler"),
    "large": (*MAIN, "main.largeFrame"),
}


@pytest.fixture(scope="module", params=["debian", pytest.param("newest", marks=pytest.mark.extended)])
def build(request, session_folder):
    go = need_program("go") if request.param == "debian" else TOOLS / "go/bin/go"
    if not os.path.exists(go):
        pytest.skip("the newest Go is not installed; scripts/install-tools gets it")
    env = {**os.environ, "GOCACHE": str(session_folder / "go-cache"), "CGO_ENABLED": "1",
           "CC": "gcc", "GOFLAGS": "-buildvcs=false"}

    def built(*flags):
        output = session_folder / "".join(filter(str.isalnum, request.param + "".join(flags)))
        if not output.exists():
            subprocess.run([go, "build", *flags, "-o", output], check=True, env=env,
                           cwd=PROGRAMS / "unwinding/go_stacks")
        return output

    return built


def beyond(cairn, function):
    """The stacks that have a function, with the names that debug information gives assembly."""
    stacks = {tuple(frame.removesuffix(".abi0").removesuffix("_[i]") for frame in stack[1:]): count
              for stack, count in cairn.stacks().items()}
    found = {stack: count for stack, count in stacks.items() if function in stack}
    assert sum(found.values()) > 10
    return found


@pytest.mark.parametrize("case", PATHS)
def test_each_switch(cairn, build, case):
    need_bpf(cairn)
    cairn.record("-F", 2999, build(), case)
    path = PATHS[case]
    assert share(beyond(cairn, path[-1]), lambda stack: passes_through(stack, *path)) > 0.97
    walks = cairn.json("info")["stacks"]
    assert walks["broken"] + walks["truncated"] <= walks["complete"] / 50


@pytest.mark.parametrize("case", ["cgo", "systemstack", "large"])
def test_without_privilege_the_kernels_chain_leads_on(unprivileged, build, case):
    unprivileged.record(build(), case)
    path = PATHS[case]
    assert share(beyond(unprivileged, path[-1]), lambda stack: passes_through(stack, *path)) > 0.9


def line_of(text):
    lines = (PROGRAMS / "unwinding/go_stacks/main.go").read_text().splitlines()
    return 1 + [line.strip() for line in lines].index(text)


@pytest.mark.parametrize("flags", [
    ("-ldflags=-s -w",),
    ("-ldflags=-s -w", "-buildmode=pie"),
    ("-ldflags=-s -w -extldflags=-fuse-ld=lld", "-buildmode=pie"),
])
def test_stripped_go_has_lines_and_inlined_frames(cairn, build, flags):
    cairn.record(build(*flags), "systemstack")
    found = set()
    for sample in cairn.json("samples", "--focus", "runtime.callers.func1")["samples"]:
        frames = {frame["name"]: frame for frame in sample["frames"]}
        if "main.onSystemStack" in frames:
            assert frames["runtime.Callers"]["inlined"]
            found.add(tuple((os.path.basename(frames[name]["file"]), frames[name]["line"])
                            for name in ("main.main", "main.onSystemStack")))
    assert found == {(("main.go", line_of("work()")),
                      ("main.go", line_of("runtime.Callers(0, addresses[:])")))}
