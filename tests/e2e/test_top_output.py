"""The bound on the output that `cairn top` holds back."""
import os
import select

import pytest

from support.machine import need_recording
from support.screen import on_terminal


def test_top_keeps_only_the_latest_of_very_much_output(cairn, folder):
    need_recording()
    script = "until [ -e go ]; do sleep 0.02; done; head -c 33M /dev/zero; echo END."
    with on_terminal(cairn, "top", "-i", 0.1, "-F", 9, "sh", "-c", script) as terminal:
        terminal.until("q quit")
        (folder / "go").touch()
        received = bytearray()  # too much for the terminal's emulation
        while b"END." not in received[-70000:] and select.select([terminal.master], [], [], 60)[0]:
            received += os.read(terminal.master, 65536)
        terminal.until(lambda: terminal.process.poll() is not None)
    assert b"16.0 MiB of the command's output are left out" in received
    assert received.count(0) == pytest.approx(17 << 20, abs=4096)
