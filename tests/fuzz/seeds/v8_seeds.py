"""Small heaps in the layout of v8.c, each with a stack that has a frame of one tier."""
import struct

from fuzz.seeds.parts import parts

HEAP_START, STACK_START = 0x40000000, 0x20000000
BYTECODE, CODE, STREAM, _, SHARED, SCOPE, SCRIPT, _, _, ARRAY = range(200, 210)
TWO_BYTE, ONE_BYTE, CONS, SLICED, THIN = 0, 8, 9, 11, 13
PAGE = 4096
BASELINE, MAGLEV, TURBOFAN = 10, 11, 12
BUILTIN, INTERPRETER_RETURN = HEAP_START + 33, HEAP_START + 40


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def smi(number):
    return number << 32


class Heap:
    def __init__(self):
        owner, space = HEAP_START + 64, HEAP_START + 96
        self.bytes = bytearray(words(0, 0, owner, 0) + b"\0\0\x4b\x8b\x0c\xd7\xff\xd1" + bytes(24) +
                               words(space, 0, 0, 0, 0, owner, 2))

    def add(self, data, alignment=8):
        self.bytes += bytes(-len(self.bytes) % alignment)
        pointer = HEAP_START + len(self.bytes) + 1
        self.bytes += data
        return pointer

    def object(self, kind, *fields, data=b"", alignment=8):
        return self.add(words(self.add(words(0, smi(kind))), *fields) + data, alignment)

    def byte_array(self, data):
        return self.object(ARRAY, smi(len(data)), data=data)

    def array(self, *items):
        return self.object(ARRAY, smi(len(items)), *items)

    def function(self):
        """Its closure, its SharedFunctionInfo and its bytecode."""
        url = b"file:///a%20b.mjs"
        half = self.object(TWO_BYTE, smi(6), data="a\r\n\U0001d465\n".encode("utf-16-le"))
        source = self.object(CONS, smi(10), half, self.object(SLICED, smi(4), half, smi(1)))
        script = self.object(SCRIPT, source, self.object(ONE_BYTE, smi(len(url)), data=url),
                             *[0] * 12)
        scope = self.object(SCOPE, smi(7 << 12), 0, self.object(THIN, smi(6), half), 0, 0, smi(3))
        bytecode = self.object(BYTECODE, smi(7), 0, self.byte_array(b"\2\4\5\x10\6\3"),
                               data=b"\4\5\0\0\5\0\0")
        shared = self.object(SHARED, bytecode, scope, script)
        return self.object(ARRAY, shared), shared, bytecode

    def code(self, kind, data, table):
        """Where its instructions start: a prologue, a check, a call, an epilogue and one exit."""
        instructions = (b"\x55\x48\x89\xe5\x0f\x85\x0a\0\0\0\xe8\0\0\0\0\x48\x8b\xe5\x5d\xc3"
                        b"\x41\xff\x55\xd8")
        safepoints = struct.pack("<4I", 0, 1, 0x91, 0) + b"\x0f\1\x14\0"
        relocations = self.byte_array(struct.pack(">i2xb2xi2xi2x", 0, 0, 0, 5))
        sizes = struct.pack("<3I", kind, len(instructions), len(safepoints))
        code = self.object(CODE, data, self.byte_array(table), 0, 0, data=sizes)
        stream = self.object(STREAM, code, relocations, 0, data=instructions + safepoints,
                             alignment=32)
        struct.pack_into("<Q", self.bytes, code - 1 - HEAP_START + 32, stream)
        return stream - 1 + 32


def frame_of(closure, bytecode):
    return words(0, smi(33), bytecode, 0, closure, closure, 0, 0)


def seed(kind, is_innermost):
    heap = Heap()
    closure, shared, bytecode = heap.function()
    pc = INTERPRETER_RETURN
    if kind == BASELINE:
        pc = heap.code(kind, bytecode, b"\4\6\5\5") + 15
    elif kind:
        inlinings = heap.byte_array(words(4, 0))
        data = heap.array(heap.array(shared | 2), shared, inlinings, smi(20))
        pc = heap.code(kind, data, b"\2\4\x10\x84\x80\x80\x80\x10") + 15
    frame = frame_of(closure, bytecode)
    builtin = b"" if is_innermost else words(2, STACK_START + 72, pc)
    first_fp = STACK_START + (48 if is_innermost else 8)
    return parts(words(pc if is_innermost else BUILTIN, first_fp) + builtin + frame,
                 bytes(heap.bytes))


def before_prologue():
    """The code has no frame yet, and its return address follows a call."""
    heap = Heap()
    closure, _, bytecode = heap.function()
    start = heap.code(BASELINE, bytecode, b"\4\6\5\5")
    return parts(words(start, STACK_START + 56, start + 15) + frame_of(closure, bytecode),
                 bytes(heap.bytes))


def in_copied_builtins():
    """A builtin in one copy returns to the interpreter in another."""
    heap = Heap()
    closure, _, bytecode = heap.function()
    builtin = words(BUILTIN + 2 * PAGE, STACK_START + 8, 2, STACK_START + 72,
                    INTERPRETER_RETURN + PAGE)
    return parts(builtin + frame_of(closure, bytecode),
                 bytes(heap.bytes[:PAGE].ljust(PAGE, b"\0") * 2 + heap.bytes))


def v8_seeds():
    yield before_prologue()
    yield in_copied_builtins()
    for kind in (None, BASELINE, MAGLEV, TURBOFAN):
        yield seed(kind, False)
        yield seed(kind, True)
