"""What the instructions say of a frame is what the tables say, in real libraries."""
import json
import subprocess
from pathlib import Path

import pytest

from support.machine import BUILD

LIBRARIES = [
    "/usr/lib/x86_64-linux-gnu/libzstd.so.1",
    "/usr/lib/x86_64-linux-gnu/libdw.so.1",
    pytest.param("/usr/aarch64-linux-gnu/lib/libc.so.6", marks=pytest.mark.extended),
]


@pytest.mark.parametrize("library", LIBRARIES)
def test_rows_and_bounds_agree_with_the_tables(library):
    if not Path(library).exists():
        pytest.skip(f"{library} is not installed")
    result = json.loads(subprocess.check_output(
        [BUILD / "tests/tools/compare_without_tables", "-s", library, "7"]))
    for kind in ("instructions", "returns"):
        tally = result[kind]
        assert tally["compared"] > 100, result
        assert tally["wrong"] <= tally["compared"] / 100, result
        assert tally["unknown"] <= tally["compared"] / 20, result
    assert result["starts"]["wrong"] <= result["starts"]["compared"] / 10, result
