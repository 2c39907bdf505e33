"""gmon.out, out and in, against GNU gprof."""
import random
import struct
import subprocess

import pytest

from support.binaries import tool
from support.firmware import (assert_same_seconds, gprof_calls, gprof_flat, histograms, own_weights,
                              symbols)
from support.program import Cairn
from support.writers.tiny_elf import TOOLCHAINS, X86, X86_64

THREE = {"first": 16, "second": 16, "third": 16}
every_toolchain = pytest.mark.parametrize("tools", TOOLCHAINS)


def export(cairn, elf, counts, *options):
    text = "".join(f"{address:#x} {count}\n" for address, count in counts.items())
    (cairn.folder / "pcs.txt").write_text(text)
    cairn.run("export", "-o", "gmon.out", "pcs.txt", "--elf", elf, *options)
    return cairn.folder / "gmon.out"


def check(cairn, tools, sections, counts, expected):
    """gprof, `report` and Cairn's reading of its own export all give what is expected."""
    elf = tools.link(cairn.folder, sections)
    gmon = export(cairn, elf, counts)
    assert gprof_flat(elf, gmon, tools.gprof) == expected
    assert own_weights(cairn, "pcs.txt", "--elf", elf) == expected
    assert own_weights(cairn, gmon, "--elf", elf) == expected
    return histograms(gmon, tools.layout)


@every_toolchain
def test_regions_far_apart_get_a_histogram_each(cairn, tools):
    sections = {0x40000000: {"near": 64, "beside": 64}, 0x42000000: {"far": 64, "beyond": 64}}
    counts = {0x40000000: 5, 0x4000003E: 2, 0x40000040: 3, 0x42000010: 11, 0x4200007E: 1}
    expected = {"near": 7, "beside": 3, "far": 11, "beyond": 1}
    records = check(cairn, tools, sections, counts, expected)
    assert records == [(0x40000000, 0x40000042, 33), (0x42000010, 0x42000080, 56)]


@every_toolchain
@pytest.mark.parametrize("start, offset, name", [(0x8000, 20, "second"), (0, 0, "first")])
def test_every_sample_at_one_address(cairn, tools, start, offset, name):
    records = check(cairn, tools, {start: THREE}, {start + offset: 9}, {name: 9})
    assert records == [(start + offset, start + offset + 2, 1)]


@every_toolchain
def test_addresses_outside_the_code_still_make_a_file(cairn, tools):
    elf, top = tools.link(cairn.folder, {0x8000: THREE}), 1 << 4 * struct.calcsize(tools.layout)
    for address, low in (0, 0), (top - 1, top - 4):
        gmon = export(cairn, elf, {address: 3})
        assert histograms(gmon, tools.layout) == [(low, low + 2, 1)]
        assert gprof_flat(elf, gmon, tools.gprof) == {}


def test_a_function_that_gprof_would_miss_is_pointed_out(cairn, folder):
    elf = X86.link(folder, {0x8000: THREE})
    gmon = export(cairn, elf, {0x8000: 1, 0x8020: 2})
    assert cairn.run("export", "-o", gmon, "pcs.txt", "--elf", elf).stderr == ""
    tool("objcopy", "--strip-symbol=_etext", elf)
    assert "leave out third" in cairn.run("export", "-o", gmon, "pcs.txt", "--elf", elf).stderr
    assert gprof_flat(elf, gmon) == {"first": 1}


@pytest.mark.parametrize("tools", [row for row in TOOLCHAINS if row.id != "x86-64"])
def test_samples_at_the_top_of_the_address_space(cairn, tools):
    top = 1 << 32
    elf = tools.link(cairn.folder, {top - 48: THREE}, overhang=2)
    gmon = export(cairn, elf, {top - 48: 1, top - 4: 2, top - 2: 4, top - 1: 8})
    assert gprof_flat(elf, gmon, tools.gprof) == {"first": 1, "third": 14}
    assert own_weights(cairn, "pcs.txt", "--elf", elf) == {"first": 1, "third": 14}


@every_toolchain
def test_no_count_is_clipped(cairn, tools):
    counts = {0x8000: 100_000, 0x8010: 65_535, 0x8020: 65_536}
    records = check(cairn, tools, {0x8000: THREE}, counts, dict(zip(THREE, counts.values())))
    assert records == [(0x8000, 0x8022, 17)] * 2


