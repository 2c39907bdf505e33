"""cairn diff: noise is rarely marked, and a planted regression comes first."""
import json
import random
import shutil

import pytest

from support.page import facts_of
from support.writers.pprof_files import PprofFile
from support.writers.scripted import Sample, script_of

SHARES = {f"f{rank}": 1 / rank for rank in range(1, 201)}


def write(path, counts):
    path.write_text("".join(f"main;{name} {count}\n" for name, count in counts.items() if count))


def draw(chance, costs, samples):
    """Each function's samples are Poisson's, with `samples` to the whole of SHARES."""
    def poisson(mean):
        if mean > 50:
            return round(chance.gauss(mean, mean ** 0.5))
        count, elapsed = 0, chance.expovariate(1)
        while elapsed < mean:
            count, elapsed = count + 1, elapsed + chance.expovariate(1)
        return count
    rate = samples / sum(SHARES.values())
    return {name: poisson(cost * rate) for name, cost in costs.items()}


def compare(cairn, old, new, *options):
    write(cairn.folder / "old", old)
    write(cairn.folder / "new", new)
    return cairn.json("diff", "old", "new", *options)


def marked(answer):
    return [row["name"] for row in answer["functions"] if row["significant"]]


def test_two_runs_of_one_program_rarely_mark_anything(cairn):
    chance = random.Random(1)
    alarms = 0
    for _ in range(100):
        samples = chance.choice([300, 3000, 30000])
        speed = chance.choice([0.2, 0.9, 1, 1.1, 3])
        alarms += bool(marked(compare(cairn, draw(chance, SHARES, samples),
                                      draw(chance, SHARES, samples * speed))))
    assert alarms <= 3


@pytest.mark.parametrize("speed", [0.85, 1, 1.2])
@pytest.mark.parametrize("name", ["f1", "f2", "f5"])
def test_a_function_that_is_10_percent_slower_is_named_first_and_alone(cairn, name, speed):
    chance = random.Random(f"{name} {speed}")
    slower = {**SHARES, name: SHARES[name] * 1.1}
    answer = compare(cairn, draw(chance, SHARES, 500000), draw(chance, slower, 500000 * speed))
    assert marked(answer) == [name] and answer["functions"][0]["name"] == name
    assert answer["drift"] == pytest.approx(speed, rel=0.02)


