"""Starting late, pausing, and the ways to group and select samples."""
import os
import signal
import time

import pytest
from pytest import approx

from support.live import await_ready, finish, proceed, recording, running
from support.machine import need_program

MS = 10**6
SPINNER = """
import sys, time
print("ready", flush=True)
for line in sys.stdin:
    end = time.process_time() + 0.2
    while time.process_time() < end:
        sum(range(1000))
    print("ready", flush=True)
"""


def test_signals_pause_and_resume(anyone):
    with running(need_program("python3"), "-c", SPINNER, **anyone.identity) as target:
        with recording(anyone, "--paused", "-p", target.pid) as recorder:
            for number in (None, signal.SIGUSR1, signal.SIGUSR2, signal.SIGUSR1):
                if number:
                    recorder.send_signal(number)
                time.sleep(0.15)
                proceed(target)
                await_ready(target)
                time.sleep(0.15)
            target.stdin.close()
            finish(recorder)
    assert anyone.json("report")["weight"] == approx(400 * MS, rel=0.2)


def test_a_recording_that_is_never_resumed_says_so(cairn, shares):
    assert "was paused" in cairn.record("--paused", shares, 50).stderr


def test_a_delay_comes_before_the_duration_and_cuts_waits(cairn):
    cairn.record("--wall", "--delay", 0.3, "-d", 0.2, "sleep", 0.8)
    assert cairn.json("report")["weight"] == approx(200 * MS, rel=0.15)
    slices = cairn.json("report", "--by", "time")["functions"]
    assert slices[0]["from_ns"] == approx(300 * MS, abs=20 * MS) and 15 < len(slices) <= 31
    assert sum(row["self"] for row in slices) == cairn.json("report")["weight"]


def test_by_cpu_and_epoch_times(cairn, shares):
    cpu = max(os.sched_getaffinity(0))
    before = time.time()
    cairn.record("taskset", "-c", cpu, shares, 200)
    whole = cairn.json("report")["weight"]
    row = cairn.json("report", "--by", "cpu")["functions"][0]
    assert row["name"] == str(cpu) and row["self"] > 0.9 * whole
    assert cairn.json("report", "--from", f"@{before:.6f}")["weight"] == whole
    assert cairn.json("report", "--to", f"@{before:.6f}")["weight"] == 0


@pytest.fixture(scope="module")
def titled(compiled):
    return compiled("latency/titled.c")


def test_a_process_is_found_by_its_title(anyone, titled):
    anyone.record(titled, "x" * 40)
    whole = anyone.json("report")["weight"]
    writer = anyone.json("report", "--process", "shop: writer*")
    assert writer["weight"] == approx(whole / 2, rel=0.2)


def test_annotate_takes_the_hottest_function_and_draws_its_loop(cairn, shares):
    cairn.record(shares, 200)
    assert cairn.json("annotate", "profile.cairn")["function"]["name"] == "spin"
    lines = cairn.run("annotate", "--asm").stdout.splitlines()
    assert any("┌" in line and ">" in line for line in lines) and any("└" in line for line in lines)
