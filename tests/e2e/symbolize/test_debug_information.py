"""Inlined frames and lines, wherever the debug information is and whatever state it is in."""
import os
import random
import shutil

import pytest

from support.binaries import (
    NAMES,
    addresses_in,
    build_id,
    functions,
    line_marked,
    named,
    named_by_llvm,
    section_extent,
    strip_apart,
    tool,
)
from support.marks import slow

SOURCE = "names/inlining.c"


@pytest.fixture(scope="module")
def plain(compiled):
    return compiled(SOURCE)


@pytest.fixture(scope="module")
def addresses(plain):
    return addresses_in(plain, "mid")


@pytest.fixture(scope="module")
def truth(plain, addresses):
    frames = named_by_llvm(plain, addresses)
    assert ["mix", "twist", "mid"] in [[name for name, _, _ in chain] for chain in frames]
    return frames


def only_names(frames):
    return {tuple(name for name, _, _ in chain) for chain in frames}


def by_build_id(root, binary):
    digits = build_id(binary)
    return root / ".build-id" / digits[:2] / f"{digits[2:]}.debug"


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-gdwarf-2"),
        ("gcc", "-gdwarf-4"),
        ("gcc", "-gdwarf-5"),
        ("gcc", "-gdwarf64"),
        ("gcc", "-flto"),
        ("gcc", "-gz=zlib"),
        ("gcc", "-gz=zlib-gnu"),
        ("gcc", "-no-pie -fuse-ld=lld"),
        ("clang", "-gdwarf-4"),
        ("clang", "-gdwarf-5 -ffunction-sections"),
        ("clang", "-gline-tables-only"),
    ],
)
def test_c_agrees_with_llvm_symbolizer(cairn, compiled, compiler, flags):
    binary = compiled(SOURCE, *flags.split(), compiler=compiler)
    every = addresses_in(binary, "mid", "main")
    assert named(cairn, binary, every) == (named_by_llvm(binary, every), [])


def assert_same_places(cairn, binary):
    sample = random.Random(1).sample(addresses_in(binary), 3000)
    ours, messages = named(cairn, binary, sample)
    assert messages == [] and max(map(len, ours)) > 5
    for address, own, other in zip(sample, ours, named_by_llvm(binary, sample), strict=True):
        assert [f[2] for f in own] == [f[2] for f in other], hex(address)
        for (_, file, line), (_, other_file, _) in zip(own, other):
            assert not line or os.path.basename(file) == os.path.basename(other_file), hex(address)


@pytest.mark.parametrize("compiler", ["g++", slow("clang++")])
def test_cpp_agrees_with_llvm_symbolizer(cairn, compiled, compiler):
    assert_same_places(cairn, compiled("names/containers.cpp", compiler=compiler))


@pytest.mark.extended
def test_rust_agrees_with_llvm_symbolizer(cairn, folder):
    tool("rustc", "-O", "-g", NAMES / "generics.rs", "-o", folder / "generics")
    assert_same_places(cairn, folder / "generics")


@pytest.mark.extended
def test_thumb_code_at_address_0_is_told_from_what_was_discarded(cairn, compiled):
    flags = "-mthumb -mcpu=cortex-m3 -nostdlib -ffunction-sections -fno-reorder-functions"
    flags += " -Wl,--gc-sections,-Ttext=0,-emain"
    binary = compiled("names/discarded.c", *flags.split(), compiler="arm-none-eabi-gcc")
    live = next(row for row in cairn.json("symbols", binary) if row["name"] == "live")
    assert live["address"] == "0x0"
    frames, _ = named(cairn, binary, range(live["size"] + 4))
    assert only_names(frames) == {("live",), ("main",)}
    assert frames[0][0][2] == line_marked("discarded.c", "LIVE")


