"""Which events are one, which can be added or compared, and which is shown."""
import shutil

import pytest

from support.machine import ROOT
from support.writers.perf_data import Event, PerfData
from support.writers.pprof_files import DEFAULT_TYPE, PprofFile

INTERVAL = ROOT / "tests/fixtures/version-1-interval.cairn"


def script(cairn, name, *events):
    """Each event is its name and its number of samples, which weigh 1,000."""
    (cairn.folder / name).write_text("".join(
        f"app 9 [000] 1.{number:06}: 1000 {event}:\n\t10 work (/absent/app)\n\n"
        for event, count in events for number in range(count)))
    return name


def perf_data(cairn, name, *events):
    perf = PerfData(*(Event(0, type=0) for _ in events))
    perf.features[12] = perf.pack("II", len(events), 128) + b"".join(
        perf.attr(perf.events[0]) + perf.pack("I", 1) + perf.string(event) + perf.words([number])
        for number, (event, _) in enumerate(events, 1))
    (cairn.folder / name).write_bytes(perf.file([
        perf.sample(1 + time, 9, event=number)
        for number, (_, count) in enumerate(events, 1) for time in range(count)]))
    return name


def released(cairn, name, *events):
    """A .cairn file that holds the kinds of core apart, as 0.1 wrote it."""
    source = script(cairn, "source", *events)
    cairn.run("export", "-f", "cairn", "-o", name, "--event", "*/*", source)
    return name


def pprof(cairn, name, file):
    (cairn.folder / name).write_bytes(bytes(file))
    return name


def shown(cairn, *arguments):
    report = cairn.json("report", *arguments)
    return report["event"], report["samples"]


def listed(cairn, *arguments):
    return {event["name"]: event["samples"] for event in cairn.json("info", *arguments)["events"]}


@pytest.mark.parametrize("write", [script, perf_data, released])
@pytest.mark.parametrize("small, big, name", [
    ("cpu_atom/cycles/P", "cpu_core/cycles/P", "cycles"),
    ("cpu_atom/cycles:ppp/", "cpu_core/cycles:ppp/", "cycles"),
    ("cpu_lowpower/cache-misses/Pu", "cpu_core/cache-misses/Pu", "cache-misses:u"),
    ("armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/", "cycles"),
    ("apple_icestorm_pmu/cycles/k", "apple_firestorm_pmu/cycles/k", "cycles:k"),
])
def test_the_kinds_of_core_are_one_event(cairn, write, small, big, name):
    path = write(cairn, "in", (small, 2), (big, 98))
    assert listed(cairn, path) == {name: 100}
    assert cairn.run("report", path).stdout.startswith(f"{name}: 100,000 in 100 samples\n")
    assert shown(cairn, path, "--event", small) == (small, 2)


@pytest.mark.parametrize("events, expected", [
    (["cpu_atom/cycles/u", "cpu_core/cycles/u", "cpu_atom/cycles/k", "cpu_core/cycles/k"],
     {"cycles:u": 2, "cycles:k": 2}),
    (["cpu_atom/cycles/p", "cpu_core/cycles/p", "cpu_atom/cycles/pp", "cpu_core/cycles/pp"],
     {"cycles:p": 2, "cycles:pp": 2}),
    (["cpu_atom/cycles/", "cpu_core/instructions/"], None),
    (["cpu_atom/event=0x71/", "cpu_core/event=0x71/"], None),
    (["cpu-clock", "task-clock"], None),
])
def test_other_events_of_one_file_stay_apart(cairn, events, expected):
    path = perf_data(cairn, "in", *((event, 1) for event in events))
    expected = expected or dict.fromkeys(events, 1)
    assert listed(cairn, path) == expected
    assert listed(cairn, path, path) == {name: 2 * count for name, count in expected.items()}


