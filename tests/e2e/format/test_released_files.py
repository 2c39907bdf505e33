"""A file of each released format version keeps its figures. Never change these fixtures."""
import json
import re

import pytest

from support.machine import ROOT
from support.writers import cairn_file

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("version-*.cairn"))
KINDS = re.findall(r"CHUNK_(\w+)", re.search(
    r"enum chunk_kind {(.*)CHUNK_KIND_COUNT", (ROOT / "src/store/chunk.h").read_text(), re.S)[1])


def version_of(data):
    return int.from_bytes(data[8:12], "little")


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


def test_every_version_up_to_the_one_that_is_written_has_a_fixture(cairn):
    written = version_of(cairn.run("export", "-f", "cairn", FIXTURES[0], text=False).stdout)
    assert {version_of(path.read_bytes()) for path in FIXTURES} == set(range(1, written + 1))


def test_the_fixtures_hold_every_kind_of_chunk_and_of_sample():
    chunks = [chunk for path in FIXTURES for chunk in cairn_file.chunks(path.read_bytes())]
    assert {kind for kind, _ in chunks} == set(range(1, len(KINDS) + 1))
    figures = json.loads((FIXTURES[0].parent / "version-1.json").read_text())
    assert len({sample["state"] for sample in figures["samples"]["samples"]}) == 3
    assert figures["info"]["labels"] and figures["info"]["lost"]


def test_what_is_written_follows_its_documentation(cairn):
    data = cairn.run("export", "-f", "cairn", FIXTURES[-1], text=False).stdout
    samples = cairn.json("samples", "--full-names", FIXTURES[-1])["samples"]
    assert len(samples) > 20
    assert sorted((row[0], row[1], row[4], names)
                  for row, names in cairn_file.spelled_samples(data)) == sorted(
        (sample["time_ns"], sample["weight"], sample["count"],
         [frame["name"] for frame in sample["frames"]]) for sample in samples)


def test_every_kind_of_chunk_is_documented():
    documented = re.findall(r"^\| (\d+) \| ([a-z]+) \|", (ROOT / "docs/file-format.md").read_text(),
                            re.MULTILINE)
    assert documented == [(str(kind), name.lower()) for kind, name in enumerate(KINDS, 1)]
