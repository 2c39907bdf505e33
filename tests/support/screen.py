"""Runs a program on a pseudo-terminal, and reads its screen through pyte, a terminal emulator."""
import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import contextmanager

import pyte

ENTER_ALTERNATE, LEAVE_ALTERNATE = b"\x1b[?1049h", b"\x1b[?1049l"
UP, DOWN, LEFT, END, ESCAPE = "\x1b[A", "\x1bOB", "\x1b[D", "\x1b[4~", "\x1b"
CTRL_C, CTRL_Q, CTRL_S, CTRL_Z = "\x03", "\x11", "\x13", "\x1a"


class Terminal:
    """pyte knows no alternate screen, so this keeps two of its screens."""

    def __init__(self, columns, rows):
        self.master, self.slave = os.openpty()
        self.screens = [pyte.Screen(columns, rows), pyte.Screen(columns, rows)]
        self.streams = [pyte.ByteStream(screen) for screen in self.screens]
        self.is_alternate = False
        self.received = [b"", b""]
        self.unread = b""
        self.process = None
        self.resize(columns, rows)
        self.modes_before = termios.tcgetattr(self.slave)

    def resize(self, columns, rows):
        for screen in self.screens:
            screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, *keys):
        os.write(self.master, "".join(keys).encode())

    def hang_up(self):
        os.dup2(self.slave, self.master)  # closes the master, and leaves its number to be closed

    def _read(self, seconds):
        """Up to a pause, so that it seldom stops in the middle of a frame. The kernel passes output
        on in the background: one read may lack the end of it, even after the writer's exit."""
        while select.select([self.master], [], [], seconds)[0]:
            self.unread += os.read(self.master, 65536)
            seconds = 0.005
        whole, self.unread = re.fullmatch(rb"(?s)(.*?)(\x1b[\[?\d]*)?", self.unread).groups(b"")
        for part in re.split(rb"(\x1b\[\?1049[hl])", whole):
            if part in (ENTER_ALTERNATE, LEAVE_ALTERNATE):
                self.is_alternate = part == ENTER_ALTERNATE
                self.screens[1].erase_in_display(2)
            else:
                self.received[self.is_alternate] += part
                self.streams[self.is_alternate].feed(part)

    @property
    def screen(self):
        return self.screens[self.is_alternate]

    @property
    def lines(self):
        rows, columns = self.screen.buffer, range(self.screen.columns)
        return ["".join(rows[row][column].data for column in columns).rstrip()
                for row in range(self.screen.lines)]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def chosen(self):
        """The line in reverse video."""
        rows = self.screen.buffer
        return "".join(line for row, line in enumerate(self.lines) if rows[row][0].reverse)

    @property
    def printed(self):
        """All that the ordinary screen was sent."""
        return self.received[0].decode(errors="replace").replace("\r\n", "\n")

    def until(self, condition):
        """Waits for a function to give something, or for a pattern to show, and returns that."""
        test = condition if callable(condition) else lambda: re.search(condition, self.text, re.M)
        deadline = time.monotonic() + 60
        while not (result := test()):
            assert time.monotonic() < deadline, f"{condition} never came:\n{self.text}"
            self._read(0.02)
        return result

    def is_restored(self):
        return (not self.is_alternate and not self.screens[0].cursor.hidden
                and termios.tcgetattr(self.slave) == self.modes_before)

    def finish(self, status=0):
        self.until(lambda: self.process.poll() is not None)
        self._read(0)
        assert self.process.returncode == status, self.printed
        assert self.is_restored()


@contextmanager
def on_terminal(cairn, *arguments, program=None, size=(100, 24), env=None, **options):
    """Cairn, or another program, as the leader of a session on a new terminal."""
    terminal = Terminal(*size)
    options = {**dict.fromkeys(("stdin", "stdout", "stderr"), terminal.slave), **options}
    terminal.process = subprocess.Popen(
        [program or cairn.path, *map(str, arguments)], cwd=cairn.folder, start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(terminal.slave, termios.TIOCSCTTY, 0),
        env={**os.environ, "TERM": "xterm", **(env or {})}, **cairn.identity, **options)
    try:
        yield terminal
    finally:
        os.close(terminal.master)
        os.close(terminal.slave)
        if terminal.process.poll() is None:
            os.killpg(terminal.process.pid, signal.SIGKILL)
        terminal.process.wait()


def printed_on_terminal(cairn, *arguments, columns=80, **options):
    """All that a command prints, whose standard output is a terminal of that width."""
    with on_terminal(cairn, *arguments, size=(columns, 24), stderr=None, **options) as terminal:
        terminal.finish()
    return terminal.printed


def top(cairn, *arguments, **options):
    """Ten refreshes a second."""
    return on_terminal(cairn, "top", "-i", 0.1, *arguments, **options)
