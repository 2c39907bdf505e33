"""Inputs for each fuzz target, made from the project's own fixtures and programs."""
import gzip
import re
import shutil
import struct
import subprocess

from support import cairn_file
from support.machine import BUILD, PROGRAMS, ROOT, perf_can_record

FIXTURE = ROOT / "tests" / "fixtures" / "version-1.cairn"
SEPARATOR = b"\n--PART--\n"
SMALL_PROGRAM = PROGRAMS / "fuzz_seed.c"
SMALL = ["-O2", "-g", "-nostdlib", "-static", "-Wl,-n", "-Wl,-Ttext=0x1000"]
# Compilers, with the architecture's number.
COMPILERS = [
    (1, ["gcc", "-Wl,--eh-frame-hdr"]),
    (2, ["aarch64-linux-gnu-gcc", "-mbranch-protection=standard"]),
    (3, ["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-funwind-tables"]),
    (4, ["riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32"]),
]

PERF_SCRIPT = b"""\
# captured on: Thu Jan  1 00:00:00 2026
my server  10/12 [001]  5.000100:    1001001 cpu-clock:
\tffffffff81000010 read_file+0x10 ([kernel.kallsyms])
\t            1020 std::f<void (int)>(int)+0x4 (/bin/server)
\t            1030 inner (inlined)
\t            1040 [unknown] (/tmp/perf-10.map)

tool    11  5.000200: cycles:u:  1050 main+0x1 (/bin/tool)
"""
NAMES = [
    b"_ZNSt6vectorIiSaIiEE9push_backERKi.cold",
    b"_ZZ4mainENKUlvE_clEv",
    b"_ZN12_GLOBAL__N_1lsIiEERSoS1_RKT_@plt",
    b"_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.123",
    b"_RNvMs_NtCs1234_5alloc3vecINtB4_3VechE4push",
    b"<a::B<[u8; 2]> as c::D>::operator->(int) const",
]
TARGET_XML = (b'l<target><architecture>arm</architecture><feature name="org.gnu.gdb.arm.m-profile">'
              b'<reg name="sp" bitsize="32"/><reg name="pc" bitsize="32" regnum="1"/></feature>'
              b'<xi:include href="more.xml"/></target>')
ROUND = [b"0000002000100000", b"00* " * 32, b"=+", b"O68690a", b"T02thread:1;"]


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, check=True, **options).stdout


def build_programs(folder):
    for arch, compiler in COMPILERS:
        if shutil.which(compiler[0]):
            output_of(*compiler, *SMALL, SMALL_PROGRAM, "-o", folder / f"{arch}.elf")
            yield arch, folder / f"{arch}.elf"


def loose_sections(arch, elf):
    table = output_of("readelf", "-SW", elf, text=True)
    parts = []
    for name in (".eh_frame_hdr", ".eh_frame", ".ARM.exidx", ".debug_frame", ".plt", ".text"):
        found = re.search(rf" {re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", table)
        address, offset, size = (int(word, 16) for word in found.groups()) if found else (0, 0, 0)
        parts.append(struct.pack("<I", address) + elf.read_bytes()[offset:offset + size])
    return bytes([arch]) + SEPARATOR.join(parts)


def jit_files():
    def record(kind, body):
        return struct.pack("<IIQ", kind, 16 + len(body), 50) + body

    dump = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
    dump += record(2, struct.pack("<3Q2I", 0x1100, 1, 0x1100, 7, 0) + b"a.js\0")
    dump += record(0, struct.pack("<2I4Q", 1, 1, 0x1100, 0x1100, 32, 1) + b"JS:*f\0" + bytes(32))
    dump += record(1, struct.pack("<2I5Q", 1, 1, 0x1200, 0x1100, 0x1200, 32, 1))
    kallsyms = b"0000000000001000 T first\n0000000000001100 t second\t[module]\n"
    return SEPARATOR.join([b"1000 80 JS:~hot a.js:1\n1040 20 later\n", dump, kallsyms])


def gdb_conversations():
    yield b"\1" + SEPARATOR.join([b"PacketSize=400;qXfer:features:read+", b"S05", TARGET_XML,
                                  b'l<feature><reg name="xPSR" bitsize="32"/></feature>',
                                  *ROUND * 3])
    yield b"\0" + SEPARATOR.join([b"QStartNoAckMode+", b"OK", b"T05", b"", b"00" * 132, b"=-",
                                  b"Fwrite,1,0,1", b"E01", b"W00"])


def perf_recordings(folder):
    """These hold stack memory: reduce a finding to a made-up input before keeping it."""
    if not perf_can_record():
        return
    record = ["perf", "record", "-N", "-q", "-e", "cpu-clock:u", "-c", "200000", "--no-bpf-event"]
    for options in (["-g"], ["--call-graph", "dwarf,256", "-z"], ["--call-graph", "dwarf,128"]):
        output_of(*record, *options, "-o", folder / "perf.data", "/bin/true")
        yield (folder / "perf.data").read_bytes()
        yield output_of(*record, *options, "-o", "-", "/bin/true")


def make_seeds(folder):
    """The seeds of each target, and the ELF file for formats that need one."""
    def export(name, *arguments, **options):
        return output_of(BUILD / "cairn", "export", "-f", name, *arguments, **options)

    programs = list(build_programs(folder))
    elf = programs[0][1]
    addresses = b"# samples\n0x1004\n1010\n0x1010\n"
    formats = {
        "cairn": [FIXTURE.read_bytes()],
        "folded": [export("folded", FIXTURE), "# a\r\na;b_[i] 1.5\r\nc 1 2\r\n".encode("utf-16")],
        "perf_script": [PERF_SCRIPT],
        "pprof": [gzip.decompress(export("pprof", FIXTURE))],
        "syscap": [export("syscap", FIXTURE)],
        "perf_data": [b"PERFILE2" + struct.pack("<Q", 16), *perf_recordings(folder)],
        "addresses": [addresses],
        "gmon": [export("gmon", "--elf", elf, "-", input=addresses)],
        "swo": [b"\0\0\0\0\0\x80" + b"\x17\x04\x10\0\0\x15\0\xc0\x81\x01\x70\x01A" * 8],
    }
    every_format = [seed for seeds in formats.values() for seed in seeds]
    chunks = (bytes([kind]) + content for kind, content in cairn_file.chunks(FIXTURE.read_bytes()))
    return elf, {
        **formats,
        "any_format": [*every_format, gzip.compress(PERF_SCRIPT)],
        "cairn_chunks": [SEPARATOR.join(chunks)],
        "unwind_tables": [loose_sections(arch, path) for arch, path in programs],
        "elf": [path.read_bytes() for _, path in programs],
        "jit": [jit_files()],
        "names": NAMES,
        "gdb": list(gdb_conversations()),
    }


def write_seeds(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