def test_a_hot_bin_does_not_repeat_a_large_region(cairn, folder):
    sections = {0x8000: {"first": 60000, "second": 60000, "third": 16}}
    counts = {0x8000: 1, 0x8000 + 60000: 50_000_000, 0x8000 + 120000: 2}
    check(cairn, X86, sections, counts, dict(zip(THREE, counts.values())))
    assert (folder / "gmon.out").stat().st_size < 100_000


def test_functions_that_start_at_odd_addresses_keep_their_own(cairn):
    counts = {0x8006: 1, 0x8007: 2, 0x800D: 4, 0x800E: 8}
    check(cairn, X86, {0x8000: {"first": 7, "second": 7, "third": 7}}, counts,
          {"first": 1, "second": 6, "third": 8})


@every_toolchain
def test_any_counts_come_back(cairn, tools):
    chance = random.Random(7)
    sections, counts, expected = {}, {}, {}
    for start in sorted(chance.sample(range(0, 1 << 32, 1 << 15), 12)):
        sections[start], address = {}, start
        for _ in range(5):
            name, size = f"f{address:x}", 2 * chance.randint(1, 2000)
            inside = {address + chance.randrange(0, size, 2): int(10 ** chance.uniform(0, 5.5))
                      for _ in range(4)}
            sections[start][name], expected[name] = size, sum(inside.values())
            counts |= inside
            address += size
    check(cairn, tools, sections, counts, expected)


def test_many_addresses_in_any_order_are_sorted(cairn, folder):
    """A list comes sorted, so several are merged; each address stands in more than one."""
    chance, elf = random.Random(11), X86_64.link(folder, {0x8000: THREE})
    places = [chance.getrandbits(bits) * 2 for bits in (6, 13, 17, 31, 62) for _ in range(400)]
    parts = {f"{number}.txt": chance.sample(places, 500) for number in range(8)}
    for name, addresses in parts.items():
        (folder / name).write_text("".join(f"{address:#x}\n" for address in addresses))
    cairn.run("export", "-o", "gmon.out", *parts, "--elf", elf)
    content, found, offset = (folder / "gmon.out").read_bytes(), [], 20
    for low, _, size in histograms(folder / "gmon.out", X86_64.layout):
        counts = struct.unpack_from(f"<{size}H", content, offset + 41)
        found += [low + 2 * i for i, count in enumerate(counts) for _ in range(count)]
        offset += 41 + 2 * size
    assert found == sorted(sum(parts.values(), []))


def test_a_file_that_may_have_been_rebuilt_gets_a_warning(cairn, folder):
    elf = X86.link(folder, {0x8000: THREE})
    (folder / "pcs.txt").write_text("0x8000\n")
    cairn.run("export", "-o", "profile.cairn", "pcs.txt", "--elf", elf)
    X86.link(folder, {0x7FF0: THREE})
    assert "may have changed" in cairn.run("export", "-o", "gmon.out").stderr
    assert cairn.run("export", "-o", "gmon.out", "--elf", elf).stderr == ""


def test_a_range_trims_first(cairn, folder):
    elf = X86.link(folder, {0x8000: THREE})
    gmon = export(cairn, elf, {0x800E: 1, 0x8010: 2, 0x801E: 4, 0x8020: 8},
                  "--range", "0x8010", "0x8020")
    assert gprof_flat(elf, gmon) == {"second": 6}
    assert histograms(gmon) == [(0x8010, 0x8020, 8)]


@pytest.mark.parametrize("text, options", [
    ("0x8000 0\n", []), ("0x8000\n", ["--range", "9000", "a000"]), ("main;work 5\n", []),
])
def test_no_samples_give_no_file(cairn, folder, text, options):
    (folder / "in.txt").write_text(text)
    elf = X86.link(folder, {0x8000: THREE})
    said = cairn.refusal("export", "-o", "gmon.out", "in.txt", "--elf", elf, *options)
    assert "no samples" in said
    assert not (folder / "gmon.out").exists()


@pytest.fixture(scope="module")
def linux(module_folder, compiled):
    cairn, program = Cairn(module_folder), compiled("gmon_shares.c", "-fPIE", "-pie")
    cairn.record("--", program)
    return cairn, program


def test_a_position_independent_program_has_true_seconds(linux):
    cairn, program = linux
    cairn.run("export", "-o", "gmon.out")
    weights = own_weights(cairn, module=program.name)
    assert weights["heavy"] > weights["light"] > 0
    assert_same_seconds(gprof_flat(program, cairn.folder / "gmon.out"), weights)


