"""Linkers follow the symbol order, and BOLT's profile has the branches that the program took."""
import random
import re
from collections import Counter

import pytest
from pytest import approx

from support.binaries import addresses_in, functions, tool
from support.machine import ROOT, need_program
from support.writers.stepped import (FOR_PROFILING, KNOWN, OTHER_SOURCES, build_known,
                                     stepped_profile, steps_of, write_profile)

RELOCATIONS = "-Wl,--emit-relocs"
BUILDS = [("clang", ()), ("clang", ("-fno-pie", "-no-pie")), ("gcc", ())]


def names_in_order(program, names):
    return list(dict.fromkeys(name for name, *_ in sorted(functions(program), key=lambda f: f[1])
                              if name in names))


def test_callees_follow_their_main_callers_and_hot_chains_come_first(cairn, compiled, folder):
    program = build_known(compiled, *FOR_PROFILING)
    stacks = {("dispatch",): 300, ("shared", "dispatch"): 200, ("shared", "vectorised"): 10,
              ("often_and_cheap", "shared", "dispatch"): 900, ("vectorised",): 20,
              ("seldom_and_dear", "vectorised"): 30, ("branches",): 1}
    profile = write_profile(folder / "chains.pb", program, {
        tuple(addresses_in(program, name)[0] for name in stack): count
        for stack, count in stacks.items()})
    assert cairn.run("export", "-f", "symbol-order", profile).stdout.split() == [
        "dispatch", "shared", "often_and_cheap", "vectorised", "seldom_and_dear", "branches"]


@pytest.fixture
def order(cairn, compiled, folder):
    """It is in the file "order" too."""
    program = build_known(compiled, *FOR_PROFILING)
    cairn.run("export", "-f", "symbol-order", "-o", "order", stepped_profile(folder, program))
    names = (folder / "order").read_text().split()
    ran = {address for stack in steps_of(program) for address in stack}
    assert sorted(names) == sorted({name for name, start, size in functions(program)
                                    if ran.intersection(range(start, start + size))})
    return names


def test_lld_follows_the_order(compiled, folder, order):
    linked = build_known(compiled, "-ffunction-sections", "-fuse-ld=lld",
                         f"-Wl,--fatal-warnings,--symbol-ordering-file={folder / 'order'}")
    assert names_in_order(linked, {*order, "unused"}) == [*order, "unused"]


@pytest.mark.extended
def test_mold_follows_it_by_the_guides_commands(folder, order):
    need_program("mold")
    tool("clang", "-O2", "-ffunction-sections", "-c", KNOWN, *OTHER_SOURCES, cwd=folder)
    guide = (ROOT / "docs/faster.md").read_text()
    tool("sh", "-ec", re.search(r"    sed .*?-fuse-ld=mold.*?\n", guide, re.DOTALL)[0], cwd=folder)
    assert "mold" in tool("readelf", "-p", ".comment", folder / "server")
    assert names_in_order(folder / "server", {*order, "unused"}) == [*order, "unused"]


def branches_in(text, program):
    """The count of each branch, by its addresses; 0 is an unknown caller's."""
    starts, seen = {"[unknown]": 0}, Counter()
    for name, start, _ in sorted(functions(program), key=lambda f: f[1]):
        seen[name] += 1
        starts[name] = starts[f"{name}/{seen[name]}"] = start
    return {(starts[source] + int(at, 16), starts[target] + int(to, 16)): int(count)
            for _, source, at, _, target, to, _, count in map(str.split, text.splitlines())}


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_bolts_branches_are_those_that_were_taken(cairn, compiled, folder, compiler, flags):
    program = build_known(compiled, RELOCATIONS, *flags, compiler=compiler)
    result = cairn.run("export", "-f", "bolt", stepped_profile(folder, program))
    assert result.stderr == ""
    written = {pair: n for pair, n in branches_in(result.stdout, program).items() if pair[0]}
    steps = [stack[0] for stack in steps_of(program)]
    taken = Counter(zip(steps, steps[1:]))
    all_written, all_taken = sum(written.values()), sum(taken[pair] for pair in written)
    assert sum(min(n / all_written, taken[pair] / all_taken) for pair, n in written.items()) > 0.85
    switch = set(addresses_in(program, "choose"))
    jumps = {(at, to) for at, to in taken if {at, to} <= switch and not 0 < to - at <= 15}
    assert len(jumps) >= 4 and jumps <= set(written)
    assert all(taken[pair] for pair, n in written.items() if pair[0] in switch and n > 10)


