"""Functions of compiled languages have the names that their programmers use."""
import re
import shutil
import subprocess

import pytest

from support.machine import PROGRAMS, need_program

pytestmark = pytest.mark.extended


def hot_functions(cairn, source, compiler, *flags):
    shutil.copy(PROGRAMS / "names/languages" / source, cairn.folder)
    subprocess.run([need_program(compiler), *flags, source], cwd=cairn.folder, check=True)
    cairn.record("./work")
    report = cairn.json("report", "--no-inline")
    assert cairn.json("info")["stacks"]["broken"] <= 2
    return {row["name"] for row in report["functions"] if row["self"] > report["weight"] / 8}


@pytest.mark.parametrize("source, command, pattern", [
    ("work.d", "gdc -o work", r"work\.Engine!\(ulong\)\.Engine\.spin"),
    ("work.d", "gdc -g -o work", r"work\.Engine!\(ulong\)\.Engine\.spin"),
    ("work.f90", "gfortran -o work", "engine::spin"),
    ("work.f90", "gfortran -g -o work", "engine::spin"),
    ("work.adb", "gnatmake -q -g", r"work\.spin"),
    ("work.pas", "fpc -v0 -gw3", "(?i)spin"),
    ("work.ml", "ocamlopt -o work", r"Work\.spin_\d+"),
    ("work.ml", "ocamlopt -g -o work", r"Work\.spin_\d+"),
])
def test_names(cairn, source, command, pattern):
    name, = hot_functions(cairn, source, *command.split())
    assert re.fullmatch(pattern, name)


def test_rusts_instances_are_told_apart_by_their_types(cairn):
    assert hot_functions(cairn, "work.rs", "rustc", "-O", "-g") == {
        "work::spin<u8>",
        "work::spin<core::option::Option<(u32, &str, f32)>>",
        "work::spin<core::option::Option<(u32, &str, f64)>>"}


def test_rust_without_debug_information_is_told_about_cargo(cairn):
    hot_functions(cairn, "work.rs", "rustc", "-O", "-Cstrip=debuginfo")
    assert "`debug = true` in Cargo's profile" in cairn.run("info").stdout
