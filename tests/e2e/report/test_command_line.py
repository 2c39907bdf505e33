"""What all commands share: help, wrong calls, streams, and the reading of .cairn files."""
import gzip
import os
import re

import pytest

from support.machine import ROOT
from support.writers import cairn_file

STACKS = "main;parse;lex 30\nmain;parse 10\nmain;emit 60\n"


@pytest.fixture
def profile(cairn, folder):
    cairn.run("export", "-o", "profile.cairn", "-", input=STACKS)
    return folder / "profile.cairn"


def commands(cairn):
    listing = cairn.run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


@pytest.mark.parametrize("call", [["export"], ["view"], ["diff", "profile.cairn", "profile.cairn"]])
def test_an_output_that_ends_in_gz_is_gzipped(cairn, folder, profile, call):
    cairn.run(*call, "-o", "page.html.gz")
    assert b"</html>" in gzip.decompress((folder / "page.html.gz").read_bytes())


def test_only_a_command_that_writes_a_file_says_who_owns_it(cairn):
    assert "owns" in cairn.run("record", "--help").stdout
    assert "owns" not in cairn.run("top", "--help").stdout


def test_every_command_is_listed_and_explains_itself_in_80_columns(cairn):
    assert sorted(commands(cairn)) == sorted(p.stem for p in ROOT.glob("src/cli/commands/*.c"))
    for command in commands(cairn):
        text = cairn.run(command, "--help").stdout
        assert text.startswith(f"Usage: cairn {command} ")
        assert text == cairn.run("help", command).stdout
        assert max(map(len, text.splitlines())) <= 80, command


def test_the_version_is_printed(cairn):
    assert re.fullmatch(r"cairn \d+\.\d+\.\d+\n", cairn.run("--version").stdout)


@pytest.mark.parametrize("arguments, cause", [
    ((), "no command"),
    (("reprot",), "unknown command 'reprot'; did you mean report?"),
    (("nonsense",), "unknown command 'nonsense'; see `cairn --help`"),
    (("/bin/sh",), "put `record --` before a program"),
    (("script",), "`cairn samples --stacks`"),
    (("-v",), "unknown option -v; use `cairn --version`"),
    (("record", "-g", "true"), "-g; whole stacks are always taken"),
    (("record", "--call-graph=dwarf", "true"), "--call-graph; whole stacks are always taken"),
    (("record", "--freq", "99", "true"), "did you mean --frequency?"),
    (("report", "-i", "perf.data"), "name the file without it"),
    (("report", "--stdio"), "leave it out"),
    (("report", "-g"), "`cairn tree`"),
    (("report", "-x"), "unknown option -x; see `cairn report --help`"),
    (("report", "--sort", "dso"), "--by"),
    (("report", "--merge"), "add --by process"),
    (("info", "--jsn"), "unknown option --jsn; did you mean --json?"),
    (("info", "--js"), "unknown option --js"),
    (("info", "--foc=lex"), "unknown option --foc"),
    (("info", "--hel"), "unknown option --hel"),
    (("report", "-n5", "-é"), "unknown option -é"),
    (("export", "--range=20"), "--range lacks a value"),
    (("info", "--json=yes"), "takes no value"),
    (("info", "--focus"), "--focus lacks a value"),
    (("info", "--max-expansion", "lots"), "--max-expansion: 'lots' is not a size"),
    (("export", "-f", "word"), "use one of"),
    (("export", "-o", "out.doc"), "add -f"),
    (("export", "--range", "20", "10"), "END is not above START"),
])
def test_a_wrong_call_gets_one_line_and_status_2(cairn, arguments, cause):
    assert cause in cairn.refusal(*arguments, status=2)


def test_options_may_follow_operands_and_join_their_values(cairn, profile):
    expected = cairn.run("export", "-f", "folded", "--focus", "lex", profile).stdout
    assert expected == "main;parse;lex 30\n"
    assert cairn.run("export", profile, "--focus=lex", "-ffolded").stdout == expected


@pytest.mark.parametrize("selection", ["--ignore=lex", "--hide=lex", "--focus=emit"])
def test_what_a_selection_left_out_does_not_reach_a_new_file(cairn, profile, selection):
    def strings(*options):
        data = cairn.run("export", "-f", "cairn", *options, text=False).stdout
        return b"".join(content for kind, content in cairn_file.chunks(data)
                        if kind == cairn_file.STRINGS).split(b"\0")

    assert b"lex" in strings()
    assert b"lex" not in strings(selection)


