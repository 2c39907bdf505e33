"""The JSON of the Firefox Profiler, samply, speedscope and V8."""
import copy
import gzip
import json
import random
import shutil
import subprocess
from collections import Counter

import pytest

from support.binaries import build_id, functions
from support.corpus import each_corpus_file
from support.machine import ROOT, need_conda_program, need_program
from support.program import parse_folded
from support.writers import json_profiles as made_up
from support.writers.perf_data import USER, PerfData
from support.writers.scripted import Sample, script_of

RECORDING = script_of(Sample(("main", name, "k_read"), tid)
                      for tid, name in [(100, "get"), (100, "get"), (101, "put")] * 3).encode()
PROFILES = {"firefox": made_up.processed(49), "gecko": made_up.gecko(),
            "speedscope": made_up.speedscope(), "v8": made_up.cpuprofile()}
each_profile = pytest.mark.parametrize("kind", PROFILES)
each_export = pytest.mark.parametrize("kind", ["firefox", "speedscope"])
TWO_EVENTS = "".join(f"{thread} 7/{tid} 5.00{tid}: {weight} {event}:\n\t10 f (/a)\n\n"
                     for thread, tid, weight, event in [("a", 7, 2**53 + 1, "cycles"),
                                                        ("b", 8, 500, "instructions")])


def weights(cairn, profile, *options):
    return parse_folded(cairn.run("export", *options, "-", input=json.dumps(profile)).stdout)


def samples(cairn, profile):
    return cairn.json("samples", "-", input=json.dumps(profile))["samples"]


def events(cairn, *arguments, **options):
    return {event["name"]: (event["samples"], event["weight"])
            for event in cairn.json("info", *arguments, **options)["events"]}


@each_corpus_file("json/*")
def test_corpus_file_gives_its_totals(cairn, entry):
    (count, weight), = events(cairn, entry.path).values()
    found = {"samples": count, "seconds": weight / 1e9, "total": weight}
    expected = {name: entry.figures(name)[0] for name in found if entry.figures(name)}
    assert expected and expected.items() <= found.items()


@pytest.mark.parametrize("version", [49, 50, 56, 58, 60, 66, 70])
def test_each_layout_of_the_processed_format(cairn, version):
    profile = made_up.processed(version)
    assert weights(cairn, profile) == {
        ("app", "main", "step_[i]"): 3, ("app", "main", "render_[j]"): 2, ("app", "[no stack]"): 1,
        ("app", "main", "step_[i]", "libz.so+0x1a40", "read_[k]"): 1}
    rows = samples(cairn, profile)
    assert [(row["time_ns"], row["count"], row["pid"], row["tid"]) for row in rows] == [
        (0, 3, 7, 8), (1_000_000, 2, 7, 8), (2_500_000, 1, 7, 8), (3_500_000, 1, 7, 8)]
    assert [(frame["file"], frame["line"]) for frame in rows[0]["frames"]] == [
        ("app.c", 6), ("app.c", 2)]


def test_a_later_version_is_read_with_a_warning(cairn):
    assert "version 99" in cairn.run("info", "-", input=json.dumps(made_up.processed(99))).stderr


def test_allocations_are_an_event(cairn):
    profile = made_up.processed(49)
    profile["threads"][0]["jsAllocations"] = {"stack": [2], "weight": [64], "weightType": "bytes"}
    assert events(cairn, "-", input=json.dumps(profile)) == {
        "samples": (7, 7), "js_allocations": (1, 64)}


def test_frees_take_nothing_from_what_was_allocated(cairn):
    profile = made_up.processed(49)
    profile["threads"][0]["nativeAllocations"] = {
        "stack": [2, 1, 2], "weight": [64, -64, 32], "weightType": "bytes"}
    assert events(cairn, "-", input=json.dumps(profile)) == {
        "samples": (7, 7), "native_allocations": (2, 96), "native_deallocations": (1, 64)}


