"""The sample profile holds the counts that a program is known to have, and compilers apply it."""
import os
import re
import shutil
from collections import defaultdict
from dataclasses import dataclass, field

import pytest
from pytest import approx

from support.binaries import addresses_in, strip_apart, tool
from support.machine import PROGRAMS
from support.writers.stepped import (FOR_PROFILING, KNOWN, build_known, stepped_profile,
                                     write_profile)

SOURCE = KNOWN.read_text().splitlines()
CLANGS = ["clang", pytest.param("clang-19", marks=pytest.mark.extended)]


@dataclass
class Function:
    entries: int = 0
    lines: dict = field(default_factory=lambda: defaultdict(dict))  # by offset and discriminator
    targets: dict = field(default_factory=lambda: defaultdict(dict))  # by offset and name
    callees: dict = field(default_factory=dict)  # by offset and name


def parse(text):
    functions, path = {}, []
    for line in text.splitlines():
        del path[len(line) - len(line.lstrip()):]
        if not path:
            name, _, entries = line.rsplit(":", 2)
            path.append(functions.setdefault(name, Function(int(entries))))
            continue
        key, first, *targets = line.split()
        offset, _, discriminator = key.rstrip(":").partition(".")
        if first.isdigit():
            path[-1].lines[int(offset)][discriminator] = int(first)
            for name, count in (target.rsplit(":", 1) for target in targets):
                path[-1].targets[int(offset)][name] = int(count)
        else:
            path.append(Function())
            path[-2].callees[int(offset), first.rsplit(":", 1)[0]] = path[-1]
    return functions


def offset_of(function, mark):
    start = next(i for i, line in enumerate(SOURCE) if f"void {function}(" in line)
    return next(i for i, line in enumerate(SOURCE) if f"/* {mark} */" in line) - start


def count(node, function, mark):
    return max(node.lines[offset_of(function, mark)].values())


def exported(cairn, *arguments):
    result = cairn.run("export", "-f", "llvm-sample", *arguments)
    assert result.stderr == ""
    return parse(result.stdout)


def one_sample(folder, program):
    return write_profile(folder / "one.pb", program, {(addresses_in(program, "branches")[0],): 1})


@pytest.fixture
def known(compiled):
    return build_known(compiled, *FOR_PROFILING)


@pytest.fixture
def functions(cairn, folder, known):
    return exported(cairn, stepped_profile(folder, known))


@pytest.mark.parametrize("function, mark, runs", [
    ("branches", "tenth", 0.1), ("branches", "never", 0), ("branches", "thrice", 3),
    ("choose", "falls through", 1 / 8), ("choose", "fallen into", 2 / 8), ("choose", "half", 4 / 8),
])
def test_how_often_a_line_runs_for_each_entry(functions, function, mark, runs):
    node = functions[function]
    assert count(node, function, mark) / node.entries == approx(runs, rel=0.25, abs=0.001)


def test_a_vectorised_loop_counts_the_iterations_of_its_source(functions):
    node = functions["vectorised"]  # 32 rounds of 8; steps cost less than its loads are taken to
    assert count(node, "vectorised", "vector") / node.entries == approx(256, rel=0.6)


def test_the_blocks_of_one_line_and_inlined_calls(functions):
    node, offset = functions["branches"], offset_of("branches", "one line")
    assert any(runs == approx(0.8 * node.entries, rel=0.1)
               for discriminator, runs in node.lines[offset].items() if discriminator)
    inlined = node.callees[offset, "inlined"]
    assert count(inlined, "inlined", "inlined") / node.entries == approx(0.2, rel=0.35)
    assert count(inlined, "inlined", "quarter") / node.entries == approx(0.05, rel=0.35)


def test_entries_follow_calls_and_not_time(functions):
    calls = {"right_handler": 80, "branches": 80, "choose": 80, "dispatch": 80,
             "often_and_cheap": 64, "seldom_and_dear": 16}
    unit = functions["left_handler"].entries / 80
    assert {name: functions[name].entries / unit for name in calls} == approx(calls, rel=0.35)
    assert "unused" not in functions