@pytest.mark.extended
def test_thumb_assembly_is_named_by_its_symbols_and_keeps_its_lines(cairn, folder):
    (folder / "app.c").write_text("volatile float a, b; void _start(void) { a = a / b + b; }")
    flags = "-g -mthumb -mcpu=cortex-m3 -nostdlib app.c -lgcc -o app"
    tool("arm-none-eabi-gcc", *flags.split(), cwd=folder)
    starts = {name: start & ~1 for name, start, _ in functions(folder / "app")}
    frames, _ = named(cairn, folder / "app", [starts["__divsf3"], starts["__addsf3"] + 8])
    assert [chain[0][0] for chain in frames] == ["__divsf3", "__addsf3"]
    assert all(chain[0][1].endswith(".S") and chain[0][2] for chain in frames)


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld", "-gdwarf-4"])
def test_a_discarded_function_at_address_0_does_not_hide_the_live_one(cairn, compiled, flags):
    binary = compiled("names/discarded.c", "-ffunction-sections", "-Wl,--gc-sections", flags)
    frames, _ = named(cairn, binary, addresses_in(binary, "live"))
    assert only_names(frames) == {("live",)}
    assert frames[0] == [("live", str(NAMES / "discarded.c"), line_marked("discarded.c", "LIVE"))]
    start, _ = named(cairn, binary, addresses_in(binary, "_start")[:1])
    assert start == [[("_start", "", 0)]]


@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug"])
@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_debug_link_is_followed(cairn, compiled, folder, place, flag):
    whole = compiled(SOURCE, flag)
    debug_file = folder / place
    app = strip_apart(whole, folder / "app", debug_file, f"--add-gnu-debuglink={debug_file}")
    every = addresses_in(whole, "mid")
    assert named(cairn, app, every) == (named_by_llvm(whole, every), [])


@pytest.mark.parametrize(
    "option, place",
    [
        ("--debug-dir", lambda root, binary: by_build_id(root, binary)),
        ("--debug-dir", lambda root, binary: root / "any-name"),
        ("--debug-dir", lambda root, binary: by_build_id(root / "usr/lib/debug", binary)),
        ("--sysroot", lambda root, binary: by_build_id(root / "usr/lib/debug", binary)),
    ],
)
def test_a_debug_file_is_found_by_build_id(cairn, folder, plain, addresses, truth, option, place):
    app = strip_apart(plain, folder / "app", place(folder / "root", plain))
    assert named(cairn, app, addresses, option, folder / "root") == (truth, [])


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_stale_debug_file_is_refused_and_named(cairn, compiled, folder, flag):
    whole, debug_file = compiled(SOURCE, flag), folder / "app.debug"
    app = strip_apart(whole, folder / "app", debug_file, f"--add-gnu-debuglink={debug_file}")
    tool("objcopy", "--only-keep-debug", compiled(SOURCE, flag, "-O1"), debug_file)
    every = addresses_in(whole, "mid")
    frames, [warning] = named(cairn, app, every)
    assert only_names(frames) == {(f"app+{every[0]:#x}",)}
    assert str(debug_file) in warning and "another build" in warning


def test_a_fifo_in_place_of_the_debug_file_is_not_opened(cairn, folder, plain, addresses):
    debug_file = folder / "app.debug"
    app = strip_apart(plain, folder / "app", debug_file, f"--add-gnu-debuglink={debug_file}")
    debug_file.unlink()
    os.mkfifo(debug_file)
    _, [warning] = named(cairn, app, addresses, timeout=30)
    assert "no regular file" in warning


def split_build(folder, compiler, *flags, source="inlining.c"):
    """The unit comes second, so that its share of each section does not start at 0."""
    for name, path in (("other", NAMES / "library.c"), ("inlining", NAMES / source)):
        tool(compiler, "-O2", "-g", *flags, "-c", path, "-o", f"{name}.o", cwd=folder)
    tool(compiler, "other.o", "inlining.o", "-o", "app", cwd=folder)
    return folder / "app"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -ffunction-sections -gz"])
def test_dwo_files_give_the_same_frames(cairn, folder, compiler, flags):
    whole = split_build(folder, compiler, *flags.split())
    every = addresses_in(whole, "mid", "main")
    expected = named_by_llvm(whole, every)
    app = split_build(folder, compiler, "-gsplit-dwarf", *flags.split())
    assert named(cairn, app, every) == (expected, [])


@pytest.mark.parametrize("compiler, version, packer",
                         [slow("g++", 4, "dwp"), ("clang++", 5, "llvm-dwp")])
