"""cairn annotate."""
import os
import re
import shutil

import pytest

from support.binaries import NAMES, line_marked, tool
from support.program import Cairn

HOT, CALLS_MIX, CALLS_TWIST, CALLS_MID = (
    line_marked("inlining.c", mark) for mark in ("HOT", "CALLS MIX", "CALLS TWIST", "CALLS MID")
)


def record_copy(folder, *flags):
    cairn = Cairn(folder)
    shutil.copy(NAMES / "inlining.c", folder)
    tool("gcc", "-O2", *flags, "inlining.c", "-o", "app", cwd=folder)
    cairn.record("-F", "4999", "--", "./app", 150)
    return cairn


@pytest.fixture(scope="module")
def recorded(module_folder):
    return record_copy(module_folder, "-g")


def test_inlined_code_is_charged_to_its_own_lines(recorded):
    answer = recorded.json("annotate", "mid")
    lines = {(row["function"], row["line"]): row for row in answer["lines"]}
    total = answer["function"]["total"]
    assert lines["mix", HOT]["self"] > 0.6 * total and lines["mix", HOT]["inlined"]
    assert lines["twist", CALLS_MIX]["total"] >= lines["mix", HOT]["total"]
    assert lines["mid", CALLS_TWIST]["total"] > 0.95 * total
    assert lines["mid", CALLS_TWIST]["self"] < 0.05 * total
    assert lines["mix", HOT]["text"].endswith("/* HOT */")


@pytest.mark.parametrize("name", ["main", "mid", "twist", "mix"])
def test_the_figures_are_those_of_the_report(recorded, name):
    row = next(row for row in recorded.json("report")["functions"] if row["name"] == name)
    answer = recorded.json("annotate", "--asm", name)
    assert [answer["function"][key] for key in ("self", "total")] == [row["self"], row["total"]]
    own = [line for line in answer["lines"] if not line["inlined"]]
    assert sum(line["self"] for line in own) == row["self"]
    assert sum(line["total"] for line in own) == row["total"]
    assert sum(instruction["total"] for instruction in answer["instructions"]) == row["total"]


def test_text_shows_the_function_and_then_what_is_inlined_in_it(recorded):
    text = recorded.run("annotate", "mid").stdout
    assert re.findall(r"^(\w+(?: \[i\])?) in /", text, re.MULTILINE)[:2] == ["mid", "mix [i]"]
    assert re.search(rf"\d% +\S+% +{HOT}  +return value .* HOT", text)
    assert "unsigned long mid(struct state *state)" in text


def test_instructions_are_those_that_objdump_finds(recorded):
    listing = tool("objdump", "--disassemble=mid", "--no-show-raw-insn", recorded.folder / "app")
    theirs = re.findall(r"^ +(\w+):\t(\w+)", listing, re.MULTILINE)
    ours = recorded.json("annotate", "--asm", "mid")["instructions"]
    assert [row["address"] for row in ours] == [f"0x{address}" for address, _ in theirs]
    assert [("div" in row["text"]) for row in ours] == [("div" in word) for _, word in theirs]

    inlined = recorded.json("annotate", "--asm", "mix")["instructions"]
    assert 0 < len(inlined) < len(ours) and {row["line"] for row in inlined} == {HOT}


def test_a_call_is_charged_with_what_it_calls(recorded):
    call = max(recorded.json("annotate", "--asm", "main")["instructions"], key=lambda r: r["total"])
    assert re.fullmatch(r"(call|bl).* <mid>", call["text"]) and call["line"] == CALLS_MID
    text = recorded.run("annotate", "--asm", "main").stdout
    assert re.search(r"% [^0]*0x\w+  (call|bl).* <mid>", text)


