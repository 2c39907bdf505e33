"""A file of each released format version keeps its figures. Never change these fixtures."""
import json

import pytest

from support import cairn_file
from support.machine import ROOT

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("version-*.cairn"))


def assert_holds(found, expected, where):
    """Later releases may add fields, and nothing else."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, (item, value) in enumerate(zip(found, expected)):
            assert_holds(item, value, f"{where}[{index}]")
    else:
        assert found == expected, where


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_released_file_opens_with_the_same_figures(cairn, fixture):
    for command, expected in json.loads(fixture.with_suffix(".json").read_text()).items():
        assert_holds(cairn.json(command, "--full-names", fixture), expected, command)
    assert cairn.run("info", fixture).stderr == ""


def test_the_version_that_is_written_has_a_fixture_and_follows_its_documentation(cairn):
    data = cairn.run("export", "-f", "cairn", FIXTURES[-1], text=False).stdout
    assert data[:12] == FIXTURES[-1].read_bytes()[:12]
    rows = [row for kind, content in cairn_file.chunks(data) if kind == cairn_file.SAMPLES
            for row in cairn_file.rows(content)]
    samples = cairn.json("samples", FIXTURES[-1])["samples"]
    assert len(samples) > 20
    assert sorted((row[0], row[1], row[4]) for row in rows) == sorted(
        (sample["time_ns"], sample["weight"], sample["count"]) for sample in samples)
