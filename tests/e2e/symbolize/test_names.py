"""The names in recorded profiles."""
import json
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from xml.etree import ElementTree

import pytest

from support.binaries import NAMES, build_id, functions, section_extent, strip_apart, tool
from support.machine import need_recording, need_root
from support.program import Cairn, share

RATE = ["-F", "4999"]
HOSTILE = "f<[u8; 2]> \"quoted\" 'x' </script> \x1b[31m"


def sampled(cairn, module, *arguments):
    """The report's rows for one module."""
    rows = cairn.json("report", *arguments)["functions"]
    return [row for row in rows if row["module"] == module]


def test_inlined_frames_are_there_by_default(cairn, compiled):
    cairn.record(*RATE, "--", compiled("names/inlining.c"), 150)
    inlined = ("main", "mid", "twist_[i]", "mix_[i]")
    assert share(cairn.stacks(), lambda stack: stack[-4:] == inlined) > 0.5
    assert share(cairn.stacks("--no-inline"), lambda stack: stack[-2:] == ("main", "mid")) > 0.7


@pytest.mark.parametrize("flag", ["-g", "-g0"])
def test_parts_copies_and_aliases_are_one_function_and_twins_are_two(cairn, folder, flag):
    shutil.copy(NAMES / "identity.c", folder / "second.c")
    tool("gcc", "-O2", flag, "-DSECOND", "-c", "second.c", cwd=folder)
    tool("gcc", "-O2", flag, NAMES / "identity.c", "second.o", "-o", "app", cwd=folder)
    symbols = " ".join(name for name, _, _ in functions(folder / "app"))
    assert "split.cold" in symbols and re.search(r"reshaped\.(isra|constprop)", symbols)

    cairn.record(*RATE, "--", "./app")
    rows = sampled(cairn, "app")
    whole = sum(row["self"] for row in rows)
    names = Counter(row["name"] for row in rows if row["self"] > whole / 200)
    names.pop("main", None)
    assert names == {"twin": 2, "split": 1, "reshaped": 1, "both_ways": 1, "work": 1}


def test_a_stripped_library_has_one_entry_a_function(cairn, compiled, folder):
    whole = compiled("names/library.c", "-shared", "-fPIC", "-fno-toplevel-reorder")
    tool("strip", whole, "-o", folder / "libfoo.so")
    (folder / "main.c").write_text("void run(void); int main(void) { run(); }")
    tool("gcc", "main.c", folder / "libfoo.so", "-o", "app", cwd=folder)
    cairn.record(*RATE, "--", "./app")

    start = next(start for name, start, _ in functions(whole) if name == "hidden_spin")
    rows = sampled(cairn, "libfoo.so")
    assert rows[0]["name"] == f"libfoo.so+{start:#x}"
    assert rows[0]["self"] > 0.9 * sum(row["self"] for row in rows)
    assert "exported_neighbour" not in [row["name"] for row in rows]
    text = cairn.run("info").stdout
    assert build_id(whole) in text and "stripped" in text


def test_a_profile_is_named_again_from_debug_files_found_later(cairn, compiled, folder):
    whole = compiled("names/inlining.c")
    strip_apart(whole, folder / "app", folder / "later" / "app.debug")
    other = compiled("names/inlining.c", "-O1")
    strip_apart(other, folder / "other", folder / "wrong" / "app.debug")
    cairn.record(*RATE, "--", "./app", 150)
    before = cairn.stacks()
    assert share(before, "mid") == 0
    assert cairn.stacks("--debug-dir", "wrong") == before

    (folder / "app").unlink()
    cairn.run("export", "--debug-dir", "later", "-o", "new.cairn")
    shutil.rmtree(folder / "later")
    after = cairn.stacks("new.cairn")
    assert share(after, "mix_[i]") > 0.5 and after.total() == before.total()
    assert build_id(whole) not in cairn.run("info", "new.cairn").stdout


def test_a_file_of_another_build_is_refused_aloud(cairn, compiled, folder):
    whole, other = compiled("names/inlining.c"), compiled("names/inlining.c", "-O1")
    (folder / "bin").mkdir()
    app = strip_apart(whole, folder / "bin" / "app", folder / "tree" / "bin" / "app.debug")
    strip_apart(other, folder / "other", folder / "wrong" / "app.debug")
    cairn.record(*RATE, "--", app, 50)
    assert cairn.run("report", "--elf", other).stderr.count("another build") == 1
    assert cairn.run("report", "--elf", whole).stderr == ""
    app.unlink()
    assert "wrong/app.debug is from another" in cairn.run("report", "--debug-dir", "wrong").stderr
    assert share(cairn.stacks("--debug-dir", "tree"), "mid") > 0.5