def test_an_indirect_calls_targets_are_counted_by_calls_and_not_by_time(functions):
    targets = functions["dispatch"].targets[offset_of("dispatch", "indirect")]
    assert set(targets) == {"often_and_cheap", "seldom_and_dear"}
    assert targets["often_and_cheap"] / sum(targets.values()) == approx(0.8, abs=0.08)
    assert sum(targets.values()) == count(functions["dispatch"], "dispatch", "indirect")


@pytest.mark.parametrize("own, other", [("left", "right"), ("right", "left")])
def test_a_callee_has_a_context_for_each_hot_caller(functions, own, other):
    caller = f"{own}_handler"
    shared = functions[caller].callees[offset_of(caller, f"from {own}"), "shared"]
    assert count(shared, "shared", own) == approx(functions[caller].entries, rel=0.01)
    assert count(shared, "shared", other) < functions[caller].entries / 1000
    assert "shared" not in functions


@pytest.mark.parametrize("flag", ["-DLONG_WAY", "-DNO_LINES"])
def test_a_hot_loop_is_kept_though_its_calls_lack_a_count_or_a_line(cairn, compiled, folder, flag):
    program = compiled("pgo/called_twice.c", "-Wl,--build-id", *FOR_PROFILING, flag,
                       compiler="clang")
    main, loop = (tool("llvm-objdump", "--no-show-raw-insn", f"--disassemble-symbols={name}",
                       program) for name in ("main", "spin"))
    returns = re.findall(r"<spin>\n *(\w+):", main)
    assert len(returns) == 2
    profile = write_profile(folder / "loop.pb", program, {
        (int(address, 16), int(caller, 16)): 500
        for address in re.findall(r"(\w+): +\tnop$", loop, re.MULTILINE) for caller in returns})
    spin = exported(cairn, profile)["spin"]
    assert max(spin.lines[3].values()) > 100 * max(spin.entries, 1)


def test_focus_gives_one_handlers_profile(cairn, folder, known):
    functions = exported(cairn, "--elf", known, "--focus", "right_handler",
                         stepped_profile(folder, known))
    assert not {"left_handler", "branches", "choose"} & set(functions)
    shared = functions["shared"]
    assert count(shared, "shared", "right") > 1000 * count(shared, "shared", "left")


def test_counts_fit_llvms_32_bit_weights(cairn, folder, known):
    node = exported(cairn, stepped_profile(folder, known, times=10**6))["branches"]
    assert 10**5 < node.entries < count(node, "branches", "thrice") < 2**31


@pytest.mark.parametrize("flags", [
    (), pytest.param(("-funique-internal-linkage-names",), marks=pytest.mark.extended)])
@pytest.mark.parametrize("clang", CLANGS)
def test_clang_applies_it(cairn, compiled, folder, clang, flags):
    program = build_known(compiled, *FOR_PROFILING, *flags, compiler=clang)
    cairn.run("export", "-f", "llvm-sample", "-o", "known.prof", stepped_profile(folder, program))
    code = tool(clang, "-O2", *FOR_PROFILING, *flags, "-fprofile-sample-use=known.prof", "-Werror",
                "-S", "-emit-llvm", "-o-", KNOWN, cwd=folder)
    notes = dict(re.findall(r"^(!\d+) = !\{(.*)\}", code, re.MULTILINE))
    entries = {name: int(notes[note].split()[-1])
               for name, note in re.findall(r"^define .*@(\S+)\(.* !prof (!\d+)", code, re.M)}
    assert entries["unused"] == -1 and entries["often_and_cheap"] > entries["seldom_and_dear"] > 0
    assert [count for name, count in entries.items() if "namesake" in name][0] > 0
    assert re.search(r"icmp eq .*@often_and_cheap", code), "the indirect call is promoted"
    first_branch = re.search(r"@branches\([^\n]*\{.*?br i1[^\n]*!prof (!\d+)", code, re.DOTALL)[1]
    weights = sorted(map(int, re.findall(r"i32 (\d+)", notes[first_branch])))
    assert weights[0] / sum(weights) == approx(0.1, rel=0.35)


def test_a_folder_of_real_recordings(cairn, known):
    cairn.record("-F", 4999, "--every", 1, "--wall", "-o", "runs", known, 40000)
    functions = parse(cairn.run("export", "-f", "llvm-sample", "runs").stdout)
    node = functions["branches"]
    assert count(node, "branches", "thrice") > 2 * count(node, "branches", "tenth")
    assert "unused" not in functions