@pytest.mark.parametrize("target", ["x86_64", "i386", "aarch64"])
def test_a_loops_calls_agree_whatever_the_samples(cairn, folder, target):
    program = folder / "known"
    tool("clang", f"--target={target}-linux-gnu", "-O2", "-nostdlib", "-static", "-fuse-ld=lld",
         "-Wl,--build-id,-e,work", RELOCATIONS, KNOWN, OTHER_SOURCES[0], "-o", program)
    chance = random.Random(1)
    stacks = {(address,): chance.randrange(1, 500) for address in addresses_in(program)[::3]}
    profile = write_profile(folder / "noise.pb", program, stacks)
    written = branches_in(cairn.run("export", "-f", "bolt", profile).stdout, program)
    loop = set(addresses_in(program, "work"))
    called = {to: n for (at, to), n in written.items() if at in loop}
    left, right, seldom = (called[addresses_in(program, name)[0]]
                           for name in ("left_handler", "right_handler", "other_unit"))
    assert left == right >= seldom > 0


def test_a_tangle_of_jumps_is_counted_block_by_block(cairn, folder):
    """Fitting a flow to this state machine would take minutes, and gigabytes."""
    chance, states, size = random.Random(1), 6000, 16
    (folder / "tangle.s").write_text("\n".join([
        ".globl machine", ".type machine, %function", "machine:",
        *(f".L{state}: add x0, x0, 1; add x0, x0, 1; add x0, x0, 1; "
          f"b.eq .L{chance.randrange(states) if state != 10 else 20}" for state in range(states)),
        "ret", ".size machine, . - machine", ""]))
    program = folder / "tangle"
    tool("clang", "--target=aarch64-linux-gnu", "-nostdlib", "-static", "-fuse-ld=lld",
         "-Wl,--build-id,-e,machine", folder / "tangle.s", "-o", program)
    start = addresses_in(program, "machine")[0]
    profile = write_profile(folder / "states.pb", program, {
        (start + size * state + offset,): samples
        for state, samples in {10: 40, 11: 10, 20: 30}.items() for offset in (4, 8, 12)})
    written = branches_in(cairn.run("export", "-f", "bolt", profile).stdout, program)
    untaken, taken = (written[start + size * 10 + 12, start + size * to] for to in (11, 20))
    assert taken / untaken == approx(3, rel=0.35)


def test_bolt_is_said_to_need_relocations(cairn, compiled, folder):
    profile = stepped_profile(folder, build_known(compiled, *FOR_PROFILING))
    assert RELOCATIONS in cairn.run("export", "-o", "known.fdata", profile).stderr


@pytest.mark.extended
@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_bolt_matches_the_hot_functions(cairn, compiled, folder, compiler, flags):
    program = build_known(compiled, RELOCATIONS, *flags, compiler=compiler)
    cairn.run("export", "-o", "known.fdata", stepped_profile(folder, program))
    said = tool("llvm-bolt-16", program, "-o", "bolted", "-data=known.fdata", "-print-cfg",
                "-reorder-blocks=ext-tsp", "-reorder-functions=hfsort", "-split-functions",
                cwd=folder)
    found = re.findall(r'Binary Function "([^"(]+)[^}]*?Exec Count *: (\d+)\n'
                       r" *Profile Acc *: (\S+)", said)
    entries = {name: int(count) for name, count, _ in found}
    assert {accuracy for *_, accuracy in found} == {"100.0%"}
    assert entries["often_and_cheap"] / entries["seldom_and_dear"] == approx(4, rel=0.35)
    assert entries["namesake/1"] > 10 * entries["namesake/2"] > 0
    assert {"work", "branches", "choose"} <= set(entries) and "unused" not in entries
    assert "(possibly stale) profile" not in said
    assert "profile for 1 objects was ignored" in said, "only the unknown caller's"
    tool(folder / "bolted", 1)