def test_a_dwp_package_gives_the_same_frames(cairn, folder, compiler, version, packer):
    flags = f"-gdwarf-{version}", "-xc++", "-fpermissive"
    whole = split_build(folder, compiler, *flags, source="containers.cpp")
    sample = addresses_in(whole)[::5]
    expected = named(cairn, whole, sample)
    app = split_build(folder, compiler, "-gsplit-dwarf", *flags, source="containers.cpp")
    tool(packer, "-o", "app.dwp", "other.dwo", "inlining.dwo", cwd=folder)
    for part in folder.glob("*.dwo"):
        part.unlink()
    assert named(cairn, app, sample) == expected and max(map(len, expected[0])) > 3


def test_a_dwo_file_may_have_a_section_for_each_type(cairn, folder):
    (folder / "app.c").write_text(f'#include "{NAMES / "inlining.c"}"\n'
                                  "struct pair { int a, b; } pair; struct one { int a; } one;")
    flags = "-O2 -gdwarf-5 -gsplit-dwarf -fdebug-types-section"
    tool("gcc", *flags.split(), "app.c", "-o", "app", cwd=folder)
    assert tool("readelf", "-SW", folder / "app.dwo").count(" .debug_info.dwo") > 1
    frames, messages = named(cairn, folder / "app", addresses_in(folder / "app", "mid"))
    assert ("mix", "twist", "mid") in only_names(frames) and messages == []


@pytest.mark.parametrize("option", ["--debug-dir", "--sysroot"])
def test_a_dwo_file_that_was_moved_is_found_through_an_option(cairn, folder, option):
    app = split_build(folder, "gcc", "-gsplit-dwarf")
    every = addresses_in(app, "mid")
    expected = named(cairn, app, every)
    moved = folder / "away" / (folder.relative_to("/") if option == "--sysroot" else "")
    moved.mkdir(parents=True)
    shutil.move(folder / "inlining.dwo", moved)
    assert named(cairn, app, every) != expected
    assert named(cairn, app, every, option, "away") == expected


@pytest.mark.parametrize("fate", ["gone", "stale"])
def test_without_its_dwo_file_names_come_from_the_symbols(cairn, folder, fate):
    app = split_build(folder, "gcc", "-gsplit-dwarf")
    (folder / "inlining.dwo").unlink()
    if fate == "stale":
        shutil.copy(folder / "other.dwo", folder / "inlining.dwo")
    frames, [warning] = named(cairn, app, addresses_in(app, "mid"))
    assert only_names(frames) == {("mid",)} and "inlining.dwo" in warning


@pytest.mark.parametrize("version", [4, 5])
def test_random_damage_to_a_package_never_crashes(cairn, folder, version):
    app = split_build(folder, "clang", "-gsplit-dwarf", f"-gdwarf-{version}")
    tool("llvm-dwp", "-o", "app.dwp", "other.dwo", "inlining.dwo", cwd=folder)
    (folder / "inlining.dwo").unlink()
    every, whole = addresses_in(app, "mid"), (folder / "app.dwp").read_bytes()
    generator = random.Random(version)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(8):
            damaged[generator.randrange(64, len(whole))] = generator.randrange(256)
        (folder / "app.dwp").write_bytes(damaged)
        assert len(named(cairn, app, every, errors="replace")[0]) == len(every)


def test_dwz_gives_the_same_frames_and_a_warning_without_its_file(cairn, compiled, folder):
    whole = compiled("names/containers.cpp", compiler="g++")
    for name in ("one", "two"):
        shutil.copy(whole, folder / name)
    tool("dwz", "-m", "common.debug", "one", "two", cwd=folder)
    sample = addresses_in(whole)[::7]
    assert named(cairn, folder / "one", sample) == named(cairn, whole, sample)

    (folder / "common.debug").unlink()
    frames, [warning] = named(cairn, folder / "one", addresses_in(whole, "main"))
    assert only_names(frames) == {("main",)} and "common.debug" in warning


def test_zstd_sections_give_the_same_frames(cairn, folder, plain, addresses, truth):
    tool("objcopy", "--compress-debug-sections=zstd", plain, folder / "app")
    assert "ZSTD" in tool("readelf", "-t", folder / "app")
    assert named(cairn, folder / "app", addresses) == (truth, [])


