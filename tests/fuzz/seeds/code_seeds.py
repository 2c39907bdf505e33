"""Seeds for the targets that read code files."""
import re
import shutil
import struct

from fuzz.seeds.parts import output_of, parts
from support.machine import PROGRAMS

SMALL = ("-O2 -g -nostdlib -Wl,-n,-Ttext=0x1000,--build-id,--unresolved-symbols=ignore-all "
         "-Wl,-z,max-page-size=16,-z,common-page-size=16,-z,noseparate-code")
BARE = "-ffreestanding -Tframe_shapes.ld"
ARM = "arm-none-eabi-gcc -mthumb"
RISCV = "riscv64-unknown-elf-gcc -march=rv32imac -misa-spec=2.2 -mabi=ilp32"
I386, ARM_STATE = 5, 64
# The architecture's number, a file of tests/programs, and how to build it.
BUILDS = [
    (1, "fuzz_seed.c", "gcc -static -Wl,--eh-frame-hdr"),
    (1, "fuzz_seed.c", "gcc -static -gdwarf-4 -gz -fno-asynchronous-unwind-tables"),
    (1, "fuzz_seed.c", "gcc -static -gdwarf-2 -gz=zlib-gnu -m32"),
    (1, "fuzz_seed.c", "gcc -static -gdwarf64 -Wl,--compress-debug-sections=zstd"),
    (1, "fuzz_seed.c", "gcc -static -gsplit-dwarf -gdwarf64"),
    (1, "fuzz_seed.cpp", "g++ -shared -fPIC -gsplit-dwarf"),
    (1, "fuzz_seed.cpp", "g++ -shared -fPIC -gsplit-dwarf -gdwarf-4"),
    (1, "fuzz_seed.cpp", "clang++ -shared -fPIC -gsplit-dwarf -ffunction-sections"),
    (1, "fuzz_seed.c", "gcc -shared -fPIC -fcf-protection -Wl,-z,ibtplt -pg -s"),
    (1, "fuzz_seed.cpp", "g++ -shared -fPIC"),
    (1, "fuzz_seed.cpp", "clang++ -shared -fPIC -ffunction-sections"),
    (2, "fuzz_seed.c", "aarch64-linux-gnu-gcc -shared -pg -mbranch-protection=standard"),
    (2, "fuzz_seed.c", "aarch64-linux-gnu-gcc -static -mbig-endian"),
    (3, "fuzz_seed.c", f"{ARM} -mcpu=cortex-m3 -funwind-tables"),
    (3, "frame_shapes.c", f"{ARM} {BARE} -mcpu=cortex-m4 -funwind-tables -g0"),
    (3, "frame_shapes.c", f"{ARM} {BARE} -mcpu=cortex-m0 -Os -g1"),
    (3, "frame_shapes.c", f"{ARM} {BARE} -mcpu=cortex-m7 -mfloat-abi=hard -g0"),
    (3 | ARM_STATE, "fuzz_seed.c", "arm-none-eabi-gcc -marm -mcpu=cortex-r5 -g0"),
    (4, "fuzz_seed.cpp", "clang++ --target=riscv32-linux -mno-relax -fuse-ld=lld -shared -fPIC"),
    (4, "fuzz_seed.c", RISCV),
    (4, "frame_shapes.c", f"{RISCV} {BARE} -msave-restore -Os -g1 -lgcc"),
    (I386, "fuzz_seed.c", "gcc -m32 -shared -fPIC -Wl,-soname,linux-gate.so.1"),
]
UNWIND_SECTIONS = [".eh_frame_hdr", ".eh_frame", ".ARM.exidx", ".debug_frame", ".plt", ".text"]
# sigreturn, rt_sigreturn, and where the function of makecontext() returns
I386_TRAMPOLINES = bytes.fromhex("58b877000000cd80 b8ad000000cd80 8d249c833c2400")
NAMES = [
    b"_ZNSt6vectorIiSaIiEE9push_backERKi.cold",
    b"_ZZ4mainENKUlvE_clEv",
    b"_ZN12_GLOBAL__N_1lsIiEERSoS1_RKT_@plt",
    b"_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.123",
    b"_RNvMs_NtCs1234_5alloc3vecINtB4_3VechE4push",
    b"_ada_shop__cartSR__Oadd__2",
    b"<a::B<[u8; 2]> as c::D>::operator->(int) const",
]


