"""cairn diff with several runs a side, on generated runs. Student's t comes from a printed table
and from integrating its density."""
import json
import math
import os
import random
import shutil
import statistics

import pytest
from pytest import approx

from support.live import need_bpf
from support.machine import ROOT
from support.writers.pprof_files import FUNCTION, LOCATION, PprofFile, record
from support.writers.scripted import Sample, script_of

MS = 10**6
PROGRAM = {"score": 2000, "parse": 2500, "hash": 1500, "sort": 1200, "look_up": 2000,
           **{f"small{i}": 20 for i in range(40)}}
# Two-sided, at 1%, by degrees of freedom.
CRITICAL_T = {1: 63.657, 2: 9.925, 3: 5.841, 4: 4.604, 7: 3.499, 8: 3.355, 18: 2.878, 30: 2.750}


def tails(t, degrees):
    """By Simpson's rule."""
    def density(x):
        scale = math.exp(math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2))
        return scale / math.sqrt(degrees * math.pi) * (1 + x * x / degrees) ** (-(degrees + 1) / 2)
    steps = 4000
    width = abs(t) / steps
    inner = sum((4 if i % 2 else 2) * density(i * width) for i in range(1, steps))
    return 1 - 2 * width / 3 * (density(0) + inner + density(abs(t)))


def standard_error(old, new):
    squares = sum((x - statistics.mean(side)) ** 2 for side in (old, new) for x in side)
    return math.sqrt(squares / (len(old) + len(new) - 2) * (1 / len(old) + 1 / len(new)))


def folded(costs):
    return "".join(f"main;{name} {cost}\n" for name, cost in costs.items() if cost > 0).encode()


def operands(cairn, old, new, encode=folded):
    names = [f"old{i}" for i in range(len(old))], [f"new{i}" for i in range(len(new))]
    for name, run in zip([*names[0], *names[1]], [*old, *new]):
        (cairn.folder / name).write_bytes(encode(run))
    return [*names[0], "--vs", *names[1]]


def gated(cairn, *arguments, above=2):
    """The answer, whose verdict must agree with the exit status and the message."""
    result = cairn.run("diff", *arguments, "--json", "--fail-above", above, status=None)
    answer = json.loads(result.stdout)
    assert result.returncode == {"pass": 0, "fail": 1}[answer["gate"]["verdict"]]
    assert (answer["gate"]["reason"] in result.stderr) == bool(result.returncode)
    return answer


def marked(answer):
    return [row["name"] for row in answer["functions"] if row["significant"]]


def noisy_run(chance, speed=1.0, **factors):
    """The machine's speed varies by a tenth, and that of `look_up` by a third besides."""
    speed *= chance.lognormvariate(0, 0.1)
    factors = {"look_up": chance.lognormvariate(0, 0.3), **factors}
    means = {name: cost * speed * factors.get(name, 1) for name, cost in PROGRAM.items()}
    return {name: round(chance.gauss(mean, mean**0.5)) for name, mean in means.items()}


@pytest.mark.parametrize("counts", [(1, 2), (2, 2), (2, 3), (3, 3), (5, 4), (5, 5), (10, 10),
                                    (30, 2)])
def test_the_whole_has_students_interval(cairn, counts):
    chance = random.Random(str(counts))
    old, new = ([round(chance.gauss(mean, 3000)) for _ in range(count)]
                for mean, count in zip((20000, 24000), counts))
    answer = cairn.json("diff", *operands(cairn, old, new, lambda cost: folded({"f": cost})))
    change, error = statistics.mean(new) - statistics.mean(old), standard_error(old, new)
    degrees = sum(counts) - 2
    low, high = answer["interval"]
    assert (low + high) / 2 == approx(change) == answer["change"]
    assert (high - low) / 2 == approx(CRITICAL_T[degrees] * error, rel=2e-4)
    assert answer["p_value"] == approx(tails(change / error, degrees), abs=1e-8)
    assert [run["weight"] for run in answer["old"]["runs"]] == old
    assert answer["new"]["weight"] == approx(statistics.mean(new))
    assert answer["new"]["samples"] == sum(new)


def measured(event, unit):
    def encode(costs):
        file = PprofFile((event, unit))
        for name, cost in costs.items():
            file.sample(["main", *name.split(";")], cost)
        return bytes(file)
    return encode


heap = measured("inuse_space", "bytes")