def test_geckos_format(cairn):
    own = {("(root)", "f(int)", "go_[j]"): 2, ("(root)", "libz.so+0x1a40"): 1}
    assert weights(cairn, made_up.gecko(), "--full-names") == {
        (process, *stack): count for process in ("p7", "p9") for stack, count in own.items()}
    rows = samples(cairn, made_up.gecko())
    assert [row["time_ns"] / 1e6 for row in rows] == [0, 1, 2, 5, 6, 7]
    assert (rows[0]["frames"][0]["file"], rows[0]["frames"][0]["line"]) == (
        "https://a.test:80/b.js", 4)


@pytest.mark.parametrize("flags, base", [((), 0), (("-no-pie",), 0x400000), (("-fuse-ld=lld",), 0)])
def test_addresses_are_named_by_the_binary_of_that_build(cairn, compiled, flags, base):
    program = compiled("names/inlining.c", *flags)
    start = next(start for name, start, _ in functions(program) if name == "main")
    library = {"name": "app", "path": str(cairn.folder / "app"), "codeId": build_id(program)}
    (cairn.folder / "in.json").write_text(json.dumps(made_up.processed(49, library, start - base)))

    def name_in(path):
        return next(stack[3] for stack in cairn.stacks(path) if len(stack) > 3)

    shutil.copy(compiled("recording/shares.c", "-pthread"), cairn.folder / "app")
    assert name_in("in.json") == f"app+{start - base:#x}"
    assert "build" in cairn.run("report", "in.json").stderr
    cairn.run("export", "-o", "kept.cairn", "in.json")
    shutil.copy(program, cairn.folder / "app")
    assert name_in("in.json") == name_in("kept.cairn") == "main"


