"""SWO's exception trace, from a file and live."""
import random
import socket
import struct
import threading
from contextlib import contextmanager

import pytest

from support.firmware import example, own_weights, symbols
from support.live import wait_until

pytestmark = pytest.mark.extended

ENTRY, EXIT, RETURN = 1, 2, 3
NMI, SYSTICK, UART, TIMER = 2, 15, 16 + 5, 16 + 300
ASLEEP, OVERFLOW = b"\x15\0", b"\x70"


def stamp(ticks):
    if 1 <= ticks <= 6:
        return bytes([ticks << 4])
    groups = [ticks >> shift & 0x7F for shift in range(0, max(ticks.bit_length(), 1), 7)]
    return bytes([0xC0, *(group | 0x80 for group in groups[:-1]), groups[-1]])


def trace(*events):
    """Each event comes so many ticks after the one before."""
    return b"".join(struct.pack("<BH", 0x0E, action << 12 | number) + stamp(ticks)
                    for ticks, action, number in events)


# The UART's handler preempts SysTick's, and the timer's is chained to its tail.
ROUND = trace((100_000, ENTRY, SYSTICK), (300, ENTRY, UART), (50, EXIT, UART), (2, RETURN, SYSTICK),
              (200, EXIT, SYSTICK), (6, ENTRY, TIMER), (20_000, EXIT, TIMER), (4, RETURN, 0))
COUNTS = {"SysTick_Handler": 1, "IRQ 5": 1, "IRQ 300": 1}
OWN_TICKS = {"SysTick_Handler": 502, "IRQ 5": 50, "IRQ 300": 20_000}


@pytest.fixture(scope="module")
def elf(module_folder):
    return example("m3", module_folder)


def sampled_rounds(elf, rounds):
    return (ROUND + struct.pack("<BI", 0x17, symbols(elf)["checksum"]) + 3 * ASLEEP) * rounds


def assert_rounds(cairn, rounds, *source):
    for event, expected in ("exceptions", COUNTS), ("exception-ticks", OWN_TICKS):
        assert own_weights(cairn, "--event", event, *source) == {
            name: rounds * value for name, value in expected.items()}
    rows = cairn.json("report", "--event", "exception-ticks", *source)["functions"]
    assert {row["name"]: row["total"] for row in rows}["SysTick_Handler"] == rounds * 552


@contextmanager
def serving(*contents, between=lambda: None):
    """Sends them in pieces that part packets, and then hangs up."""

    def serve():
        with listener.accept()[0] as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            chance = random.Random(1)
            for number, rest in enumerate(contents):
                if number:
                    between()
                while rest:
                    size = chance.randint(1, 500)
                    connection.sendall(rest[:size])
                    rest = rest[size:]

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        thread = threading.Thread(target=serve)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        thread.join()


def test_a_capture_gives_each_handlers_count_and_time(cairn, folder, elf):
    (folder / "capture").write_bytes(sampled_rounds(elf, 3000))
    assert_rounds(cairn, 3000, "capture", "--elf", elf)
    assert cairn.json("info", "capture", "--elf", elf)["load"] == 0.25
    assert own_weights(cairn, "capture", "--elf", elf, "--no-idle") == {"checksum": 3000}


def test_a_capture_of_exceptions_alone_shows_their_counts(cairn, folder, elf):
    (folder / "capture").write_bytes(trace((9, ENTRY, NMI), (9, EXIT, NMI))[:3] * 7)
    assert own_weights(cairn, "capture", "--elf", elf) == {"NMI": 7}  # its handler is shared
    assert "without timestamps" in cairn.run("report", "capture", "--elf", elf).stderr


def test_time_across_an_overflow_goes_to_no_handler(cairn, folder, elf):
    (folder / "capture").write_bytes(
        trace((9, ENTRY, UART)) + OVERFLOW + trace((5000, RETURN, SYSTICK), (70, EXIT, SYSTICK)))
    source = "capture", "--elf", elf
    assert own_weights(cairn, "--event", "exception-ticks", *source) == {"SysTick_Handler": 70}
    assert own_weights(cairn, "--event", "exceptions", *source) == {"IRQ 5": 1}


def test_a_live_stream_gives_the_same_as_its_capture(cairn, elf):
    with serving(sampled_rounds(elf, 3000) + OVERFLOW) as address:
        said = cairn.run("record", "--swo", address, "--elf", elf, status=1).stderr
    assert "closed the connection" in said and "dropped packets 1 times" in said
    assert_rounds(cairn, 3000)
    assert own_weights(cairn) == {"checksum": 3000, "[no stack]": 9000}
    info = cairn.json("info")
    assert (info["load"], info["lost"], info["facts"]["method"]) == (0.25, 1, "SWO")


def test_intervals_of_a_live_stream_add_up(cairn, folder, elf):
    def await_next_interval():
        wait_until(lambda: len(list(folder.glob("out/*"))) >= 2)

    with serving(*[sampled_rounds(elf, 50)] * 2, between=await_next_interval) as address:
        cairn.run("record", "--swo", address, "--elf", elf, "--every", 0.5, "-o", "out", status=1)
    assert_rounds(cairn, 100, "out")


def test_a_silent_stream_and_another_builds_are_told_of(cairn, elf):
    over = threading.Event()
    with serving(b"", b"", between=lambda: over.wait(60)) as address:
        said = cairn.run("record", "--swo", address, "--elf", elf, "-d", 0.1).stderr
        over.set()
    assert "turn them on" in said
    with serving(b"\x17\0\0\0\x08" * 99) as address:
        said = cairn.run("record", "--swo", address, "--elf", elf, status=1).stderr
    assert "outside the code" in said


def test_what_is_not_for_swo_is_refused(cairn, folder, elf):
    record = "record", "--swo", "./absent"
    assert "add --elf" in cairn.refusal(*record, status=2)
    assert "not for --swo" in cairn.refusal(*record, "--elf", elf, "-F", 9, status=2)
    assert "only a Cortex-M" in cairn.refusal(*record, "--elf", example("rv32", folder))
    assert "cannot connect" in cairn.refusal(*record, "--elf", elf)
