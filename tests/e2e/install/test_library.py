"""libcairn as it is installed: its names, its package files, its examples and every call."""
import os
import re

import pytest

from support.installed import SANITIZERS, install_build, output_of
from support.machine import PROGRAMS, ROOT, need_program, need_recording
from support.writers.scripted import Sample, script_of

FLAGS = ["-Wall", "-Wextra", "-Werror", "-Wno-missing-field-initializers", "-g", *SANITIZERS]


@pytest.fixture(scope="module")
def prefix(module_folder):
    return install_build(module_folder / "prefix")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libcairn.so")).parent


@pytest.fixture(scope="module")
def check(module_folder, libraries):
    """Linked with the archive, through pkg-config."""
    flags = output_of(need_program("pkg-config"), "--cflags", "--libs", "--static", "cairn",
                      env={**os.environ, "PKG_CONFIG_PATH": str(libraries / "pkgconfig")})
    output_of("gcc", *FLAGS, PROGRAMS / "library/check.c", "-o", module_folder / "check",
              *flags.replace("-lcairn", "-l:libcairn.a").split())
    return module_folder / "check"


@pytest.fixture(scope="module")
def examples(module_folder, prefix):
    build = module_folder / "examples"
    output_of("cmake", "-S", ROOT / "examples/library", "-B", build,
              f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={' '.join(FLAGS)}")
    output_of("cmake", "--build", build)
    return build


def test_both_libraries_offer_the_headers_functions_and_nothing_else(libraries):
    declared = set(re.findall(r"\b(cairn_\w+)\(", (ROOT / "include/cairn.h").read_text()))
    shared = output_of("nm", "-Dj", "--defined-only", libraries / "libcairn.so").split()
    assert {name.split("@@CAIRN_")[0] for name in shared if "@@" in name} == declared
    assert all("@@" in name or name.startswith("CAIRN_") for name in shared)
    assert set(output_of("nm", "-gj", "--defined-only", libraries / "libcairn.a").split()) \
        - {"libcairn.o:"} == declared
    assert "[libcairn.so.1]" in output_of("readelf", "-d", libraries / "libcairn.so")


@pytest.mark.parametrize("language", [["gcc", "-xc", "-std=c99"], ["g++", "-xc++", "-std=c++11"]])
def test_the_header_stands_alone(language):
    header = ROOT / "include/cairn.h"
    assert output_of(*language, "-pedantic", *FLAGS, "-fsyntax-only", header) == ""


def test_a_graph_holds_the_callers_data_and_a_selection_outlives_its_source(check, folder):
    assert output_of(check, "graphs", folder / "out") == ""
    assert (folder / "out").read_text().endswith("main;db::get;db::get 15\n")


def test_program_counters_are_named(check, cairn, folder, compiled):
    output_of(check, "addresses", compiled("analysis/steps.c"), folder / "out.cairn")
    rows = cairn.json("report", "out.cairn")["functions"]
    assert [(r["name"], r["self"], r["total"]) for r in rows] == [("encode", 3, 3), ("main", 0, 3)]


@pytest.mark.parametrize("case", [["roots"], ["errors", "absent"], ["cancelling", "out"]])
def test_calls_print_nothing_and_leave_nothing(check, folder, case):
    assert output_of(check, *case, cwd=folder) == ""
    assert not list(folder.iterdir())


def test_an_export_spares_its_input_and_keeps_an_earlier_recording(check, cairn, folder):
    cairn.run("export", "-o", "in.cairn", "-", input="main 1\n")
    before = (folder / "in.cairn").read_bytes()
    (folder / "link").symlink_to("in.cairn")
    assert output_of(check, "replacing", "in.cairn", "link", "out", cwd=folder, umask=0) == ""
    assert (folder / "in.cairn").read_bytes() == before
    for name in "out", "out.old":
        assert cairn.stacks(name) == {("main",): 1}
        assert (folder / name).stat().st_mode & 0o777 == 0o600


def test_a_command_and_a_process_are_recorded(check, shares):
    need_recording()
    assert output_of(check, "recording", shares, 20000) == ""


@pytest.mark.parametrize("name", ["hottest", "hottest_static"])
def test_the_example_that_records(examples, shares, name):
    need_recording()
    text = output_of(examples / name, shares, 400)
    assert "spin, mostly from half" in text.splitlines()[0]
    assert re.search(r"half handles \d\d% of work", text)


def test_the_example_with_its_own_data(examples, folder):
    stacks = [("main", "a"), ("main", "b"), ("main", "a")]
    (folder / "in").write_text(script_of(map(Sample, stacks)))
    lines = output_of(examples / "spans", folder / "in").splitlines()
    assert [line.split() for line in lines[-2:]] == [["2", "0.000", "0.002", "a"],
                                                     ["1", "0.001", "0.001", "b"]]


def test_the_library_joins_the_kinds_of_core(examples, folder):
    text = script_of([Sample(("main", "a"))] * 3).replace("cpu-clock", "cpu_core/cycles/P")
    (folder / "in").write_text(text.replace("cpu_core", "cpu_atom", 1))
    assert output_of(examples / "spans", folder / "in").splitlines()[-1].split()[0] == "3"


def test_the_example_with_its_own_stacks(examples, cairn, folder):
    output_of(examples / "own_stacks", folder / "out.pb.gz")
    report = cairn.json("report", "out.pb.gz")
    assert (report["weight"], report["unit"]) == (65632, "bytes")
