"""The target dies or execs at a bad moment."""
import os
import shutil
import signal
from pathlib import Path

import pytest

from support.faults.syscall_faults import Moments
from support.live import (MAIN, await_ready, ended_afterwards, proceed, running, samples_in,
                          wait_until)
from support.machine import need_recording, need_root
from support.marks import slow


@pytest.fixture(scope="module")
def execs(compiled):
    return compiled("recording/execs.c")


def await_zombie(process):
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)


@pytest.mark.unsanitized
@pytest.mark.parametrize("fate", ["zombie", slow("reaped"), slow("exec")])
def test_at_any_moment_of_attaching(cairn, folder, execs, worker, fate):
    need_recording()
    moments, output = Moments(cairn, folder / "calls"), folder / "profile.cairn"

    def befall(target):
        if fate == "exec":
            proceed(target)
            await_ready(target)
        else:
            target.kill()
            (await_zombie if fate == "zombie" else type(target).wait)(target)

    def run(moment):
        output.unlink(missing_ok=True)
        with running(execs, "wait", 0, worker, 120, "wait") as target, ended_afterwards(
                moments.start(moment, "signal=STOP", "record", "-q", "--method", "perf", "-p",
                              target.pid)) as recorder:
            wait_until(lambda: moments.has_stopped() or output.exists())
            befall(target)
            recorder.send_signal(signal.SIGCONT)
            wait_until(lambda: output.exists() or recorder.poll() is not None)
            if fate == "exec":
                proceed(target)
                assert target.wait() == 0
            messages = recorder.communicate(timeout=60)[1]
        if fate == "exec":
            assert recorder.returncode == 0, (moment, messages)
            assert 60 < samples_in(cairn.stacks(), "named", *MAIN, "work") < 200, moment
        elif recorder.returncode:
            assert recorder.returncode == 1 and not output.exists(), (moment, messages)
            assert f"process {target.pid}" in messages and "check the PID" in messages, moment

    run(None)
    for moment in moments.choose(8, r"^pidfd_open", first=r'"/proc/\d+/', last="^linkat"):
        run(moment)


@pytest.mark.parametrize("how", ["main", "thread"])
def test_a_storm_of_execs(anyone, execs, worker, how):
    messages = anyone.record(execs, how, 200, worker, 100).stderr
    info = anyone.json("info")
    assert "setuid" not in messages
    assert samples_in(anyone.stacks(), "named", *MAIN, "work") > 60
    assert info["stacks"]["broken"] < 0.05 * info["samples"]


def test_a_setuid_program_keeps_its_privilege_and_its_absence_is_explained(unprivileged, folder):
    need_root()
    if os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("setuid programs do not work here")
    Path(shutil.copy("/usr/bin/id", folder)).chmod(0o4755)
    result = unprivileged.record("sh", "-c", "exec ./id -u")
    assert result.stdout == "0\n" and "setuid" in result.stderr, result.stderr


def test_root_samples_a_setuid_program(cairn, folder, worker):
    need_root()
    Path(shutil.copy(worker, folder)).chmod(0o4755)
    cairn.record("--user", "nobody", "./named", 100)
    assert samples_in(cairn.stacks(), "named", *MAIN, "work") > 60