@pytest.mark.parametrize("one, other, name", [
    ("cpu-clock", "cpu-clock:u", "cpu-clock"),
    ("task-clock", "cpu-clock:pppH", "cpu-clock"),
    ("task-clock:u", "cpu-clock/freq=99/", "cpu-clock"),
    ("cpu_core/cycles/P", "cpu_atom/cycles/P", "cycles"),
    ("cpu_core/cycles,period=9/", "cycles:u", "cycles"),
    ("cycles:Pu", "cpu-cycles", "cycles"),
])
def test_spellings_of_one_event_are_added_and_compared(cairn, one, other, name):
    a, b = script(cairn, "a", (one, 3)), script(cairn, "b", (other, 4))
    assert listed(cairn, a, b) == listed(cairn, b, a) == {name: 7}
    for options in [], ["--event", name]:
        assert shown(cairn, a, b, *options) == (name, 7)
        assert cairn.json("diff", a, b, *options)["change"] == 1000


def test_pprofs_cpu_is_a_clock(cairn):
    file = PprofFile(("samples", "count"), ("cpu", "nanoseconds")).sample(["f"], 2, 500)
    report = cairn.json("report", script(cairn, "a", ("cpu-clock:u", 3)), pprof(cairn, "b", file))
    assert (report["event"], report["samples"], report["weight"]) == ("cpu-clock", 5, 3500)


@pytest.mark.parametrize("command", ["report", "info", "tree", "export", "diff"])
@pytest.mark.parametrize("one, other", [("cycles", "instructions"), ("cpu-clock", "cycles"),
                                        ("sched:sched_switch", "sched:sched_wakeup"),
                                        ("probe_app:peek", "probe_app:keep"),
                                        ("cpu/event=0x71/", "cpu/event=0x72/"),
                                        ("cpu_core/cycles,cmask=1/", "cpu_core/cycles/")])
def test_unlike_events_are_refused_by_name(cairn, command, one, other):
    refusal = cairn.refusal(command, perf_data(cairn, "a", (one, 1)),
                            perf_data(cairn, "b", (other, 1)))
    assert f"a measures {one} (" in refusal and f"and b {other} (" in refusal


def test_a_recording_and_folded_stacks_are_refused_with_both_units(cairn, folder):
    (folder / "many").mkdir()
    cairn.run("export", "-o", "many/a.cairn", script(cairn, "a", ("cpu-clock", 3)))
    (folder / "b").write_text("main;f 5\n")
    for inputs in ["many/a.cairn", "b"], ["b", "many"]:
        refusal = cairn.refusal("report", *inputs)
        assert "cpu-clock (nanoseconds)" in refusal and "samples (count)" in refusal
    cairn.run("export", "-o", "many/b.cairn", "b")
    assert "many/b.cairn samples (count)" in cairn.refusal("report", "many")


def test_a_folder_of_intervals_opens_though_its_event_changed(cairn, folder):
    (folder / "day").mkdir()
    shutil.copy(INTERVAL, folder / "day/20250301T143000.000Z_10s.cairn")
    other = script(cairn, "a", ("cycles", 3))
    assert "cannot be added" in cairn.refusal("report", other, "day")
    cairn.run("export", "-o", "day/20250301T143010.000Z_10s.cairn", other)
    assert cairn.json("report", "day")["not_shown"] == ["cycles"]


def test_a_chosen_event_says_which_input_it_leaves_out(cairn):
    a, b = script(cairn, "a", ("cycles", 3)), script(cairn, "b", ("instructions", 4))
    assert "leaves out b," in cairn.run("report", a, b, "--event", "cycles").stderr
    assert "before b," in cairn.run("report", a, b, "--event", "instructions").stderr
    both = cairn.run("report", a, b, "--event", "*")
    assert "in 7 samples" in both.stdout and not both.stderr


def test_the_first_input_with_samples_decides_the_event(cairn):
    empty = pprof(cairn, "empty", PprofFile(("branches", "count")))
    a = script(cairn, "a", ("cycles", 3))
    b = script(cairn, "b", ("instructions", 4), ("cycles:u", 5))
    assert shown(cairn, empty, a, empty, b) == ("cycles", 8)
    for old, new in (a, b), (b, a):
        answer = cairn.json("diff", old, new)
        assert {answer["old"]["event"], answer["new"]["event"]} == {"cycles", "cycles:u"}