@pytest.mark.extended
@pytest.mark.parametrize("flags, bias", [((), 0x550000000000), (("-no-pie",), 0)])
def test_samplys_stacks_get_the_names_and_lines_of_the_recording(cairn, compiled, flags, bias):
    program = compiled("names/inlining.c", *flags)
    code = [(bias + start, size) for _, start, size in functions(program) if size]
    page = min(code)[0] & ~0xfff
    perf = PerfData()
    perf.list_build_id(str(program), bytes.fromhex(build_id(program)))
    records = [perf.name(1, 7, "app"),
               perf.mapping(2, 7, page, page + 0x1000, 0x1000, str(program)),
               *(perf.sample(3 + turn, 7, start + size // 2,
                             chain=[USER, start + size // 2, sum(code[turn - 1])])
                 for turn, (start, size) in enumerate(code))]
    (cairn.folder / "perf.data").write_bytes(perf.file(records))
    subprocess.run([need_conda_program("samply"), "import", "-s", "-o", "out.json.gz", "perf.data"],
                   cwd=cairn.folder, check=True)

    def frames(path):
        return [[(frame["name"], frame.get("line")) for frame in row["frames"]]
                for row in cairn.json("samples", path)["samples"]]

    assert frames("out.json.gz") == frames("perf.data")
    assert any(name == "main" and line for row in frames("out.json.gz") for name, line in row)


def test_speedscopes_profiles_are_threads_and_its_units_events(cairn):
    profile = made_up.speedscope()
    assert weights(cairn, profile, "--thread", "one") == {
        ("main", "café"): 10_000, ("main",): 10_000, ("[no stack]",): 10_000}
    assert weights(cairn, profile, "--thread", "two") == {
        ("main",): 1_500_000, ("main", "café"): 1_500_000, ("café",): 1_000_000}
    assert weights(cairn, profile, "--event", "bytes") == {("main",): 2**62 + 1}


def test_weights_that_are_no_counts_come_with_a_note(cairn):
    profile = made_up.speedscope()
    assert "no numbers of samples" in cairn.run("info", "-", input=json.dumps(profile)).stdout
    del profile["profiles"][1]
    assert "no numbers of samples" not in cairn.run("info", "-", input=json.dumps(profile)).stdout


@pytest.mark.parametrize("profile", [made_up.cpuprofile(), made_up.old_cpuprofile()])
def test_a_v8_sample_lasts_until_the_next(cairn, profile):
    assert weights(cairn, profile) == {("main_[j]", "(anonymous)_[j]"): 100_000 + 200_000,
                                       ("(idle)_[j]",): 200_000, ("main_[j]",): 300_000}


def test_v8s_files_and_hit_counts(cairn):
    profile = made_up.cpuprofile()
    assert samples(cairn, profile)[0]["frames"][0]["file"] == "/my app/a.js"
    counts = weights(cairn, profile, "--count")
    del profile["samples"], profile["timeDeltas"]
    assert weights(cairn, profile) == counts


def with_lines(count):
    """Of 400 hits in `main`, 300 are on line 2 and 60 on line 3."""
    profile = made_up.cpuprofile()
    for node in profile["nodes"]:
        node["hitCount"] = 0
    profile["nodes"][3].update(hitCount=400, positionTicks=[
        {"line": line, "ticks": ticks} for line, ticks in [(2, 100), (3, 60), (2, 200)]])
    return {**profile, "samples": [5] * count, "timeDeltas": [1000] * count}


def lines_of(rows):
    return Counter(row["frames"][0].get("line") or 0 for row in rows for _ in range(row["count"]))


@pytest.mark.parametrize("count, expected", [
    (400, {2: 300, 3: 60, 0: 40}), (0, {2: 300, 3: 60, 0: 40}), (36, {2: 30, 3: 6}),
], ids=["samples", "hits", "trimmed"])
def test_v8s_ticks_give_lines(cairn, count, expected):
    assert lines_of(samples(cairn, with_lines(count))) == expected


def test_v8s_lines_are_spread_over_time(cairn):
    rows = samples(cairn, with_lines(400))
    assert all(5 <= lines_of(rows[start:start + 100])[3] <= 25 for start in range(0, 400, 100))


def test_a_profile_by_node_has_its_samples(cairn):
    script = "function spin() { for (const end = Date.now() + 100; Date.now() < end;); } spin()"
    subprocess.run([need_program("node"), "--cpu-prof", "--cpu-prof-name=p", "-e", script],
                   cwd=cairn.folder, check=True)
    profile = json.loads((cairn.folder / "p").read_text())
    names = {node["id"]: node["callFrame"]["functionName"] for node in profile["nodes"]}
    assert Counter(row["frames"][0]["name"] for row in samples(cairn, profile)) == Counter(
        "[no stack]" if id == 1 else names[id] or "(anonymous)" for id in profile["samples"])


@each_export
@pytest.mark.parametrize("source", [
    RECORDING, TWO_EVENTS.encode(), b"a;b 2.5\n[broken];c;[blocked] 0.125\n",
    b"a;b 300000\na;c 200001\n", ";".join(f"f{i}" for i in range(16384)).encode() + b" 7\n",
], ids=["recording", "two events", "fractions", "no counts", "deep"])
def test_an_export_comes_back_with_its_totals(cairn, kind, source):
    (cairn.folder / "source").write_bytes(source)
    cairn.run("export", "-f", kind, "-o", "out", "source")

    def figures(path):
        info = cairn.json("info", path)
        report = cairn.json("report", "--by", "thread", path)
        return [sum(event[key] for event in info["events"]) for key in ("samples", "weight")], \
            report["samples"], report["weight"], len(info["notes"])

    def stacks(path, *options):
        text = cairn.run("export", *options, path).stdout
        for suffix in ["_[i]", "_[j]"] * (kind == "speedscope"):
            text = text.replace(suffix, "")
        return parse_folded(text)

    assert figures("out") == figures("source")
    assert stacks("out") == stacks("source")


def test_firefox_keeps_times_states_and_negative_weights(cairn):
    def rows(path):
        return sorted([row[key] for key in ("time_ns", "weight", "count", "state")]
                      for row in cairn.json("samples", path)["samples"])

    source = ROOT / "tests/fixtures/version-1.cairn"
    cairn.run("export", "-o", "out.json", source)
    start = rows(source)[0][0]
    assert rows("out.json") == [[time - start, *rest] for time, *rest in rows(source)]


@each_export
def test_the_events_of_the_first_releases_exports_stay_apart(cairn, kind):
    profile = json.loads(cairn.run("export", "-f", kind, "-", input=TWO_EVENTS).stdout)
    for track in profile.get("threads") or profile["profiles"]:
        del track["cairn"]
    assert events(cairn, "-", input=json.dumps(profile)) == {
        "samples": (1, 2**53 + 1), "instructions": (1, 500)}


def test_too_deep_a_stack_is_truncated(cairn):
    profile = made_up.speedscope()
    profile["profiles"][0]["samples"][0] = [0] + [1] * 16384
    assert ("[truncated]", *["café"] * 16384) in weights(cairn, profile)


@each_profile
def test_every_way_of_saving_gives_the_same(cairn, kind):
    profile = PROFILES[kind]
    text = json.dumps(profile, indent=2, ensure_ascii=False)
    for data in (text.replace("\n", "\r\n").encode("utf-16"), text.encode("utf-8-sig"),
                 gzip.compress(json.dumps(profile, sort_keys=True).encode()),
                 json.dumps(dict(reversed(profile.items()))).encode(),
                 text.replace("\n", "\n" + " " * 2000).encode()):
        result = cairn.run("export", "-", input=data, text=False)
        assert parse_folded(result.stdout.decode()) == weights(cairn, profile)


@each_profile
def test_cut_or_broken_json_is_refused_for_that(cairn, kind):
    text = json.dumps(PROFILES[kind])
    assert "cut short" in cairn.refusal("info", "-", input=text[:-30])
    assert f"not valid JSON near byte {len(text) + 1}" in cairn.refusal("info", "-", input=text * 2)


def test_nesting_and_strings_are_limited(cairn):
    start = json.dumps(made_up.cpuprofile())[:-1] + ', "more": '
    cairn.run("info", "-", input=start + "[" * 1023 + "]" * 1023 + "}")
    assert "limit of 1024 levels" in cairn.refusal("info", "-", input=start + "[" * 100_000)
    (cairn.folder / "long").write_bytes(
        gzip.compress(f'{start}"'.encode()) + gzip.compress(b"a" * 2**20) * 100)
    assert "limit of 64 MiB" in cairn.refusal("info", "long")


def changed(profile, path, value):
    profile = copy.deepcopy(profile)
    parent = profile
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return json.dumps(profile)


@pytest.mark.parametrize("kind, path, value, fault", [
    ("firefox", ("threads", 0, "stackTable", "prefix", 1), 1, "no earlier stack"),
    ("firefox", ("threads", 0, "stackTable", "frame", 1), 5, "frame is missing"),
    ("firefox", ("threads", 0, "funcTable", "name", 1), -1, "name is missing"),
    ("firefox", ("threads", 0, "samples", "stack", 1), 5, "stack is missing"),
    ("firefox", ("threads", 0, "samples", "weight", 1), 1e30, "no number of 64 bits"),
    ("gecko", ("threads", 0, "samples", "schema", "stack"), "0", "no column"),
    ("speedscope", ("profiles", 0, "weights"), [1], "one weight for each"),
    ("speedscope", ("profiles", 0, "weights", 0), 1e15, "passes 64 bits"),
    ("speedscope", ("profiles", 0, "samples", 0, 0), 2, "frame is missing"),
    ("speedscope", ("profiles", 1, "events", 2, "frame"), 0, "do not nest"),
    ("speedscope", ("profiles", 1, "events", 2, "at"), 0, "out of order"),
    ("v8", ("nodes", 3, "children"), [2, 1], "no tree"),
    ("v8", ("nodes", 3, "id"), 2, "of its own"),
    ("v8", ("samples", 0), 4, "not in the tree"),
    ("v8", ("timeDeltas",), [1], "no time"),
])
def test_a_broken_rule_is_named(cairn, kind, path, value, fault):
    assert fault in cairn.refusal("info", "-", input=changed(PROFILES[kind], path, value))


def paths_in(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield *path, key
        if isinstance(item, (dict, list)):
            yield from paths_in(item, (*path, key))


@each_profile
def test_any_value_anywhere_is_read_or_refused(cairn, kind):
    profile = json.loads(json.dumps(PROFILES[kind]))
    generator = random.Random(1)
    for path in generator.choices(list(paths_in(profile)), k=40):
        value = generator.choice([None, -1, 2**63 - 1, 1 - 2**63, 0.5, "", [], [[]], {}, True])
        result = cairn.run("export", "-", input=changed(profile, path, value), status=None)
        assert result.returncode in (0, 1), (path, value, result.stderr)
