"""Other projects' profiles, and the answers that SOURCES.tsv records for them."""
import csv
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.machine import CORPUS, NO_CORPUS, need_corpus


@dataclass
class CorpusFile:
    path: Path
    special: str
    expected: str

    def figures(self, name):
        """Each N of `name=N` in the recorded answer."""
        found = re.findall(rf"(?<!\w){re.escape(name)}=(-?[\d.]*\d)", self.expected)
        return [float(text) if "." in text else int(text) for text in found]


def corpus_files(pattern):
    """The files whose paths match a glob, such as "pprof/*"."""
    with open(need_corpus() / "SOURCES.tsv", newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        CorpusFile(CORPUS / row["file"], row["special"], row["expected"])
        for row in rows
        if Path(row["file"]).match(pattern)
    ]


def each_corpus_file(pattern):
    """Runs a test once for each matching file, as its argument `entry`."""
    if not CORPUS.is_dir():
        skipped = pytest.param(None, marks=pytest.mark.skip(reason=NO_CORPUS))
        return pytest.mark.parametrize("entry", [skipped])
    entries = corpus_files(pattern)
    assert entries, pattern
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry.path.name)
