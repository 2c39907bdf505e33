"""A perf map that an earlier process left under the same PID names nothing."""
import os
import time
from pathlib import Path

import pytest

from support.live import finish, proceed, recording, running, samples_in
from support.machine import PROGRAMS


@pytest.mark.parametrize("age_s, name", [(3600, "[jit]_[j]"), (0, "listed_[j]")])
def test_attaching_beside_an_old_map(cairn, unknown_node, age_s, name):
    hot = PROGRAMS / "recording" / "hot.js"
    script = f"console.log('ready'); process.stdin.once('data', () => require('{hot}'))"
    with running(*unknown_node, "-e", script, 150, cwd=cairn.folder) as target:
        rows = [line.split() for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines()]
        spans = [[int(end, 16) for end in row[0].split("-")] for row in rows
                 if "x" in row[1] and len(row) == 5]
        path = Path(f"/tmp/perf-{target.pid}.map")
        path.write_text("".join(f"{low:x} {high - low + 2**24:x} listed\n" for low, high in spans))
        os.utime(path, (time.time() - age_s,) * 2)
        try:
            with recording(cairn, "-p", target.pid) as recorder:
                proceed(target)
                target.stdin.close()
                finish(recorder)
        finally:
            path.unlink()
    stacks = cairn.stacks()
    assert samples_in(stacks, name) > 50
    assert bool(samples_in(stacks, "listed_[j]")) == (not age_s)