def test_arcs_count_each_sample_once(linux):
    cairn, program = linux
    cairn.run("export", "--count", "-o", "counts.gmon")
    stacks, gmon = cairn.stacks("--no-inline"), cairn.folder / "counts.gmon"

    def ending_in(*names):
        return sum(count for stack, count in stacks.items() if stack[-1] in names)

    assert gprof_flat(program, gmon)["heavy"] == ending_in("heavy")
    calls = gprof_calls(program, gmon)
    assert calls["main", "heavy"] == ending_in("heavy")
    assert calls["descend", "light"] == ending_in("light")
    assert ending_in("light") <= calls["descend", "descend"] <= ending_in("light", "descend")


def test_a_module_is_chosen_by_name(linux):
    cairn, _ = linux
    cairn.run("export", "-o", "main.gmon")
    cairn.run("export", "-o", "named.gmon", "--module", "gmon_sh*")
    assert (cairn.folder / "main.gmon").read_bytes() == (cairn.folder / "named.gmon").read_bytes()
    assert "no module matches" in cairn.refusal("export", "-o", "none.gmon", "--module", "nothing")


@pytest.mark.parametrize("flags", [("-no-pie",), ("-fPIE", "-pie")])
def test_the_output_of_gcc_pg_is_read(cairn, folder, compiled, flags):
    program = compiled("gmon_shares.c", "-pg", *flags)
    subprocess.run([program], cwd=folder, check=True)
    flat = gprof_flat(program, folder / "gmon.out")
    weights = own_weights(cairn, "gmon.out", "--elf", program)
    assert weights["heavy"] / 1e9 == pytest.approx(flat["heavy"], abs=0.021)
    assert weights["light"] / 1e9 == pytest.approx(flat["light"], abs=0.021)
    text = cairn.run("export", "gmon.out", "--elf", program, "--event", "calls").stdout
    calls = gprof_calls(program, folder / "gmon.out")
    for caller, callee in ("main", "heavy"), ("descend", "light"), ("descend", "descend"):
        assert f";{caller};{callee} {calls[caller, callee]}\n" in text


def gmon_bytes(low, high, bins, rate=100):
    head = struct.pack("<I12xBIIII15sc", 1, 0, low, high, len(bins), rate, b"seconds", b"s")
    return b"gmon" + head + struct.pack(f"<{len(bins)}H", *bins)


def test_a_wide_bin_is_shared_as_gprof_shares_it(cairn, folder):
    elf = X86.link(folder, {0x8000: THREE})
    (folder / "gmon.out").write_bytes(gmon_bytes(0x8000, 0x8030, [300, 600]))
    weights = own_weights(cairn, "gmon.out", "--elf", elf)
    assert weights == {"first": 2e9, "second": 3e9, "third": 4e9}
    assert_same_seconds(gprof_flat(elf, folder / "gmon.out"), weights)


def test_bins_too_wide_to_tell_functions_apart_get_a_warning(cairn, folder):
    """So OpenOCD writes them once a sleeping core has given the address 0xffffffff."""
    elf = X86.link(folder, {0x8000: THREE})
    (folder / "gmon.out").write_bytes(gmon_bytes(0x8000, 0xFFFF8000, [90] + [0] * 131069 + [10]))
    said = cairn.run("report", "gmon.out", "--elf", elf).stderr
    assert "90.0% of the samples lie in bins of 32" in said and "START END" in said
    (folder / "gmon.out").write_bytes(gmon_bytes(0x8002, 0x802E, [5] * 11))
    assert cairn.run("report", "gmon.out", "--elf", elf).stderr == ""


def test_a_wide_bin_costs_its_functions_and_not_its_bytes(cairn, folder):
    elf = X86.link(folder, {0x8000: {"first": 30001, "second": 29999, "third": 16}})
    record = gmon_bytes(0x8000, 0x8000 + 60000, [2])
    (folder / "gmon.out").write_bytes(record + record[20:] * 199_999)
    assert own_weights(cairn, "gmon.out", "--elf", elf) == {"first": 2000e9, "second": 2000e9}


