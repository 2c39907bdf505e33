"""Servers and targets that behave badly, or only differently, played by a scripted mock."""
import os
import re
import signal
import socket
import subprocess
import threading
import time
from copy import deepcopy

import pytest

from rigs.mock_server import DWT_PCSR, MockServer, Snapshot, word
from rigs.rsp import framed
from support.firmware import ARM_RAM, example, record_enough, snapshot, symbols

pytestmark = pytest.mark.extended

STACK = ("m3.elf", "Reset_Handler", "main", "event_loop", "filter_readings", "checksum")


@pytest.fixture(scope="module")
def elf(module_folder):
    return example("m3", module_folder)


@pytest.fixture(scope="module")
def frozen(elf, module_folder):
    return snapshot("m3", elf, module_folder, "checksum")


@pytest.fixture
def state(frozen):
    return deepcopy(frozen)


@pytest.fixture
def record(cairn, folder, elf, state):
    """Records until the server has had enough or Cairn gives up. Gives the server and the messages.

    Whatever the test, Cairn may have asked for nothing but reads, and those only of code, of RAM
    and of DWT_PCSR.
    """

    def run(kind=MockServer, *options, status=0, stop=signal.SIGINT, readable=range(0)):
        with kind(folder, state) as server:
            recorder = cairn.start("record", "--gdb", server.address, "--elf", elf, *options,
                                   stderr=subprocess.PIPE, text=True)
            while recorder.poll() is None and not (status == 0 and server.sampled.wait(0.02)):
                server.thread.join(0.02)
            recorder.send_signal(stop)
            said = recorder.communicate()[1]
        assert (recorder.returncode, server.faults) == (status, []), said
        allowed = range(4096), ARM_RAM, range(DWT_PCSR, DWT_PCSR + 4), readable
        for read in server.reads:
            assert any(read[0] in span and read[-1] in span for span in allowed), hex(read[0])
        return server, said

    return run


class NoAcknowledgements(MockServer):
    features = MockServer.features + ";QStartNoAckMode+"


class RunLengths(MockServer):
    def send(self, payload):
        def shorten(run):
            return run[0] if len(run[0]) in (7, 8) else f"{run[1]}*{chr(28 + len(run[0]))}"

        super().send(re.sub(r"(\w)\1{3,90}", shorten, payload))


class TinyPackets(MockServer):
    features, packet_size = "PacketSize=40;qXfer:features:read+", 0x40


class ShortReads(MockServer):
    def read_memory(self, address, size):
        return super().read_memory(address, min(size, 12))


class ByteByByte(MockServer):
    def write(self, data):
        for byte in data:
            super().write(bytes([byte]))


class DamagedReplies(MockServer):
    def send(self, payload):
        self.last_sent = framed(payload.encode())
        self.write(self.last_sent.replace(b"0", b"1", 1))


class AsksForRepeats(MockServer):
    refused = False

    def on_packet(self, request):
        self.refused = not self.refused
        if self.refused:
            self.write(b"-")
        else:
            super().on_packet(request)


class UnaskedStopReplies(MockServer):
    def on_connect(self):
        self.send("T02thread:01;")

    def answer(self, request):
        self.send("T05")
        return super().answer(request)

    def on_packet(self, request):
        if request == "c":
            self.send("S02")
        super().on_packet(request)


class NoiseAndNotifications(MockServer):
    def send(self, payload):
        self.write(b"\r\n\0%" + framed(b"Stop:T05")[1:] + b"$cut short")
        super().send(payload)


class NoDescription(MockServer):
    def describe(self, name, offset, size):
        return ""

    def read_registers(self):
        plain = super().read_registers()
        return plain[:-8] + "00" * 100 + plain[-8:]


class UnusualDescription(MockServer):
    """Includes, comments, escapes, numbers out of order, wide registers and missing values."""

    def documents(self):
        rows = "".join(f"<reg bitsize='32'\n name='{name.upper()}'/>"
                       for name in list(self.snapshot.registers)[1:])
        return {
            "target.xml": '<?xml version="1.0"?><!DOCTYPE target SYSTEM "gdb-target.dtd"><target>'
                          '<!-- #$}* <reg name="pc" bitsize="32"/> -->'
                          '<xi:include href="more.xml"/><xi:include href="core.xml"/></target>',
            "more.xml": '<feature><reg name="d0" bitsize="64" regnum="40"/>'
                        '<reg name="psp" bitsize="32"/></feature>',
            "core.xml": f'<feature><reg name="r0" bitsize="32" regnum="0"/>{rows}</feature>',
        }

    def read_registers(self):
        return "x" * 8 + super().read_registers()[8:] + "ff" * 8 + "x" * 8


