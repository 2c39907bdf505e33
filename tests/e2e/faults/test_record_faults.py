"""Whatever befalls the recorder, what it stored stays, and its target runs on."""
import os
import random
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.faults.alloc_faults import ScarceMemory
from support.faults.recorder_faults import (SHORTAGE, WRITES, assert_ended_in_order, limited_to,
                                            limits, put_earlier_file, what_is_left)
from support.faults.syscall_faults import Moments
from support.live import (MAIN, ended_afterwards, need_namespaces, proceed, running,
                          samples_in, wait_until)
from support.machine import need_recording
from support.program import share
from support.waiting import RUNNABLE

MODES = [pytest.param([], id="plain"),
         pytest.param(["--wall"], id="wall", marks=pytest.mark.extended),
         pytest.param(["--every", 60, "-o", "intervals"], id="every", marks=pytest.mark.extended)]


@pytest.fixture
def command(worker):
    return "sh", "-c", f"echo began; {worker} 30 && echo ended"


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture
def moments(cairn, module_folder):
    need_recording()
    return Moments(cairn, module_folder / "calls")


def is_named(stacks):
    return samples_in(stacks, "named", *MAIN, "work") > 15


def assert_not_wrong(stacks, context):
    """A shortage may cost samples, frames and names. It may not add time, or misplace a frame."""
    of_work = {stack: count for stack, count in stacks.items() if "work" in stack}
    running_ms = sum(count for stack, count in of_work.items() if stack[-1] != RUNNABLE)
    assert running_ms < 60, (context, stacks)
    for stack in of_work:
        callers = stack[:stack.index("work")]
        assert callers[0] == "named", (context, stack)
        assert callers[-1] in ("main", "[broken]", "[truncated]"), (context, stack)


def assert_ended_well(cairn, status, output, messages, context):
    """Its profile is whole, or it named the shortage; a command that began also ended."""
    assert_ended_in_order(status, output, messages, context)
    stacks = what_is_left(cairn)
    if not status and not SHORTAGE.search(messages):
        assert is_named(stacks), (context, messages, stacks)
    elif stacks:
        assert_not_wrong(stacks, context)
    return stacks


@pytest.mark.unsanitized
def test_a_kill_at_any_call_spares_the_files_and_the_command(cairn, folder, moments, command, mode):
    def run(moment):
        put_earlier_file(folder)
        with moments.start(moment, "signal=KILL", "record", "-q", *mode, *command) as recorder:
            # The end of the output also shows that no process is left waiting.
            assert recorder.communicate(timeout=60)[0] in ("", "began\nended\n"), moment
        stacks = what_is_left(cairn)
        assert not any(frame.startswith("named+") for stack in stacks or () for frame in stack)
        return None if stacks is None else is_named(stacks)

    run(None)
    chosen = moments.choose(6, WRITES + r"|^(unlinkat|sendto)\(")
    assert set(map(run, chosen)) == {None, False, True}


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.slow
def test_a_kill_costs_about_the_last_second(cairn, folder, worker):
    need_recording()
    generator, names, losses = random.Random(1), [f"{n}.cairn" for n in range(5)], []
    with running(worker, 600_000, "wait") as target, ExitStack() as stack:
        recorders = [stack.enter_context(ended_afterwards(
            cairn.start("record", "-F", 199, "-o", name, "-p", target.pid))) for name in names]
        wait_until(lambda: all((folder / name).exists() for name in names))
        proceed(target)
        wait_until(lambda: cpu_seconds(target) > 1.5)
        for name, recorder in zip(names, recorders):
            time.sleep(generator.uniform(0, 0.3))
            recorder.kill()
            losses.append(cpu_seconds(target))
        before = cpu_seconds(target)
        wait_until(lambda: cpu_seconds(target) > before)
    for number, name in enumerate(names):
        losses[number] -= samples_in(cairn.stacks(name), *MAIN, "work", "spin") / 199
    assert statistics.median(losses) < 1.1, losses


@pytest.mark.unsanitized
def test_each_write_may_find_the_disk_full(cairn, folder, moments, command, mode):
    def run(moment):
        put_earlier_file(folder)
        with moments.start(moment, "error=ENOSPC", "record", "-q", *mode, *command) as recorder:
            output, messages = recorder.communicate(timeout=60)
        assert recorder.returncode == 0 or "No space left" in messages, (moment, messages)
        return recorder.returncode, bool(
            assert_ended_well(cairn, recorder.returncode, output, messages, moment))

    run(None)
    writes = moments.matching(WRITES)
    assert set(map(run, writes)) >= {(125, False), (125, True)}


