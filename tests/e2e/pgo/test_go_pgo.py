"""Go's -pgo takes Cairn's pprof as it is."""
import os
import subprocess

import pytest

from support.machine import PROGRAMS, TOOLS


@pytest.mark.extended
def test_go_devirtualises_the_hot_call(cairn, folder, session_folder):
    def build(*flags):
        command = [TOOLS / "go/bin/go", "build", *flags, "-o", "shapes", PROGRAMS / "pgo/shapes.go"]
        env = {**os.environ, "GOCACHE": str(session_folder / "go-cache"), "CGO_ENABLED": "0"}
        return subprocess.run(command, check=True, capture_output=True, text=True, cwd=folder,
                              env=env).stderr

    if not (TOOLS / "go/bin/go").exists():
        pytest.skip("the newest Go is not installed; scripts/install-tools gets it")
    assert "devirtualizing" not in build("-gcflags=-m")
    cairn.record("-F", 4999, "./shapes")
    cairn.run("export", "-f", "pprof", "-o", "default.pgo")
    said = build("-gcflags=-m", "-pgo=default.pgo")
    assert "PGO devirtualizing interface call s.area to (*square).area" in said