class RegistersOneByOne(MockServer):
    def read_registers(self):
        return super().read_registers()[:13 * 8]


@pytest.mark.parametrize("kind", [
    MockServer, NoAcknowledgements, RunLengths, TinyPackets, ShortReads, ByteByByte, DamagedReplies,
    AsksForRepeats, UnaskedStopReplies, NoiseAndNotifications, NoDescription, UnusualDescription,
    RegistersOneByOne,
])
def test_every_dialect_gives_the_same_stack(cairn, record, kind):
    server, said = record(kind)
    assert cairn.stacks("--no-inline") == {STACK: server.halts}
    assert server.running and "warning" not in said
    assert re.search(r"[\d.]+ Hz, with the target halted for [<>\d.]+% of the time", said)


def test_only_the_stack_in_use_is_read(record, state):
    server, _ = record()
    stack_reads = [read for read in server.reads if read[0] in ARM_RAM]
    assert len(stack_reads) == server.halts
    assert min(read[0] for read in stack_reads) >= state.registers["sp"] - 32


def test_intervals_vary_around_the_rate(cairn, record):
    record(MockServer, "-F", 50)
    times = [row["time_ns"] for row in cairn.json("samples")["samples"]]
    gaps = sorted(later - earlier for earlier, later in zip(times, times[1:]))
    assert gaps[-3] - gaps[2] > 4e6 and sum(gaps) / len(gaps) > 14e6


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_target_as_asked(record, stop):
    assert record(stop=stop)[0].running
    assert not record(MockServer, "--leave-halted", stop=stop)[0].running


@pytest.mark.parametrize("options, runs", [([], True), (["--leave-halted"], False)])
def test_so_does_a_kill_in_the_middle_of_a_sample(cairn, folder, elf, state, options, runs):
    with failing(lambda server: server.sampled.set())(folder, state) as server:
        recorder = cairn.start("record", "--gdb", server.address, "--elf", elf, *options)
        assert server.sampled.wait(60) and not server.running
        recorder.kill()
        recorder.wait()
    assert (server.running, server.faults) == (runs, [])


def test_ctrl_z_waits_until_the_target_runs_and_adds_no_weight(cairn, folder, elf, state):
    class Suspending(MockServer):
        def on_interrupt(self):
            if self.halts == 3:
                started.wait()
                recorder.send_signal(signal.SIGTSTP)
            super().on_interrupt()

    started, pause_s = threading.Event(), 1
    with Suspending(folder, state) as server:
        start = time.monotonic()
        # The kernel ignores Ctrl-Z in a group that has no parent in its session.
        recorder = subprocess.Popen(["env", "--default-signal=TSTP", cairn.path, "record", "-q",
                                     "--gdb", server.address, "--elf", elf],
                                    cwd=folder, process_group=0)
        started.set()
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        time.sleep(pause_s)  # the pause itself
        ran = server.running
        recorder.send_signal(signal.SIGINT)
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait() == 0 and ran
        awake_s = time.monotonic() - start - pause_s
    info = cairn.json("info")
    assert info["samples"] / float(info["facts"]["rate_reached"].split()[0]) < 1.1 * awake_s
    assert 0 < info["events"][0]["weight"] / 1e9 < awake_s


def test_console_output_is_shown_as_text_and_in_measure(cairn, record):
    class Chatty(MockServer):
        def on_resume(self):
            super().on_resume()
            for part in b"hello \x1b[2J", b"", b"world\n":
                self.send("O" + part.hex())

    _, said = record(Chatty)
    assert said.count("says: hello \\x1b[2Jworld") == 10 and "\x1b" not in said
    assert set(cairn.stacks("--no-inline")) == {STACK}


def test_semihosting_calls_are_declined(cairn, record):
    class Semihosting(MockServer):
        def on_interrupt(self):
            self.send("Fwrite,1,20000000,5")

        def answer(self, request):
            if not request.startswith("F-1,"):
                return super().answer(request)
            self.running = not request.endswith(",C")
            return None if self.running else "T02"

    assert record(Semihosting)[1].count("file I/O") == 1
    assert set(cairn.stacks("--no-inline")) == {STACK}