@pytest.mark.parametrize("old", [{"big": 80000, "small": 20000}, {"big": 5000}])
def test_a_function_that_is_most_of_the_program_does_not_hide_its_own_growth(cairn, old):
    first = compare(cairn, old, {**old, "big": old["big"] * 11 // 10})["functions"][0]
    assert first["name"] == "big" and first["excess"] == pytest.approx(old["big"] / 10)


def test_the_figures_are_the_profiles_own(cairn):
    answer = compare(cairn, {"a": 300, "b": 100, "gone": 100}, {"a": 300, "b": 600, "fresh": 100})
    rows = {row["name"]: row for row in answer["functions"]}
    assert rows["b"]["old"] == {"self": 100, "total": 100, "share": 0.2}
    assert (rows["b"]["change"], rows["b"]["share_change"]) == (500, pytest.approx(0.4))
    assert (rows["main"]["new"]["total"], answer["change"]) == (1000, 500)
    assert marked(answer)[0] == "b" and set(marked(answer)) == {"b", "gone", "fresh"}
    assert "*    +500  +500.0%  20.0%  60.0%   +40.0  b\n" in cairn.run("diff", "old", "new").stdout


def test_growth_that_is_spread_over_callees_shows_in_the_totals(cairn):
    old = {**{f"x;f{n}": 20 for n in range(100)}, "y": 5000}
    new = {**{f"x;f{n}": 26 for n in range(100)}, "y": 5000}
    assert compare(cairn, old, new, "--total")["functions"][0]["name"] == "x"


def test_interrupts_that_follow_the_machines_load_are_not_marked(cairn):
    old = {"work": 20000, "irq_[k]": 60, "helper": 60}
    assert marked(compare(cairn, old, {**old, "irq_[k]": 220, "helper": 220})) == ["helper"]
    assert marked(compare(cairn, old, {**old, "irq_[k]": 900})) == ["irq"]


def test_a_few_heavy_samples_do_not_pass_for_many(cairn, folder):
    light = [Sample(("main", "a")), Sample(("main", "b"))] * 500
    (folder / "old").write_text(script_of(light))
    (folder / "new").write_text(script_of(light + [Sample(("main", "a"), weight=10 ** 6)]))
    assert marked(cairn.json("diff", "old", "new")) == []


@pytest.mark.parametrize("new, options, cause", [
    ({"a": 5000, "b": 3000, "c": 3000}, "5", "c grew by 10.0%"),
    ({"a": 5000, "b": 3000, "c": 3000}, "15%", None),
    ({"a": 5000, "b": 3000, "c": 1000}, "0", None),
    ({"a": 5050, "b": 2950, "c": 2080}, "0", None),
    ({"a": 7500, "b": 4500, "c": 3000}, "5", "the total grew by 50.0%"),
    ({"a": 7500, "b": 4500, "c": 3000}, "5 --shares-only", None),
    ({"a": 5000, "b": 3000, "c": 2000}, "5 --focus absent", "no samples"),
])
def test_the_gate_fails_on_real_growth_only(cairn, folder, new, options, cause):
    write(folder / "old", {"a": 5000, "b": 3000, "c": 2000})
    write(folder / "new", new)
    result = cairn.run("diff", "old", "new", "--fail-above", *options.split(),
                       status=1 if cause else 0)
    assert cause in result.stderr if cause else result.stderr == ""


def verdict(cairn, old, new, *options):
    """The marked functions, and the status of the gate on shares."""
    write(cairn.folder / "old", old)
    write(cairn.folder / "new", new)
    result = cairn.run("diff", "old", "new", "--json", "--shares-only", "--fail-above", 5, *options,
                       status=None)
    return set(marked(json.loads(result.stdout))), result.returncode


def stretched(counts, factor):
    return {name: round(count * factor) for name, count in counts.items()}


@pytest.mark.parametrize("length", [0.1, 0.5, 0.75, 0.9, 1, 1.3, 2, 7.77, 1000])
def test_a_shorter_or_longer_run_hides_no_regression(cairn, length):
    old = {"encode": 28000, "parse": 43000, "hash": 29000}
    assert verdict(cairn, old, stretched({**old, "encode": 37240}, length)) == ({"encode"}, 1)
    assert verdict(cairn, old, stretched({**old, "encode": 18000}, length)) == ({"encode"}, 0)
    assert verdict(cairn, old, stretched(old, length)) == (set(), 0)


@pytest.mark.parametrize("seed", range(40))
def test_the_verdict_on_shares_is_the_same_whatever_the_runs_lengths(cairn, seed):
    chance = random.Random(seed)
    costs = [chance.choice([1, 1, 2, 3, 12]) for _ in range(chance.randint(2, 8))]
    old = {f"f{i}": 20000 * cost // sum(costs) for i, cost in enumerate(costs)}
    changed = chance.sample(sorted(old), chance.choice([1, 1, 2]))
    new = {**old, **{name: round(old[name] * chance.choice([0.4, 2.5])) for name in changed}}
    options = chance.choice([[], [], ["--total"]])
    marks, status = verdict(cairn, old, new, *options)
    for _ in range(4):
        lengths = chance.uniform(0.7, 3), chance.uniform(0.7, 3)
        again = verdict(cairn, stretched(old, lengths[0]), stretched(new, lengths[1]), *options)
        assert again == (marks, status), lengths
    if len(old) > 2 and len(changed) == 1:
        assert marks == set(changed)
        assert status == (new[changed[0]] - old[changed[0]] > 0.05 * sum(old.values()))


@pytest.mark.parametrize("seed", range(20))
def test_the_gate_on_sampled_runs_follows_the_program_and_not_their_lengths(cairn, seed):
    chance = random.Random(seed)
    name = chance.choice(["f1", "f2", "f9", "f90"])
    slower = {**SHARES, name: SHARES[name] + 0.1 * sum(SHARES.values())}
    faster = {**SHARES, name: SHARES[name] / 3}
    for new, status in (slower, 1), (SHARES, 0), (faster, 0):
        old_samples, new_samples = (10000 * 10 ** chance.uniform(0, 1.5) for _ in range(2))
        assert verdict(cairn, draw(chance, SHARES, old_samples),
                       draw(chance, new, new_samples))[1] == status


@pytest.mark.parametrize("length", [0.3, 1, 3])
def test_of_two_functions_shares_cannot_tell_which_changed(cairn, length):
    new = stretched({"big": 8000, "small": 1000}, length)
    assert verdict(cairn, {"big": 8000, "small": 2000}, new) == ({"big", "small"}, 1)


@pytest.mark.parametrize("old, new", [((8000, 2000), (8000, 1000)), ((8000, 2000), (4000, 2000)),
                                      ((9800, 200), (980, 200))])
def test_runs_of_one_length_tell_an_improvement_from_the_others_growth(cairn, old, new):
    compare(cairn, dict(zip("ab", old)), dict(zip("ab", new)))
    cairn.run("diff", "old", "new", "--fail-above", 5)


def without_counts(chance, cairn, name, costs, form):
    if form == "pprof":
        file = PprofFile(("time", "count"))
        for function, cost in costs.items():
            file.sample(["main", function], cost)
        (cairn.folder / name).write_bytes(bytes(file))
        return
    spell = {"round": int, "fractions": lambda cost: cost / 200000 + 1 / 64}.get(
        form, lambda cost: cost + chance.randrange(3))
    write(cairn.folder / name, {function: spell(cost) for function, cost in costs.items()})
    if form == "exported":
        cairn.run("export", "-f", chance.choice(["pprof", "cairn"]), "-o", "copy", name)
        (cairn.folder / "copy").rename(cairn.folder / name)


@pytest.mark.parametrize("form", ["large", "round", "fractions", "pprof", "exported"])
@pytest.mark.parametrize("seed", range(5))
def test_noise_excuses_nothing_where_the_number_of_samples_is_unknown(cairn, form, seed):
    chance = random.Random(f"{form} {seed}")
    old = {f"f{i}": chance.randint(20, 60) * 100000 for i in range(chance.randint(3, 6))}
    growth = chance.randint(3, 40) * 100000
    without_counts(chance, cairn, "old", old, form)
    without_counts(chance, cairn, "new", {**old, "f1": old["f1"] + growth}, form)
    answer = json.loads(cairn.run("diff", "old", "new", "--json").stdout)
    assert answer["significant"] and marked(answer) == ["f1"]
    percent = 100 * growth / sum(old.values())
    for options in [], ["--shares-only"]:
        failed = cairn.run("diff", "old", "new", "--fail-above", f"{percent * 0.95:.4f}", *options,
                           status=1)
        assert "f1 grew" in failed.stderr and "sampling noise" not in failed.stdout
        cairn.run("diff", "old", "new", "--fail-above", f"{percent * 1.05:.4f}", *options)
    cairn.run("diff", "old", "old", "--fail-above", 0)


def test_two_large_numbers_are_not_taken_for_two_samples(cairn, folder):
    write(folder / "old", {"a": 300000, "b": 200001})
    write(folder / "new", {"a": 900000, "b": 200001})
    assert "a grew by 120" in cairn.run("diff", "old", "new", "--fail-above", 5, status=1).stderr


def with_exact_cost(cairn, name, samples, exact_ms):
    file = PprofFile(("samples", "count"), ("cpu", "nanoseconds"))
    file.sample(["work"], samples, samples * 10 ** 6).sample(["counted"], 0, exact_ms * 10 ** 6)
    (cairn.folder / name).write_bytes(bytes(file))


@pytest.mark.parametrize("old, new, status", [
    ((1000, 0), (1000, 1400), 1), ((1000, 50), (1000, 200), 1), ((100, 1), (100, 16), 1),
    ((0, 10), (0, 12), 1), ((0, 10), (0, 10), 0), ((1000, 500), (1000, 520), 0),
    ((20, 0), (26, 0), 0), ((20, 10), (26, 10), 0),
])
def test_cost_that_was_counted_and_not_sampled_is_no_noise(cairn, old, new, status):
    with_exact_cost(cairn, "old", *old)
    with_exact_cost(cairn, "new", *new)
    result = cairn.run("diff", "old", "new", "--fail-above", 10, "--json", status=status)
    answer = json.loads(result.stdout)
    assert (answer["old"]["samples"], answer["new"]["samples"]) == (old[0], new[0])
    assert all(0 <= row["p_value"] <= 1 for row in [answer, *answer["functions"]])


@pytest.mark.parametrize("length", [0.75, 1, 1000])
def test_the_page_has_the_verdicts_of_the_table(cairn, length):
    old = {"encode": 28000, "parse": 43000, "hash": 29000}
    compare(cairn, old, stretched({**old, "encode": 37240}, length))
    changes = json.loads(facts_of(cairn.run("diff", "old", "new", "-o", "-").stdout))["changes"]
    assert len(changes["self"]) == 1 and changes["drift"] == pytest.approx(length)


def test_a_page_is_written_even_when_the_gate_fails(cairn, folder):
    compare(cairn, {"a": 5000, "b": 5000}, {"a": 5000, "b": 9000})
    cairn.run("diff", "old", "new", "-o", "page.html", "--title", "Two builds", "--fail-above", 5,
              status=1)
    assert (folder / "page.html").read_text().startswith("<!doctype html>")


def test_different_units_are_refused(cairn, folder):
    write(folder / "old", {"a": 1})
    (folder / "new").write_text(script_of([Sample(("main", "a"))]))
    assert "count" in cairn.refusal("diff", "old", "new")
    assert "OLD NEW" in cairn.refusal("diff", "old", status=2)


@pytest.mark.slow
@pytest.mark.unsanitized
def test_real_recordings_of_two_builds(cairn, folder, compiled):
    first = compiled("analysis/steps.c")
    second = shutil.copy(compiled("analysis/steps.c", "-O1", "-no-pie"), folder / "renamed")
    # 35% of `encode` is a tenth of the program.
    for name, command in ("old", [first]), ("same", [second]), ("slow", [second, 35]):
        cairn.record("-F", 9999, "-o", name, "--", *command)
    steps = {"parse", "encode", "compress", "send_off"}
    # The clock's cost is the machine's to vary, so it is charged to the steps.
    own = ["--no-kernel", "--hide", "*clock_gettime*", "--no-inline"]
    assert not steps & set(marked(cairn.json("diff", "old", "same", *own)))
    assert marked(cairn.json("diff", "old", "slow", *own))[0] == "encode"
