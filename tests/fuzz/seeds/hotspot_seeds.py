"""The memory of a tiny made-up JVM of each layout, with a stack through each kind of its code."""
import re
import struct

from fuzz.seeds.parts import parts
from support.machine import ROOT

MEMORY_START, STACK_START = 0x10000, 0x200000
SLOT, HEADER, SEGMENT = 16, 400, 512
SIZES = {"HeapBlock": 16, "PcDesc": 32, "ConstMethod": 112, "ConstantPool": 48}
SAME_OBJECT = {"CompiledMethod": "CodeBlob", "nmethod": "CodeBlob", "InstanceKlass": "Klass",
               "GrowableArray<int>": "GrowableArrayBase"}
# push rbp; sub rsp, 16; call; nop; jne back; add rsp, 16; pop rbp; ret
COMPILED = b"\x55\x48\x83\xec\x10\xe8\0\0\0\0\x90\x75\xf8\x48\x83\xc4\x10\x5d\xc3"
INTERPRETER = b"\x50\x55\x48\x8b\xec\x41\x55\x90\xc9\x41\x5d\x48\x8b\xe3\x41\xff\xe5"


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


class Jvm:
    """Gives each field that Cairn asks for a slot, and builds objects of those."""

    def __init__(self, release):
        self.release = release
        self.memory = bytearray(64)
        self.offsets, self.rows, counts = {}, [], {}
        table = (ROOT / "src" / "runtime" / "hotspot" / "vm_structs.c").read_text()
        for field, kind, name, first, last in re.findall(
                r'\{(\w+), "(.+)", "(.+)", \d(?:, (\d+))?(?:, (\d+))?\}', table):
            if int(first or 0) <= release <= int(last or 99):
                group = "static" if field.startswith("VM_") else SAME_OBJECT.get(kind, kind)
                counts[group] = counts.get(group, 0) + 1
                self.offsets[field] = (counts[group] - 1) * SLOT
                self.rows.append((field, kind, name))

    def put(self, data):
        self.memory += bytes(-len(self.memory) % 8) + data
        return MEMORY_START + len(self.memory) - len(data)

    def text(self, text):
        return self.put(text.encode() + b"\0")

    def fields(self, size=64, **values):
        data = bytearray(size)
        for field in values.keys() & self.offsets.keys():
            struct.pack_into("<Q", data, self.offsets[field], values[field])
        return bytes(data)

    def symbol(self, text):
        return self.put(self.fields(SLOT, SYMBOL_LENGTH=len(text)) + text.encode())

    def method(self, name, holder="a/B+0x1"):
        klass = self.put(self.fields(KLASS_NAME=self.symbol(holder)))
        constants = words(0, self.symbol(name), self.symbol("()V"), self.symbol("B.java"))
        pool = self.put(self.fields(48, POOL_HOLDER=klass, POOL_LENGTH=4, POOL_SOURCE_FILE=3)
                        + constants)
        const = self.put(self.fields(112, CONST_POOL=pool, CONST_WORDS=16, CONST_FLAGS=1,
                                     CONST_CODE_SIZE=8, CONST_NAME=1, CONST_SIGNATURE=2)
                         + bytes(8) + b"\x07\x09\xff\x05\x09\0\0\0")
        return self.put(words(const)), const + 112

    def blob(self, start, name, code, tables=b"", **values):
        """Its code begins at HEADER, and its tables 48 bytes on."""
        base = start if self.release < 25 else 0
        header = self.fields(HEADER, BLOB_NAME=self.text(name), BLOB_SIZE=SEGMENT * 2 - 16,
                             BLOB_CODE=base + HEADER, BLOB_DATA=HEADER + 48, **values)
        block = self.fields(16, BLOCK_IS_USED=1) + header + code.ljust(48, b"\xf4") + tables
        place = start - 16 - MEMORY_START
        self.memory[place:place + len(block)] = block
        return start + HEADER

    def nmethod(self, start, outer, inner, compile_id):
        """After its call, `inner` is inlined into `outer`."""
        scopes = bytes(byte + (self.release >= 21) for byte in (0, 0, 1, 2, 1, 2, 1, 0))
        tables = words(outer, inner) + scopes + self.fields(32, PC_DESC_OFFSET=10, PC_DESC_SCOPE=4)
        at = HEADER + 48
        if self.release < 25:
            places = dict(NMETHOD_METADATA=at, NMETHOD_SCOPES=start + at + 16,
                          NMETHOD_PC_DESCS=at + 24, NMETHOD_DEPENDENCIES=at + 56,
                          NMETHOD_VERIFIED_ENTRY=start + HEADER)
        else:
            places = dict(BLOB_MUTABLE_DATA=start + at, BLOB_MUTABLE_SIZE=16, NMETHOD_SCOPES=32,
                          NMETHOD_IMMUTABLE_DATA=self.put(tables[24:] + scopes),
                          NMETHOD_IMMUTABLE_SIZE=40)
        return self.blob(start, "nmethod", COMPILED, tables, BLOB_FRAME_WORDS=4,
                         BLOB_FRAME_COMPLETE=5, NMETHOD_METHOD=outer, NMETHOD_STUBS=at,
                         NMETHOD_COMPILE_ID=compile_id, **places)

    def describe(self, statics, discards, stubs):
        entries = [words(self.text(kind), self.text(name), 0, field.startswith("VM_"),
                         self.offsets[field], statics + self.offsets[field])
                   for field, kind, name in self.rows]
        types = [words(self.text(kind), 0, 0, 0, size) for kind, size in SIZES.items()]
        self.memory[:48] = words(self.put(b"".join(entries) + bytes(48)),
                                 self.put(b"".join(types) + bytes(40)), 2 + discards, discards,
                                 self.put(words(0, 0, 0, 0, 0, MEMORY_START + 24)), stubs)
        self.put(bytes(512))  # Cairn reads whole blocks


