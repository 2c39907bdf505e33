"""report, tree, callers and samples, and the selection that they share."""
import random
from collections import Counter

import pytest

from support.screen import printed_on_terminal
from support.writers.scripted import Sample, script_of

STACKS = "main;parse;lex 50\nmain;parse;parse;lex_[i] 20\nmain;write;sys_write_[k] 25\n" \
         "[truncated];deep 5\n"


@pytest.fixture
def stacks(folder):
    (folder / "profile.cairn").write_text(STACKS)


def random_samples(chance):
    def sample():
        stack = chance.choices("abcdef", k=chance.randint(1, 7))
        stack += chance.choices(["k_x", "k_y"], k=chance.choice([0, 0, 1, 2]))
        pid = chance.choice([100, 200, 300])
        name = "other" if pid == 300 else "app"
        return Sample(tuple(stack), pid + chance.randrange(2), pid, name, chance.randint(1, 999))
    return [sample() for _ in range(300)]


def select(samples, chance):
    """Some options, and what they should leave."""
    focus, ignore, hide = chance.sample("abcdef", 3)
    choices = [
        (["--focus", focus], lambda time, s: focus in s.stack),
        (["--ignore", ignore], lambda time, s: ignore not in s.stack),
        (["--process", "ap*"], lambda time, s: s.name == "app"),
        (["--thread", "101", "--thread", "300"], lambda time, s: s.tid in (101, 300)),
        (["--from", "50ms", "--to", "0.25"], lambda time, s: 50 <= time < 250),
    ]
    options, tests = zip(*chance.sample(choices, 2))
    options = sum(options, [])
    removed = set()
    for more, names in (["--hide", hide], {hide}), (["--no-kernel"], {"k_x", "k_y"}):
        if chance.random() < 0.5:
            options += more
            removed |= names
    return options, [
        s._replace(stack=tuple(f for f in s.stack if f not in removed) or ("[no stack]",))
        for time, s in enumerate(samples) if all(test(time, s) for test in tests)]


def count(samples, keys):
    """Each sample adds its weight once to each of its keys."""
    sums = Counter()
    for sample in samples:
        sums.update(dict.fromkeys(keys(sample), sample.weight))
    return sums


def paths_of(tree):
    paths = []
    for node in tree["nodes"]:
        paths.append(() if node["parent"] is None else (*paths[node["parent"]], node["name"]))
    return Counter({path: node["total"] for path, node in zip(paths, tree["nodes"])})


def prefixes(stack):
    return [stack[:length] for length in range(len(stack) + 1)]


@pytest.mark.parametrize("seed", range(12))
def test_every_figure_equals_a_naive_count_under_any_selection(cairn, folder, seed):
    chance = random.Random(seed)
    everything = random_samples(chance)
    (folder / "profile.cairn").write_text(script_of(everything))
    options, samples = select(everything, chance)

    report = cairn.json("report", *options)
    assert report["weight"] == sum(s.weight for s in samples)
    rows = report["functions"]
    assert {r["name"]: r["total"] for r in rows} == count(samples, lambda s: s.stack)
    assert {r["name"]: r["self"] for r in rows if r["self"]} == count(
        samples, lambda s: s.stack[-1:])
    assert [r["self"] for r in rows] == sorted((r["self"] for r in rows), reverse=True)
    for key, member in ("process", "pid"), ("thread", "tid"):
        rows = cairn.json("report", "--by", key, *options)["functions"]
        assert {r[member]: r["self"] for r in rows} == count(
            samples, lambda s: [getattr(s, member)])

    assert paths_of(cairn.json("tree", "--invert", *options)) == count(
        samples, lambda s: prefixes(s.stack[::-1]))
    if "--focus" not in options:
        assert paths_of(cairn.json("tree", "--merge", *options)) == count(
            samples, lambda s: prefixes((s.name, *s.stack)))

    name = samples[0].stack[0]
    callers = cairn.json("callers", name, *options)
    assert {r["name"]: r["weight"] for r in callers["callers"]} == count(
        samples, lambda s: [a for a, b in zip(s.stack, s.stack[1:]) if b == name])
    assert {r["name"]: r["weight"] for r in callers["callees"]} == count(
        samples, lambda s: [b for a, b in zip(s.stack, s.stack[1:]) if a == name])

    listed = cairn.json("samples", *options)["samples"]
    assert [(s["tid"], s["weight"], tuple(f["name"] for f in s["frames"][::-1]))
            for s in listed] == [(s.tid, s.weight, s.stack) for s in samples]


