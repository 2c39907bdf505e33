"""The bound on the output that `cairn top` holds back."""
import os
import select

import pytest

from support.screen import top


@pytest.mark.slow
def test_top_keeps_only_the_latest_of_very_much_output(cairn, folder):
    script = "until [ -e go ]; do sleep 0.02; done; " \
             "head -c 17M /dev/zero; seq -w 2200000 | cat; echo END."
    with top(cairn, "-F", 9, "sh", "-c", script) as terminal:
        terminal.until("q quit")
        (folder / "go").touch()
        received = bytearray()  # too much for the terminal's emulation
        while b"END." not in received[-70000:] and select.select([terminal.master], [], [], 60)[0]:
            received += os.read(terminal.master, 65536)
        terminal.until(lambda: terminal.process.poll() is not None)
    written = bytes(17 << 20) + b"".join(b"%07d\n" % n for n in range(1, 2200001)) + b"END.\n"
    kept = received.replace(b"\r\n", b"\n").partition(
        b"17.8 MiB of the command's output are left out here; redirect it to keep all\n")[2]
    is_whole = kept.startswith(written[-(16 << 20):-1])  # too much for pytest's comparison
    assert is_whole
