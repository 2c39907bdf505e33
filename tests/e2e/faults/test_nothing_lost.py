"""What an output may replace, and what becomes of the file that had its name."""
import gzip
import os
import shutil

import pytest

from support.live import (ended_afterwards, finish, has_stored_samples, proceed, running,
                          wait_until)
from support.machine import need_recording
from support.writers.perf_data import PerfData
from support.writers.scripted import Sample, script_of

WRITERS = ["export -f folded", "export -f cairn", "export -f syscap", "view", "diff other.folded"]
INTERVAL = "20200101T00000{}.000Z_1s.cairn"
# With so long a period, there is no sample.
NO_SAMPLES = "-e", "page-faults", "--period", 10**9, "true"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def make(cairn, name, function="main"):
    cairn.run("export", "-f", "cairn", "-o", name, "-", input=f"{function} 1\n")
    return (cairn.folder / name).read_bytes()


def assert_refused(cairn, *arguments, words="an input", **options):
    before = contents(cairn.folder)
    assert words in cairn.refusal(*arguments, **options)
    assert contents(cairn.folder) == before


@pytest.fixture(params=WRITERS)
def writer(request, cairn, folder):
    (folder / "other.folded").write_text("main 2\n")
    make(cairn, "profile.cairn")
    return request.param.split()


def test_no_spelling_of_an_input_is_written(cairn, folder, writer):
    (folder / "soft").symlink_to("profile.cairn")
    (folder / "here").symlink_to(".")
    os.link(folder / "profile.cairn", folder / "hard")
    for name in ("profile.cairn", "./profile.cairn", folder / "profile.cairn", "soft", "hard",
                 "here/profile.cairn"):
        assert_refused(cairn, *writer, "profile.cairn", "-o", name)
        assert_refused(cairn, *writer, name, "-o", "profile.cairn")


def test_nor_through_a_standard_stream(cairn, folder, writer):
    for name in "-", "/dev/stdin":
        with open(folder / "profile.cairn") as stream:
            assert_refused(cairn, *writer, name, "-o", "profile.cairn", stdin=stream)
    for name in "-", "/dev/stdout":
        with open(folder / "profile.cairn", "a") as stream:
            assert_refused(cairn, *writer, "profile.cairn", "-o", name, stdout=stream)


@pytest.mark.parametrize("command", ["report", "info", "samples", "tree", "export"])
def test_nothing_is_printed_to_the_end_of_an_input(cairn, folder, command):
    make(cairn, "profile.cairn")
    with open(folder / "profile.cairn", "a") as stream:
        assert_refused(cairn, command, stdout=stream)


@pytest.mark.parametrize("command", ["view", "export"])
def test_the_default_input_is_one(cairn, command):
    make(cairn, "profile.cairn")
    assert_refused(cairn, command, "-o", "profile.cairn")


def test_so_is_a_capture_that_is_only_passed_on(cairn):
    cairn.run("export", "-o", "in.syscap", "-", input=script_of([Sample(("main",))]))
    assert_refused(cairn, "export", "-o", "in.syscap", "in.syscap")


@pytest.mark.parametrize("name", ["{}.cairn", INTERVAL])
def test_so_is_each_file_of_a_folder(cairn, folder, writer, name):
    (folder / "in").mkdir()
    for number in range(3):
        make(cairn, "in/" + name.format(number))
    assert_refused(cairn, *writer, "in", "-o", "in/" + name.format(1))


def test_what_is_not_read_in_a_folder_may_be_replaced(cairn, folder):
    (folder / "in").mkdir()
    make(cairn, "in/" + INTERVAL.format(0), "interval")
    earlier = make(cairn, "in/incident.cairn")
    cairn.run("export", "-o", "in/incident.cairn", "in")
    assert cairn.stacks("in/incident.cairn") == {("interval",): 1}
    assert (folder / "in/incident.cairn.old").read_bytes() == earlier


def test_keeping_the_earlier_recording_replaces_no_input(cairn, writer):
    make(cairn, "profile.cairn", "later")
    assert_refused(cairn, *writer, "profile.cairn.old", "-o", "profile.cairn")


def test_a_program_is_not_replaced(cairn, folder, writer, worker):
    shutil.copy(worker, folder / "app")
    for options in ["--elf", "app"], ["--debug-dir", "."]:
        assert_refused(cairn, *writer, "profile.cairn", *options, "-o", "app", words="write app")