def test_instructions_that_capstone_lacks_keep_the_rest_in_step(cairn, folder):
    if os.uname().machine != "x86_64":
        pytest.skip("needs x86-64")
    unknown = r"vpcmpb $0,64(%rdi,%rax),%ymm16,%k0\n kmovd %k0,%eax\n vptestnmb %ymm17,%ymm17,%k1"
    (folder / "app.c").write_text(
        f'int main(void) {{ asm("jmp 1f\\n {unknown}\\n 1:");'
        " for (volatile int i = 0; i < 30000000; i++); }"
    )
    tool("gcc", "-O2", "-g", "app.c", "-o", "app", cwd=folder)
    cairn.record("--", "./app")
    listing = tool("objdump", "--disassemble=main", "--no-show-raw-insn", folder / "app")
    ours = cairn.json("annotate", "--asm", "main")["instructions"]
    assert [row["address"][2:] for row in ours] == re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)


@pytest.mark.extended
@pytest.mark.parametrize(
    "target, flags",
    [("arm-none-eabi", "-mthumb -mcpu=cortex-m3"), ("aarch64-linux-gnu", "-static")],
)
def test_arm_code_and_its_constants_are_told_apart(cairn, compiled, folder, target, flags):
    flags += " -nostdlib -Wl,-emain"
    binary = compiled("names/discarded.c", *flags.split(), compiler=f"{target}-gcc")
    listing = tool(f"{target}-objdump", "--disassemble=live", "--no-show-raw-insn", binary)
    theirs = re.findall(r"^ +(\w+):\t(\S+)", listing, re.MULTILINE)
    (folder / "addresses").write_text(f"0x{theirs[0][0]}\n")
    ours = cairn.json("annotate", "--asm", "live", "addresses", "--elf", binary)["instructions"]
    assert [(row["address"][2:], row["text"][:3].strip()) for row in ours] == [
        (address, word[:3]) for address, word in theirs
    ]


def test_a_source_file_that_is_newer_or_missing_is_said_to_be_so(folder):
    cairn = record_copy(folder, "-g")
    source = folder / "inlining.c"
    assert "newer" not in cairn.run("annotate", "mid").stdout
    later = (folder / "app").stat().st_mtime + 5
    os.utime(source, (later, later))
    assert "newer than the binary" in cairn.run("annotate", "mid").stdout
    assert "newer than the binary" in cairn.run("annotate", "--asm", "mid").stderr

    (folder / "moved").mkdir()
    source.rename(folder / "moved" / "inlining.c")
    text = cairn.run("annotate", "mid").stdout
    assert text.count("--source-dir") == 1 and "(no source either)" in text
    assert "missing" in text and re.search(rf"% +{HOT}\n", text)
    assert {row["source"] for row in cairn.json("annotate", "mid")["lines"]} == {"missing"}
    found = cairn.run("annotate", "mid", "--source-dir", "moved")
    assert "HOT" in found.stdout and not found.stderr
    for wrong in "mvoed", "app":
        said = cairn.run("annotate", "mid", "--source-dir", wrong).stderr
        assert "warning: --source-dir" in said and wrong in said


def test_without_lines_instructions_are_shown_but_never_another_builds(folder):
    cairn = record_copy(folder)
    result = cairn.run("annotate", "mid")
    assert "no source lines" in result.stderr and "div" in result.stdout
    tool("gcc", "-O1", "inlining.c", "-o", "app", cwd=folder)
    assert "another build" in cairn.refusal("annotate", "mid")


def test_what_cannot_be_annotated_gets_one_line(recorded, cairn, folder):
    assert "mid" in recorded.refusal("annotate", "mud", status=None)
    (folder / "stacks.folded").write_text("main;work 3\n")
    assert "no addresses" in cairn.refusal("annotate", "work", "stacks.folded")
    (folder / "marker.folded").write_text("main;work 3\n[profiler overhead] 2\n")
    assert "is a marker" in cairn.refusal("annotate", "[profiler overhead]", "marker.folded")


def test_without_the_debug_file_no_instruction_is_left_out(folder):
    cairn = record_copy(folder, "-g")
    whole = cairn.json("annotate", "--asm", "mid")["instructions"]
    tool("strip", folder / "app")
    assert "no debug information" in cairn.run("annotate", "--asm", "mid").stderr
    bare = cairn.json("annotate", "--asm", "mid")["instructions"]
    assert [row["address"] for row in bare] == [row["address"] for row in whole]