def test_a_zlib_section_too_large_to_inflate_at_once_gives_the_same_frames(
        cairn, folder, plain, addresses, truth):
    strings = folder / "strings"
    tool("objcopy", f"--dump-section=.debug_str={strings}", plain, folder / "app")
    strings.write_bytes(strings.read_bytes() + bytes(17 << 20))
    tool("objcopy", f"--update-section=.debug_str={strings}", folder / "app")
    tool("objcopy", "--compress-debug-sections=zlib", folder / "app")
    assert (folder / "app").stat().st_size < 1 << 20
    assert named(cairn, folder / "app", addresses) == (truth, [])


def test_gnu_debugdata_is_merged_with_the_dynamic_symbols(cairn, compiled, folder):
    whole = compiled("names/library.c", "-shared", "-fPIC")
    tool("objcopy", "--only-keep-debug", whole, folder / "debug")
    tool("objcopy", "-S", "--keep-symbol=hidden_spin", folder / "debug", folder / "mini")
    tool("xz", folder / "mini")
    section = f"--add-section=.gnu_debugdata={folder}/mini.xz"
    tool("objcopy", "--strip-all", section, whole, folder / "lib.so")
    starts = {name: start for name, start, _ in functions(whole)}
    frames, _ = named(cairn, folder / "lib.so", [starts["hidden_spin"], starts["run"]])
    assert frames == [[("hidden_spin", "", 0)], [("run", "", 0)]]


def overwritten(binary, copy, offset, data):
    content = bytearray(binary.read_bytes())
    content[offset:offset + len(data)] = data
    copy.write_bytes(content)
    return copy


@pytest.mark.parametrize("flag", ["-gz=none", "-gz=zlib"])
@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_dwarf_costs_only_the_lines(cairn, compiled, folder, addresses, section, flag):
    whole = compiled(SOURCE, flag)
    offset, size = section_extent(whole, section)
    app = overwritten(whole, folder / "app", offset, b"\xfe" * size)
    frames, [warning] = named(cairn, app, addresses)
    assert frames == [[("mid", "", 0)]] * len(addresses) and "damaged" in warning


def test_a_section_that_expands_past_the_limit_names_it(cairn, compiled, folder, addresses):
    whole = compiled(SOURCE, "-gz=zlib")
    offset, _ = section_extent(whole, ".debug_info")
    app = overwritten(whole, folder / "app", offset + 8, (5 << 30).to_bytes(8, "little"))
    frames, [warning] = named(cairn, app, addresses)
    assert only_names(frames) == {("mid",)} and "limit of 4 GiB" in warning


def test_only_the_units_that_hold_an_address_are_read(cairn, compiled, folder):
    whole = compiled(SOURCE, str(NAMES / "library.c"))
    offset, size = section_extent(whole, ".debug_info")
    app = overwritten(whole, folder / "app", offset + size - 80, b"\xfe" * 80)
    every = addresses_in(whole, "mid")
    assert named(cairn, app, every) == (named_by_llvm(whole, every), [])
    _, [warning] = named(cairn, app, addresses_in(whole, "exported_neighbour"))
    assert "damaged" in warning


def test_a_damaged_symbol_table_gets_one_warning(cairn, compiled, folder, addresses):
    whole = compiled(SOURCE, "-g0")
    offset, size = section_extent(whole, ".symtab")
    app = overwritten(whole, folder / "app", offset, b"\xfe" * size)
    frames, [warning] = named(cairn, app, addresses)
    assert only_names(frames) == {(f"app+{addresses[0]:#x}",)} and "damaged" in warning


def test_random_damage_never_crashes_or_gives_two_warnings(cairn, folder, plain, addresses):
    generator = random.Random(4)
    content = plain.read_bytes()
    tables_start, _ = section_extent(plain, ".debug_aranges")
    for _ in range(120):
        damaged = bytearray(content)
        for _ in range(generator.randint(1, 12)):
            low, high = generator.choice([(16, 0x700), *[(tables_start, len(content))] * 4])
            damaged[generator.randrange(low, high)] = generator.choice([0, 1, 0x7F, 0x80, 0xFF])
        (folder / "app").write_bytes(damaged)
        result = cairn.run("symbols", "--at", "app", *map(hex, addresses[::9]), status=None)
        assert result.returncode in (0, 1) and result.stderr.count("\n") <= 1, result.stderr
