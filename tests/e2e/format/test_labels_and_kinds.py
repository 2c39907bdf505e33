"""Labels on samples, and the kinds and states that only a later release knows."""
import pytest

from support.machine import ROOT
from support.writers import cairn_file
from support.writers.cairn_file import LATER, SAMPLES, from_later

LABELLED = ROOT / "tests/fixtures/version-1-labels.cairn"
SIZE, ROUTE = ("size", 1, "bytes", 4096), ("route", 0, "/cart", 0)
FILE = ("file", 2, "/home/ada/notes.txt", 0)


def rewritten(cairn, *arguments):
    return cairn.run("export", "-f", "cairn", *arguments, text=False).stdout


def test_labels_survive_merging_and_objects_leave_only_on_request(cairn):
    public = [(), (SIZE,), (ROUTE, SIZE), (ROUTE, SIZE), ()]
    assert cairn_file.spelled_labels(rewritten(cairn, LABELLED)) == (public * 5)[:24]
    asked = [*public[:3], (FILE, ROUTE, SIZE), ()]  # the last had a kernel address
    other = cairn.folder / "other.cairn"
    other.write_bytes(rewritten(cairn, "--include", "objects", LABELLED))
    merged = rewritten(cairn, "--include", "objects", other, LABELLED)
    assert cairn_file.spelled_labels(merged) == (asked * 5)[:24] * 2
    assert not any(b"notes.txt" in content
                   for _, content in cairn_file.chunks(rewritten(cairn, LABELLED)))


def test_a_selection_keeps_each_samples_own_labels(cairn):
    def by_sample(data):
        return {(*row[:2], labels) for row, labels in zip(
            cairn_file.table(data, SAMPLES), cairn_file.spelled_labels(data))}

    times = sorted(row[0] for row in cairn_file.table(LABELLED.read_bytes(), SAMPLES))
    part = by_sample(rewritten(cairn, "--from", f"{times[10] / 1e9:.9f}", LABELLED))
    assert len(part) > 5 and part < by_sample(rewritten(cairn, LABELLED))


@pytest.mark.parametrize("selection", ["--where=a=b", "--span=a", "--slower-than=1s"])
def test_a_capture_that_is_copied_obeys_the_selection(cairn, selection):
    cairn.run("export", "-o", "all.syscap", "-", input="main;secret 1\n")
    assert b"secret" in (cairn.folder / "all.syscap").read_bytes()
    result = cairn.run("export", "-f", "syscap", selection, "all.syscap", text=False, status=None)
    assert b"secret" not in result.stdout and result.stderr


@pytest.fixture
def later(cairn):
    path = cairn.folder / "later.cairn"
    path.write_bytes(cairn_file.as_later_release(LABELLED.read_bytes()))
    return path


def test_what_a_later_release_added_is_shown_as_unknown(cairn, later):
    samples = cairn.json("samples", later)["samples"]
    assert {(sample["state"], sample["end"], frame["kind"])
            for sample in samples for frame in sample["frames"]} == {("unknown",) * 3}
    info, before = cairn.json("info", later), cairn.json("info", LABELLED)
    assert (info["arch"], info["lost"]) == ("unknown", before["lost"])
    assert info["stacks"]["unknown"] == info["samples"] == before["samples"]
    assert "in unknown states" in cairn.run("info", later).stdout
    assert cairn.json("report", later)["weight"] == cairn.json("report", LABELLED)["weight"]
    cairn.run("tree", "--no-idle", later)


def test_what_a_later_release_added_survives_a_rewrite(cairn, later):
    data = rewritten(cairn, later)
    for kind in LATER:
        rows = cairn_file.table(data, kind)
        assert rows and [from_later(kind, row) for row in rows] == list(map(list, rows))


@pytest.mark.parametrize("name", ["callgrind", "firefox", "folded", "html", "pprof", "speedscope",
                                  "svg", "syscap", "otlp"])
def test_what_a_later_release_added_can_be_exported(cairn, later, name):
    assert cairn.run("export", "-f", name, later, text=False).stdout