@pytest.mark.parametrize("sp", [0x40004000, 0xE000E010, 0xFFFFFF00, 0x1FFFFFF0, ARM_RAM.stop, 0])
def test_a_bad_stack_pointer_reads_nothing_but_ram(cairn, record, state, sp):
    state.registers["sp"] = sp
    state.memory[0x40000000] = bytes(65536)
    _, said = record()
    assert said.count("--ram") == 1
    assert {stack[1] for stack in cairn.stacks()} <= {"[truncated]", "[broken]"}


def test_rv32_too_reads_no_peripheral(cairn, folder):
    class Brief(MockServer):
        def on_interrupt(self):
            if self.halts == 3:
                self.hang_up()
            super().on_interrupt()

    elf, uart = example("rv32", folder), 0x10000000
    registers = {f"x{number}": uart for number in range(32)}
    registers["pc"] = symbols(elf)["event_loop"] + 20
    with Brief(folder, Snapshot(registers, {uart: bytes(256)})) as server:
        said = cairn.run("record", "--gdb", server.address, "--elf", elf, status=1).stderr
    assert "--ram" in said and min(read[0] for read in server.reads) >= 0x80000000


def test_more_ram_can_be_named(cairn, record, state):
    state.memory[0x60000000] = state.memory[ARM_RAM.start]
    state.registers["sp"] += 0x60000000 - ARM_RAM.start
    record(MockServer, "--ram", "0x60000000", "0x60010000", readable=range(0x60000000, 0x60010000))
    assert set(cairn.stacks("--no-inline")) == {STACK}


def test_other_code_in_the_target_gets_a_warning(cairn, record, state, elf):
    address = symbols(elf)["poll_buttons"] + 3
    code = bytearray(state.memory[0])
    code[address] ^= 1
    state.memory[0] = bytes(code)
    assert f"differs from the code in the target at {address:#x}" in record()[1]
    assert "differs" in cairn.run("info").stdout


def test_pcsr_needs_no_halt_and_counts_missing_addresses_apart(cairn, record):
    class Sleepy(MockServer):
        given = 0

        def read_pcsr(self):
            self.given += self.running
            if self.given == 40:
                self.sampled.set()
            return super().read_pcsr() if self.given % 4 else 0xFFFFFFFF

    server, said = record(Sleepy, "--pc-only")
    assert (server.halts, server.requests.count("c"), server.running) == (0, 1, True)
    asleep = server.given // 4
    assert cairn.stacks("--no-inline") == {
        ("m3.elf", "[no stack]"): asleep,
        ("m3.elf", "checksum"): server.given - asleep - 1,  # the first read is a trial
    }
    assert f"{asleep} of the samples had no address" in said


class DeafWhileRunning(MockServer):
    def read_memory(self, address, size):
        return None if self.running else super().read_memory(address, size)


class RefusesWhileRunning(MockServer):
    def read_memory(self, address, size):
        return "E01" if self.running else super().read_memory(address, size)


@pytest.mark.parametrize("kind", [DeafWhileRunning, RefusesWhileRunning])
def test_a_server_that_reads_only_a_halted_target_is_halted_for_the_pc(cairn, record, kind):
    server, said = record(kind, "--pc-only")
    assert "while the target runs" in said and server.running
    assert set(cairn.stacks("--no-inline")) == {("m3.elf", "checksum")}
    assert not any(read[0] in ARM_RAM for read in server.reads)


def failing(misbehave):
    """A server that does so in place of giving the stack of the tenth sample."""

    class Failing(MockServer):
        def read_memory(self, address, size):
            return misbehave(self) if self.halts == 10 else super().read_memory(address, size)

    return Failing


@pytest.mark.parametrize("misbehave, message", [
    (MockServer.hang_up, "closed the connection"),
    (lambda server: None, "no answer in 5 s"),
    (lambda server: "W00", "the target has exited"),
    (lambda server: server.write(b"$0" + b"*~" * 20000), "the limit of 1 MiB"),
    (lambda server: server.write(b"$00#ff" * 20), "wrong checksums"),
])
def test_a_failure_keeps_the_samples_and_resumes_the_target(cairn, record, misbehave, message):
    server, said = record(failing(misbehave), status=1)
    assert message in said
    assert cairn.stacks("--no-inline") == {STACK: 9}
    assert cairn.run("report").stderr == ""
    assert cairn.json("info")["events"][0]["weight"] > 0
    assert server.running or message in ("closed the connection", "wrong checksums")