def test_the_tree_marks_forks_inlining_the_kernel_and_cut_stacks(cairn, stacks):
    assert cairn.run("tree").stdout == """\
samples: 100 in 100 samples; 5.0% of stacks cut short

 Total              Self  Function, and its callees below it
100.0%       100          all
 95.0%        95          ├ main
 70.0%        70          │ ├ parse
 50.0%        50   50.0%  │ │ ├ lex
 20.0%        20          │ │ └ parse
 20.0%        20   20.0%  │ │   lex [i]
 25.0%        25          │ └ write
 25.0%        25   25.0%  │   sys_write [into kernel]
  5.0%         5          └ [truncated]
  5.0%         5    5.0%    deep
"""


def test_callers_stand_above_and_callees_below(cairn, stacks):
    assert cairn.run("callers", "parse").stdout.split("\n", 2)[2] == """\
         Of all       Of it  Function  Module
callers   70.0%  70  100.0%    main
          20.0%  20   28.6%    parse
total     70.0%  70  100.0%  parse
self       0.0%   0    0.0%
callees   70.0%  70  100.0%    lex
          20.0%  20   28.6%    parse
"""


@pytest.mark.parametrize("options, paths", [
    ("--threshold 30", ["main", "main;parse", "main;parse;lex"]),
    ("--depth 1", ["main", "[truncated]"]),
    ("--focus parse --fold-recursion", ["parse", "parse;lex"]),
    ("--focus parse --no-inline", ["parse", "parse;lex", "parse;parse"]),
    ("--invert --threshold 60 --depth 2", ["lex", "lex;parse"]),
])
def test_the_tree_can_be_cut_down(cairn, stacks, options, paths):
    found = paths_of(cairn.json("tree", *options.split()))
    assert [";".join(path) for path in found][1:] == paths


def test_focus_merges_a_functions_descendants_from_all_callers(cairn):
    tree = cairn.json("tree", "--focus", "f", "-", input="a;f;x 1\nb;c;f;x 2\nb;x 4\n")
    assert paths_of(tree) == {(): 3, ("f",): 3, ("f", "x"): 3}


def test_a_stack_of_200_forks_is_readable_at_80_columns(cairn, folder):
    names = [f"a_function_with_a_name_of_{n:03}" for n in range(200)]
    lines = [";".join(names[:n]) + ";side 1" for n in range(1, 200)] + [";".join(names) + " 5"]
    (folder / "profile.cairn").write_text("\n".join(lines) + "\n")
    text = printed_on_terminal(cairn, "tree", "--threshold", 0, env={"NO_COLOR": "1"})
    assert max(map(len, text.splitlines())) <= 80
    assert all(name in text for name in names)


@pytest.mark.parametrize("command", ["report", "tree", "callers main", "samples", "roots"])
def test_long_and_hostile_names_fit_a_terminal_as_text(cairn, folder, command):
    (folder / "profile.cairn").write_text(f"main;{'長' * 90} 5\nmain;evil\x1b[2J 5\n")
    text = printed_on_terminal(cairn, *command.split(), env={"NO_COLOR": "1"})
    assert "\x1b" not in text and "evil\\x1b[2J" in text
    assert max(len(line) + line.count("長") for line in text.splitlines()) <= 80
    assert "長" * 90 in cairn.run(*command.split()).stdout


def test_a_terminal_gets_the_first_rows_and_a_pipe_all(cairn, folder):
    (folder / "profile.cairn").write_text("".join(f"f{n} {n}\n" for n in range(1, 101)))
    assert printed_on_terminal(cairn, "report").endswith("and 70 more; --limit 0 shows all\n")
    assert len(cairn.run("report").stdout.splitlines()) == 103
    assert [r["name"] for r in cairn.json("report", "-n", 2)["functions"]] == ["f100", "f99"]