def test_rows_divide_the_rate_of_false_alarms_by_their_costs(cairn):
    chance = random.Random(1)
    sides = [[{name: round(chance.gauss(mean, mean / 20)) for name, mean in means.items()}
              for _ in range(5)]
             for means in ({"a": 9e6, "b": 2e6, "c": 1e5}, {"a": 9.9e6, "b": 2.6e6, "c": 1.2e5})]
    whole = sum(sum(run.values()) for side in sides for run in side)
    rows = cairn.json("diff", *operands(cairn, *sides, heap))["functions"]
    assert len(rows) == 4
    for row in (row for row in rows if row["name"] != "main"):
        old, new = ([run[row["name"]] for run in side] for side in sides)
        part, error = (sum(old) + sum(new)) / whole, standard_error(old, new)
        assert row["excess"] == approx(statistics.mean(new) - statistics.mean(old))
        assert row["p_value"] == approx(min(tails(row["excess"] / error, 8) / part, 1), rel=1e-4)
        assert tails((row["interval"][1] - row["excess"]) / error, 8) == approx(0.01 * part, 1e-4)
        assert row["significant"] == (row["interval"][0] > 0)


def test_runs_that_are_alike_by_chance_prove_no_more_than_their_samples(cairn):
    answer = gated(cairn, *operands(cairn, [{"a": 30, "b": 50}] * 3, [{"a": 40, "b": 50}] * 3))
    error = math.sqrt(80 / 3 + 90 / 3 + 0.8**2)
    assert answer["interval"][1] == approx(10 + 2.5758 * error, rel=1e-4)
    assert answer["gate"]["verdict"] == "pass" and not marked(answer)
    assert "leave room for growth of 36.9%" in answer["gate"]["reason"]


@pytest.mark.parametrize("old, new, fails", [
    ([53], [113, 86], True), ([53, 47], [113], True), ([53, 47], [113, 86], True),
    ([50, 51, 49, 50, 52], [100, 102, 99, 101, 900], True),
    ([53], [113, 75], False), ([53, 47], [70, 75], False)])
def test_gross_growth_fails_though_runs_are_few_or_one_is_an_outlier(cairn, old, new, fails):
    runs = operands(cairn, old, new, lambda cost: folded(dict.fromkeys("abcde", 20 * cost)))
    answer = gated(cairn, *runs)
    assert not answer["significant"] and (answer["gate"]["verdict"] == "fail") == fails
    assert ("far above every old one" in answer["gate"]["reason"]) == fails
    text = cairn.run("diff", *runs, "--fail-above", 2, status=int(fails)).stdout
    assert ("these runs leave room for growth" in text) != fails


@pytest.mark.parametrize("scale, cause", [(100, "a grew by"), (1, "nothing grew")])
def test_gross_growth_of_a_row_must_be_beyond_sampling_noise(cairn, scale, cause):
    old, *new = ({"a": cost * scale, **dict.fromkeys("bcde", 10 * scale)} for cost in (4, 12, 14))
    answer = gated(cairn, *operands(cairn, [old], new))
    assert not marked(answer) and answer["gate"]["reason"].startswith(cause)


def test_a_lone_run_with_few_samples_by_chance_is_not_taken_for_exact(cairn):
    old, new = ({"a": cost, "b": 12, "c": 12, "d": 12} for cost in (2, 12))
    assert gated(cairn, *operands(cairn, [old], [new] * 2))["gate"]["verdict"] == "pass"


@pytest.mark.parametrize("counts", [(2, 3), (5, 5)])
def test_a_program_against_itself_seldom_fails_however_its_runs_vary(cairn, counts):
    chance = random.Random(2)
    answers = [gated(cairn, *operands(cairn, *([noisy_run(chance) for _ in range(count)]
                                               for count in counts)), above=0) for _ in range(50)]
    assert sum(answer["gate"]["verdict"] == "fail" for answer in answers) <= 1
    assert sum(bool(marked(answer)) for answer in answers) <= 2


@pytest.mark.parametrize("speed", [0.7, 1, 1.4])
def test_a_slower_function_comes_first_though_the_machine_drifts(cairn, speed):
    chance = random.Random(speed)
    first = covered = 0
    for _ in range(20):
        answer = gated(cairn, *operands(cairn, [noisy_run(chance) for _ in range(5)],
                                        [noisy_run(chance, speed, score=1.2) for _ in range(5)]))
        first += marked(answer)[:1] == ["score"] and "score grew" in answer["gate"]["reason"]
        row = next(row for row in answer["functions"] if row["name"] == "score")
        covered += row["interval"][0] < row["new"]["self"] * (1 - 1 / 1.2) < row["interval"][1]
    assert first >= 19 and covered >= 19


