"""What the commands that read a profile make of each language's frames."""
import json
import os
import platform
import re
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.binaries import tool
from support.live import need_bpf
from support.machine import IS_ROOT, NOBODY, need_program
from support.page import facts_of
from support.program import Cairn, share
from support.runtimes.cpython import need_python
from support.runtimes.node import need_node
from support.screen import on_terminal

# In each, `spin` starts on line 2 and has its cost on line 3.
PYTHON = """import time
def spin():
    for i in range(99999): i * i
while time.process_time() < 0.6: spin()
"""
JAVASCRIPT = """let sum = 0;
function spin() {
    for (let i = 0; i < 999999; i++) sum = (sum + i) % 7;
}
while (process.cpuUsage().user < 0.8e6) spin();
"""
JAVA = """public class Job { static long sum;
    static void spin() { int i = 0;
        for (; i < 999999; i++) sum = (sum + i) % 7;
    }
    public static void main(String[] arguments) {
        var clock = java.lang.management.ManagementFactory.getThreadMXBean();
        while (clock.getCurrentThreadCpuTime() < 8e8) spin();
    }
}
"""
LANGUAGES = {"python": ("job.py", PYTHON), "javascript": ("job.js", JAVASCRIPT),
             "java": ("Job.java", JAVA)}


def command_for(language, cairn, source):
    if language == "python":
        need_bpf(cairn)
        return [need_python("system"), source]
    if platform.machine() != "x86_64":
        pytest.skip("its frames need x86-64")
    if language == "javascript":
        return [need_node("system"), source]
    javac = need_program("javac")
    tool(javac, "-J-XX:TieredStopAtLevel=1", source)
    return [Path(javac).resolve().with_name("java"), "-Xint", "-cp", source.parent, "Job"]


@pytest.fixture(scope="module", params=LANGUAGES)
def job(request, tmp_path_factory):
    cairn = Cairn(tmp_path_factory.mktemp("downstream"))
    file, text = LANGUAGES[request.param]
    source = cairn.folder / file
    source.write_text(text)
    command = command_for(request.param, cairn, source)
    cairn.record(*command)
    is_java = request.param == "java"
    return SimpleNamespace(cairn=cairn, source=source, command=command, is_java=is_java,
                           line=text.splitlines()[2], name="Job.spin" if is_java else "spin")


def hottest_line(job, *options):
    lines = job.cairn.json("annotate", job.name, *options)["lines"]
    return max(lines, key=lambda line: line["total"])


def test_annotate_shows_a_script_only_while_it_is_as_recorded(job):
    """Java's frames name no path, so the user has to vouch for its source."""
    line = hottest_line(job)
    assert (line["line"], line.get("text")) == (3, None if job.is_java else job.line)
    before = job.source.stat()
    with job.source.open("a") as file:
        file.write("\n")
    os.utime(job.source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hottest_line(job)["source"] == "missing"
    assert hottest_line(job, "--source-dir", ".")["text"] == job.line
    os.truncate(job.source, before.st_size)


def test_native_frames_can_be_left_out_or_all_shown(job):
    shown = job.cairn.stacks("--focus", job.name)
    alone = job.cairn.stacks("--focus", job.name, "--no-native")
    assert all(frame.endswith("_[j]") for stack in alone for frame in stack[1:])
    assert share(alone, lambda stack: stack[-1] == job.name + "_[j]") == 1
    assert set().union(*shown) < set().union(*job.cairn.stacks("--focus", job.name,
                                                               "--interpreter-frames"))


@pytest.mark.parametrize("kind", ["cairn", "pprof", "folded"])
def test_an_export_reads_back_as_the_same_functions(job, kind):
    def own_cost(*file):
        rows = job.cairn.json("report", "--no-native", *file)["functions"]
        return [row["self"] for row in rows if row["name"] == job.name]

    job.cairn.run("export", "-f", kind, "-o", "exported")
    assert own_cost("exported") == own_cost() > [0.2e9]


def test_diff_matches_a_function_across_formats(job):
    job.cairn.run("export", "-o", "only.pb.gz", "--focus", job.name)
    rows = job.cairn.json("diff", "--no-native", "profile.cairn", "only.pb.gz")["functions"]
    row, = (row for row in rows if row["name"] == job.name)
    assert row["change"] == 0 and row["old"]["share"] < row["new"]["share"] == 1


def test_other_tools_get_the_name_and_the_file(job):
    def exported(kind):
        text = job.cairn.run("export", "-f", kind).stdout
        assert job.line.strip() not in text
        return text

    frame, = (frame for frame in json.loads(exported("speedscope"))["shared"]["frames"]
              if frame["name"] == job.name)
    assert frame["file"].endswith(job.source.name) and frame["line"] == 2
    assert re.search(rf"^c?fn=\(\d+\) {job.name}$", exported("callgrind"), re.M)
    assert job.name in exported("svg") and job.name in facts_of(exported("html"))
    filtered = {thread["stringArray"][name]
                for thread in json.loads(exported("firefox"))["threads"]
                for name, is_js in zip(thread["funcTable"]["name"], thread["funcTable"]["isJS"])
                if is_js}
    assert filtered == {row["name"] for row in job.cairn.json("report")["functions"]
                        if "language" in row} >= {job.name}


@pytest.mark.slow
def test_top_places_a_function_as_report_does(job):
    row = rf" {job.name} +{job.source.name}:2$"
    assert re.search(row, job.cairn.run("report").stdout, re.M)
    assert re.search(row, job.cairn.run("top", "-i", 0.3, *job.command).stdout, re.M)


def test_top_shows_a_scripts_lines(cairn, folder):
    command = command_for("javascript", cairn, folder / "job.js")
    (folder / "job.js").write_text(JAVASCRIPT.replace("0.8e6", "99e6"))
    with on_terminal(cairn, "top", "-i", 0.3, "--source-dir", ".", *command) as terminal:
        terminal.until("annotate")
        terminal.press("/spin\r")
        terminal.until(r"Matching 'spin'(?s:.*) spin +job.js:2")
        terminal.press("a")
        terminal.until(re.escape(JAVASCRIPT.splitlines()[2]))


@pytest.mark.skipif(not IS_ROOT or platform.machine() != "x86_64", reason="needs root on x86-64")
def test_a_process_vouches_only_for_old_files_that_its_owner_could_read(cairn, folder):
    """A script may claim any file as its own."""
    states = {"open.js": "found", "closed.js": "missing", "edited.js": "missing"}
    for name in states:
        (folder / name).write_text(JAVASCRIPT)
        (folder / name).chmod(0o600 if name == "closed.js" else 0o644)
    os.utime(folder / "edited.js", (time.time() + 999,) * 2)
    script = """const spinners = process.argv.slice(1).map((filename) => vm.runInThisContext(
        "(function spin() { for (let i = 0, t = 0; i < 1e6; i++) t = (t + i) % 7 })", {filename}));
    while (process.cpuUsage().user < 0.8e6) spinners.forEach((spin) => spin());"""
    cairn.record("setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups",
                 need_node("system"), "-e", script, *(folder / name for name in states))
    assert {name: cairn.json("annotate", f"spin@{name}")["lines"][0]["source"]
            for name in states} == states