def test_nor_what_is_recorded(cairn, folder, worker):
    shutil.copy(worker, folder / "app")
    (folder / "script").write_text("#!/bin/sh\n")
    (folder / "script").chmod(0o755)
    assert_refused(cairn, "record", "-o", "script", "./script", status=125)
    assert_refused(cairn, "record", "-o", "./script", "sh", "script", status=125)
    assert_refused(cairn, "record", "-o", "app", "sh", "-c", "./app 1", status=125,
                   words="a program")
    assert_refused(cairn, "record", "-o", "app", "--elf", "app", "--gdb", "./socket")


def test_a_command_may_be_given_the_earlier_recording(cairn, folder):
    make(cairn, "profile.cairn")
    make(cairn, "profile.cairn.old")
    cairn.record("echo", "profile.cairn", "profile.cairn.old")


def test_nor_a_source_file(cairn, folder, compiled):
    source = folder / "spin.c"
    source.write_text("int main(void) { for (volatile int i = 0; i < 100000000; i++); }\n")
    cairn.record(compiled(source))
    assert_refused(cairn, "view", "-o", "spin.c")


@pytest.mark.parametrize("kind", ["cairn", "gzipped", "damaged", "perf.data"])
def test_another_recording_is_kept(cairn, folder, writer, kind):
    own, perf = make(cairn, "out", "earlier"), PerfData()
    earlier = {"cairn": own, "gzipped": gzip.compress(own), "damaged": own[:14] + own[15:],
               "perf.data": perf.file([perf.sample(1, 7, chain=[0x1000])])}[kind]
    (folder / "out").write_bytes(earlier)
    cairn.run(*writer, "profile.cairn", "-o", "out")
    assert (folder / "out.old").read_bytes() == earlier != (folder / "out").read_bytes()


def test_an_earlier_export_is_not_kept_in_place_of_a_recording(cairn, folder):
    earlier = make(cairn, "out")
    for _ in range(2):
        cairn.run("export", "-f", "svg", "-o", "out", "-", input="main 1\n")
    assert (folder / "out.old").read_bytes() == earlier


def test_an_empty_recording_displaces_none_with_samples(cairn, folder):
    make(cairn, "profile.cairn", "first")
    make(cairn, "profile.cairn", "second")
    before = contents(folder)
    assert "profile.cairn is still the earlier one" in cairn.record("-q", *NO_SAMPLES).stderr
    assert "wrote" not in cairn.record(*NO_SAMPLES).stderr
    assert contents(folder) == before


def test_nor_does_one_whose_time_was_only_counted(unprivileged, folder, worker):
    unprivileged.record(worker, 50)
    before = contents(folder)
    for _ in range(2):
        unprivileged.record("-F", 1, "false", status=1)
    assert contents(folder) == before


def test_another_kind_of_file_does_not_push_a_recording_out(cairn, folder):
    make(cairn, "profile.cairn.old")
    (folder / "profile.cairn").write_bytes(b"a page")
    before = contents(folder)
    assert "remove either" in cairn.record("touch", "ran", status=None).stderr
    assert contents(folder) == before


def test_a_sysprof_capture_is_kept_too(cairn, folder):
    make(cairn, "profile.cairn")
    cairn.run("export", "-o", "kept.syscap")
    earlier = (folder / "kept.syscap").read_bytes()
    cairn.run("view", "-o", "kept.syscap")
    assert (folder / "kept.syscap.old").read_bytes() == earlier


def test_nor_does_it_once_it_is_the_earlier_one(cairn, folder, worker):
    kept = make(cairn, "profile.cairn.old")
    for _ in range(2):
        cairn.record(*NO_SAMPLES)
        assert cairn.json("info")["samples"] == 0
    cairn.record(worker, 50)
    assert cairn.json("info")["samples"] and (folder / "profile.cairn.old").read_bytes() == kept


def test_nor_does_an_empty_selection(cairn, folder):
    make(cairn, "out.cairn")
    make(cairn, "profile.cairn")
    before = contents(folder)
    result = cairn.run("export", "--ignore", "main", "-o", "out.cairn", status=1)
    assert "the new profile has none" in result.stderr and contents(folder) == before


def test_a_recording_takes_its_name_with_its_first_sample(cairn, folder, worker):
    need_recording()
    earlier, old = make(cairn, "profile.cairn"), folder / "profile.cairn.old"
    with running(worker, 600_000, "wait") as target, \
            ended_afterwards(cairn.start("record", "-p", target.pid, stderr=-1)) as recorder:
        proceed(target)
        wait_until(lambda: old.exists() and has_stored_samples(cairn))
        recorder.kill()
        finish(recorder, -9)
    assert old.read_bytes() == earlier and any("work" in stack for stack in cairn.stacks())