def test_a_breakpoint_is_resumed_and_is_no_sample(cairn, record):
    class Breakpoint(MockServer):
        def on_packet(self, request):
            if request == "c" and self.requests.count("c") == 5:
                self.requests.append(request)
                self.write(b"+" + framed(b"T05"))
            else:
                super().on_packet(request)

    server, said = record(Breakpoint)
    assert said.count("stopped by itself") == 1 and server.running
    info = cairn.json("info")
    assert (info["samples"], info["lost"]) == (server.halts, 1)


def test_a_stop_during_a_read_of_pcsr_is_no_sleep(cairn, record):
    class Breakpoint(MockServer):
        def read_pcsr(self):
            if len(self.reads) % 40 == 0 and self.running:
                self.running = False
                self.send("T05")
            if self.requests.count("c") == 3:
                self.sampled.set()
            return super().read_pcsr()

    server, said = record(Breakpoint, "--pc-only")
    assert said.count("stopped by itself") == 1 and server.running
    assert set(cairn.stacks("--no-inline")) == {("m3.elf", "checksum")}
    assert cairn.json("info")["lost"] == server.requests.count("c") - 1


def test_a_target_that_cannot_run_ends_the_recording(record):
    class Stuck(MockServer):
        def on_packet(self, request):
            if request == "c":
                self.write(b"+" + framed(b"T0b"))
            else:
                super().on_packet(request)

    assert "stops as soon as it is resumed" in record(Stuck, status=1)[1]


@pytest.mark.parametrize("document, message", [
    ("<target><reg name='pc'", "unclosed token"),
    ("<target><reg name='pc' bitsize='0'/></target>", "no usable number or size"),
    ("<target><xi:include href='target.xml'/></target>", "limit of 64 documents"),
    ("<target><xi:include href='gone.xml'/></target>", "gone.xml"),
])
def test_a_bad_description_is_refused_and_the_target_resumed(folder, record, document, message):
    class Described(MockServer):
        def documents(self):
            return {"target.xml": document}

    server, said = record(Described, status=1)
    assert message in said and server.running
    assert not (folder / "profile.cairn").exists()


def test_a_wrong_elf_file_is_refused_before_connecting(cairn, folder, state):
    (folder / "firmware.bin").write_bytes(word(0x20010000).encode() * 20)
    with MockServer(folder, state) as server:
        for name, message in [("firmware.bin", "not an ELF file"), ("gone.elf", "cannot open"),
                              (cairn.path, "which --gdb cannot sample")]:
            assert message in cairn.refusal("record", "--gdb", server.address, "--elf", name)
    assert server.requests == []


def test_bad_addresses_are_explained(cairn, folder, elf):
    def refusal(address, status):
        return cairn.refusal("record", "--gdb", address, "--elf", elf, status=status)

    for address in "3333", "127.0.0.1:", "127.0.0.1:70000", "gdb.sock":
        assert "HOST:PORT" in refusal(address, 2)
    assert "cannot connect" in refusal(folder / "absent.sock", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        assert "Connection refused" in refusal(address, 1)
        ours.listen()
        threading.Thread(target=lambda: ours.accept()[0].close()).start()
        assert "closed the connection" in refusal(address, 1)


def test_each_interval_has_its_own_running_time_and_facts(cairn, folder, elf, state):
    with MockServer(folder, state) as server:
        cairn.run("record", "--gdb", server.address, "--elf", elf, "-F", 200, "-d", 2,
                  "--every", 0.5, "-o", "out")
    files = sorted(folder.glob("out/*"))
    parts = [cairn.json("info", file) for file in files]
    assert len(files) == 4 and server.faults == []
    assert set(cairn.stacks("--no-inline", "out")) == {STACK}
    assert sum(part["samples"] for part in parts) == cairn.json("info", "out")["samples"]
    assert 0 < sum(part["events"][0]["weight"] for part in parts) < 2.5e9
    assert all("Rate reached" in cairn.run("info", file).stdout for file in files)


def test_the_time_of_a_delay_has_no_weight(cairn, folder, elf, state):
    with MockServer(folder, state) as server:
        start = time.monotonic()
        record_enough(cairn, server.address, elf, "--delay", 1, samples=10)
        undelayed_s = time.monotonic() - start - 1
    assert 0 < cairn.json("info")["events"][0]["weight"] / 1e9 < undelayed_s
