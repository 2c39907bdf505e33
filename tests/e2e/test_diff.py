"""cairn diff: noise is rarely marked, and a planted regression comes first."""
import random
import shutil

import pytest

from support.scripted import Sample, script_of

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
