"""cairn symbols."""
import os
import re

import pytest

from support.binaries import addresses_in, functions, line_marked, tool


@pytest.fixture(scope="module")
def libc():
    return os.path.realpath(tool("gcc", "-print-file-name=libc.so.6").strip())


def listed(cairn, *arguments):
    return [row["name"] for row in cairn.json("symbols", *arguments)]


def test_the_list_holds_what_nm_gives_in_name_order(cairn, compiled):
    binary = compiled("names/containers.cpp", compiler="g++")
    rows = cairn.json("symbols", binary, "--no-demangle")
    found = [(row["name"], int(row["address"], 16), row["size"]) for row in rows]
    assert {row for row in found if row[2] and "@plt" not in row[0]} == set(functions(binary))
    assert [row[0] for row in found] == sorted(row[0] for row in found)

    demangled = listed(cairn, binary)
    assert demangled == sorted(demangled)
    theirs = tool("c++filt", "-i", *(name for name, _, _ in functions(binary)))
    assert set(demangled) >= set(theirs.splitlines())


def test_a_pattern_is_a_name_or_else_a_prefix_or_else_a_glob(cairn, libc):
    assert listed(cairn, libc, "strtol") == ["strtol"]
    assert listed(cairn, libc, "posix_spawnattr_getsc") == [
        "posix_spawnattr_getschedparam",
        "posix_spawnattr_getschedpolicy",
    ]
    assert listed(cairn, libc, "p*nattr_?etflags") == [
        "posix_spawnattr_getflags",
        "posix_spawnattr_setflags",
    ]
    assert "no function that matches" in cairn.refusal("symbols", libc, "nothing_like_it")


def test_cpp_functions_are_found_without_their_parameters(cairn, compiled):
    binary = compiled("names/awkward.cpp", compiler="g++")
    assert listed(cairn, binary, "shapes::area") == ["shapes::area(double)", "shapes::area(int)"]
    assert listed(cairn, binary, "_ZN6shapes4areaEi") == ["shapes::area(int)"]
    assert len(listed(cairn, binary, "shapes::visit")) == 1


def test_a_name_finds_each_of_its_versions(cairn, libc):
    exported = tool("nm", "-D", "--defined-only", libc)
    versions = re.findall(r"^0*(\w+) \w (realpath@.*)$", exported, re.MULTILINE)
    lines = cairn.run("symbols", libc, "realpath").stdout.splitlines()
    assert [(int(line.split()[0], 16), line.split()[2]) for line in lines] == [
        (int(address, 16), name) for address, name in sorted(versions, key=lambda v: v[1])
    ]
    assert len(listed(cairn, libc, versions[0][1])) == 1


def test_an_address_gets_the_name_that_a_programmer_would_look_for(cairn, libc):
    for name in ("malloc", "free", "read", "fopen", "pthread_mutex_lock"):
        address = cairn.json("symbols", libc, name)[0]["address"]
        [row] = cairn.json("symbols", "--at", "--no-inline", libc, address)
        assert [frame["name"] for frame in row["frames"]] == [name]


def assert_stubs_are_objdumps(cairn, binary, objdump):
    stubs = re.findall(r"^0*(\w+) <(\w+@plt)>:", tool(objdump, "-d", binary), re.MULTILINE)
    assert "clock@plt" in dict(stubs).values()
    rows = cairn.json("symbols", "--at", binary, *(hex(int(a, 16) + 4) for a, _ in stubs))
    assert [row["frames"][0]["name"] for row in rows] == [name for _, name in stubs]


@pytest.mark.parametrize(
    "flags", ["-pie", "-no-pie", "-fuse-ld=lld", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt"]
)
def test_plt_stubs_are_named_as_objdump_names_them(cairn, compiled, flags):
    assert_stubs_are_objdumps(cairn, compiled("names/inlining.c", *flags.split()), "objdump")


@pytest.mark.extended
@pytest.mark.parametrize("flags", ["-pie", "-no-pie -Wl,-z,force-bti,-z,pac-plt"])
def test_arm64_plt_stubs_are_named(cairn, compiled, flags):
    binary = compiled("names/inlining.c", *flags.split(), compiler="aarch64-linux-gnu-gcc")
    assert_stubs_are_objdumps(cairn, binary, "aarch64-linux-gnu-objdump")


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_without_section_headers_the_dynamic_table_serves(cairn, compiled, folder, style):
    whole = compiled("names/library.c", "-shared", "-fPIC", f"-Wl,--hash-style={style}")
    tool("llvm-objcopy", "--strip-sections", whole, folder / "bare.so")
    assert listed(cairn, folder / "bare.so") == ["exported_neighbour", "run"]


def test_text_shows_inlined_frames_innermost_first(cairn, compiled):
    binary = compiled("names/inlining.c")
    text = cairn.run("symbols", "--at", binary, *map(hex, addresses_in(binary, "mid"))).stdout
    marks = (line_marked("inlining.c", m) for m in ("HOT", "CALLS MIX", "CALLS TWIST"))
    chain = r"0x\w+  mix \[i\] at \S+:{}\n +twist \[i\] at \S+:{}\n +mid at \S+/inlining.c:{}\n"
    assert re.search(chain.format(*marks), text)


def test_addresses_come_in_any_spelling_and_order(cairn, compiled):
    binary = compiled("names/inlining.c")
    mid = addresses_in(binary, "mid")[0]
    text = f"{mid:X}\r\n\n  ffffffffffffffff {mid:#x}"
    rows = cairn.json("symbols", "--at", binary, input=text)
    assert [row["address"] for row in rows] == [hex(mid), "0xffffffffffffffff", hex(mid)]
    assert rows[0]["frames"][-1]["name"] == "mid" and rows[0] == rows[2]
    assert rows[1]["frames"] == []
    assert cairn.json("symbols", "--at", binary, input="") == []


def test_bad_input_gets_one_line(cairn, compiled, folder):
    binary = compiled("names/inlining.c")
    assert "line 2: 'main'" in cairn.refusal("symbols", "--at", binary, input="10\nmain\n")
    assert "not an address" in cairn.refusal("symbols", "--at", binary, "1" * 17)
    (folder / "text").write_text("hello\n")
    (folder / "cut").write_bytes(binary.read_bytes()[:30])
    os.mkfifo(folder / "fifo")
    assert "no ELF file" in cairn.refusal("symbols", "text")
    assert "no ELF file" in cairn.refusal("symbols", "cut")
    assert "no regular file" in cairn.refusal("symbols", "fifo")
    assert "No such file" in cairn.refusal("symbols", "absent")
    cairn.refusal("symbols", status=2)