def test_a_missing_or_foreign_file_gets_one_line_and_status_1(cairn, folder):
    assert "cairn record" in cairn.refusal("info")
    assert "No such file" in cairn.refusal("info", "absent.cairn")
    (folder / "empty").touch()
    assert "empty" in cairn.refusal("info", "empty")
    (folder / "noise").write_bytes(bytes(range(256)) * 4)
    assert "not a profile" in cairn.refusal("info", "noise")


def test_a_file_that_was_left_out_or_misplaced_is_pointed_to(cairn, folder):
    assert "add - to read the pipe" in cairn.refusal("report", input=STACKS)
    (folder / "perf.data").write_text(STACKS)
    assert "name perf.data" in cairn.refusal("report")
    assert "`cairn callers FUNCTION [FILE...]`" in cairn.refusal("callers", "perf.data", "lex")
    assert "put -o before it" in cairn.refusal("export", "perf.data", "flames.svg")
    assert "No such file" in cairn.refusal("export", "absent")


def test_advice_names_only_commands_and_options_that_exist(cairn):
    helps = "".join(cairn.run(command, "--help").stdout for command in commands(cairn))
    source = (ROOT / "src/cli/suggestions.c").read_text()
    advice = " ".join(re.findall(r'",\s+"([^"]*)"},', source))
    assert set(re.findall(r"`cairn (\w+)", advice)) <= set(commands(cairn))
    options = set(re.findall(r"--[\w-]+", advice)) - {"--help", "--version"}
    assert len(options) > 5 and options <= set(re.findall(r"--[\w-]+", helps))


def test_a_misspelt_selection_gets_near_names(cairn, profile):
    assert "did you mean parse?" in cairn.run("report", "--focus", "prase").stderr
    assert "a glob such as" in cairn.run("report", "--hide", "zzzzzz").stderr


def test_the_event_is_chosen_with_the_letter_that_record_takes(cairn):
    assert cairn.json("report", "-e", "before", "-", input="a 3 5\nb 4 6\n")["weight"] == 7


def test_info_counts_a_sample_once_whatever_its_sample_types(cairn, profile):
    cairn.run("export", "-o", "twice.pb", "-", input="a 3 5\nb 4 6\n")
    info = cairn.json("info", "twice.pb")
    assert len(info["events"]) > 1
    assert info["samples"] == info["stacks"]["unknown"] == 11


def test_a_path_cannot_steer_the_terminal(cairn):
    assert "a\\x1b[2J\\x0ab" in cairn.refusal("info", "a\x1b[2J\nb")


def test_files_pipes_gzip_and_folders_are_merged(cairn, folder, profile):
    (folder / "packed").write_bytes(gzip.compress(profile.read_bytes()))
    (folder / "many").mkdir()
    os.link(profile, folder / "many" / "a.cairn")
    os.link(profile, folder / "many" / "b.cairn")
    with open(profile) as stream:
        info = cairn.json("info", profile, "packed", "many", "-", stdin=stream)
    assert info["events"][0]["weight"] == 500


def test_a_cut_file_gives_a_warning_and_a_damaged_one_its_cure(cairn, folder, profile):
    whole = profile.read_bytes()
    profile.write_bytes(whole[:-1])
    result = cairn.run("export")
    assert sorted(result.stdout.splitlines()) == sorted(STACKS.splitlines())
    assert "warning" in result.stderr and "cut short" in result.stderr

    profile.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    size = re.search(r"damaged .* `head -c (\d+)`", cairn.refusal("info"))[1]
    profile.write_bytes(whole[:int(size)])
    assert cairn.json("info")["events"][0]["weight"] == 100


def test_output_that_cannot_be_written_is_a_failure(cairn, profile):
    with open("/dev/full", "w") as full:
        assert "No space left" in cairn.refusal("info", stdout=full)


def test_a_closed_pipe_ends_the_program_quietly(cairn, profile):
    reader, writer = os.pipe()
    os.close(reader)
    result = cairn.run("info", stdout=writer, status=None)
    os.close(writer)
    assert result.returncode != 0 and result.stderr == ""


def test_info_counts_how_walks_ended(cairn):
    text = "[truncated];a 3\n[broken];b 2\nmain;c 5\n"
    info = cairn.json("info", "-", input=text)
    assert info["samples"] == 10 and info["lost"] == 0
    assert info["stacks"] == {"complete": 0, "truncated": 3, "broken": 2, "kernel_only": 0,
                              "unknown": 5, "guessed": 0}
    assert "30.0% truncated, 20.0% broken" in cairn.run("info", "-", input=text).stdout