@pytest.mark.extended
def test_rustc_applies_it(cairn, folder):
    def rustc(*flags):
        return tool("rustc", "-O", "-Cdebuginfo=1", "-Zdebug-info-for-profiling", *flags,
                    "-Ccodegen-units=1", PROGRAMS / "pgo/shapes.rs", cwd=folder,
                    env={**os.environ, "RUSTC_BOOTSTRAP": "1"})

    rustc()
    cairn.record("-F", 4999, "./shapes")
    assert cairn.run("export", "-f", "llvm-sample", "-o", "shapes.prof").stderr == ""
    rustc("-Zprofile-sample-use=shapes.prof", "--emit=llvm-ir")
    assert re.search(r"icmp eq .*@\S*Square\S*area", (folder / "shapes.ll").read_text())


@pytest.mark.parametrize("compiler, flags, status, words", [
    ("clang", ["-g0"], 1, "lacks the debug information"),
    ("clang", ["-gline-tables-only"], 1, "lacks the debug information"),
    ("clang", ["-fpseudo-probe-for-profiling"], 1, "has pseudo-probes"),
    ("clang", [], 0, "has no discriminators"),
    ("gcc", [], 0, "whose blocks and inlining LLVM does not know"),
])
def test_it_says_which_flags_to_add(cairn, compiled, folder, compiler, flags, status, words):
    profile = one_sample(folder, build_known(compiled, *flags, compiler=compiler))
    message = cairn.run("export", "-f", "llvm-sample", profile, status=status).stderr
    assert words in message and " ".join(FOR_PROFILING) in message


def test_it_needs_the_code_and_takes_a_separate_debug_file(cairn, folder, known, functions):
    program = shutil.copy(known, folder / "program")
    profile = stepped_profile(folder, program)
    strip_apart(known, program, folder / "debug/program.debug")
    assert "is stripped" in cairn.refusal("export", "-f", "llvm-sample", profile)
    assert exported(cairn, "--debug-dir", "debug", profile) == functions
    program.unlink()
    result = cairn.run("export", "-f", "llvm-sample", "--debug-dir", "debug", profile, status=1)
    assert "holds no code" in result.stderr


def test_profiles_of_the_wrong_kind(cairn, folder, known):
    (folder / "names.folded").write_text("main;work 5\n")
    assert "no samples have an address" in cairn.refusal("export", "-f", "llvm-sample",
                                                         "names.folded")
    faults = stepped_profile(folder, known, event=("page-faults", "count"))
    assert "record CPU time" in cairn.run("export", "-f", "llvm-sample", faults).stderr
    assert "no module matches" in cairn.refusal("export", "-f", "bolt", "--module", "libz", faults)


def test_a_builds_copies_add_up(cairn, folder, known):
    twice = exported(cairn, stepped_profile(folder, known, times=2))
    first = stepped_profile(folder, known).rename(folder / "first.pb")
    second = stepped_profile(folder, shutil.copy(known, folder / "copy"))
    assert exported(cairn, first, second) == twice


def test_waits_do_not_choose_the_program(cairn, compiled, known):
    sleeper = compiled("pgo/sleeper.c")
    cairn.record("-F", 997, "--wall", "sh", "-c", f"{sleeper}; {known} 80000")
    assert "work" in cairn.run("export", "-f", "symbol-order").stdout.split()
    assert "no samples of CPU time" in cairn.refusal("export", "-f", "bolt", "-e", "waiting")


def test_another_builds_samples_are_not_dropped_in_silence(cairn, compiled, folder, known):
    first = stepped_profile(folder, known, times=2).rename(folder / "first.pb")
    second = one_sample(folder, build_known(compiled))
    message = cairn.run("export", "-f", "llvm-sample", first, second).stderr
    assert "samples in other builds of known are left out" in message


def test_a_rebuilt_program_is_refused_and_its_other_builds_are_told_of(cairn, compiled, folder,
                                                                       known):
    program = shutil.copy(known, folder / "program")
    old = stepped_profile(folder, program)
    new = one_sample(folder, shutil.copy(build_known(compiled), program))
    message = cairn.run("export", "-f", "llvm-sample", old, new, status=1).stderr
    assert "is from another build" in message and "--from and --to" in message
