"""Folded stacks, in and out."""
import csv
import io

import pytest

from support.corpus import each_corpus_file
from support.program import parse_folded


def refolded(cairn, text, *options):
    result = cairn.run("export", *options, "-", input=text)
    assert result.stderr == ""
    return result.stdout


@each_corpus_file("folded/*")
def test_corpus_file_gives_its_exact_sum(cairn, entry):
    assert cairn.json("info", entry.path)["events"][0]["weight"] == entry.figures("stripped)")[0]


def test_equal_stacks_are_added_and_sorted(cairn):
    assert refolded(cairn, "b;c 1\na 2\nb 4\nb;c 3\n") == "a 2\nb 4\nb;c 4\n"


def test_suffixes_and_markers_regain_their_meaning(cairn):
    text = "p;[broken];f 1\np;[truncated];g;h_[i];read_[k];[blocked] 2\np;js_[j] 4\n"
    assert refolded(cairn, text) == text
    assert refolded(cairn, text, "--no-inline") == text.replace(";h_[i]", "")
    assert refolded(cairn, text, "--no-kernel") == text.replace(";read_[k]", "")
    stacks = cairn.json("info", "-", input=text)["stacks"]
    assert (stacks["broken"], stacks["truncated"], stacks["unknown"]) == (1, 2, 4)


@pytest.mark.parametrize("number, written", [
    ("0.1", "0.1"), ("2.50", "2.5"), ("-3", "-3"), ("1e+06", "1000000"), ("2.5e-07", "0.00000025"),
    ("0", "0"), ("9223372036854775807", "9223372036854775807"),
])
def test_numbers_are_kept_exactly(cairn, number, written):
    assert refolded(cairn, f"a;b {number}\n") == f"a;b {written}\n"


def test_fractions_add_up_without_rounding(cairn):
    assert refolded(cairn, "a;b 0.1\n" * 30) == "a;b 3\n"


def test_a_total_past_64_bits_is_refused(cairn):
    assert "64 bits" in cairn.refusal("export", "-", input="a;b 9223372036854775807\na;c 1\n")


@pytest.mark.parametrize("numbers, samples", [
    ([600, 400], 1000),
    ([3 * 1001001, 4 * 1001001], 7),
    ([30000001, 40000000], 2),
    ([2.5, 4], 2),
])
def test_weights_do_not_pass_for_numbers_of_samples(cairn, numbers, samples):
    text = "".join(f"main;f{i} {number}\n" for i, number in enumerate(numbers))
    event, = cairn.json("info", "-", input=text)["events"]
    assert (event["samples"], event["weight"]) == (samples, sum(numbers))


@pytest.mark.parametrize("text", ["a;b 1 20\na;c 3 40\n", "a;b\t1\t20\na;c\t3\t40\n",
                                  "Profile of March 2025\na;b 1 20\na;c 3 40\nTotal 4 60\n"])
def test_two_columns_are_two_events(cairn, text):
    result = cairn.run("export", "-", input=text)
    assert result.stdout == "a;b 20\na;c 40\n" and "--event before" in result.stderr
    assert cairn.run("export", "--event", "before", "-", input=text).stdout == "a;b 1\na;c 3\n"


def test_a_name_may_end_in_a_number(cairn):
    text = "a;b 3\na;worker 1 20\n"
    assert refolded(cairn, text) == text


ROWS = [("idle", 7), ("main;a", 1234), ('main;f(int, char);say "hi"', 20), ("main;worker 1", 30)]
CLEAN = "".join(f"{stack} {number}\n" for stack, number in ROWS)