def test_a_rebuilt_file_without_a_build_id_does_not_name_a_profile(cairn, compiled, folder):
    whole = compiled("names/inlining.c", "-Wl,--build-id=none")
    tool("strip", whole, "-o", folder / "app")
    cairn.record(*RATE, "--", "./app", 50)
    shutil.copy(whole, folder / "app")
    later = time.time() + 60
    os.utime(folder / "app", (later, later))
    (folder / "empty").mkdir()
    assert share(cairn.stacks("--debug-dir", "empty"), "mid") == 0
    assert share(cairn.stacks("--elf", folder / "app"), "mid") > 0.5


def test_damaged_dwarf_costs_one_module_its_lines_and_nothing_else(cairn, compiled, folder):
    whole = compiled("names/inlining.c")
    offset, size = section_extent(whole, ".debug_info")
    with open(shutil.copy(whole, folder / "app"), "r+b") as app:
        app.seek(offset)
        app.write(b"\xfe" * size)
    assert cairn.record(*RATE, "--", "./app", 100).stderr.count("damaged") == 1
    assert share(cairn.stacks(), lambda stack: stack[-2:] == ("main", "mid")) > 0.7
    assert any(row.get("line") for row in sampled(cairn, "libc.so.6"))


def test_hidden_kernel_addresses_give_one_frame_and_the_reason_once(cairn, folder):
    """Cairn alone sees the list as kptr_restrict leaves it."""
    need_root()
    need_recording()
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    (folder / "hidden").write_text("0000000000000000 T _stext\n0000000000000000 T vfs_read\n")
    script = 'mount --bind hidden /proc/kallsyms && exec "$@"'
    work = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=40", "status=none"]
    command = ["unshare", "--mount", "sh", "-c", script, "sh", cairn.path, "record", "--", *work]
    result = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    assert result.stderr.count("kptr_restrict") == 1
    in_kernel = {frame for stack in cairn.stacks() for frame in stack if frame.endswith("_[k]")}
    assert in_kernel == {"[kernel]_[k]"}


@pytest.fixture(scope="module")
def awkward(compiled, module_folder):
    cairn = Cairn(module_folder)
    whole = compiled("names/awkward.cpp", compiler="g++")
    tool("objcopy", f"--redefine-sym=placeholder={HOSTILE}", whole, module_folder / "app")
    cairn.record(*RATE, "--", "./app")
    return cairn


def test_cpp_names_are_shortened_without_merging(awkward):
    names = {row["name"] for row in sampled(awkward, "app")}
    assert names >= {
        "shapes::area(int)",
        "shapes::area(double)",
        "shapes::visit<...>",
        "shapes::call",
        "shapes::only_inlined",
    }
    whole = {row["name"] for row in sampled(awkward, "app", "--full-names")}
    assert "shapes::call(std::function<void (int)> const&)" in whole


def test_a_hostile_name_is_one_frame_and_stays_text(awkward):
    assert HOSTILE in [row["name"] for row in sampled(awkward, "app")]
    leaves = {stack[-1] for stack in awkward.stacks() if stack[-2] == "main"}
    assert any(leaf.startswith("f<[u8") and leaf.endswith("[31m") for leaf in leaves)
    for command in (
        ["report"],
        ["tree"],
        ["samples"],
        ["callers", "f<*"],
        ["annotate", "f<*"],
        ["annotate", "--asm", "main"],
        ["symbols", "app"],
        ["export", "-f", "callgrind"],
    ):
        text = awkward.run(*command).stdout
        assert "</script>" in text and "\x1b" not in text, command
    for format in ("firefox", "speedscope"):
        document = json.loads(awkward.run("export", "-f", format).stdout)
        assert json.dumps(HOSTILE) in json.dumps(document)
    picture = ElementTree.fromstring(awkward.run("export", "-f", "svg").stdout)
    assert any("'x' </script>" in text for text in picture.itertext())


@pytest.mark.extended
@pytest.mark.parametrize("scheme", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_names_lose_their_hash_but_instances_stay_apart(cairn, folder, scheme):
    tool("rustc", "-O", "-g", *scheme, NAMES / "generics.rs", "-o", folder / "app")
    cairn.record("--", "./app")
    names = [row["name"] for row in sampled(cairn, "app")]
    assert "generics::main" in names
    instances = {name for name in names if name.startswith("generics::checksum")}
    assert len(instances) == 2
    assert not scheme or "generics::checksum::<[u8; 2]>" in instances
