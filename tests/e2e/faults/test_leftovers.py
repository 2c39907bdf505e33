"""What a kill leaves in a folder is cleared, and nothing else is."""
import fcntl
import os
import time

import pytest

from support.machine import IS_ROOT, NOBODY


@pytest.mark.parametrize("writer", ["export", "intervals"])
def test_only_abandoned_drafts_are_cleared(cairn, folder, writer):
    def leave(name, age_seconds=7200):
        path = out / name
        path.write_text("text")
        os.utime(path, (0, time.time() - age_seconds))
        return path

    def draft(number):
        return f".cairn-{number}-{time.time_ns():016x}.part"

    out = folder / "out"
    out.mkdir()
    abandoned, locked = leave(draft(1)), leave(draft(2))
    kept = [locked, leave(draft(3), 60), leave(".cairn-4-abc.part"), leave(draft(5) + ".mine"),
            leave(draft("")), leave("earlier.folded"), out / draft(6)]
    kept[-1].symlink_to(leave("precious"))
    if IS_ROOT:
        kept.append(leave(draft(7)))
        os.chown(kept[-1], NOBODY, NOBODY)
    with locked.open() as in_use:
        fcntl.flock(in_use, fcntl.LOCK_EX)
        if writer == "export":
            cairn.run("export", "-o", "out/earlier.folded", "-", input="main 1\n")
        else:
            cairn.record("--every", 1, "--keep", "1h", "-o", "out", "true")
    assert not abandoned.exists() and all(path.exists() for path in kept)
