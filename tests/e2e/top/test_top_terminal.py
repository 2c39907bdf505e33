"""How `cairn top` treats its terminal, and a command that would share it."""
import os
import re
import resource
import signal
import subprocess
import termios

import pytest

from support.live import ended_afterwards, open_files, proceed, running, wait_until
from support.machine import need_recording, need_root
from support.screen import CTRL_C, CTRL_Q, CTRL_S, CTRL_Z, on_terminal, top

AWAIT_GO = 'until [ -e go ] || [ ! -d "$PWD" ]; do sleep 0.02; done'


@pytest.fixture
def idle():
    with ended_afterwards(subprocess.Popen(["sleep", "600"])) as process:
        yield process


@pytest.mark.parametrize("number, status", [
    (signal.SIGTERM, 0), (signal.SIGQUIT, 0),
    (signal.SIGALRM, -signal.SIGALRM), (signal.SIGABRT, -signal.SIGABRT)])
def test_a_signal_gives_the_terminal_back(cairn, idle, number, status):
    with top(cairn, "-p", idle.pid) as terminal:
        terminal.until("No samples")
        assert not termios.tcgetattr(terminal.slave)[3] & termios.ECHO
        resource.prlimit(terminal.process.pid, resource.RLIMIT_CORE, (0, 0))
        terminal.process.send_signal(number)
        terminal.finish(status)
    assert idle.poll() is None


@pytest.mark.parametrize("target, status, cause", [
    (["-p", 2**31 - 1], 1, str(2**31 - 1)), (["no-such-program"], 127, "command not found")])
def test_an_error_stays_on_the_ordinary_screen(cairn, target, status, cause):
    with top(cairn, *target) as terminal:
        terminal.finish(status)
    assert re.fullmatch(f"cairn: .*{cause}.*\n", terminal.printed)


def test_ctrl_z_bg_and_fg_work_in_a_shell(cairn, idle):
    with on_terminal(cairn, "-i", program="dash", env={"PS1": "ready> "}) as terminal:
        terminal.until("ready>")
        terminal.press(f"{cairn.path} top -i 0.1 -p {idle.pid}\n")
        terminal.until("No samples")
        terminal.press(CTRL_Z)
        terminal.until("Stopped")
        assert terminal.is_restored()
        terminal.press("bg; sleep 0.3; echo still $((1 + 1))\n")
        terminal.until("still 2")
        assert terminal.is_restored()
        terminal.press("fg\n")
        terminal.until("No samples(?s:.*)q quit")
        terminal.press("q")
        terminal.until(terminal.is_restored)
        terminal.press("exit\n")
        terminal.finish()


def test_any_size_works_and_only_changes_are_drawn(cairn, shares):
    with top(cairn, shares, 600_000) as terminal:
        terminal.until(" spin ")
        for columns, rows in (1, 1), (7, 2), (20, 3), (3, 9):
            sent = len(terminal.received[1])
            terminal.resize(columns, rows)
            terminal.until(lambda: len(terminal.received[1]) > sent)
        for columns, rows in (30, 6), (200, 50):
            terminal.resize(columns, rows)
            terminal.until(lambda: " spin" in terminal.chosen and "q quit" in terminal.lines[-1])
        for _ in range(2):  # the first may answer a SIGWINCH that came after the size was read
            sent, heading = len(terminal.received[1]), terminal.lines[0]
            terminal.until(lambda: terminal.lines[0] != heading)
        assert b"quit" not in terminal.received[1][sent:]
        assert not re.search(rb"\x1b\[\d*[JK]|\n", terminal.received[1])
        terminal.press(CTRL_C)
        terminal.finish(128 + signal.SIGINT)
    assert re.search(r"% .* spin +shares$", terminal.printed, re.M)


def test_names_stay_text_and_keep_their_columns(cairn, folder, compiled):
    program = folder / "a\x1b]0;pwned\x07"
    wide = "漢字e\u0301" * 20
    subprocess.run(["objcopy", "--redefine-sym", "evil=\x1b[2Jevil\u202e", "--redefine-sym",
                    f"spin={wide}", compiled("recording/named.c", "-DNAME=evil"), program],
                   check=True)
    with top(cairn, "--hide", "clock_gettime", "--no-kernel", program, 600_000,
             env={"NO_COLOR": "1"}) as terminal:
        terminal.until(r"\\x1b\[2Jevil\\xe2\\x80\\xae +a\\x1b\]0;pwned\\x07$")
        terminal.press("p")
        terminal.until(r"PAUSED(?s:.*)漢字.*\.\..*漢字")
        column, row = terminal.lines[2].index("Module"), terminal.screen.buffer[3]
        assert "".join(row[column + i].data for i in range(-1, 5)) == r" a\x1b"
        terminal.press("\r\t")
        terminal.until(r"Process(?s:.*)a\\x1b\]0;pwned")
        assert set(re.findall(rb"\x1b\[([\d;]*)m", terminal.received[1])) <= \
            {b"0", b"0;1", b"0;7", b"0;1;4"}
        terminal.press(CTRL_C)
        terminal.finish(128 + signal.SIGINT)
    assert b"\x1b]" not in b"".join(terminal.received) and "pwned" in terminal.printed


