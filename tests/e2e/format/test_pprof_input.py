"""Reading pprof."""
import gzip
import re

import pytest

from support.corpus import each_corpus_file
from support.program import parse_folded
from support.writers.pprof_files import (DEFAULT_TYPE, FUNCTION, LOCATION, SAMPLE, PprofFile, field,
                                         record, varint)

CPU = ("samples", "count"), ("cpu", "nanoseconds")


@pytest.fixture
def saved(folder):
    def save(content):
        (folder / "in.pb").write_bytes(bytes(content))
        return "in.pb"

    return save


@each_corpus_file("pprof/*")
def test_corpus_file_gives_its_totals_or_a_refusal(cairn, entry):
    if "REJECTED" in entry.expected or "legacy" in entry.special:
        assert re.search("reserved id 0|legacy gperftools", cairn.refusal("info", entry.path))
        return
    sums = re.findall(r"sum (\w+)/(\w+)=(\d+)", entry.expected)
    events = cairn.json("info", entry.path)["events"]
    assert [(event["name"], event["unit"], str(event["weight"])) for event in events] == sums

    name, percent = re.search(r"\(default type\): (.*) ([\d.]+)%", entry.expected).groups()
    report = cairn.json("report", "--full-names", entry.path)
    own = sum(row["self"] for row in report["functions"] if row["name"] == name)
    assert 100 * own / report["weight"] == pytest.approx(float(percent), abs=0.01)


def test_the_last_type_is_shown_unless_another_is_named(cairn, saved):
    file = PprofFile(*CPU).sample(["main", "f"], 3, 30)
    assert cairn.run("export", saved(file)).stdout == "main;f 30\n"
    assert cairn.stacks(saved(file)) == {("main", "f"): 3}
    file.add(DEFAULT_TYPE, file.string("samples"))
    assert cairn.run("export", saved(file)).stdout == "main;f 3\n"


def test_labels_name_threads_and_processes(cairn, saved):
    file = PprofFile(*CPU)
    file.sample(["a"], 1, 10, labels={"pid": 7, "comm": "db", "thread name": "io", "tid": 8})
    file.sample(["b"], 2, 20, labels={"pid": "7", "comm": "db", "ThreadId": "9", "span": "x"})
    assert cairn.stacks(saved(file), "--process", "7") == {("db", "a"): 1, ("db", "b"): 2}
    assert cairn.stacks(saved(file), "--thread", "io") == {("db", "a"): 1}
    assert cairn.stacks(saved(file), "--thread", "9") == {("db", "b"): 2}


def test_types_of_one_name_are_not_added(cairn, saved):
    file = PprofFile(("time", "seconds"), ("time", "seconds")).sample(["f"], 1, -20)
    assert [event["weight"] for event in cairn.json("info", saved(file))["events"]] == [1, -20]


def test_too_deep_a_stack_is_truncated(cairn, saved):
    stack, = cairn.stacks(saved(PprofFile(*CPU).sample(["main"] + ["f"] * 20000, 1, 10)))
    assert stack == ("[truncated]",) + ("f",) * 16384


@pytest.mark.parametrize("ids", [(1, 2, 3, 4), (1, 2, 4, 3), (2, 1, 3, 4), (1, 2**64 - 1, 2, 3)])
def test_ids_may_come_in_any_order_but_only_once(cairn, saved, ids):
    file = PprofFile(*CPU)
    for number, name in zip(ids, "abcd"):
        file.add(FUNCTION, record(number, file.string(name)))
        file.add(LOCATION, record(number, 0, 0, record(number)))
    file.add(SAMPLE, record(list(ids), [1, 10]))
    assert list(cairn.stacks(saved(file))) == [tuple("dcba")]
    assert "repeats an id" in cairn.refusal("export", saved(file.add(LOCATION, record(2))))


@pytest.mark.parametrize("number, content, fault", [
    (SAMPLE, record([99], [1, 1]), "a location is missing"),
    (SAMPLE, record([7], [1]), "one value for each"),
    (LOCATION, record(99, 0, 0, record(98)), "a function is missing"),
    (LOCATION, record(7), "repeats an id"),
    (FUNCTION, record(99, 1000), "a string is missing"),
    (FUNCTION, b"\xff\xff", "cannot be decoded"),
])
def test_damage_is_named(cairn, saved, number, content, fault):
    file = PprofFile(*CPU).sample(["f"], 1, 10).add(number, content)
    assert fault in cairn.refusal("export", saved(file))


def test_a_cut_file_gives_what_it_has(cairn, saved):
    content = bytes(PprofFile(*CPU).sample(["main", "leaf"], 1, 10))
    result = cairn.run("export", saved(content[:-3]))
    assert parse_folded(result.stdout) == {("[unknown]", "leaf"): 10}
    assert "cut short" in result.stderr


def test_rows_count_towards_the_limit_of_expansion(cairn, saved):
    content = bytes(PprofFile(*CPU).sample(["f"], 1, 1)) + field(SAMPLE, record([], [1, 1])) * 50000
    assert len(content) < 2**20
    name = saved(gzip.compress(content))
    assert "--max-expansion" in cairn.refusal("info", "--max-expansion", "1M", name)
    assert cairn.json("info", name)["events"][0]["weight"] == 50001


@pytest.mark.unsanitized
def test_one_record_cannot_take_all_memory(cairn, saved):
    labels = (varint(3 << 3 | 2) + varint(0)) * 4_000_000
    file = PprofFile(*CPU).sample(["f"], 1, 1).add(SAMPLE, record([], [1, 1]) + labels)
    assert "limit of 256 MiB" in cairn.refusal("info", saved(file))


@pytest.mark.parametrize("text", ["\napp`main\n2\n", "\n@[\n main\n]: 2\n"])
def test_bytes_that_spell_dtraces_lines_are_still_pprof(cairn, saved, text):
    file = PprofFile(*CPU).sample(["main", "leaf"], 1, 5)
    file.string(text)
    assert cairn.run("export", saved(file)).stdout == "main;leaf 5\n"
