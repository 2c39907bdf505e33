"""Processes, threads and mappings come and go, and each sample is named by its time."""
import shutil
import signal

import pytest

from support.live import (MAIN, await_ready, finish, need_bpf, need_namespaces, only_child,
                          proceed, recording, running, samples_in, suspend, wait_until)
from support.program import Cairn

# Of the 100 that each piece of work should get.
MOST = 60


@pytest.fixture(scope="module")
def named(compiled):
    return lambda name, *flags: compiled("recording/named.c", f"-DNAME={name}", *flags)


def test_a_fork_inherits_mappings_and_an_exec_clears_them(anyone, compiled, named):
    life = compiled("recording/life.c", "-no-pie")
    anyone.record(life, "fork", named("second", "-no-pie"), 100)
    stacks = anyone.stacks()
    assert samples_in(stacks, "life", *MAIN, "fork_then_exec", "in_child", "spin") > MOST
    assert samples_in(stacks, "named", *MAIN, "second", "spin") > MOST


def test_threads_are_sampled_after_the_main_one_has_left(anyone, life):
    anyone.record(life, "leave")
    assert samples_in(anyone.stacks(), "life", "start_thread", "at_the_end") > MOST


def test_attaching_after_the_main_thread_has_left(cairn, life):
    with running(life, "leave") as target, recording(cairn, "-p", target.pid) as recorder:
        proceed(target)
        finish(recorder)
    assert samples_in(cairn.stacks(), "life", "start_thread", "at_the_end") > MOST


@pytest.mark.parametrize("method", ["auto", "fp"])
def test_threads_that_start_during_attachment_are_sampled_once(cairn, compiled, folder, method):
    every_fault = ("-e", "page-faults", "--period", 1, "--method", method)
    with running(compiled("recording/thread_stream.c"), folder / "go") as target:
        with recording(cairn, *every_fault, "-p", target.pid) as recorder:
            (folder / "go").touch()
            threads = int(target.stdout.readline())
            finish(recorder)
    found, lost = samples_in(cairn.stacks(), "touch"), cairn.json("info")["lost"]
    assert threads > 0 and threads - lost <= found <= threads


def test_a_pid_used_twice_is_two_processes(cairn, folder, life):
    need_namespaces()
    inside = Cairn(folder)
    inside.path = "unshare"
    inside.run("--pid", "--fork", "--mount-proc", cairn.path, "record", life, "reuse")
    twice = [process for process in cairn.json("info")["processes"] if process["pid"] == 4242]
    assert [process["samples"] > MOST for process in twice] == [True, True]
    assert samples_in(cairn.stacks(), "life", *MAIN, "in_child") > 2 * MOST


def test_libraries_that_follow_each_other_at_one_address(anyone, life, named):
    first, other = (named(name, "-shared", "-fPIC") for name in ("first", "other"))
    addresses = anyone.record(life, "swap", first, "first", other, "other").stdout.split()
    assert addresses[0] == addresses[1]
    stacks = anyone.stacks()
    assert all(MOST < samples_in(stacks, *MAIN, name) < 150 for name in ("first", "other"))


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
@pytest.mark.parametrize("replaced", [False, True])
def test_a_binary_that_was_deleted_or_replaced_before_attachment(anyone, named, replaced, flags):
    program = anyone.folder / "program"
    shutil.copy(named("original", *flags), program)
    with running(program, 100, "wait", **anyone.identity) as target:
        program.unlink()
        if replaced:
            shutil.copy(named("impostor", *flags), program)
        with recording(anyone, "-p", target.pid) as recorder:
            proceed(target)
            finish(recorder)
    assert samples_in(anyone.stacks(), *MAIN, "original") > MOST


def test_a_short_process_whose_binary_is_replaced_at_once(anyone, named):
    script = "".join(f"cp {named(name)} new; mv new program; ./program 40; "
                     for name in ("original", "impostor")) + "rm program"
    anyone.record("sh", "-c", script)
    stacks = anyone.stacks()
    assert all(20 < samples_in(stacks, *MAIN, name) < 60 for name in ("original", "impostor"))


@pytest.mark.parametrize("attach", [False, True])
def test_a_container_with_a_decoy_outside(cairn, folder, named, attach):
    need_namespaces()
    (folder / "opt").mkdir()
    shutil.copy(named("impostor"), folder / "opt" / "program")
    script = (f"mount -t tmpfs none {folder}/opt && cp {named('original')} {folder}/opt/program && "
              f"exec {folder}/opt/program 100 wait")
    container = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script]
    if attach:
        with running(*container) as outer:
            with recording(cairn, "-p", only_child(outer)) as recorder:
                proceed(outer)
                finish(recorder)
    else:
        cairn.record(*container)
    assert samples_in(cairn.stacks(), "program", *MAIN, "original") > MOST


@pytest.mark.slow
@pytest.mark.unsanitized
def test_3000_short_processes_are_all_there(cairn, life):
    need_bpf(cairn)
    cpu_s = float(cairn.record("-F", 99, life, "many", 3000, "/bin/true").stdout)
    info = cairn.json("info")
    assert info["events"][0]["weight"] / 1e9 == pytest.approx(cpu_s, rel=0.3)
    assert info["stacks"]["broken"] + info["stacks"]["truncated"] < 0.05 * info["samples"]


@pytest.mark.slow
def test_50000_processes(cairn, life):
    cairn.record(life, "many", 50000)
    assert samples_in(cairn.stacks(), "life", *MAIN, "at_the_end") > MOST


def test_lost_mappings_are_reported_and_read_again(cairn, life, named):
    with running(life, "flood", named("first", "-shared", "-fPIC"), "first") as target:
        with recording(cairn, "-p", target.pid) as recorder:
            suspend(recorder)
            proceed(target)
            await_ready(target)
            recorder.send_signal(signal.SIGCONT)
            size = (cairn.folder / "profile.cairn").stat().st_size
            wait_until(lambda: (cairn.folder / "profile.cairn").stat().st_size > size)
            proceed(target)
            await_ready(target)
            recorder.terminate()
            assert "mappings and exits were lost" in finish(recorder)
    assert samples_in(cairn.stacks(), *MAIN, "first", "spin") > MOST