def test_growth_that_all_share_fails_unless_only_shares_count(cairn):
    chance = random.Random(3)
    runs = operands(cairn, *([noisy_run(chance, speed) for _ in range(5)] for speed in (1, 2)))
    assert gated(cairn, *runs)["gate"]["reason"].startswith("the total grew by")
    assert gated(cairn, *runs, "--shares-only")["gate"] == {
        "verdict": "pass", "fail_above": 2, "shares_only": True,
        "reason": "nothing grew beyond noise and by more than --fail-above 2%"}


@pytest.mark.parametrize("lengths", [(1, 1, 1, 1, 1, 1), (1, 3, 2, 0.4, 0.6, 0.5)])
def test_shares_alone_find_growth_in_runs_of_any_lengths(cairn, lengths):
    runs = [{"big": round(cost * length), "small": round(4000 * length)}
            for cost, length in zip([16000] * 3 + [20000] * 3, lengths)]
    answer = gated(cairn, *operands(cairn, runs[:3], runs[3:]), "--shares-only")
    assert answer["gate"]["reason"].startswith("big grew by 20.0%")


def test_one_run_a_side_is_what_two_operands_are(cairn):
    operands(cairn, [PROGRAM], [{**PROGRAM, "score": 3000}])
    answer = gated(cairn, "old0", "new0")
    assert answer == gated(cairn, "old0", "--vs", "new0") and "interval" not in answer
    assert "gate" not in cairn.json("diff", "old0", "new0")


def test_a_folder_holds_runs_that_are_not_summed(cairn, folder):
    chance = random.Random(4)
    for side, count in ("two", 2), ("three", 3):
        (folder / side).mkdir()
        for i in range(count):
            (folder / "run").write_bytes(folded(
                {name: cost + chance.randrange(9) for name, cost in PROGRAM.items()}))
            cairn.run("export", "-o", f"{side}/{i}.cairn", "run")
    for between in [], ["--vs"]:
        answer = gated(cairn, "two", *between, "three/")
        assert answer["gate"]["verdict"] == "pass" and abs(answer["change"]) < 100
        assert [run["name"] for run in answer["new"]["runs"]] == [f"three/{i}.cairn" for i in "012"]
    assert "two/0.cairn" in cairn.refusal("diff", "two", "three", "-o", "two/0.cairn")
    os.mkfifo(folder / "pipe")
    (folder / "two/2.cairn").symlink_to("../pipe")
    assert "no regular file" in cairn.refusal("diff", "two", "three")


def test_a_folder_of_intervals_is_one_run(cairn, folder):
    (folder / "day").mkdir()
    interval = ROOT / "tests/fixtures/version-1-interval.cairn"
    for second in "00", "10":
        shutil.copy(interval, folder / f"day/20250301T1430{second}.000Z_10s.cairn")
    answer = cairn.json("diff", interval, "day")
    assert answer["new"]["runs"] == [{"name": "day", "weight": 2 * answer["old"]["weight"]}]


@pytest.mark.parametrize("starts, warns", [((1, 2, 3, 4), True), ((1, 3, 2, 4), False)])
def test_runs_that_did_not_take_turns_get_a_warning(cairn, starts, warns):
    def encode(start):
        return bytes(PprofFile(("samples", "count")).sample(["f"], 50).add(9, start * 10**17))
    stderr = cairn.run("diff", *operands(cairn, starts[:2], starts[2:], encode)).stderr
    assert ("record them in turns" in stderr) == warns


def test_an_empty_run_fails_the_gate_and_a_shared_warning_comes_once(cairn):
    runs = operands(cairn, [PROGRAM] * 2, [PROGRAM, {"parse": 5}, {"hash": 5}])
    assert gated(cairn, *runs, "--focus", "score")["gate"]["reason"].startswith("new1 has no samp")
    assert cairn.run("diff", *runs, "--hide", "zzzzzz").stderr.count("no function matches") == 1


@pytest.mark.parametrize("words, cause", [
    ("--vs a b", "each side"), ("a b --vs", "each side"), ("a --vs b --vs c", "twice"),
    ("a b c", "--vs NEW..."), ("- a --vs -", "standard input"),
    ("a b --json --markdown", "exclude"), ("a b --by span -e x", "--event")])
