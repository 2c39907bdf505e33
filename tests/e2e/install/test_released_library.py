"""libcairn's symbols, prototypes, structs and constants are those of tests/fixtures/libcairn.txt.

A release may add lines to that file, and never changes or removes one. A program that was built
against release 0.1, whose header is in tests/fixtures, runs with today's library.
"""
import os
import re
import subprocess

import pytest

from support.installed import SANITIZERS, output_of
from support.machine import BUILD, PROGRAMS, ROOT, need_recording

PROMISED = set((ROOT / "tests" / "fixtures" / "libcairn.txt").read_text().splitlines())
FIRST_RELEASE = ROOT / "tests" / "fixtures" / "release-0.1"


def symbols():
    for kind, option, file in (("shared", "-D", "libcairn.so"), ("static", "-g", "libcairn.a")):
        table = subprocess.check_output(["nm", option, "--defined-only", BUILD / file], text=True)
        yield from (f"{kind} {symbol}" for symbol in re.findall(r"^\w+ (\w \S+)$", table, re.M))


def constants(name, body):
    value = -1
    for item in filter(str.strip, body.split(",")):
        constant, _, given = item.partition("=")
        value = int(given, 0) if given else value + 1
        yield f"enum {name}{constant.strip()} = {value}"


def declarations(header):
    """Members are numbered, so any change of layout but growth at the end alters a line."""
    text = " ".join(re.sub(r"/\*.*?\*/|^#[^\n]*", "", header, flags=re.S | re.M).split())
    for kind, name, body in re.findall(r"(struct|enum) (\w+ |){([^}]*)};", text):
        if kind == "enum":
            yield from constants(name, body)
        else:
            yield from (f"struct {name}{number:02} {member.strip()}"
                        for number, member in enumerate(body.split(";")[:-1]))
    for prototype in re.findall(r"[^;{}]*\bcairn_\w+\([^;]*", text):
        yield "function " + prototype.strip()


def test_the_library_is_as_promised():
    found = {*symbols(), *declarations((ROOT / "include" / "cairn.h").read_text())}
    assert not PROMISED - found, "programs rely on:\n" + "\n".join(sorted(PROMISED - found))
    assert not found - PROMISED, "add to libcairn.txt:\n" + "\n".join(sorted(found - PROMISED))


@pytest.fixture(scope="module")
def old_program(module_folder):
    """It is linked with empty functions that have the names, version and soname of 0.1's."""
    names = set(re.findall(r"\b(cairn_\w+)\(", (FIRST_RELEASE / "cairn.h").read_text()))
    (module_folder / "names.c").write_text("".join(f"void {name}(void) {{}}" for name in names))
    (module_folder / "names.map").write_text("CAIRN_1 { cairn_*; };")
    output_of("gcc", "-shared", "names.c", "-Wl,-soname,libcairn.so.1,--version-script=names.map",
              "-o", "names.so", cwd=module_folder)
    output_of("gcc", *SANITIZERS, f"-I{FIRST_RELEASE}", PROGRAMS / "library/check.c", "names.so",
              "-Wl,-z,now", "-o", "old", cwd=module_folder)
    return lambda *case, **options: output_of(
        module_folder / "old", *case, env={**os.environ, "LD_LIBRARY_PATH": str(BUILD)}, **options)


def test_a_program_of_the_first_release_builds_reads_and_exports(old_program, compiled, cairn):
    for case in (["graphs", "a.folded"], ["roots"], ["errors", "absent"], ["cancelling", "out"],
                 ["addresses", compiled("analysis/steps.c"), "b.cairn"],
                 ["replacing", "b.cairn", "b.cairn", "c.cairn"]):
        assert old_program(*case, cwd=cairn.folder) == ""
    assert (cairn.folder / "a.folded").read_text().endswith("main;db::get;db::get 15\n")
    assert cairn.json("report", "c.cairn")["functions"][0]["name"] == "encode"


@pytest.mark.extended
def test_a_program_of_the_first_release_records(old_program, shares):
    need_recording()
    assert old_program("recording", shares, 20000) == ""
