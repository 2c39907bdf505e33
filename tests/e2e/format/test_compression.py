"""Profiles that gzip, zstd or xz has compressed."""
import subprocess

import pytest

from support.machine import ROOT, need_program

FIXTURE = ROOT / "tests/fixtures/version-1.cairn"
# Several blocks of the reader's, before and after compression.
LINES = [f"main;f{number * 2654435761 % 2**64:x} 1\n".encode() for number in range(1, 30_000)]
TEXT = b"".join(LINES)
each_tool = pytest.mark.parametrize("tool", ["gzip", "zstd", "xz"])


def packed(tool, data, *options):
    return subprocess.check_output([need_program(tool), "-c", "-1", *options], input=data)


def read(cairn, data, **options):
    return cairn.run("export", "-", input=data, text=False, **options)


@pytest.mark.parametrize("tool", ["zstd", "pzstd", "xz"])
@pytest.mark.parametrize("kind", ["cairn", "pprof", "syscap", "folded"])
def test_a_compressed_file_reads_as_the_plain_one(cairn, tool, kind):
    """pprof is gzipped already."""
    plain = cairn.run("export", "-f", kind, FIXTURE, text=False).stdout
    (cairn.folder / "packed").write_bytes(packed(tool, plain))
    assert cairn.run("export", "packed", text=False).stdout == read(cairn, plain).stdout != b""


@each_tool
def test_concatenated_streams_are_one(cairn, tool):
    result = read(cairn, b"".join(packed(tool, part) for part in (TEXT[:9], b"", TEXT[9:])))
    assert sorted(result.stdout.splitlines(True)) == sorted(LINES) and not result.stderr


@each_tool
def test_a_cut_stream_gives_whole_lines_and_says_so(cairn, tool):
    data = packed(tool, TEXT)
    for size in len(data) // 2, len(data) - 1:
        result = read(cairn, data[:size])
        lines = set(result.stdout.splitlines(True))
        assert lines and lines == set(LINES[:len(lines)]) and b"cut short" in result.stderr
    assert b"cut short" in read(cairn, data[:8], status=1).stderr


@each_tool
def test_damage_is_found(cairn, tool):
    data = bytearray(packed(tool, TEXT))
    data[-2] ^= 1
    assert f"damaged {tool} data".encode() in read(cairn, data, status=1).stderr


@each_tool
def test_expansion_is_limited(cairn, tool):
    (cairn.folder / "packed").write_bytes(packed(tool, b"a;b 1\n" * 100_000))
    assert "--max-expansion" in cairn.refusal("info", "--max-expansion", "1M", "packed")


def test_a_huge_window_is_not_called_damage(cairn):
    refusal = read(cairn, packed("zstd", b"a;b 1\n", "--long=28"), status=1).stderr
    assert b"limit of 128 MiB" in refusal and b"damaged" not in refusal
