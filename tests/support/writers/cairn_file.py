"""A second reader and writer of .cairn files, written from docs/file-format.md."""
import io
import struct
import zlib

import zstandard

PROFILE, STRINGS, MODULES, FUNCTIONS, FRAMES, LOCATIONS, NAMES, STACKS = 2, 3, 6, 7, 8, 9, 10, 11
LOSSES, SAMPLES, LABELS = 14, 15, 17
HEADER = b"\x89CAIRN\r\n\1\0\0\0"
# Values that no release knows yet, by table and column. The flags keep the bits that they have.
LATER = {PROFILE: {3: 90}, MODULES: {4: 91, 5: 92, 6: 0x80}, LOCATIONS: {2: 93, 3: 0x40},
         LOSSES: {1: 94}, SAMPLES: {7: 14, 9: 6}}
FLAGS = {(MODULES, 6), (LOCATIONS, 3)}


def chunks(data):
    """Each chunk's kind and content."""
    assert data[:12] == HEADER
    offset = 12
    while offset < len(data):
        kind, size, content_size, checksum, own = struct.unpack_from("<5I", data, offset)
        payload = data[offset + 20:offset + 20 + size]
        assert (checksum, own) == (zlib.crc32(payload), zlib.crc32(data[offset:offset + 16]))
        content = payload and zstandard.ZstdDecompressor().decompress(
            payload, content_size, allow_extra_data=False)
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


def table(data, kind):
    return [row for found, content in chunks(data) if found == kind for row in rows(content)]


def to_uleb(value):
    value %= 2**64
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + to_uleb(value >> 7)


def from_rows(table):
    columns = [b"".join(map(to_uleb, values)) for values in zip(*table)]
    return to_uleb(len(table)) + to_uleb(len(columns)) + b"".join(
        b"\1" + to_uleb(len(column)) + column for column in columns)


def from_chunks(chunks):
    data = HEADER
    for kind, content in chunks:
        payload = content and zstandard.compress(content)
        head = struct.pack("<4I", kind, len(payload), len(content), zlib.crc32(payload))
        data += head + struct.pack("<I", zlib.crc32(head)) + payload
    return data


def from_later(kind, row):
    return [LATER[kind].get(column, value) | (value if (kind, column) in FLAGS else 0)
            for column, value in enumerate(row)]


def as_later_release(data):
    """With every kind and state unknown. Counts become times, so that states are added up."""
    return from_chunks(
        (kind, from_rows([from_later(kind, row) for row in rows(content)]) if kind in LATER
         else content.replace(b"count\0", b"nanoseconds\0")) for kind, content in chunks(data))


def spelled_labels(data):
    """Each sample's labels, as (key, kind, text, number)."""
    strings = [b""] + [text for kind, content in chunks(data) if kind == STRINGS
                       for text in content.split(b"\0")[:-1]]
    sets = [()]
    for back, key, kind, text, number in table(data, LABELS):
        sets.append(((strings[key].decode(), kind, strings[text].decode(), number), *sets[-back]))
    return [sets[(*row, 0)[11]] for row in table(data, SAMPLES)]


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
