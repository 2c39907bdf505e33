"""All that has several threads runs under ThreadSanitizer, which exits with 99 at a race."""
import signal
import subprocess
import time

import pytest

from rigs.pyroscope import Pyroscope
from support.live import (finish, has_stored_samples, need_bpf, proceed, recording, running,
                          wait_until)
from support.machine import BUILD, ROOT, need_recording, need_recording_perf
from support.pushing import answering, push
from support.replay import replayed
from support.screen import on_terminal
from support.writers.perf_data import USER, PerfData


def busy_tree(shares):
    """Threads, and many short processes, for more than one turn of naming and writing."""
    return ["sh", "-c", f"{shares} 300 3 & for i in $(seq 40); do ls / >/dev/null; done; "
                        f"sleep 1; {shares} 100; wait"]


def library_user(compiled, source, *flags):
    return compiled(f"library/{source}", "-fsanitize=thread", f"-I{ROOT}/include", f"-L{BUILD}",
                    "-lcairn", f"-Wl,-rpath,{BUILD}", *flags)


def outcome(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    return result.returncode, result.stderr


@pytest.mark.parametrize("method", ["bpf", "perf", "fp", "bpf --wall", "perf --wall"])
def test_recording_a_command(cairn, shares, method):
    if "bpf" in method:
        need_bpf(cairn)
    cairn.record("--method", *method.split(), "--", *busy_tree(shares))
    assert cairn.json("info")["samples"] > 100


def test_attaching_until_interrupted(unprivileged, compiled):
    program = compiled("recording/named.c", "-DNAME=original")
    with running(program, 60000, "wait", **unprivileged.identity) as target, \
            recording(unprivileged, "-p", target.pid) as recorder:
        proceed(target)
        wait_until(lambda: recorder.poll() is not None or has_stored_samples(unprivileged))
        recorder.send_signal(signal.SIGINT)
        finish(recorder)


@pytest.mark.parametrize("options", ["-g", "--call-graph dwarf", "--call-graph dwarf -z"])
def test_reading_what_perf_recorded(cairn, shares, options):
    subprocess.run([need_recording_perf(), "record", "-qN", "--no-bpf-event", "--buildid-mmap",
                    "-e", "cpu-clock", *options.split(), shares, "300", "2"],
                   cwd=cairn.folder, check=True)
    assert cairn.json("info", "perf.data")["samples"] > 100


@pytest.mark.parametrize("damage", [b"", b"\x09\0\0\0\0\0\x01\0"], ids=["whole", "damaged"])
def test_a_long_file(cairn, damage):
    data = PerfData()
    records = [data.sample(time, 7, chain=[USER, time % 99]) if time % 500 else data.end_of_round()
               for time in range(1, 60001)]
    (cairn.folder / "perf.data").write_bytes(data.file([*records, damage, *records[:9]]))
    assert cairn.run("info", "perf.data", status=None).returncode in ((0, 1) if damage else (0,))


def test_workers_share_the_rings_and_the_rules(cairn, shares):
    assert replayed(cairn, shares, workers=4, samples=20000).total() >= 20000


@pytest.mark.parametrize("flags, status", [([], 0), (["-DSHARED_CONTEXT"], 99)])
def test_threads_share_what_the_header_allows(cairn, compiled, shares, flags, status):
    cairn.record(shares, 100)
    found, messages = outcome(library_user(compiled, "threads.c", *flags), "profile.cairn", shares,
                              50, cwd=cairn.folder)
    assert (found, "data race" in messages) == (status, bool(status)), messages


def test_another_thread_cancels(compiled, shares, folder):
    need_recording()
    check = library_user(compiled, "check.c")
    assert outcome(check, "cancelling", "out", cwd=folder) == (0, "")
    assert outcome(check, "recording", shares, 20000) == (0, "")


def test_recording_in_intervals(cairn, shares):
    cairn.record("--wall", "--every", 0.5, "--keep", "1s", "-o", "intervals", *busy_tree(shares))
    assert cairn.json("info", "intervals")["samples"] > 0


def test_pushing_to_a_server_that_is_busy_at_first(cairn, shares):
    with Pyroscope(cairn.folder, gate=answering(503, times=1)) as server:
        push(cairn, server.url, "--every", 0.5, "--", *busy_tree(shares))
    assert server.profiles and server.faults == []


def test_top_into_a_pipe(cairn, shares):
    need_recording()
    assert "spin" in cairn.run("top", "-i", 0.1, "--wall", "--", shares, 300, 3).stdout


def test_top_on_a_terminal(cairn, compiled):
    need_recording()
    with running(compiled("recording/named.c", "-DNAME=original"), 60000, "wait") as target, \
            on_terminal(cairn, "top", "-i", 0.1, "-p", target.pid) as terminal:
        proceed(target)
        for key in "jr\rw\t\tpps":
            terminal.until("spin|named")
            terminal.press(key)
            time.sleep(0.15)
        terminal.resize(60, 10)
        terminal.press("q")
        terminal.finish()
