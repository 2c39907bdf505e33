"""Labels, managed frames, waits, spans and the heap, through libcairn."""
import json
import subprocess
from collections import Counter

import pytest

from support.heap import figures_of, leaks
from support.installed import WITH_LIBRARY, output_of
from support.live import need_bpf
from support.machine import need_recording
from support.writers.made_up_recording import MS, PID, Recording, shop

BLOCKED = 1


@pytest.fixture(scope="module")
def program(compiled):
    return compiled("library/steps.c", *WITH_LIBRARY)


@pytest.fixture(scope="module")
def recording(module_folder):
    (module_folder / "shop.cairn").write_bytes(shop())
    return module_folder / "shop.cairn"


@pytest.fixture
def after(program, recording, folder):
    """The samples that these steps leave of the made-up recording."""
    def run(steps):
        text = output_of(program, f"open={recording}", *steps.split(), "print", cwd=folder)
        return list(map(json.loads, text.splitlines()))

    return run


def weights(samples):
    """By innermost function."""
    totals = Counter()
    for sample in samples:
        totals[sample["frames"][0]] += sample["weight"]
    return totals


def test_samples_have_their_labels_and_are_selected_by_them(after):
    assert [sample["labels"] for sample in after("event=cpu-clock select")[:3]] == [
        {"order": 0, "span": "handle"}, {}, {"order": 30, "span": "handle"}]
    assert [sample["labels"]["order"] for sample in after("where=order=60 select")] == [60]


def test_managed_frames_are_marked_and_may_stand_alone(after):
    assert after("")[0]["frames"] == ["sum", "[python]Cart.total", "handle", "main"]
    assert after("no-native select")[0]["frames"] == ["[python]Cart.total"]


def test_a_guessed_frame_is_marked(after, folder):
    made = Recording()
    made.add("cpu-clock", 0, MS, "main;caller?;leaf")
    (folder / "guess.cairn").write_bytes(made.as_bytes())
    assert after("open=guess.cairn")[0]["frames"] == ["leaf", "caller?", "main"]


def test_waits_have_their_lengths_objects_and_wakers(after):
    assert [(wait["duration_ns"], wait["state"], wait["labels"]["object"])
            for wait in after(f"slower={3 * MS} select")] == [(4 * MS, BLOCKED, "orders"),
                                                              (16 * MS, BLOCKED, "orders")]
    wakeup = after("event=wakeups select")[0]
    assert (wakeup["frames"], wakeup["labels"]) == (["unlock", "run"], {"woke": PID})


def test_a_slow_span_is_selected_with_what_happened_in_it(after):
    assert [span["duration_ns"] / MS for span in after("event=spans select")] == [3, 5, 17]
    assert weights(after(f"span=handle slower={10 * MS} select")) == {"sum": MS,
                                                                      "[blocked]": 16 * MS}


@pytest.mark.parametrize("steps, expected", [
    ("event=inuse_space select", {"leak": 600}),
    ("event=peak_space select", {"cache": 5000, "leak": 400}),
    ("event=inuse_space to=20ms select", {"cache": 5000, "leak": 200}),
    ("event=inuse_space select to=20ms select", {"cache": 5000, "leak": 200}),
    ("event=peak_space from=55ms select", {"leak": 600}),
    ("from=55ms select event=peak_space select", {"leak": 600}),
    ("from=55ms select event=inuse_space select", {"leak": 200}),
    ("export=a.cairn open=a.cairn event=inuse_space to=20ms select", {"cache": 5000, "leak": 200}),
    ("from=55ms select export=a.cairn open=a.cairn event=peak_space select", {"leak": 600}),
])
def test_what_is_live_follows_the_range(after, steps, expected):
    assert weights(after(steps)) == expected


def test_a_commands_heap_is_recorded(program, compiled, cairn, folder):
    need_recording()
    output_of(program, "heap=1", "record", compiled("heap/allocations.c", "-pthread"), "leaks", 50,
              ";", "export=profile.cairn", cwd=folder)
    assert figures_of(cairn.json("heap")) == leaks(50)


def test_a_commands_spans_are_recorded(program, compiled, cairn):
    need_bpf(cairn)
    text = output_of(program, "span=work", "record", compiled("recording/named.c", "-DNAME=work"),
                     20, ";", "event=spans", "select", "print")
    span = json.loads(text)
    assert span["frames"] == ["work"] and span["duration_ns"] > 15 * MS


@pytest.mark.parametrize("steps, cause", [("slower=-1 select", "negative"),
                                          ("where=order select", "KEY=VALUE"),
                                          (f"heap={2**31} record true ;", "at most")])
def test_a_wrong_member_is_named(program, recording, steps, cause):
    result = subprocess.run([program, f"open={recording}", *steps.split()], capture_output=True,
                            text=True)
    assert result.returncode == 1 and cause in result.stderr