def test_the_deepest_stack_and_the_widest_node_are_handled(cairn, folder):
    deep = ";".join(["main"] + ["ping", "pong"] * 8000) + " 7\n"
    (folder / "profile.cairn").write_text(deep + "".join(f"main;f{n} 1\n" for n in range(100000)))
    assert len(cairn.json("tree", "--focus", "ping")["nodes"]) == 16001
    assert len(cairn.json("tree", "--focus", "ping", "--fold-recursion")["nodes"]) == 3
    assert "(100,001 smaller)" in cairn.run("tree").stdout
    assert "(100,001 smaller)" in cairn.run("tree", "--invert").stdout
    assert cairn.json("callers", "ping")["function"]["total"] == 7
    assert cairn.json("roots")["pumps"] == []


def test_a_function_that_is_ambiguous_or_unknown_gets_help(cairn, stacks):
    assert "'sys_write' (25.0%), 'write' (25.0%)" in cairn.refusal("callers", "*write")
    assert "did you mean parse?" in cairn.refusal("callers", "prase")
    assert "did you mean write, sys_write?" in cairn.refusal("callers", "writ")
    assert "cairn report" in cairn.refusal("callers", "nothing_like_it")


@pytest.mark.parametrize("command", ["report", "tree", "samples", "roots"])
@pytest.mark.parametrize("options, warning", [
    ("--focus nothing", "no function matches 'nothing'"),
    ("--process 1", "no process matches '1'"),
    ("--focus lex --ignore main", "no sample matches"),
])
def test_a_selection_that_leaves_nothing_says_so(cairn, stacks, command, options, warning):
    result = cairn.run(command, *options.split())
    assert warning in result.stderr and "0 samples" in result.stdout
    assert cairn.json(command, *options.split())["samples"] in (0, [])


def test_a_selection_that_cannot_apply_is_refused(cairn, stacks):
    assert "no times" in cairn.refusal("report", "--from", "1s")
    assert "use one of samples" in cairn.refusal("report", "--event", "cycles")
    assert "not a time" in cairn.refusal("report", "--to", "noon", status=2)
    script = script_of([Sample(("main",))])
    assert "not before" in cairn.refusal("report", "-", "--from=2", "--to=1", input=script,
                                         status=2)


def test_a_marker_is_never_read_as_a_glob(cairn):
    assert cairn.json("report", "-", "--ignore", "[blocked]", input="main;b 3\n")["weight"] == 3


def test_a_recording_is_split_by_module_file_and_line(cairn, shares):
    cairn.record("--", shares, 200)

    def largest(key):
        return cairn.json("report", "--by", key)["functions"][0]

    assert largest("function")["name"] == "spin"
    assert largest("module")["name"] == "shares"
    assert largest("file")["name"].endswith("spin.h")
    assert "@" not in cairn.run("report", "--hide", "*@plt").stdout
    line = largest("line")
    assert line["function"] == "spin" and line["name"] == f"{line['file']}:{line['line']}"
    assert f"spin.h:{line['line']}" in cairn.run("samples", "--stacks").stdout


def test_functions_that_share_a_line_have_a_row_each(cairn, compiled):
    cairn.record("--", compiled("analysis/one_line.c"))
    totals = {row["name"]: row["total"] for row in cairn.json("report")["functions"]}
    rows = cairn.json("report", "--by", "line")["functions"]
    found = {r["function"]: r["total"] for r in rows if r.get("function") in ("first", "second")}
    assert found == {name: totals[name] for name in ("first", "second")}


@pytest.mark.parametrize("key", ["process", "thread"])
def test_report_joins_the_namesakes_of_a_build(cairn, key):
    text = script_of([Sample(("a",), pid, pid, name, weight) for pid, name, weight in
                      [(1, "cc1", 30), (2, "ld", 50), (3, "cc1", 40), (4, "as", 5)]])
    rows = cairn.json("report", "--by", key, "--merge", "-", input=text)["functions"]
    assert [(row["name"], row["self"], row["self_samples"]) for row in rows] == \
        [("cc1", 70, 2), ("ld", 50, 1), ("as", 5, 1)]
    assert not any("pid" in row or "tid" in row for row in rows)
    lines = cairn.run("report", "--by", key, "--merge", "-", input=text).stdout.splitlines()
    assert lines[2].split() == ["Share", "Cost", "Samples", key.title()]
    assert lines[3].split()[0] == "56.0%" and lines[3].split()[-2:] == ["2", "cc1"]