def test_a_wrong_call_is_explained(cairn, words, cause):
    assert cause in cairn.refusal("diff", *words.split(), status=2)


def test_a_run_of_another_event_is_refused_by_name(cairn, folder):
    runs = operands(cairn, [PROGRAM] * 2, [PROGRAM] * 2)
    (folder / "new1").write_bytes(heap({"f": 5}))
    assert "new1 inuse_space (bytes)" in cairn.refusal("diff", *runs)


def self_costs(answer):
    return {row["name"]: (row["old"]["self"], row["new"]["self"]) for row in answer["functions"]}


def test_modules_match_across_versions_and_a_renamed_program(cairn):
    def encode(run):
        program, library, copying = run
        stacks = [("main", f"f{i % 4}") for i in range(800)] + [("main", "c_copy")] * copying
        text = script_of([Sample(stack) for stack in stacks])
        return text.replace("/app", program).replace("libc.so.6", library).encode()
    runs = operands(cairn, [("/one", "libc.so.6", 100)] * 2, [("/two", "libc.so.7", 300)] * 2,
                    encode)
    answer = gated(cairn, *runs, "--by", "module")
    assert self_costs(answer) == {"libc.so": (100000, 300000), "two": (800000, 800000)}
    assert marked(answer) == ["libc.so"] and answer["by"] == "module"
    assert answer["gate"]["reason"].startswith("libc.so grew by 22.2%")


@pytest.mark.parametrize("count", [1, 3])
def test_lines_match_though_their_function_has_moved(cairn, count):
    def encode(run):
        start, costs = run
        file = PprofFile(("samples", "count"))
        file.add(FUNCTION, record(1, file.string("work"), 0, file.string("src/a.c"), start))
        for offset, cost in enumerate(costs, 1):
            file.add(LOCATION, record(offset, 0, 0, record(1, start + offset)))
            file.add(2, record([offset], [cost]))
        return bytes(file.sample([], 1))
    runs = operands(cairn, [(10, [900, 500, 700])] * count, [(41, [900, 990, 700])] * count, encode)
    answer = gated(cairn, *runs, "--by", "line")
    assert self_costs(answer).items() >= {"src/a.c:42": (900, 900), "src/a.c:43": (500, 990),
                                          "src/a.c:44": (700, 700)}.items()
    assert answer["functions"][0].items() >= {"function": "work", "line": 43}.items()
    assert answer["gate"]["reason"].startswith("src/a.c:43 grew")


def test_a_handler_that_any_run_finds_is_a_root_in_all(cairn):
    def encode(turn):
        stacks = [("main", "loop", handler, "copy") for handler in turn] * 100
        return script_of([Sample(stack) for stack in stacks]).encode()
    runs = operands(cairn, [["get", "put", "list"], ["get"]],
                    [["get", "put", "list", "put"]] * 2, encode)
    assert self_costs(cairn.json("diff", *runs, "--by", "root")) == {
        "get": (100000, 100000), "put": (50000, 200000), "list": (50000, 100000)}


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("new, cause", [
    ({"a": 100, "b": 100, "c": 200}, None), ({}, None),
    ({"a": 290, "b": 290, "c": 20}, "a grew by 15.0%"), ({"a": 200, "b": 200, "c": 260}, "c grew")])
def test_the_heap_has_no_drift_and_may_be_empty(cairn, count, new, cause):
    old = {"a": 200, "b": 200, "c": 200}
    sides = ({"d": 0, **{f"{site};runtime.mallocgc": size << 20 for site, size in run.items()}}
             for run in (old, new))
    runs = operands(cairn, *([run] * count for run in sides), heap)
    gate = gated(cairn, *runs, "--by", "site")["gate"]
    assert gate["reason"].replace("b grew", "a grew").startswith(cause or "nothing grew")


def test_a_first_leak_fails_the_gate(cairn):
    runs = operands(cairn, [{"a": 0}] * 2, [{"a": 4096}] * 2, heap)
    assert gated(cairn, *runs)["gate"]["reason"].startswith("a grew, from an old total of nothing")


def spans(lengths):
    file = PprofFile(("samples", "count"), ("spans", "nanoseconds"))
    for name, all_ms in lengths.items():
        for ms in all_ms:
            file.sample([name], 1, round(ms * MS))
    return bytes(file)


