"""A .cairn file that is cut, or has a flipped bit, as the program meets it."""
import random
import struct

import pytest

from support.faults.reading_jobs import FIXTURE
from support.writers import cairn_file

WHOLE = FIXTURE.read_bytes()
FILE_HEADER, CHUNK_HEADER = 12, 20


@pytest.fixture(scope="module")
def samples_by_end():
    """For where each chunk ends, how many rows of samples have come."""
    offset, count, ends = FILE_HEADER, 0, {}
    for kind, content in cairn_file.chunks(WHOLE):
        offset += CHUNK_HEADER + struct.unpack_from("<I", WHOLE, offset + 4)[0]
        count += len(cairn_file.rows(content)) if kind == cairn_file.SAMPLES else 0
        ends[offset] = count
    return ends


def test_a_cut_file_gives_its_whole_chunks_and_a_warning(cairn, samples_by_end):
    near_ends = {end + step for end in samples_by_end for step in (-1, 0, 1)}
    for size in sorted({*range(FILE_HEADER + 1), *near_ends} & set(range(len(WHOLE)))):
        count = max((n for end, n in samples_by_end.items() if end <= size), default=0)
        result = cairn.run("info", "-", input=WHOLE[:size], text=False, status=0 if count else 1)
        assert len(result.stderr.splitlines()) == 1
        if count:
            assert b"warning" in result.stderr and b"the %d samples" % count in result.stderr


def test_a_flipped_bit_is_found(cairn):
    anywhere = random.Random(1).sample(range(8 * len(WHOLE)), 60)
    for bit in *range(8 * FILE_HEADER), *anywhere:
        data = bytearray(WHOLE)
        data[bit // 8] ^= 1 << bit % 8
        result = cairn.run("export", "-", input=bytes(data), text=False, status=1)
        assert b"damaged" in result.stderr and not result.stdout, bit
