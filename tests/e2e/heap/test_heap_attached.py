"""Running and static programs, whose allocators get probes."""
import signal
import subprocess
from pathlib import Path

import pytest

from support.heap import (ALLOCATORS, EXACT, FAMILY, MAPPINGS, MIB, figures_of, leaks,
                          sites_of, with_allocator)
from support.live import (await_ready, finish, need_bpf, passes_through, proceed, recording,
                          running, wait_until)
from support.machine import kernel_release, need_conda_program


@pytest.fixture
def prober(cairn):
    need_bpf(cairn)
    if kernel_release() < (5, 19) or not Path("/sys/bus/event_source/devices/uprobe").exists():
        pytest.skip("probes need Linux 5.19 with CONFIG_UPROBE_EVENTS")
    return cairn


def code_of(process):
    """The bytes of its C library's code, in which a probe is a breakpoint."""
    line = next(line for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines()
                if "r-xp" in line and "libc.so" in line)
    start, end = (int(address, 16) for address in line.split()[0].split("-"))
    with open(f"/proc/{process.pid}/mem", "rb") as memory:
        memory.seek(start)
        return memory.read(end - start)


def record_work(cairn, target, *options):
    with recording(cairn, "--heap", *options, "-p", target.pid) as recorder:
        proceed(target)
        await_ready(target)
        recorder.send_signal(signal.SIGINT)
        finish(recorder)
    return cairn.json("heap")


@pytest.mark.parametrize("allocator", [
    pytest.param(name, marks=[pytest.mark.extended] if name != "c" else []) for name in ALLOCATORS])
def test_a_running_process_is_traced(prober, allocations, allocator):
    script = f"{with_allocator(allocator)} exec {allocations} waiting 100"
    with running("sh", "-c", script) as target:
        heap = record_work(prober, target)
    expected = {**leaks(100), **FAMILY, **MAPPINGS}
    assert figures_of(heap, expected) == expected and heap["exact"]
    assert sites_of(heap)["churn"]["temporary_objects"] == 500
    [stack] = prober.stacks("-e", "alloc_space", "--focus", "churn")
    assert stack[-1] == "churn" and passes_through(stack, "start_thread", "serve")
    info = prober.json("info", "-e", "alloc_space", "--focus", "churn")
    assert info["stacks"]["complete"] == 500


@pytest.mark.extended
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_bad_alloc_passes_the_probes(prober, compiled, allocator):
    program = compiled("heap/bad_alloc.cpp", compiler="g++")
    mode = "alone" if allocator == "mimalloc" else ""  # built as C, it aborts and never throws
    with running("sh", "-c", f"{with_allocator(allocator)} exec {program} {mode}") as target:
        heap = record_work(prober, target)
    expected = {"make_reserve": (5000, 1, 0), "make_blocks": (3000 * 200, 3000, 1000 * 200),
                "make_large": (3 * MIB, 1, 3 * MIB)}
    assert figures_of(heap, expected) == expected
    [stack] = prober.stacks("-e", "alloc_space", "--focus", "make_blocks")
    assert passes_through(stack, "main", "make_blocks")


@pytest.mark.extended
def test_estimates_from_probes_lie_within_their_margins(prober, allocations):
    with running(allocations, "waiting", 20000) as target:
        sites = sites_of(record_work(prober, target, "--heap-period", "8K"))
    for name, (allocated, _, _) in leaks(20000).items():
        site = sites[name]
        assert abs(site["alloc_space"] - allocated) <= 2.5 * site["alloc_space_margin"]
    assert sites["churn"]["inuse_space"] == 0 and sites["leak"]["alloc_space_margin"] < 500000


@pytest.mark.extended
def test_redis_is_traced_though_its_jemalloc_is_inlined(prober):
    server, socket = need_conda_program("redis-server"), prober.folder / "socket"

    def ask(*words):
        return subprocess.check_output([server.with_name("redis-cli"), "-s", "socket", *words],
                                       cwd=prober.folder)

    with subprocess.Popen([server, "--port", "0", "--unixsocket", "socket", "--save", "",
                           "--enable-debug-command", "yes"], cwd=prober.folder) as target:
        try:
            wait_until(socket.exists)
            with recording(prober, *EXACT, "-p", target.pid) as recorder:
                ask("debug", "populate", "2000", "key", "1000")
                ask("flushall", "sync")
                recorder.send_signal(signal.SIGINT)
                finish(recorder)
        finally:
            target.terminate()
    heap = prober.json("heap")
    assert 2000 * 1000 < heap["peak_space"] < 2000 * 1300 and heap["inuse_space"] < 100000


def test_a_block_that_is_handed_out_again_was_freed(prober, compiled):
    with running(compiled("heap/inlined_free.c")) as target:
        site = sites_of(record_work(prober, target, "--heap-period", "1M"))["churn"]
    assert (site["alloc_space"], site["inuse_space"]) == (MIB, 0)


def test_probes_reach_only_the_target_and_die_with_cairn(prober, allocations):
    with running(allocations, "waiting", 5) as target, running(allocations, "waiting", 5) as other:
        untouched = code_of(target)
        with recording(prober, "--heap", "-p", target.pid) as recorder:
            assert code_of(target) != untouched and code_of(other) == untouched
            recorder.kill()
        wait_until(lambda: code_of(target) == untouched)
        assert target.communicate("\n\n") == ("ready\n", None) and target.returncode == 0


@pytest.mark.extended
def test_a_static_command_is_traced_but_not_its_forks(prober, compiled):
    program = compiled("heap/allocations.c", "-pthread", "-static")
    messages = prober.record(*EXACT, program, "tasks").stderr
    heap = prober.json("heap")
    assert figures_of(heap, ["in_thread"]) == {"in_thread": (12000000, 12000, 6000000)}
    assert "in_child" not in sites_of(heap) and "do not follow a fork" in messages


@pytest.mark.extended
def test_a_static_program_that_a_probed_one_becomes_is_told_of(prober, compiled):
    launcher = compiled("heap/launcher.c", "-static")
    program = compiled("heap/allocations.c", "-pthread", "-static")
    assert "not traced" in prober.record("--heap", launcher, program, "leaks", 1).stderr
    assert "not traced" not in prober.record("--heap", launcher, launcher).stderr


def test_a_running_process_needs_privilege(unprivileged, allocations):
    with running(allocations, "waiting", **unprivileged.identity) as target:
        messages = unprivileged.record("--heap", "-p", target.pid, status=1).stderr
    assert "takes probes" in messages and "BPF" in messages
