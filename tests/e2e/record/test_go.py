"""Go's stacks are whole across each of its switches, from Debian's Go and from the newest."""
import os
import subprocess

import pytest

from support.live import need_bpf
from support.machine import PROGRAMS, need_program
from support.marks import slow
from support.runtimes.go_stacks import PATHS, assert_whole, build_go, share_on_path


@pytest.fixture(params=["debian", pytest.param("newest", marks=pytest.mark.extended)])
def build(request, session_folder):
    def built(*flags):
        name = "".join(filter(str.isalnum, request.param + "".join(flags)))
        return build_go(request.param, session_folder / name, *flags)

    return built


@pytest.mark.parametrize("case", PATHS)
def test_each_switch(cairn, build, case):
    need_bpf(cairn)
    cairn.record("-F", 2999, build(), case)
    assert_whole(cairn, case)


@pytest.mark.parametrize("case", ["cgo", "systemstack", "large"])
def test_without_privilege_the_kernels_chain_leads_on(unprivileged, build, case):
    unprivileged.record(build(), case)
    assert share_on_path(unprivileged, case) > 0.9


def test_a_wait_belongs_to_the_function_outside_the_standard_library(cairn, build):
    need_bpf(cairn)
    cairn.record("--wall", build(), "sleep")
    waits = {wait["name"]: wait["blocked"] for wait in cairn.json("report")["waits"]}
    assert waits["main.sleep"] > 190e6
    assert not any(name.startswith(("runtime.", "syscall.")) for name in waits)


def test_without_section_headers(cairn, build, folder):
    need_bpf(cairn)
    subprocess.run([need_program("llvm-objcopy"), "--strip-sections", build(), folder / "bare"],
                   check=True)
    cairn.record("./bare", "systemstack")
    assert_whole(cairn, "systemstack")


def line_of(text):
    lines = (PROGRAMS / "unwinding/go_stacks/main.go").read_text().splitlines()
    return 1 + [line.strip() for line in lines].index(text)


@pytest.mark.parametrize("flags", [
    ("-ldflags=-s -w",),
    slow(("-ldflags=-s -w", "-buildmode=pie")),
    slow(("-ldflags=-s -w -extldflags=-fuse-ld=lld", "-buildmode=pie")),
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
