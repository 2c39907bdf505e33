"""A second reader of .cairn files, written from docs/file-format.md."""
import io
import struct
import subprocess
import zlib

from support.machine import need_program

STRINGS, FUNCTIONS, FRAMES, NAMES, STACKS, SAMPLES = 3, 7, 8, 10, 11, 15


def chunks(data):
    """Each chunk's kind and content."""
    assert data[:12] == b"\x89CAIRN\r\n\1\0\0\0"
    offset = 12
    while offset < len(data):
        kind, size, content_size, checksum, own = struct.unpack_from("<5I", data, offset)
        payload = data[offset + 20:offset + 20 + size]
        assert (checksum, own) == (zlib.crc32(payload), zlib.crc32(data[offset:offset + 16]))
        content = payload and subprocess.run([need_program("zstd"), "-d"], input=payload,
                                             capture_output=True, check=True).stdout
        assert len(content) == content_size
        yield kind, content
        offset += 20 + size


def uleb(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) >= 0x80:
        value |= (byte & 0x7f) << shift
        shift += 7
    return value | byte << shift


def column(stream, count):
    coding, value_or_size = stream.read(1)[0], uleb(stream)
    value = 0
    for _ in range(count):
        stored = uleb(stream) if coding else value_or_size
        value = value + (stored >> 1 ^ -(stored & 1)) if coding == 2 else stored
        yield (value + 2**63) % 2**64 - 2**63


def rows(content):
    stream = io.BytesIO(content)
    count, columns = uleb(stream), uleb(stream)
    return list(zip(*[list(column(stream, count)) for _ in range(columns)]))


def spelled_samples(data):
    """Each sample's row, and the names of its frames from the innermost."""
    tables = {STRINGS: [b""], FUNCTIONS: [None], FRAMES: [None], NAMES: [], STACKS: [None],
              SAMPLES: []}
    for kind, content in chunks(data):
        if kind in tables:
            tables[kind] += content.split(b"\0")[:-1] if kind == STRINGS else rows(content)
    innermost = dict(tables[NAMES])

    def spell(stack):
        while stack:
            back, location = tables[STACKS][stack]
            stack, frame = stack - back, innermost[location]
            while frame:
                function, _, _, back, _ = tables[FRAMES][frame]
                linkage_name, demangled = tables[FUNCTIONS][function][:2]
                yield tables[STRINGS][demangled or linkage_name].decode(errors="replace")
                frame = back and frame - back

    return [(row, list(spell(row[2]))) for row in tables[SAMPLES]]
