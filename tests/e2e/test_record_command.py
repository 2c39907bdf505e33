"""The recorded command keeps its status, signals, terminal and user."""
import ctypes.util
import fcntl
import os
import pty
import pwd
import re
import resource
import signal
import socket
import subprocess
import termios
from contextlib import contextmanager

import pytest

from support.live import await_ready, ended_afterwards, finish, proceed, recording, wait_until
from support.machine import NOBODY, need_recording, need_root
from support.program import share

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_the_status_is_the_commands(cairn, script, status):
    def ignore_children():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    cairn.record("sh", "-c", script, status=status, preexec_fn=ignore_children)
    assert cairn.json("info")["lost"] == 0


def test_streams_and_arguments_pass_through(cairn):
    result = cairn.record("-q", "sh", "-c", 'cat; echo "$0" >&2', "-o x", input="in")
    assert (result.stdout, result.stderr) == ("in", "-o x\n")


def test_the_command_inherits_nothing_of_cairns(cairn):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 1000))

    script = "grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd; ulimit -n; nice"
    command = ["sh", "-c", script]
    direct = subprocess.check_output(command, preexec_fn=prepare, text=True)
    assert cairn.record(*command, preexec_fn=prepare).stdout == direct


def test_the_duration_ends_the_sampling_and_not_the_command(cairn):
    with recording(cairn, "-d", "0.2", "sh", "-c", "read line; exit 7", **PIPES) as recorder:
        assert " in 200 ms" in recorder.stderr.readline()
        assert cairn.run("info").stderr == ""
        line = recorder.stderr.readline()
        if "the target was idle" in line:  # the shell's start may or may not get a sample
            line = recorder.stderr.readline()
        assert "wrote" in line
        assert recorder.stderr.readline() == "cairn: waiting for sh to exit\n"
        proceed(recorder)
        finish(recorder, 7)


def test_a_signal_sent_to_cairn_reaches_the_command(cairn, compiled):
    program = compiled("recording/named.c", "-DNAME=original")
    with recording(cairn, program, 0, "wait", **PIPES) as recorder:
        await_ready(recorder)
        recorder.terminate()
        assert "wrote" in finish(recorder, 128 + signal.SIGTERM)


@contextmanager
def on_terminal(cairn, *command, **variables):
    need_recording()
    terminal, side = pty.openpty()
    recorder = cairn.start(
        "record", *command, stdin=side, stdout=side, stderr=side, start_new_session=True,
        env={**os.environ, "TERM": "xterm", **variables},
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    os.close(side)
    with open(terminal, "r+b", buffering=0) as screen, ended_afterwards(recorder):
        yield recorder, screen


def read_until(screen, pattern):
    text = b""
    while not re.search(pattern, text):
        text += screen.read(4096)
    return text


def test_a_terminal_shows_progress_and_ctrl_c_ends_the_recording(cairn, compiled):
    with on_terminal(cairn, compiled("recording/shares.c"), 60000) as (recorder, screen):
        read_until(screen, rb"cairn: [\d.]+ s, [1-9]\d* samples")
        screen.write(b"\x03")
        read_until(screen, rb"wrote")
        assert recorder.wait() == 128 + signal.SIGINT
    assert cairn.run("info").stderr == ""


def test_the_summary_fits_a_terminal_of_80_columns(cairn, compiled):
    with on_terminal(cairn, compiled("recording/shares.c"), 100) as (recorder, screen):
        lines = read_until(screen, rb"wrote").decode().splitlines()
        assert recorder.wait() == 0
    summary = [line[line.rindex("cairn: "):] for line in lines if re.search("lost|complete", line)]
    assert "% broken" in summary[-1] and max(map(len, summary)) <= 80


def test_the_command_reads_the_terminal_and_may_survive_ctrl_c(cairn):
    script = "trap '' INT; echo waiting; read word </dev/tty; exit $word"
    with on_terminal(cairn, "sh", "-c", script) as (recorder, screen):
        read_until(screen, rb"waiting")
        screen.write(b"\x03")
        read_until(screen, rb"wrote")
        screen.write(b"9\n")
        assert recorder.wait() == 9


def test_ctrl_c_ends_a_download_and_leaves_a_whole_file(cairn, compiled, folder):
    if not ctypes.util.find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")
    program = compiled("recording/shares.c", "-g0")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        asking = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}", "no_proxy": "*",
                  "DEBUGINFOD_CACHE_PATH": str(folder / "cache"), "DEBUGINFOD_TIMEOUT": "1000"}
        with on_terminal(cairn, program, 100, **asking) as (recorder, screen):
            silent.settimeout(60)
            with silent.accept()[0]:
                screen.write(b"\x03")
                assert recorder.wait(60) == 0
    assert cairn.run("info").stderr == ""
    assert share(cairn.stacks(), "spin") > 0.5


def test_a_hangup_reaches_the_command_when_cairn_leads_the_session(cairn):
    with on_terminal(cairn, "sh", "-c", "echo waiting; exec sleep 100") as (recorder, screen):
        read_until(screen, rb"waiting")
        screen.close()
        wait_until(lambda: recorder.poll() is not None)
        assert recorder.returncode == 128 + signal.SIGHUP
    assert cairn.run("info").stderr == ""


@pytest.mark.parametrize("options, uid", [((), NOBODY), (("--user", "daemon"), 1)])
def test_under_sudo_the_caller_runs_the_command_and_owns_the_file(cairn, folder, options, uid):
    need_root()
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    result = cairn.record(*options, "sh", "-c", "id -u; id -G; echo $HOME", env=sudo)
    user = pwd.getpwuid(uid)
    assert result.stdout.split() == [str(uid), str(user.pw_gid), user.pw_dir]
    assert (folder / "profile.cairn").stat().st_uid == uid
