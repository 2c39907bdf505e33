"""Lists of addresses, and SWO captures."""
import gzip
import random
import struct

import pytest

from support.firmware import own_weights
from support.writers.tiny_elf import X86

SYNC, OVERFLOW, ASLEEP = b"\0\0\0\0\0\x80", b"\x70", b"\x15\0"
OTHER_PACKETS = [
    b"\x01\x17", b"\x0a\x17\x17", b"\x03\x17\x15\x70\x17",  # software ports
    b"\x05\x20", b"\x0e\x0f\x10", b"\x47\x17\x80\0\x08",  # a counter, an exception, data trace
    b"\x30", b"\xc0\x17", b"\xd0\x97\x95\x17",  # local timestamps
    b"\x94\x81\x82\x83\x17", b"\xb4\x81\x82\x83\x84\x85\x07",  # global ones
    b"\x08", b"\x88\x17", SYNC,
]


@pytest.fixture(scope="module")
def elf(module_folder):
    return X86.link(module_folder, {0x08001700: {"first": 32, "second": 32}})


@pytest.fixture
def read(cairn, folder, elf):
    """Gives the functions' own samples, and the warnings."""

    def run(content):
        (folder / "input").write_bytes(content)
        return (own_weights(cairn, "input", "--elf", elf),
                cairn.run("report", "input", "--elf", elf).stderr)

    return run


@pytest.mark.parametrize("content", [
    b"8001700\n800171e\n8001720\n",
    b"0x08001700\r\n0X0800171E\r\n  0x08001720",
    b"# from the board\n\n0x8001700 0x800171e,0x8001720 # three\n",
    b"0x8001700 2\n0x8001720,1\n",
    b"0x800\x1b[1;31m170\x1b[m0 2\n0x8001720 1\n",
    b"      2 0x8001700\n      1 0x8001720\n",
    "8001700\r\n800171e\r\n8001720\r\n".encode("utf-16"),
    gzip.compress(b"8001700\n800171e\n8001720\n"),
])
def test_a_list_is_read_however_it_is_spelled(read, content):
    assert read(content) == ({"first": 2, "second": 1}, "")


@pytest.mark.parametrize("line", [b"pc", b"0x1ffffffffffffffff", b"-8001700", b"0x", b"Total,2",
                                  b"0x8001700 halted"])
def test_another_line_is_skipped_with_a_warning(read, line):
    weights, said = read(b"8001700\n" + line + b"\n8001720\n")
    assert weights == {"first": 1, "second": 1} and "line 2" in said


@pytest.mark.parametrize("line", ["8001700 8001720", "0x8001700 1 234", "0x8001700 1.5",
                                  '0x8001700,"1,234"', "0x8001700,#N/A", "1.234 0x8001700"])
def test_a_doubtful_count_is_an_error_that_names_its_line(cairn, elf, line):
    text = f"8001700\n{line}\n8001720\n"
    assert "line 2 " in cairn.refusal("report", "-", "--elf", elf, input=text)


@pytest.mark.parametrize("content", [
    b"8001700 2\n800171e 1\n", b"  2 08001700\n  1 0800171e\n",
    b"pc,count\n0x8001700,2.0\n0x800171e,1.0\n", b"0x8001700,2,first\n0x8001720,1,second\n",
])
def test_a_list_of_doubtful_counts_is_refused_with_the_cure(cairn, folder, elf, content):
    (folder / "input").write_bytes(content)
    assert "write addresses with 0x" in cairn.refusal("report", "input", "--elf", elf)


def test_addresses_outside_the_code_are_kept_with_a_warning(read):
    weights, said = read(b"8001700\n134223616\n")
    assert sum(weights.values()) == 2 and "50.0% of the addresses lie outside" in said


def pc(address):
    return struct.pack("<BI", 0x17, address)


@pytest.mark.parametrize("content", [b"0x8001700\n", pc(0x08001700) * 3])
def test_without_the_elf_file_it_is_asked_for(cairn, folder, content):
    (folder / "input").write_bytes(content)
    assert "add --elf" in cairn.refusal("report", "input")


def test_samples_are_found_among_all_other_packets(read):
    packets = [pc(0x08001716)] * 30000 + [pc(0x08001720)] * 10000 + [ASLEEP] * 500
    packets += OTHER_PACKETS * 1000
    random.Random(3).shuffle(packets)
    assert read(b"".join(packets)) == ({"first": 30000, "second": 10000, "[no stack]": 500}, "")


@pytest.mark.parametrize("lost", range(1, 5))
def test_a_capture_may_begin_and_end_inside_a_packet(read, lost):
    weights, said = read((pc(0x08001716) * 100)[lost:-lost])
    assert weights == {"first": 98} and "cut short" in said


def test_overflows_and_noise_are_reported(cairn, read, elf):
    weights, said = read((pc(0x08001700) * 10 + OVERFLOW + b"\xf4") * 3)
    assert weights == {"first": 30}
    assert "dropped packets 3 times" in said and "skipped 3 bytes" in said
    assert cairn.json("info", "input", "--elf", elf)["lost"] == 3


@pytest.mark.parametrize("content, message", [
    ((b"\xff\xff\xff\x7f" + b"\x03\x17" + bytes(14)) * 20, "formatter off"),
    (random.Random(5).randbytes(100_000), "not a profile"),
], ids=["framed", "noise"])
def test_what_is_no_raw_capture_is_refused(cairn, folder, elf, content, message):
    (folder / "input").write_bytes(content)
    assert message in cairn.refusal("report", "input", "--elf", elf)
