"""The recorded command keeps its status, signals, terminal and user."""
import ctypes.util
import pwd
import re
import resource
import signal
import socket
import subprocess

import pytest

from support.live import PIPES, await_ready, finish, proceed, recording
from support.machine import NOBODY, need_recording, need_root
from support.program import share, under_sudo
from support.screen import CTRL_C, on_terminal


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
        assert any("wrote" in line for line in recorder.stderr)  # perhaps after remarks
        assert recorder.stderr.readline() == "cairn: waiting for sh to exit\n"
        proceed(recorder)
        finish(recorder, 7)


def test_a_signal_sent_to_cairn_reaches_the_command(cairn, compiled):
    program = compiled("recording/named.c", "-DNAME=original")
    with recording(cairn, program, 0, "wait", **PIPES) as recorder:
        await_ready(recorder)
        recorder.terminate()
        assert "wrote" in finish(recorder, 128 + signal.SIGTERM)


def record_on_terminal(cairn, *command, **variables):
    need_recording()
    return on_terminal(cairn, "record", *command, size=(80, 24), env=variables)


def test_a_terminal_shows_progress_and_ctrl_c_ends_the_recording(cairn, shares):
    with record_on_terminal(cairn, shares, 60000) as terminal:
        terminal.until(r"cairn: [\d.]+ s, [1-9][\d,]* samples")
        terminal.press(CTRL_C)
        terminal.finish(128 + signal.SIGINT)
    assert "wrote" in terminal.printed and cairn.run("info").stderr == ""


def test_the_summary_fits_a_terminal_of_80_columns(cairn, shares):
    with record_on_terminal(cairn, shares, 100) as terminal:
        terminal.finish()
    summary = [line[line.rindex("cairn: "):] for line in terminal.printed.splitlines()
               if re.search("lost|% complete", line)]
    assert "% broken" in summary[-1] and max(map(len, summary)) <= 80


def test_the_command_reads_the_terminal_and_may_survive_ctrl_c(cairn):
    script = "trap '' INT; echo waiting; read word </dev/tty; exit $word"
    with record_on_terminal(cairn, "sh", "-c", script) as terminal:
        terminal.until(lambda: "waiting" in terminal.printed)
        terminal.press(CTRL_C)
        terminal.until("wrote")
        terminal.press("9\n")
        terminal.finish(9)


def test_ctrl_c_ends_a_download_and_leaves_a_whole_file(cairn, compiled, folder):
    if not ctypes.util.find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")
    program = compiled("recording/shares.c", "-g0")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        asking = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}", "no_proxy": "*",
                  "DEBUGINFOD_CACHE_PATH": str(folder / "cache"), "DEBUGINFOD_TIMEOUT": "1000"}
        with record_on_terminal(cairn, program, 100, **asking) as terminal:
            silent.settimeout(60)
            with silent.accept()[0]:
                terminal.press(CTRL_C)
                terminal.finish()
    assert cairn.run("info").stderr == ""
    assert share(cairn.stacks(), "spin") > 0.5


def test_a_hangup_reaches_the_command_when_cairn_leads_the_session(cairn):
    with record_on_terminal(cairn, "sh", "-c", "echo waiting; exec sleep 100") as terminal:
        terminal.until(lambda: "waiting" in terminal.printed)
        terminal.hang_up()
        assert terminal.process.wait(60) == 128 + signal.SIGHUP
    assert cairn.run("info").stderr == ""


@pytest.mark.parametrize("options, uid", [((), NOBODY), (("--user", "daemon"), 1)])
def test_under_sudo_the_caller_runs_the_command_and_owns_the_file(cairn, folder, options, uid):
    need_root()
    result = cairn.record(*options, "sh", "-c", "id -u; id -G; echo $HOME", env=under_sudo())
    user = pwd.getpwuid(uid)
    assert result.stdout.split() == [str(uid), str(user.pw_gid), user.pw_dir]
    assert (folder / "profile.cairn").stat().st_uid == uid
