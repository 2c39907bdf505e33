"""Seeds for the target `go`: files without sections, whose one segment holds a pclntab. The bytes
of that segment also stand for the functions' code."""
import struct

BASE, X86_64, ARM64 = 0x1000, 62, 183
TOP_FRAME, WRITES_SP = 1, 2
FUNCTIONS = {"main.f": 0, "runtime.goexit": TOP_FRAME, "runtime.asyncPreempt": 0, "crosscall2": 0,
             "runtime.sigreturn": 0, "runtime.gopreempt_m": 0, "gogo": WRITES_SP,
             **{f"runtime.{name}": WRITES_SP for name in ("systemstack", "asmcgocall", "nanotime1",
                                                          "cgocallback", "morestack", "mcall")}}
FUNCTION_BYTES = 112
# Each run is a zigzag-coded change and a length: frame sizes, a file or a line, and inlined calls.
SIZES, CONSTANT, INLINED = 1, 6, 9
PC_VALUES = bytes([0, 2, 8, 32, 104, 0, 2, 112, 0, 0, 56, 2, 56, 0])
MODULE_BYTES, HEADER_BYTES = 41 * 8, 8


def records(names):
    """The index, and then a record of Go 1.20 for each function."""
    index, rows = b"", b""
    for number, (name, flags) in enumerate(FUNCTIONS.items()):
        start = number * FUNCTION_BYTES
        index += struct.pack("<2I", start, 8 * (len(FUNCTIONS) + 1) + len(rows))
        rows += struct.pack("<10I4B7I", start, names.index(f"{name}\0".encode()), 0, 0, SIZES,
                            CONSTANT, CONSTANT, 3, 0, 1, 0, flags, 0, 4, 0, 0, INLINED, 0, 0, 0, 0)
    return index + struct.pack("<2I", len(FUNCTIONS) * FUNCTION_BYTES, 0) + rows


def segment():
    names = "".join(f"{name}\0" for name in FUNCTIONS).encode()
    pieces = [names, bytes(4), b"a.go\0", PC_VALUES, records(names)]
    module, address = [BASE + MODULE_BYTES], BASE + MODULE_BYTES + HEADER_BYTES
    for piece in pieces:
        module += address, len(piece), 0
        address += len(piece)
    module += module[13], len(FUNCTIONS) + 1, 0, 0, 0, 0, BASE, *[0] * 17, address
    inlined_call = struct.pack("<4I", 0, 0, 4, 7)
    return (struct.pack("<41QI4B", *module, 0xfffffff1, 0, 0, 1, 8) + b"".join(pieces)
            + inlined_call)


def go_seeds():
    data = segment()
    return [b"\x7fELF\2\1\1".ljust(16, b"\0")
            + struct.pack("<2HI3QI6H", 2, machine, 1, BASE, 64, 0, 0, 64, 56, 1, 64, 0, 0)
            + struct.pack("<2I6Q", 1, 7, 120, BASE, BASE, len(data), len(data), 8) + data
            for machine in (X86_64, ARM64)]
