"""Stacks that wait for a recorder which cannot go on."""
import fcntl
import os
import subprocess

from support.live import finish, need_bpf, passes_through, wait_until

ROOM_FOR_THE_HEADER = 128  # which is written before the command starts


def test_stacks_outlast_the_ring_while_the_output_is_stalled(cairn, folder, compiled):
    """They come to five times the size of a ring."""
    need_bpf(cairn)
    script = f"{compiled('recording/depth.c')} large 100 main 800; touch finished"
    reader, writer = os.pipe()
    filler = os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ) - ROOM_FOR_THE_HEADER))
    with (open(reader, "rb") as pipe,
          cairn.start("record", "-F", 999, "-o", "-", "sh", "-c", script, stdout=writer,
                      stderr=subprocess.PIPE, text=True) as recorder):
        os.close(writer)
        wait_until((folder / "finished").exists)
        (folder / "profile.cairn").write_bytes(pipe.read()[filler:])
        finish(recorder)
    stacks = {stack: count for stack, count in cairn.stacks().items() if "spin" in stack}
    assert sum(stacks.values()) > 500
    assert all(stack.count("large") == 100 and passes_through(stack, "_start", "descend", "spin")
               for stack in stacks)