def saved(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
def test_what_a_spreadsheet_saves_gives_the_clean_result(cairn, delimiter, quoting):
    heading = [["Profile of March 2025", ""], ["Runs", 3], ["", ""], ["Stack", "Samples"]]
    for rows in (ROWS, [("stack", "count"), *ROWS], [*heading, *ROWS, ("Total", 1291)],
                 [*ROWS, ("", ""), ("", 1291)], [(*row, "") for row in ROWS]):
        text = saved(rows, delimiter=delimiter, quoting=quoting)
        assert cairn.run("export", "-", input=text).stdout == CLEAN, text


@pytest.mark.parametrize("text", [
    saved([line] for line in CLEAN.splitlines()),
    CLEAN.replace("\n", ";;\n"),
    CLEAN + "Total 1291\n",
    CLEAN + "\ntotal: 1,291\n",
    *(CLEAN.replace("1234", f"1{mark}234") for mark in ",'\u00a0\u202f"),
    CLEAN.replace(" 1234", "\t1 234"),
    saved(ROWS).replace("1234", '"1,234"'),
    saved(ROWS).replace("1234", "1 234"),
    CLEAN.replace(" 1234", "\t1.234E+03"),
])
def test_cells_totals_and_thousands_change_nothing(cairn, text):
    assert refolded(cairn, text) == CLEAN


@pytest.mark.parametrize("title", ["Profile of March 2025", "Profile (prod), March 2025",
                                   "Samples: 1291", "stack count"])
@pytest.mark.parametrize("text", [CLEAN, "f 1\ng 2\nh 3\n"], ids=["nested", "flat"])
def test_a_title_is_no_stack(cairn, title, text):
    result = cairn.run("export", "-", input=f"{title}\n{text}")
    assert result.stdout == text and "line 1" in result.stderr


@pytest.mark.parametrize("text", [
    "Web Content 2025\nWeb Content;main 1\n",
    "main;a 1\nmain;b 1\nother 2\n",
    "main;a 1\ntotal 5\n",
    "A;a 1\nA;b 1\nB 2\nC;a 1\n",
    "int f(char) 3\nmain;a 1\n",
    "Total 1\nTotal;a 1\n",
    "main;a 1000\nmain;worker 1 234\n",
    "main;worker 1 234\nmain;worker 1;a 5\n",
])
def test_a_stack_that_resembles_something_else_is_kept(cairn, text):
    assert refolded(cairn, text) == text


@pytest.mark.parametrize("text, line", [
    ("Test run 3\nmain;a 1\n", 1),
    ("Build 1234\nmain;a 1000\n", 1),
    ("CPU profile of api_server (prod), build 4711\nmain;a 1\n", 1),
    ("main;a 1\nGC Thread#0 2025\n", 2),
    ("main;a 1\nmain;b 2\nTotal 4\n", 3),
    ("main;a,1\nmain;b,2\nTotal Result,3\n", 3),
    ("main;a 1\nmain;b 2\nSomme 3\nMoyenne 1.5\n", 3),
    ("main;a 1\nmain;b 2\nall samples 3\n", 3),
    ("main;a\t1\nmain;b\t2\n合計\t3\n", 3),
    ("main;a 1 234 567\nmain;b 2 345 000\n", 1),
    ("main;b 5\nmain;a 1 234\n", 2),
    ("main;b 5\nmain;a 1 000 000\n", 2),
    ("main;a 1 234\nmain;b 567 890\n", 1),
    ("main;b 5\nmain;a 12,5\n", 2),
    ("main;b 5\nmain;a 1.234.567\n", 2),
    ('"main;b";5\n"main;a";1.234\n', 2),
    ('"main;b";5\n"main;a";1,234\n', 2),
    ("main;b,5\nmain;a,#N/A\n", 2),
    ("main;b,5\nmain;a,1,234\n", 2),
    ("0,main;b,5\n1,main;a,6\n", 1),
    ("0\tmain;b\t5\n1\tmain;a\t6\n", 1),
    ("day;town;sales\nMonday;Bonn;36\n", 1),
    ("main;b\t5\nmain;a\t1.234\n", 2),
    ("main;b\t5\nmain;a\t\n", 2),
    ("main;b\t5\t0.25\nmain;a\t15\t0.75\n", 1),
    ("5\tmain;b\n6\tmain;a\n", 1),
    ("5 main;b\n6 main;a\n", 1),
])
def test_what_is_ambiguous_is_an_error_that_names_the_line(cairn, text, line):
    assert f"line {line} " in cairn.refusal("export", "-", input=text)


def test_the_cures_that_the_errors_name_work(cairn):
    assert refolded(cairn, "VM Thread; 3\nmain;a 1\t234\n") == "VM Thread 3\nmain;a 1 234\n"
    assert refolded(cairn, "A;a 1\nA;b 2\nB; 3\n") == "A;a 1\nA;b 2\nB 3\n"


def test_an_empty_stack_keeps_its_samples(cairn):
    assert refolded(cairn, "run (a.py:3);step (a.py:9) 6\n 4\n") == (
        "[no stack] 4\nrun (a.py:3);step (a.py:9) 6\n")


def test_half_demangled_rust_names_are_finished(cairn):
    text = "main;_$LT$a..B$u20$as$u20$c..D$GT$::f 1\n"
    assert refolded(cairn, text) == "main;<a::B as c::D>::f 1\n"


def test_a_rust_array_type_stays_one_frame(cairn):
    assert refolded(cairn, "main;f<[u8; 2]>; g 1\n") == "main;f<[u8: 2]>;g 1\n"


@pytest.mark.parametrize("depth, kept", [(16384, 16384), (16385, 16384), (50000, 16384)])
def test_too_deep_a_stack_keeps_its_inner_frames(cairn, depth, kept):
    names = tuple(f"f{i}" for i in range(depth))
    written = refolded(cairn, ";".join(names) + " 1\n")
    assert parse_folded(written) == {("[truncated]",) * (kept < depth) + names[-kept:]: 1}
    assert refolded(cairn, written) == written


def test_limits_are_named(cairn):
    assert "1 MiB" in cairn.refusal("export", "-", input="a;" + "b" * (2**20 + 1) + " 1\n")
    refusal = cairn.refusal("export", "-", input="a;b 1\n" + "a;" * 2**25 + "b 1\n")
    assert "line 2" in refusal and "64 MiB" in refusal