def snapshot(release, discards):
    """Samples, a stack and the memory."""
    jvm = Jvm(release)
    heap_start = jvm.put(bytes(10 * SEGMENT))
    starts = [heap_start + 2 * SEGMENT * index + 16 for index in range(5)]
    outer, bytecode = jvm.method("run", "jdk/internal/vm/Continuation")
    inner, _ = jvm.method(f"inner{discards}")
    codelet = jvm.fields(24, CODELET_SIZE=48, CODELET_DESCRIPTION=jvm.text("method entry point"))
    interpreter = jvm.blob(starts[0], "Interpreter", codelet + INTERPRETER) + 24
    compiled = jvm.nmethod(starts[1], outer, inner, discards)
    stub = jvm.blob(starts[2], "StubRoutines", b"\x55\x48\x89\xe5\xff\xd0\xc9\xc3")
    adapter = jvm.blob(starts[3], "I2C/C2I adapters", b"\x58\xff\xe3")
    thaw = jvm.blob(starts[4], "StubRoutines (continuation stubs)", b"\xc3")
    segments = jvm.put(b"\0\1" * 5)
    jvm.offsets.update(HEAP_SEGMENT_MAP=32, HEAP_LOG2_SEGMENT=48)  # a space takes two slots
    heap = jvm.put(jvm.fields(HEAP_MEMORY=heap_start, SPACE_END=heap_start + 10 * SEGMENT,
                              HEAP_SEGMENT_MAP=segments, HEAP_LOG2_SEGMENT=9))
    statics = jvm.fields(
        VM_MAJOR_VERSION=release, VM_CALL_STUB_RETURN=stub + 6,
        VM_CODE_HEAPS=jvm.put(jvm.fields(ARRAY_LENGTH=1, ARRAY_DATA=jvm.put(words(heap)))),
        VM_INTERPRETER_CODE=jvm.put(jvm.fields(QUEUE_BUFFER=interpreter - 24, QUEUE_END=48)))
    jvm.describe(jvm.put(statics), discards, jvm.put(words(0, 0, jvm.text("stub"), stub, stub + 8)))
    fp = STACK_START + 112
    stack = words(compiled + 10, 0, 0, fp, interpreter + 7,
                  0, bytecode + 1, 0, 0, 0, 0, outer, 0, fp + 16, fp + 16, stub + 6, 0, 1)
    places = [(compiled, 32), (compiled + 10, 8), (compiled + 17, 24), (stub, 0), (adapter, 0),
              (thaw, 0), *((interpreter + offset, 40) for offset in (0, 7, 9))]
    return b"".join(struct.pack("<IBI", *place, fp) for place in places), stack, bytes(jvm.memory)


def hotspot_seeds():
    return [parts(*snapshot(release, 0), snapshot(release, 2)[2]) for release in (17, 25)]