@pytest.mark.parametrize("default", [None, "none", "lock_time"])
def test_the_default_event_is_never_an_empty_one(cairn, default):
    file = PprofFile(("none", "count"), ("cpu", "nanoseconds"), ("lock_time", "nanoseconds"))
    file.sample(["leaf"], 0, 70_000_000, 0)
    if default:
        file.add(DEFAULT_TYPE, file.string(default))
    assert cairn.run("report", pprof(cairn, "in", file)).stdout.startswith("cpu: 70.0 ms in")


def test_diff_compares_an_event_that_one_side_has_emptied(cairn):
    types = ("alloc_space", "bytes"), ("inuse_space", "bytes")
    answer = cairn.json("diff", pprof(cairn, "a", PprofFile(*types).sample(["f"], 90, 40)),
                        pprof(cairn, "b", PprofFile(*types).sample(["f"], 90, 0)))
    assert (answer["new"]["event"], answer["change"]) == ("inuse_space", -40)


@pytest.mark.parametrize("command", [["report", "--by", "time"], ["tree"], ["callers", "work"],
                                     ["samples"]])
def test_a_report_names_the_events_that_it_does_not_show(cairn, command):
    path = script(cairn, "in", ("cycles", 3), ("branches", 4), ("page-faults", 5))
    heading = cairn.run(*command, path).stdout.splitlines()[0]
    assert heading.endswith("3 samples; not shown: branches, page-faults (see --event)")
    assert "not shown" not in cairn.run(*command, path, "--event", "branches").stdout


@pytest.mark.parametrize("name", ["folded", "svg", "syscap"])
def test_so_does_an_export_that_holds_one_event(cairn, name):
    call = "export", "-f", name, "-o", "out", script(cairn, "in", ("cycles", 3), ("branches", 4))
    assert "branches" in cairn.run(*call).stderr
    assert "branches" not in cairn.run(*call, "--event", "cycles").stderr


def test_a_report_names_only_the_events_that_get_no_column(cairn):
    path = script(cairn, "in", *((f"event{number:02}", number + 1) for number in range(14)))
    heading, _, titles, row = cairn.run("report", path).stdout.splitlines()
    assert heading.endswith("1 sample; not shown: event12, event13 (see --event)")
    assert titles.split()[2:-2] == [f"event{number:02}" for number in range(1, 12)]
    assert row.split()[4:-2] == [f"{number},000" for number in range(2, 13)]


def test_neither_an_empty_event_nor_pprofs_count_is_named(cairn):
    file = PprofFile(("samples", "count"), ("idle", "count"), ("wall", "nanoseconds"),
                     ("cpu", "nanoseconds")).sample(["f"], 2, 0, 900, 500)
    assert cairn.json("report", pprof(cairn, "in", file))["not_shown"] == ["wall"]


def test_info_adds_no_unlike_events(cairn):
    path = script(cairn, "in", ("cycles", 3), ("page-faults", 5))
    info = cairn.json("info", path)
    assert info["samples"] == sum(info["stacks"].values()) == 3
    assert [row["samples"] for row in info["processes"]] == [3]
    assert [row["self_samples"] for row in info["modules"]] == [3]
    assert "3 of cycles, and 0 lost" in cairn.run("info", path).stdout
    assert cairn.json("info", path, "--event", "page-faults")["samples"] == 5


def test_info_takes_thread_time_from_the_shown_event_alone(cairn):
    file = PprofFile(("cpu", "nanoseconds"), ("wall", "nanoseconds"))
    file.sample(["f"], 30, 30).sample(["f", "[blocked]"], 0, 70)
    assert cairn.json("info", pprof(cairn, "in", file))["thread_time"] == {
        "running_ns": 30, "runnable_ns": 0, "blocked_ns": 70}