def test_a_dumb_terminal_gets_plain_tables(cairn, idle):
    with top(cairn, "-p", idle.pid, "-d", 0.3, env={"TERM": "dumb"}) as terminal:
        terminal.finish()
    assert terminal.printed.startswith("cpu-clock: ") and "\x1b" not in terminal.printed


def is_sampling(process):
    return any("perf_event" in path for path in open_files(process))


def test_a_stalled_terminal_costs_no_samples(cairn, compiled):
    program = compiled("recording/named.c", "-DNAME=meanwhile")
    with running(program, 1000, "wait", "linger") as target, \
            top(cairn, "-p", target.pid, "-n", 0) as terminal:
        terminal.until("No samples")
        assert is_sampling(terminal.process)
        terminal.press(CTRL_S)
        proceed(target)
        assert target.stdout.readline() == "ready\n"
        terminal.process.terminate()
        wait_until(lambda: not is_sampling(terminal.process))
        assert terminal.process.poll() is None
        terminal.press(CTRL_Q)
        terminal.finish()
    assert re.search(r" 0 lost(?s:.*)% +([89]\d\d ms|1\.\d+ s) +meanwhile", terminal.printed)


def test_a_command_is_kept_off_the_screen_and_all_its_output_comes(cairn, folder):
    script = f"read line || echo no input; seq 3000; echo two > /dev/stderr; {AWAIT_GO}; exit 3"
    expected = "no input\n" + "".join(f"{n}\n" for n in range(1, 3001)) + "two\n"
    with top(cairn, "sh", "-c", script) as terminal:
        terminal.until("o shows .* of output")
        assert b"no input" not in terminal.received[1]
        terminal.press("o")
        terminal.until(lambda: not terminal.is_alternate and "two\n" in terminal.printed)
        terminal.press("x")
        terminal.until("q quit")
        (folder / "go").touch()
        terminal.finish(3)
    assert re.sub("cairn: .*\n", "", terminal.printed).startswith(expected + "cpu-clock: ")


def test_redirected_streams_stay_the_commands(cairn, folder):
    (folder / "in").write_text("given\n")
    with open(folder / "in") as given, open(folder / "errors", "w") as errors, \
            top(cairn, "sh", "-c", "cat; echo wrong >&2", stdin=given, stderr=errors) as terminal:
        terminal.finish()
    assert terminal.printed.startswith("given\n") and "wrong" not in terminal.printed
    assert "wrong\n" in (folder / "errors").read_text()


def test_another_user_may_open_its_output_again(cairn):
    need_root()
    with top(cairn, "--user", "nobody", "sh", "-c", "id -un > /dev/stderr") as terminal:
        terminal.finish()
    assert terminal.printed.startswith("nobody\n")


def test_quitting_waits_for_the_command(cairn, folder):
    with top(cairn, "sh", "-c", f"echo before; {AWAIT_GO}; echo after; exit 4") as terminal:
        terminal.until("of output")
        terminal.press("q")
        terminal.until("waiting for sh to exit")
        assert terminal.is_restored()
        (folder / "go").touch()
        terminal.finish(4)
    assert re.fullmatch("before\n(cairn: .*\n)+after\n", terminal.printed)


@pytest.mark.parametrize("killed", [False, True])
def test_output_outlasts_cairn(cairn, folder, killed):
    script = f"trap '' HUP; echo before; ({AWAIT_GO}; echo at last) & {'wait' if killed else ''}"
    with top(cairn, "--no-cgroup", "sh", "-c", script) as terminal:
        try:
            if killed:
                terminal.until("of output")
                os.kill(terminal.process.pid, signal.SIGKILL)
            terminal.until(lambda: terminal.process.poll() is not None)
        finally:
            (folder / "go").touch()
        terminal.until(lambda: re.search(rb"(?s)before.*at last", b"".join(terminal.received)))


def test_a_warning_shows_and_is_printed_afterwards(unprivileged, depth):
    need_recording(privileged=False)
    with top(unprivileged, depth, "large", 2000, "main", 600_000) as terminal:
        terminal.until("o shows 1 message: warning: .*truncated")
        terminal.press(CTRL_C)
        terminal.finish(128 + signal.SIGINT)
    assert len(re.findall("cairn: warning: .*truncated", terminal.printed)) == 1