def test_a_disk_that_is_full_already_keeps_the_earlier_file(cairn, folder):
    need_namespaces()
    script = (f"mount -t tmpfs -o size=4k none {folder} && cd {folder} || exit;"
              f"echo earlier >profile.cairn;"
              f"{cairn.path} record echo ran; echo $?; ls -A; cat profile.cairn")
    result = subprocess.run(["unshare", "--mount", "sh", "-c", script], text=True,
                            capture_output=True)
    assert result.stdout.split() == ["125", "profile.cairn", "earlier"]
    assert "cannot write profile.cairn: No space left" in result.stderr


def test_the_reader_of_the_profile_may_leave(cairn, folder, worker):
    need_recording()
    script = f"touch began; until test -s messages; do {worker} 20; done; touch finished"
    arguments = "record", "-o", "-", "sh", "-c", script
    with (open(folder / "messages", "w") as messages,
          cairn.start(*arguments, stdout=subprocess.PIPE, stderr=messages) as recorder):
        recorder.stdout.read(1)
        wait_until((folder / "began").exists)
        recorder.stdout.close()
    (line,) = (folder / "messages").read_text().splitlines()
    assert "standard output: Broken pipe" in line
    assert recorder.returncode == 125 and (folder / "finished").exists()


@pytest.mark.parametrize("state", ["without a reader", "closed"])
def test_messages_may_have_nowhere_to_go(cairn, command, state):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as stderr:
        result = cairn.record(*command, stderr=stderr,
                              preexec_fn=lambda: state == "closed" and os.close(2))
    assert result.stdout == "began\nended\n"
    assert samples_in(cairn.stacks(), *MAIN, "work") > 15


@pytest.mark.unsanitized
def test_each_limit_on_descriptors_is_named_or_does_no_harm(cairn, folder, command, mode):
    for limit in limits():
        put_earlier_file(folder)
        result = cairn.record("-q", *mode, *command, status=None, **limited_to(limit))
        assert_ended_well(cairn, result.returncode, result.stdout, result.stderr, limit)
        if result.returncode == 0 and "ulimit -n" not in result.stderr:
            break
        assert "ulimit -n" in result.stderr, (limit, result.stderr)
    assert is_named(what_is_left(cairn))
    assert limit <= 4 * os.cpu_count() + 28 or "--wall" in mode


@pytest.mark.extended
@pytest.mark.unsanitized
def test_each_limit_on_descriptors_when_attaching(cairn, folder, worker):
    with running(worker, 600_000, "wait") as target:
        proceed(target)
        for limit in limits():
            put_earlier_file(folder)
            result = cairn.record("-q", "-d", 0.03, "-p", target.pid, status=None,
                                  **limited_to(limit))
            stacks = what_is_left(cairn)
            if result.returncode or result.stderr:
                assert result.returncode in (0, 1) and "ulimit -n" in result.stderr, (limit, result)
            elif stacks:
                assert share(stacks, "work") > 0.8, (limit, stacks)
                break
        assert not result.stderr and target.poll() is None


@pytest.mark.unsanitized
def test_any_allocation_may_fail(cairn, compiled, folder, command, mode):
    memory = ScarceMemory(compiled, folder)
    cairn.record("-q", *mode, *command, env=memory.environment(0))
    for number in memory.choose(15):
        put_earlier_file(folder)
        result = cairn.record("-q", *mode, *command, status=None, env=memory.environment(number))
        assert_ended_well(cairn, result.returncode, result.stdout, result.stderr,
                          (number, memory.culprit(cairn.path)))


@pytest.mark.extended
@pytest.mark.unsanitized
def test_top_outlasts_each_shortage_or_names_it(cairn, compiled, folder, command):
    def check(cause, **options):
        result = cairn.run("top", "--json", *command, status=None, **options)
        assert result.returncode in (0, 1, 125), (options, result.stderr)
        assert result.returncode == 0 or cause in result.stderr, (options, result.stderr)
        printed = (result.stdout + result.stderr).splitlines()
        assert ("began" in printed) == ("ended" in printed)
        return result

    need_recording()
    assert any(check("ulimit -n", **limited_to(limit)).returncode == 0
               for limit in limits())
    memory = ScarceMemory(compiled, folder)
    check("", env=memory.environment(0))
    for number in memory.choose(15):
        check("memory", env=memory.environment(number))
