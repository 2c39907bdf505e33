"""Folders of many intervals: what the commands keep of them, and whose the summaries are."""
import base64
import gzip
import json
import os
import re
import shutil
import stat
import subprocess
import time
from collections import Counter

import pytest

from support.machine import BUILD, NOBODY, need_root

SAMPLES, MINUTES = 40, 70
CLOCK_REALTIME_COARSE = 5


def let_files_settle():
    """No summary is made of a file that changed in the clock's present tick."""
    now_ns = time.time_ns()
    while time.clock_gettime_ns(CLOCK_REALTIME_COARSE) <= now_ns:
        time.sleep(0.001)


def generate(*arguments):
    subprocess.run([BUILD / "bench/tools/large_profile", *map(str, arguments)], check=True)


@pytest.fixture
def out(folder):
    out = folder / "out"
    out.mkdir()
    generate(SAMPLES, 5, out, MINUTES)
    let_files_settle()
    return out


def summaries(out):
    return sorted(out.glob(".cairn-*"))


def give(out, owner, folder_mode, file_mode):
    for path in out, *out.glob("2*.cairn"):
        os.chown(path, owner, owner)
        path.chmod(folder_mode if path == out else file_mode)
    let_files_settle()


def modes(out):
    return {stat.S_IMODE(path.stat().st_mode) for path in summaries(out)}


@pytest.mark.parametrize("command", ["report", "report --by thread", "tree", "info", "export",
                                     "export -f callgrind", "report --from 90s --to 4100s"])
def test_an_answer_is_the_same_from_summaries(cairn, out, command):
    first = cairn.run(*command.split(), out)
    made = {path: path.stat().st_mtime_ns for path in summaries(out)}
    second = cairn.run(*command.split(), out)
    assert (second.stdout, second.stderr) == (first.stdout, "")
    assert {path: path.stat().st_mtime_ns for path in summaries(out)} == made
    assert len(made) == (0 if "--from" in command else 3)


@pytest.mark.parametrize("selection", ["", "--thread 103", "--from 90.5s --to 4100s"])
def test_sums_are_those_of_the_single_samples(cairn, out, selection):
    samples = cairn.json("samples", out, *selection.split())["samples"]
    rows = cairn.json("report", "--by", "thread", out, *selection.split())["functions"]
    assert samples and Counter(sample["tid"] for sample in samples) == {
        row["tid"]: row["self_samples"] for row in rows}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """It has 16 samples a millisecond, and is large enough to be read twice for a range."""
    path = tmp_path_factory.mktemp("large") / "large.cairn"
    generate(1_300_000, 2000, path)
    assert path.stat().st_size > 2 << 20
    return path


def test_a_range_of_a_large_file_is_exact(cairn, large):
    assert cairn.json("report", "--from", "10.5s", "--to", "80s", large)["samples"] == 16 * 69_500


def page_of(cairn, *arguments):
    """Its notes, and the column of its rows' counts."""
    cairn.run("view", "-o", "page.html", *arguments)
    facts, columns = (gzip.decompress(base64.b64decode(block)) for block in re.findall(
        r'id="(?:facts|columns)">([^<]*)', (cairn.folder / "page.html").read_text()))
    facts = json.loads(facts)
    counts, = (column for column in facts["columns"] if column["name"] == "sampleCount")
    assert counts["width"] == 1
    return ([row["key"] for row in facts["properties"] if row["kind"] == "note"],
            columns[counts["offset"]:][:counts["length"]])


def test_a_long_page_has_coarse_times_and_exact_totals_and_a_range_of_it_every_sample(cairn, large):
    notes, counts = page_of(cairn, large)
    assert notes == ["coarse_times"] and sum(counts) == 1_300_000 and len(counts) <= 1 << 20
    assert page_of(cairn, large, "--from", "70s", "--to", "71s") == ([], b"\1" * 16_000)


@pytest.mark.parametrize("folder_mode, file_mode, mode",
                         [(0o755, 0o644, 0o600), (0o2750, 0o640, 0o640), (0o2750, 0o600, 0o600)])
def test_summaries_are_as_private_as_the_intervals(cairn, out, folder_mode, file_mode, mode):
    give(out, -1, folder_mode, file_mode)
    cairn.run("report", out, umask=0)
    assert modes(out) == {mode}


def test_what_root_makes_belongs_to_the_intervals_owner(cairn, out):
    need_root()
    give(out, NOBODY, 0o700, 0o600)
    cairn.run("report", out)
    assert {path.stat().st_uid for path in summaries(out)} == {NOBODY}


@pytest.mark.parametrize("owner, folder_mode", [(NOBODY, 0o500), (0, 0o777)])
def test_a_read_only_folder_or_anothers_is_only_read(unprivileged, out, owner, folder_mode):
    need_root()
    give(out, owner, folder_mode, 0o644)
    result = unprivileged.run("report", out)
    assert f"{SAMPLES * MINUTES:,} samples" in result.stdout
    assert not result.stderr and not summaries(out)


def test_a_summary_of_another_user_is_not_believed(cairn, out):
    need_root()
    cairn.run("report", out)
    for path in summaries(out):
        os.chown(path, NOBODY, NOBODY)
    cairn.run("report", out)
    assert {path.stat().st_uid for path in summaries(out)} == {0}


def test_a_link_or_a_fifo_under_a_summarys_name_is_replaced(cairn, folder, out):
    expected = cairn.run("report", out).stdout
    link, fifo, plain = summaries(out)
    kept = shutil.move(link, folder / "kept")
    content = kept.read_bytes()
    link.symlink_to(kept)
    for path in fifo, plain:
        path.unlink()
    os.mkfifo(fifo)
    assert cairn.run("report", out).stdout == expected
    assert kept.read_bytes() == content
    assert [stat.S_ISREG(path.lstat().st_mode) for path in summaries(out)] == [True] * 3
