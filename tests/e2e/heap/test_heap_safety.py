"""The program comes first, and what cannot be traced is told of."""
import os
import signal
import subprocess

import pytest

from support.heap import EXACT, OPERATORS, figures_of, leaks, sites_of
from support.live import (PIPES, await_ready, finish, need_namespaces, proceed, recording, suspend,
                          wait_until)
from support.machine import BUILD, need_program, need_root
from support.program import under_sudo


def in_folder(cairn):
    """The options that make the library's folder appear in the test's own."""
    return {"env": {**os.environ, "TMPDIR": str(cairn.folder)}}


def leftovers(cairn):
    return [path.name for path in cairn.folder.glob("cairn-heap-*/*")]


def test_the_library_calls_nothing_that_could_allocate():
    listing = subprocess.check_output([need_program("nm"), "-Duj",
                                       BUILD / "generated/libcairn-heap.so"], text=True)
    assert set(listing.split()) == {"dl_iterate_phdr", "environ", "__libc_stack_end"}


def test_descriptors_signals_and_errno_stay_the_programs(anyone, allocations):
    anyone.record(*EXACT, allocations, "manners", **in_folder(anyone))
    assert figures_of(anyone.json("heap")) == {"churn": (40000, 10, 0), "leak": (400, 2, 400)}
    assert not list(anyone.folder.glob("cairn-heap-*"))


def test_a_plug_in_keeps_its_own_operators_and_exceptions(cairn, compiled, operators):
    plug_in = compiled("heap/operators.cpp", "-shared", "-fPIC", compiler="g++")
    for command in ([compiled("heap/host.c"), plug_in], [operators, "overreach"]):
        cairn.record(*EXACT, *command)
        assert figures_of(cairn.json("heap"), OPERATORS) == OPERATORS


def test_a_program_keeps_the_operators_that_it_replaces(cairn, compiled):
    cairn.record(*EXACT, compiled("heap/replaced.cpp", compiler="g++"))
    assert figures_of(cairn.json("heap"), ["main"]) == {"main": (24 + 40, 2, 0)}


def test_a_program_with_address_sanitizer_runs(cairn, compiled):
    program = compiled("heap/allocations.c", "-pthread", "-fsanitize=address")
    cairn.record(*EXACT, program, "leaks", 5, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert figures_of(cairn.json("heap"), leaks(5)) == leaks(5)


def test_a_command_under_sudo_is_traced_as_its_caller(cairn, allocations):
    need_root()
    cairn.record("--heap", allocations, "leaks", 5, env=under_sudo())
    assert figures_of(cairn.json("heap")) == leaks(5)


def test_a_command_that_changes_its_user_and_namespace_is_followed(cairn, allocations):
    need_namespaces()
    cairn.record(*EXACT, "unshare", "--pid", "--net", "--fork", "setpriv", "--reuid=65534",
                 allocations, "leaks", 5)
    assert figures_of(cairn.json("heap"), leaks(5)) == leaks(5)


def test_the_program_runs_on_when_cairn_is_killed(cairn, allocations):
    with recording(cairn, "--heap", "--heap-period", 2, allocations, "stalled", 1000,
                   **PIPES, **in_folder(cairn)) as recorder:
        await_ready(recorder)
        recorder.kill()
        recorder.wait()
        proceed(recorder)
        await_ready(recorder)
        proceed(recorder)
        assert recorder.stderr.read() == ""


@pytest.mark.parametrize("held", [1000, 150000])
def test_what_a_stopped_recorder_misses_is_counted_and_no_leak(cairn, allocations, held):
    with recording(cairn, "--heap", "--heap-period", 2, allocations, "stalled", held,
                   **PIPES) as recorder:
        await_ready(recorder)
        suspend(recorder)
        proceed(recorder)
        await_ready(recorder)
        recorder.send_signal(signal.SIGCONT)
        proceed(recorder)
        messages = finish(recorder)
    heap = cairn.json("heap")
    sites = sites_of(heap)
    assert "heap samples were lost" in messages and heap["lost"] > 50000
    assert sites["small"]["alloc_space"] + sites["[not sampled]"]["alloc_space"] == pytest.approx(
        2400000, rel=0.01)
    assert sites["held"]["inuse_space"] == sites["small"]["inuse_space"] == 0
    frees_were_lost = held > 1000
    assert ("frees were lost" in cairn.run("heap").stderr) == frees_were_lost
    assert sites["leak"]["inuse_space"] == (0 if frees_were_lost else 200)


def test_what_outlives_the_recording_still_finds_the_library(cairn):
    script = "(while [ ! -e go ]; do sleep 0.02; done; env true; touch done) >&- 2>errors &"
    cairn.record("--heap", "sh", "-c", script, **in_folder(cairn))
    assert leftovers(cairn) == ["libcairn-heap.so"]
    (cairn.folder / "go").touch()
    wait_until((cairn.folder / "done").exists)
    assert (cairn.folder / "errors").read_text() == ""


def test_a_limit_on_file_sizes_does_not_end_the_program(cairn, allocations):
    script = f"ulimit -f 100; exec {allocations} leaks 5"
    assert "allocations was not traced" in cairn.record("--heap", "sh", "-c", script).stderr


def test_a_program_without_the_library_is_told_of(anyone, allocations):
    messages = anyone.record("--heap", "env", "-i", allocations, "leaks", 5).stderr
    assert "the heap of allocations was not traced" in messages
    assert "the heap of allocations was not traced" in anyone.run("heap", status=None).stderr


def test_a_static_program_is_never_shown_as_empty(unprivileged, compiled):
    program = compiled("heap/allocations.c", "-pthread", "-static")
    messages = unprivileged.record("--heap", program, "leaks").stderr
    assert "static, so its heap takes probes" in messages
    result = unprivileged.run("heap", "--json", status=1)
    assert "no allocation was traced" in result.stderr and not result.stdout


@pytest.mark.parametrize("name, words", [("malloc", "defines malloc itself"),
                                         ("je_malloc", "has a jemalloc of its own")])
def test_an_allocator_within_the_program_is_told_of(cairn, compiled, name, words):
    program = compiled("heap/own_malloc.c", f"-DALLOCATE={name}")
    assert f"own_malloc {words}" in cairn.record("--heap", program).stderr
    assert words in cairn.run("heap", status=1).stderr


def test_wrong_calls_are_refused(cairn):
    assert "is for --heap" in cairn.refusal("record", "--heap-period", 1, "true", status=2)
    assert "COMMAND or -p" in cairn.refusal("record", "--heap", "--gdb", ":1", "--elf", "/bin/sh",
                                            status=2)
    cairn.refusal("record", "--heap", "--heap-period", 0, "true", status=2)
    cairn.refusal("record", "--heap", "--heap-period", "2G", "true", status=2)
    (cairn.folder / "a.folded").write_text("main;a 1\n")
    assert "record --heap" in cairn.refusal("heap", "a.folded")
