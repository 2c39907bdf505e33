"""The recorder takes a list of events. The command line has no way to give one, so a tool does."""
import re
import subprocess

import pytest
from pytest import approx

from support.live import MAIN, need_bpf, samples_in
from support.machine import BUILD, need_recording
from support.marks import slow

PAGES = 3000
WAYS = [("bpf", "any"), ("bpf", "threads"), ("perf", "any"), ("perf", "threads")]


@pytest.fixture(scope="module")
def faults(compiled):
    return compiled("recording/faults.c", "-pthread")


def run_tool(cairn, *arguments):
    need_recording()
    return subprocess.run([BUILD / "tests/tools/record_events", "profile.cairn",
                           *map(str, arguments)], cwd=cairn.folder, capture_output=True, text=True)


def record(cairn, method, scope, events, *command):
    """Gives `info`, and the faults and milliseconds by the program's own account."""
    if (method, scope) != ("perf", "threads"):
        need_bpf(cairn)
    result = run_tool(cairn, method, scope, events, *command)
    assert result.returncode == 0, result.stderr
    info = cairn.json("info")
    assert ("through a BPF filter" in info["facts"]["scope"]) == (scope != "threads")
    return info, *map(float, result.stdout.split())


@pytest.mark.parametrize("events", ["cpu-clock,page-faults/10", slow("page-faults/10,cpu-clock")])
@pytest.mark.parametrize("method, scope", WAYS)
def test_each_event_has_its_own_samples_and_count(cairn, faults, method, scope, events):
    info, true_faults, true_ms = record(cairn, method, scope, events, faults, PAGES, 300)
    found = {event["name"]: event for event in info["events"]}
    assert list(found) == events.replace("/10", "").split(",")
    assert found["page-faults"]["counted"] == approx(true_faults, abs=100)
    assert found["cpu-clock"]["counted"] / 1e6 == approx(true_ms, rel=0.25)
    by_faults, by_clock = (cairn.stacks("--event", name) for name in ("page-faults", "cpu-clock"))
    touched = samples_in(by_faults, "start_thread", "touch")
    assert touched + info["lost"] == approx(PAGES / 10, abs=8)
    assert samples_in(by_faults, "spin") < 3
    assert samples_in(by_clock, *MAIN, "spin") == approx(300, rel=0.25)


def test_an_event_by_frequency_weighs_as_much_as_was_counted(cairn, faults):
    info, true_faults, _ = record(cairn, "bpf", "any", "cpu-clock,page-faults", faults, 100_000, 1)
    assert info["events"][1]["weight"] == approx(true_faults, rel=0.2)


def test_off_cpu_time_joins_the_first_of_several_events(cairn, faults):
    info, *_ = record(cairn, "bpf", "wall", "cpu-clock,page-faults/10", faults, PAGES, 300)
    assert [event["name"] for event in info["events"]] == [
        "cpu-clock", "page-faults", "waiting", "wakeups"]
    assert info["events"][1]["weight"] == approx(PAGES, rel=0.1)
    assert samples_in(cairn.stacks("--event", "cpu-clock"), "spin") == approx(300, rel=0.25)


@pytest.mark.parametrize("method, scope", [slow("bpf", "any"), slow("perf", "any"),
                                           ("perf", "threads")])
def test_losses_are_counted_by_event(cairn, faults, method, scope):
    """The recorder is stopped while the faults fill its rings, and while the program then spins."""
    info, true_faults, true_ms = record(cairn, method, scope, "cpu-clock,page-faults/1",
                                        faults, 250_000, 200, "stop")
    if "lost_by_event" not in info["facts"] and info["lost"]:
        pytest.skip("the kernel counts losses by event since Linux 6.0")
    clock, fault = map(int, re.fullmatch(r"(\d+) of cpu-clock, (\d+) of page-faults",
                                         info["facts"]["lost_by_event"]).groups())
    assert clock + fault == info["lost"] and fault > 10_000
    assert info["events"][1]["samples"] + fault == approx(true_faults, abs=100)
    assert info["events"][1]["weight"] == approx(true_faults, abs=100)
    assert clock < 1.25 * true_ms


def test_an_event_that_is_given_twice_is_refused(cairn):
    twice = run_tool(cairn, "auto", "any", "page-faults,faults", "true")
    assert "faults is given twice" in twice.stderr
