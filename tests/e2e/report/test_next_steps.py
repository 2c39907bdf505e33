"""An answer that is of no use as it stands says why, and what to do."""
import json
import subprocess

import pytest

from support.live import finish, proceed, recording, running
from support.machine import need_program
from support.screen import printed_on_terminal
from support.writers.perf_data import PerfData

LIBRARY = "void work(void) { for (volatile long i[99] = {0}; *i < 300000000; ++*i); }"
PROGRAM = """#include <stdio.h>
void work(void);
int main(void) { puts("ready"); fflush(stdout); getchar(); work(); }"""


def perf_data_with(absent_samples, other_samples, path="/absent/app"):
    perf = PerfData()
    records = [perf.name(1, 7, "app"), perf.mapping(1, 7, 0x1000, 0x2000, 0, path)]
    addresses = [0x1100] * absent_samples + [0x9000] * other_samples
    return perf.file(records + [perf.sample(2 + i, 7, ip) for i, ip in enumerate(addresses)])


def test_a_missing_binary_is_named_if_it_matters(cairn, folder):
    (folder / "much").write_bytes(perf_data_with(25, 75))
    (folder / "little").write_bytes(perf_data_with(1, 99))
    for command in ["report"], ["export", "-o", "kept.cairn"]:
        said = cairn.run(*command, "much").stderr
        assert "warning: app, in 25.0% of the samples, has no names" in said and "--elf" in said
    assert cairn.run("report", "little").stderr == ""
    listed = cairn.run("info", "much")
    assert "--elf" in listed.stdout and listed.stderr == ""


def test_the_kernels_page_for_probes_is_no_missing_binary(cairn, folder):
    (folder / "profile.cairn").write_bytes(perf_data_with(25, 75, "[uprobes]"))
    assert cairn.run("report").stderr == ""
    listed = cairn.run("info").stdout
    assert "[uprobes]" in listed and "--elf" not in listed


def test_a_person_is_told_where_to_look_when_rows_are_addresses(cairn, folder):
    (folder / "bare").write_bytes(perf_data_with(1, 99))
    (folder / "named").write_text("main;work 3\n")
    assert "`cairn info`" in printed_on_terminal(cairn, "report", "bare")
    assert "`cairn info`" not in printed_on_terminal(cairn, "report", "named")
    assert "`cairn info`" not in cairn.run("report", "bare").stdout


@pytest.mark.parametrize("options, cure", [
    (["--by", "wait"], "--wall"), (["--by", "span"], "--span"), (["--by", "site"], "--heap"),
    (["--by", "site", "-e", "peak_space"], "--heap")])
def test_an_event_that_was_not_recorded_comes_with_its_option(cairn, folder, options, cure):
    (folder / "run").write_bytes(perf_data_with(0, 3))
    assert cure in cairn.refusal("diff", *options, "run", "run")


def test_a_recording_without_samples_says_why(cairn):
    assert "idle, or ended too soon" in cairn.record("-F", 1, "--no-cgroup", "true").stderr
    busy = cairn.record("-e", "page-faults", "--period", 1, "true").stderr
    assert "idle" not in busy and "whatever its name" not in busy


def test_an_ending_that_promises_another_format_is_corrected(cairn):
    assert "`cairn export -f svg`" in cairn.record("-o", "flames.svg", "true").stderr
    assert cairn.json("info", "flames.svg")["facts"]["target"] == "true"


def test_the_library_that_broke_the_stacks_is_named(unprivileged, folder):
    gcc = [need_program("gcc"), "-O2", "-xc", "-"]
    library, program = folder / "libwork.so", folder / "app"
    subprocess.run([*gcc, "-shared", "-fPIC", "-o", library], input=LIBRARY, text=True, check=True)
    subprocess.run([*gcc, "-xnone", library, "-o", program], input=PROGRAM, text=True, check=True)
    with running(program, **unprivileged.identity) as target:
        library.chmod(0)
        with recording(unprivileged, "-p", target.pid) as recorder:
            proceed(target)
            assert f"no stack can pass {library}" in finish(recorder)


def test_info_gives_a_shared_cure_once_and_takes_the_usual_limit(cairn, folder):
    perf = PerfData()
    records = [perf.name(1, 7, "app")]
    for n in 1, 2, 3:
        records += [perf.mapping(1, 7, n << 12, n + 1 << 12, 0, f"/absent/lib{n}.so")]
        records += [perf.sample(2, 7, n << 12)] * n
    (folder / "profile.cairn").write_bytes(perf.file(records))
    whole = cairn.run("info").stdout
    assert whole.count("--elf") == 1 and "  lib3.so and 2 more: " in whole
    cut = cairn.run("info", "-n", 1).stdout
    assert "and 2 more; --limit 0 shows all\n  lib3.so: " in cut and "lib2.so" not in cut
    assert cairn.run("info", "-n", 0).stdout == cairn.run("info", "-n", 1, "--all").stdout == whole


def v8_profile(*places):
    """One sample in a function `f` at each (file, line)."""
    frames = [{"functionName": "(root)"}] + [
        {"functionName": "f", "url": file, "lineNumber": line - 1} for file, line in places]
    nodes = [{"id": n, "callFrame": frame} for n, frame in enumerate(frames, 1)]
    nodes[0]["children"] = ids = list(range(2, len(nodes) + 1))
    return json.dumps({"nodes": nodes, "startTime": 0, "endTime": 1000 * len(ids), "samples": ids,
                       "timeDeltas": [1000] * len(ids)})


def test_namesakes_are_shown_so_that_each_can_be_picked(cairn, folder):
    (folder / "profile.cairn").write_text(v8_profile(
        ("/a/one.js", 3), ("/a/two.js", 5), ("/a/two.js", 9), ("/a/x/__init__.py", 1),
        ("/a/y/__init__.py", 1)))
    shown = [word for word in cairn.run("tree").stdout.split() if word.startswith("f@")]
    assert sorted(shown) == ["f@one.js", "f@two.js:5", "f@two.js:9", "f@x/__init__.py",
                             "f@y/__init__.py"]
    assert {cairn.json("callers", name)["function"]["total_samples"] for name in shown} == {1}
