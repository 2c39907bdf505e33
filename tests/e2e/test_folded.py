"""Folded stacks, in and out."""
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


def test_two_columns_are_two_events(cairn):
    text = "a;b 1 20\na;c 3 40\n"
    result = cairn.run("export", "-", input=text)
    assert result.stdout == "a;b 20\na;c 40\n" and "--event before" in result.stderr
    assert cairn.run("export", "--event", "before", "-", input=text).stdout == "a;b 1\na;c 3\n"


def test_a_name_may_end_in_a_number(cairn):
    text = "a;b 3\na;worker 1 20\n"
    assert refolded(cairn, text) == text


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