def build_programs(folder):
    for number, (arch, source, command) in enumerate(BUILDS):
        compiler, *flags = command.split()
        if shutil.which(compiler):
            own = folder / f"build-{number}"  # a compiler writes .dwo files where it runs
            own.mkdir()
            output_of(compiler, *SMALL.split(), PROGRAMS / source, "-L", PROGRAMS, *flags, "-o",
                      "seed.elf", cwd=own)
            yield arch, own / "seed.elf"


def sections_of(elf):
    """By name, each one's address and bytes."""
    data = elf.read_bytes()
    rows = re.findall(r"\] (\.\S+) +\w+ +(\w+) (\w+) (\w+)",
                      output_of("readelf", "-SW", elf, text=True))
    return {name: (int(address, 16), data[int(offset, 16):][:int(size, 16)])
            for name, address, offset, size in rows}


def unwind_tables(arch, sections):
    chosen = (sections.get(name, (0, b"")) for name in UNWIND_SECTIONS)
    return bytes([arch]) + parts(*(struct.pack("<I", address) + data for address, data in chosen))


def debug_sections(sections):
    return parts(*(f"{name}\0".encode() + data for name, (_, data) in sections.items()
                   if re.search(r"debug_(?!frame|loc)|altlink|build-id", name)))


def with_other_file(elf, other):
    return parts(debug_sections(sections_of(elf)), "", debug_sections(sections_of(other)))


def split_debug_information(programs):
    """Each .dwo file, and packages of clang's: llvm-dwp 14 never ends on some of gcc's."""
    for _, elf in programs:
        for dwo in elf.parent.glob("*.dwo"):
            yield with_other_file(elf, dwo)
            if b"clang version" in dwo.read_bytes() and shutil.which("llvm-dwp"):
                output_of("llvm-dwp", dwo, "-o", elf.with_suffix(".dwp"), timeout=60)
                yield with_other_file(elf, elf.with_suffix(".dwp"))


def shared_debug_information(elf):
    if shutil.which("dwz"):
        twins = [shutil.copy(elf, elf.with_name(name)) for name in ("first", "second")]
        output_of("dwz", "-m", elf.with_name("common"), "-M", "input.elf.dwp", *twins)
        yield with_other_file(twins[0], elf.with_name("common"))


def sections_without_a_compiler():
    go = struct.pack("<I4B8Q", 0xfffffff1, 0, 0, 1, 8, 1, 0, 0x1000, 72, 80, 0, 0, 80)
    yield b".gopclntab\0" + go + b"main.f\0\0" + struct.pack("<5I", 0, 12, 0x80, 0, 0)
    yield b".gnu_debuglink\0" + b"program\0" + bytes(4)


def cfi_programs():
    frame, slot = b"\x77\x10", b"\x38\x1c"  # rsp + 16, and 8 below that
    yield parts(frame, slot, bytes.fromhex("410c07089001 420a0e108602 440d06 410b"))
    yield parts(b"\x77\x08\x80\0\x3f\x1a\x3b\x2a\x33\x24\x22", slot + b"\x12\x28\1\0\x96", b"")
    yield parts(frame, slot, b"\x41" + b"\x0a\x0b" * 2100 + b"\x41")


def jit_files(eh_frame):
    def record(kind, body):
        return struct.pack("<IIQ", kind, 16 + len(body), 50) + body

    dump = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
    dump += record(2, struct.pack("<3Q2I", 0x1100, 1, 0x1100, 7, 0) + b"a.js\0")
    dump += record(4, struct.pack("<3Q", len(eh_frame), 0, 0) + eh_frame)
    dump += record(0, struct.pack("<2I4Q", 1, 1, 0x1100, 0x1100, 32, 1) + b"JS:*f\0" + bytes(32))
    dump += record(1, struct.pack("<2I5Q", 1, 1, 0x1200, 0x1100, 0x1200, 32, 1))
    return parts(b"1000 80 JS:~hot a.js:1\n1040 20 later\n", dump,
                 bytes.fromhex("4883c408 5b 5d c3").ljust(4096, b"\xcc"))


def code_seeds(programs):
    sections = [(arch, sections_of(path)) for arch, path in programs]
    return {
        "elf": [path.read_bytes() for _, path in programs],
        "dwarf": [*(debug_sections(found) for _, found in sections),
                  *split_debug_information(programs), *shared_debug_information(programs[0][1]),
                  *sections_without_a_compiler()],
        "unwind_tables": [*(unwind_tables(*each) for each in sections),
                          unwind_tables(I386, {".text": (0x1000, I386_TRAMPOLINES)})],
        "cfi": list(cfi_programs()),
        "jit": [jit_files(sections[0][1][".eh_frame"][1])],
        "names": NAMES,
    }
