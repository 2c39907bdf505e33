"""An answer that is of no use as it stands says why, and what to do."""
import subprocess

from support.live import finish, proceed, recording, running
from support.machine import need_program
from support.writers.perf_data import PerfData

LIBRARY = "void work(void) { for (volatile long i[99] = {0}; *i < 300000000; ++*i); }"
PROGRAM = """#include <stdio.h>
void work(void);
int main(void) { puts("ready"); fflush(stdout); getchar(); work(); }"""


def perf_data_with(absent_samples, other_samples):
    perf = PerfData()
    records = [perf.name(1, 7, "app"), perf.mapping(1, 7, 0x1000, 0x2000, 0, "/absent/app")]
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