@every_toolchain
def test_the_bsd_layout_is_read_as_gprof_reads_it(cairn, folder, tools):
    elf, gmon = tools.link(folder, {0x8000: THREE}), folder / "gmon.out"
    order, address = tools.layout[:2]
    head = struct.Struct(f"{tools.layout}III12x")
    whole = head.pack(0x8000, 0x8030, head.size + 24, 0x51879, 1000)
    whole += struct.pack(f"{order}12H3{address}", *range(100, 1300, 100), 0x8008, 0x8010, 70_000)
    gmon.write_bytes(whole)
    weights = own_weights(cairn, gmon, "--elf", elf)
    assert weights == {"first": 1e9, "second": 2.6e9, "third": 4.2e9}
    assert_same_seconds(gprof_flat(elf, gmon, tools.gprof), weights)
    assert gprof_calls(elf, gmon, tools.gprof) == {("first", "second"): 70_000}
    calls = cairn.run("export", gmon, "--elf", elf, "--event", "calls").stdout
    assert calls == "tiny.elf;first;second 70000\n"
    assert "check --elf" in cairn.refusal("report", gmon, "--elf", other_width(folder, tools))
    for size, status in (head.size - 1, 1), (head.size + 5, 0), (len(whole) - 1, 0):
        gmon.write_bytes(whole[:size])
        assert "cut short" in cairn.run("report", gmon, "--elf", elf, status=status).stderr


def other_width(folder, tools):
    (folder / "other").mkdir()
    other = X86 if "Q" in tools.layout else X86_64
    return other.link(folder / "other", {0x8000: THREE})


@pytest.mark.parametrize("rate", [19, 999, 100_000])
def test_the_rate_survives_a_round_trip(cairn, folder, rate):
    elf = X86.link(folder, {0x8000: THREE})
    content = gmon_bytes(0x800E, 0x8012, [40_000, 7], rate)
    (folder / "in.gmon").write_bytes(content)
    cairn.run("export", "-o", "gmon.out", "in.gmon", "--elf", elf)
    assert (folder / "gmon.out").read_bytes() == content


def test_bad_files_are_explained(cairn, folder):
    elf, whole = X86.link(folder, {0x8000: THREE}), gmon_bytes(0x8000, 0x8030, [1] * 24)

    def report(content, *options, status=1):
        (folder / "gmon.out").write_bytes(content)
        return cairn.run("report", "gmon.out", *options, status=status).stderr

    assert "add --elf" in report(whole)
    assert "check --elf" in report(whole, "--elf", cairn.path)
    assert f"damaged at byte {len(whole)}" in report(whole + b"\x09", "--elf", elf)
    assert "cut short" in report(whole[:-5], "--elf", elf, status=0)
    for size in 9, 21, 40, 53:
        assert "cut short" in report(whole[:size], "--elf", elf)
    huge = whole[:29] + struct.pack("<I", 0xFFFFFFFF) + whole[33:]
    assert "cut short" in report(huge, "--elf", elf, status=0)


@pytest.mark.extended
def test_the_thumb_bit_is_cleared_for_functions_only(cairn, folder):
    (folder / "odd.c").write_text("""
        __attribute__((section(".text.table"))) const char before = 1, odd[3] = {2};
        void first(void) {}
        void second(void) {}
    """)
    elf = folder / "odd.elf"
    tool("arm-none-eabi-gcc", "-mthumb", "-Os", "-fno-toplevel-reorder", "-nostdlib", "-e",
         "first", "-Ttext=0x8000", folder / "odd.c", "-o", elf)
    assert "00008005     3 OBJECT" in tool("readelf", "-s", elf)
    gmon = export(cairn, elf, {0x8000: 1, 0x8001: 2, 0x8002: 4, 0x8003: 8})
    expected = {"first": 3, "second": 12}
    assert gprof_flat(elf, gmon, "arm-none-eabi-gprof") == expected
    assert own_weights(cairn, "pcs.txt", "--elf", elf) == expected


@pytest.mark.extended
def test_the_compilers_own_assembly_is_shared_out_as_by_gprof(cairn, folder):
    """Its functions nest and have several names, so they are compared by their addresses."""
    (folder / "maths.c").write_text("""
        volatile float a, b;
        volatile double c;
        void start(void) { a = a / b + b; c = c * c / a - c; }
    """)
    elf = folder / "maths.elf"
    tool("arm-none-eabi-gcc", "-g", "-mcpu=cortex-m3", "-nostdlib", "-e", "start",
         folder / "maths.c", "-lgcc", "-o", elf)
    address_of = symbols(elf)
    entries = [address for name, address in address_of.items() if name.startswith("__aeabi_")]
    gmon = export(cairn, elf, {address + step: 1 + step for address in entries for step in (0, 2)})
    flat = gprof_flat(elf, gmon, "arm-none-eabi-gprof")
    ours = own_weights(cairn, "pcs.txt", "--elf", elf)
    assert len(flat) > 10
    assert ({address_of[name]: count for name, count in ours.items()} ==
            {address_of[name]: count for name, count in flat.items()})
