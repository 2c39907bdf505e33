"""Captures written and read by Sysprof's own library."""
import struct
import subprocess
from pathlib import Path

import pytest

HEADERS = Path("/usr/include/sysprof-4")


class Sysprof:
    """Frames are tuples, in the form that tests/programs/sysprof_capture.c describes."""

    def __init__(self, compiled):
        if not HEADERS.is_dir():
            pytest.skip("libsysprof-4-dev is not installed")
        self.tool = compiled("sysprof_capture.c", f"-I{HEADERS}", "-lsysprof-capture-4", "-pthread")

    def write(self, path, frames):
        lines = "".join("\t".join(map(str, frame)) + "\n" for frame in frames)
        subprocess.run([self.tool, "write", path], input=lines, text=True, check=True)
        return path

    def read(self, path, kind):
        lines = subprocess.check_output([self.tool, "read", path], text=True).splitlines()
        frames = [line.split("\t") for line in lines if line.startswith(kind + "\t")]
        is_text = {"file": {3, 5}}.get(kind, set())
        return [tuple(int(field) if field.isdigit() and n not in is_text else field
                      for n, field in enumerate(frame)) for frame in frames]

    def embedded(self, path, name):
        chunks = [frame for frame in self.read(path, "file") if frame[3] == name]
        assert [chunk[4] for chunk in chunks] == [0] * (len(chunks) - 1) + [1]
        return b"".join(bytes.fromhex(chunk[5]) for chunk in chunks)


def file_frames(name, data, piece=4000):
    return [("file", 0, -1, name, int(at + piece >= len(data)), data[at:at + piece].hex())
            for at in range(0, len(data), piece)]


def pack_symbols(symbols, order="<"):
    """The embedded file of user symbols, from (start, end, pid, name)."""
    table, texts = b"", b""
    for start, end, pid, name in symbols:
        table += struct.pack(order + "QQII8x", start, end, pid, 32 * len(symbols) + 32 + len(texts))
        texts += name.encode() + b"\0"
    return table + bytes(32) + texts


def unpack_symbols(data):
    symbols = []
    while any(entry := struct.unpack_from("<QQII", data, 32 * len(symbols))):
        symbols.append((*entry[:3], data[entry[3]:data.index(0, entry[3])].decode()))
    return symbols


def raw_frame(kind, time, pid, body, order="<"):
    """For what the library cannot write. The time is on the capture's clock."""
    body += bytes(-len(body) % 8)
    return struct.pack(order + "HhiqB7x", 24 + len(body), 1, pid, time, kind) + body


def stack_copy_frame(time, pid, stack, registers, order="<"):
    body = struct.pack(order + "Qi4x", len(stack), pid) + stack
    body += struct.pack(f"{order}II{len(registers)}Q", len(registers), 2, *registers)
    return raw_frame(18, time, pid, body, order)


def split_frames(data):
    frames, at = [], 256
    while at < len(data):
        size = int.from_bytes(data[at:at + 2], "little")
        frames.append(data[at:at + size])
        at += size
    return frames