@pytest.mark.parametrize("count, calls", [(1, 400), (4, 2)])
def test_spans_are_judged_by_their_lengths_and_not_their_number(cairn, count, calls):
    chance = random.Random(5)

    def side(**kinds):
        return [{name: [chance.gauss(ms, ms / 50) for _ in range(calls * times)]
                 for name, (ms, times) in kinds.items()} for _ in range(count)]
    old = side(get=(1, 2), put=(30, 2))
    busier = operands(cairn, old, side(get=(1, 1), put=(30, 4), added=(9, 1)), spans)
    assert gated(cairn, *busier, "--by", "span")["gate"]["verdict"] == "pass"
    slower = operands(cairn, old, side(get=(1.5, 1), put=(30, 2)), spans)
    answer = gated(cairn, *slower, "--by", "span", above=40)
    assert marked(answer) == ["get"] and answer["gate"]["reason"].startswith("get takes ")
    assert self_costs(answer)["get"] == approx((MS, 1.5 * MS), rel=0.03)
    assert gated(cairn, *slower, "--by", "span", above=60)["gate"]["verdict"] == "pass"


def test_totals_of_spans_have_no_tail(cairn):
    runs = operands(cairn, *[[{"get": [1] * 200}] * 2] * 2, spans)
    assert self_costs(cairn.json("diff", *runs, "--by", "span")).keys() == {"get"}


@pytest.mark.parametrize("calls, verdict", [(1, "pass"), (50, "fail")])
def test_few_runs_show_gross_growth_only_with_many_spans(cairn, calls, verdict):
    old, *new = ({"get": [ms] * calls} for ms in (1, 3, 4))
    answer = gated(cairn, *operands(cairn, [old], new, spans), "--by", "span")
    assert answer["gate"]["verdict"] == verdict
    assert answer["gate"]["reason"].endswith("% in a span") == (verdict == "pass")


def test_a_run_without_some_span_tells_nothing_of_its_length(cairn):
    both = {"get": [1], "rare": [8]}
    runs = operands(cairn, [both, {"get": [1]}], [both] * 2, spans)
    answer = cairn.json("diff", *runs, "--by", "span")
    assert self_costs(answer)["rare"] == (8 * MS, 8 * MS)


def test_a_wait_belongs_to_the_function_that_blocked(cairn):
    def run(locked):
        return {"lock;[blocked]": locked * MS, "read;[blocked]": 40 * MS,
                "lock;[waiting for CPU]": 2 * MS, "sum;[waiting for CPU]": 3 * MS}
    runs = operands(cairn, [run(10), run(11), run(12)], [run(30), run(31), run(32)],
                    measured("waiting", "nanoseconds"))
    answer = gated(cairn, *runs, "--by", "wait")
    assert self_costs(answer) == {"lock": (11 * MS, 31 * MS), "read": (40 * MS, 40 * MS),
                                  "[waiting for CPU]": (5 * MS, 5 * MS)}
    assert answer["gate"]["reason"].startswith("lock grew by 35.7%")


def test_one_timed_wait_a_run_is_enough(cairn):
    need_bpf(cairn)
    for name, seconds in ("short", 0.01), ("long", 1):
        cairn.record("--wall", "-o", name, "sleep", seconds)
    answer = gated(cairn, "short", "short", "--vs", "long", "long", "--by", "wait", above=10)
    assert answer["gate"]["verdict"] == "fail" and answer["new"]["event"] == "waiting"
    first = answer["functions"][0]
    assert first["significant"] and first["new"]["self"] > 900 * MS
    assert first["name"] != "[blocked]"


def test_markdown_keeps_names_as_text(cairn):
    name = "operator|(`a`,<b>)@c"
    runs = operands(cairn, [{name: 1000, "x": 2000, "y": 2000}] * 3,
                    [{name: 2000, "x": 2000, "y": 2000}] * 3)
    lines = cairn.run("diff", *runs, "--markdown", "--fail-above", 5, status=1).stdout.splitlines()
    assert lines[0].startswith(f"**Failed:** `` {name} `` grew by 20.0% of the old total")
    assert "- Old `samples`: 5,000 a run; 15,000 samples in 3 runs" in lines
    # Three elevenths of 1% lie beyond 3.00 sigma, and sigma is the root of 1000 + 10 ** 2.
    table = [line for line in lines if line.startswith("|")]
    assert table[:3] == [
        "|  | Old | New | Change | Interval | Function |", "|---|--:|--:|--:|--:|---|",
        "| * | 1,000 | 2,000 | +100.0% | +90.1% to +109.9% | `` operator\\|(`a`,<b>)@c `` |"]
    assert len(table) == 5
