"""Writes perf.data files, in either layout and either byte order."""
import struct
import subprocess
from dataclasses import dataclass

from support.machine import need_program

IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD = 1, 2, 4, 16, 32, 128, 256
BRANCHES, REGS, STACK, DATA_SRC, IDENTIFIER = 1 << 11, 1 << 12, 1 << 13, 1 << 15, 1 << 16
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
KERNEL, USER, USER_DEFERRED = (2**64 - marker for marker in (128, 512, 640))
X86_64_REGISTERS = 0xFF01FF


@dataclass
class Event:
    """Its one counter's id is its place in the file's list, from 1."""

    config: int = 0
    type: int = 1
    fields: int = USUAL | CALLCHAIN
    period: int = 1000
    read_format: int = 0
    branch_type: int = 0
    flags: tuple = (18, 20)  # sample_id_all, exclude_guest
    size: int = 128


def padded(text):
    data = text.encode()
    return data + bytes(8 - len(data) % 8)


class PerfData:
    """Each method for a record gives its bytes; `file` and `pipe` put them together."""

    def __init__(self, *events, order="<", arch="x86_64"):
        self.events = events or [Event()]
        self.order = order
        self.features = {3: self.string("testhost"), 6: self.string(arch)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        return self.pack("I", len(padded(text))) + padded(text)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def with_trailer(self, kind, body, time, pid, misc=0):
        return self.record(kind, body + self.pack("iiQIIQ", pid, pid, time, 0, 0, 1), misc)

    def name(self, time, pid, name, is_exec=False):
        return self.with_trailer(3, self.pack("ii", pid, pid) + padded(name), time, pid,
                                 is_exec << 13)

    def mapping(self, time, pid, start, end, offset, path, inode=0):
        body = self.pack("iiQQQIIQQII", pid, pid, start, end - start, offset, 0, 0, inode, 0, 5, 2)
        return self.with_trailer(10, body + padded(path), time, pid, 1 if pid == -1 else 2)

    def task(self, kind, time, pid, parent):
        body = self.pack("iiiiQ", pid, parent, pid, parent, time)
        return self.with_trailer(kind, body, time, pid)

    def end_of_round(self):
        return self.record(68)

    def sample(self, time, pid, ip=0x1000, *, event=1, period=1000, chain=(), counts=(),
               branches=(), registers=(), stack=b"", stack_size=8192, in_kernel=False):
        fields = self.events[event - 1].fields
        body = self.pack("QQiiQII", event, ip, pid, pid, time, 0, 0)
        if fields & PERIOD:
            body += self.words([period])
        if fields & READ:
            body += self.words(counts)
        if fields & CALLCHAIN:
            body += self.words([len(chain), *chain])
        if fields & BRANCHES:
            body += self.words([len(branches), *(word for b in branches for word in (*b, 0))])
        if fields & REGS:
            body += self.words([2 if registers else 0, *registers])
        if fields & STACK and not registers:
            body += self.words([0])
        elif fields & STACK:
            copy = stack.ljust(stack_size, b"\xaa")
            body += self.words([stack_size]) + copy + self.words([len(stack)])
        if fields & DATA_SRC:
            body += self.words([0])
        return self.record(9, body, 1 if in_kernel else 2)

    def compressed(self, records, kind, piece=1000):
        """One zstd stream, cut into records of type 81 or 83 with no regard for what is in it."""
        data = subprocess.check_output([need_program("zstd"), "-c"], input=b"".join(records))
        pieces = [data[start:start + piece] for start in range(0, len(data), piece)]
        if kind == 83:
            pieces = [self.words([len(p)]) + p + bytes(-len(p) % 8) for p in pieces]
        return [self.record(kind, payload) for payload in pieces]

    def list_build_id(self, path, build_id, in_kernel=False):
        body = self.pack("i20sB3x", -1, build_id, len(build_id)) + padded(path)
        entry = self.record(0, body, 1 << 15 | (1 if in_kernel else 2))
        self.features[2] = self.features.get(2, b"") + entry

    def attr(self, event):
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in event.flags)
        attr = self.pack("IIQQQQQ24xQQI", event.type, event.size, event.config, event.period,
                         event.fields, event.read_format, flags, event.branch_type,
                         X86_64_REGISTERS, 8192)
        return attr.ljust(event.size, b"\0")[:event.size]

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def pipe(self, records):
        attrs = [self.record(64, self.attr(event) + self.words([number]))
                 for number, event in enumerate(self.events, 1)]
        features = [self.record(80, self.words([bit]) + data)
                    for bit, data in self.features.items()]
        return b"".join([self.magic(), self.words([16]), *attrs, *features, *records])

    def file(self, records, finished=True):
        ids = self.words(range(1, len(self.events) + 1))
        attrs = b"".join(self.attr(event) + self.words([104 + 8 * index, 8])
                         for index, event in enumerate(self.events))
        data = b"".join(records)
        data_at = 104 + len(ids) + len(attrs)
        header = self.magic() + self.words([
            104, self.events[0].size + 16, 104 + len(ids), len(attrs), data_at,
            len(data) * finished, 0, 0, sum(1 << bit for bit in self.features), 0, 0, 0])
        table, sections = b"", b""
        for _, section in sorted(self.features.items()):
            at = data_at + len(data) + 16 * len(self.features) + len(sections)
            table += self.words([at, len(section)])
            sections += section
        return b"".join([header, ids, attrs, data, (table + sections) * finished])

    def folder(self, path, records, *parts, finished=True):
        """As perf record --threads writes it. Each part is a list of records."""
        self.features[24] = self.words([1])
        path.mkdir()
        (path / "data").write_bytes(self.file(records, finished))
        for number, part in enumerate(parts):
            (path / f"data.{number}").write_bytes(b"".join(part))
        return path
