"""A Cortex-M3's JTAG debug port, for OpenOCD's remote_bitbang driver, with QEMU as the core.

Usage: python3 -m rigs.debug_port JTAG_SOCKET QEMU_SOCKET [--no-pcsr]

The core moves on by a random stretch whenever the debugger looks at it, and rests otherwise. There
is no reset, no stepping and no process stack. A write to memory ends the simulation.
"""
import random
import socket
import sys
import time
from pathlib import Path

from .rsp import Client

SYSTEM_SPACE = 0xE0000000
DWT_CTRL, DWT_PCSR, FP_CTRL = 0xE0001000, 0xE000101C, 0xE0002000
CPUID, DFSR = 0xE000ED00, 0xE000ED30
DHCSR, DCRSR, DCRDR = 0xE000EDF0, 0xE000EDF4, 0xE000EDF8
ROM_TABLE, SCS = 0xE00FF000, 0xE000E000
PAGE_BYTES = 256


def identity(base: int, kind: int, part: int) -> dict[int, int]:
    """The registers by which pyOCD knows a CoreSight component of Arm's."""
    values = [4, 0, 0, 0, part & 0xFF, 0xB0 | part >> 8, 0x0B, 0, 0x0D, kind << 4, 0x05, 0xB1]
    return {base + 0xFD0 + 4 * index: value for index, value in enumerate(values)}


class Core:
    """What a debugger sees on the bus: memory, and the debug registers."""

    FIXED = {CPUID: 0x412FC231, DWT_CTRL: 0x40000000, FP_CTRL: 0x261,
             ROM_TABLE: 0xFFF0F003, **identity(ROM_TABLE, 0x1, 0x4C3), **identity(SCS, 0xE, 0)}
    SP, PC, MSP = 13, 15, 17
    KEY, DEBUG_AND_HALT = 0xA05F, 0b11
    REGISTER_READY, HALTED, RETIRED = 1 << 16, 1 << 17, 1 << 24

    def __init__(self, qemu: Client, has_pcsr: bool) -> None:
        self.qemu = qemu
        self.has_pcsr = has_pcsr
        self.halted = False
        self.registers = qemu.registers()
        self.system: dict[int, int] = {}
        self.pages: dict[int, bytes | None] = {}

    def advance(self) -> None:
        before = self.registers
        while self.registers == before:  # a busy machine may not have run QEMU at all
            self.qemu.send("c")
            time.sleep(random.uniform(0.0001, 0.0004))
            self.qemu.halt()
            self.registers = self.qemu.registers()
        self.pages.clear()

    def sample_pc(self) -> int:
        if not self.has_pcsr:
            return 0
        if self.halted:
            return 0xFFFFFFFF
        self.advance()
        return self.registers[self.PC]

    def read_memory(self, address: int) -> int | None:
        number, offset = divmod(address, PAGE_BYTES)
        if number not in self.pages:
            self.pages[number] = self.qemu.read(number * PAGE_BYTES, PAGE_BYTES)
        page = self.pages[number]
        return int.from_bytes(page[offset:offset + 4], "little") if page else None

    def read(self, address: int) -> int | None:
        """A word, or None for a bus fault."""
        if address < SYSTEM_SPACE:
            return self.read_memory(address)
        if address == DWT_PCSR:
            return self.sample_pc()
        value = self.FIXED.get(address, self.system.get(address, 0))
        if address == DHCSR:
            value |= self.REGISTER_READY | (self.HALTED if self.halted else self.RETIRED)
        return value

    def control(self, value: int) -> None:
        halts = value & self.DEBUG_AND_HALT == self.DEBUG_AND_HALT
        if halts and not self.halted:
            self.advance()
            self.system[DFSR] = 1
        self.halted = halts
        self.system[DHCSR] = value & 0xF

    def write(self, address: int, value: int) -> None:
        if address < SYSTEM_SPACE:
            raise SystemExit(f"the debugger wrote to memory at {address:#x}")
        if address == DHCSR:
            if value >> 16 == self.KEY:
                self.control(value)
        elif address == DCRSR:
            number = self.SP if value == self.MSP else value
            self.system[DCRDR] = self.registers[number] if number < len(self.registers) else 0
        elif address == DFSR:
            self.system[DFSR] = self.system.get(DFSR, 0) & ~value
        else:
            self.system[address] = value


class DebugAccessPort:
    """The registers of the debug port, and of the one memory access port behind it."""

    STATUS, SELECT = 0x4, 0x8
    STICKY_ERROR, POWER_REQUESTS = 0x20, 0x50000000
    CSW, TAR, DRW, BANKED = 0x0, 0x4, 0xC, range(0x10, 0x20)
    INCREMENT, PACKED, ENABLED = 0x10, 0x20, 0x40
    IDENTITY = {0xF8: 0xE00FF003, 0xFC: 0x24770011}

    def __init__(self, core: Core) -> None:
        self.core = core
        self.status = self.select = self.csw = self.tar = 0

    def debug_port(self, register: int, value: int | None) -> int:
        """Reads when `value` is None, as do the two below."""
        if value is None:
            granted = (self.status & self.POWER_REQUESTS) << 1
            return {self.STATUS: self.status | granted, self.SELECT: self.select}.get(register, 0)
        if register == self.STATUS:
            self.status = value & self.POWER_REQUESTS | self.status & self.STICKY_ERROR & ~value
        elif register == self.SELECT:
            self.select = value
        return 0

    def bus(self, address: int, value: int | None) -> int:
        if value is not None:
            self.core.write(address & ~3, value)
            return 0
        word = self.core.read(address & ~3)
        self.status |= self.STICKY_ERROR if word is None else 0
        return word or 0

    def access_port(self, register: int, value: int | None) -> int:
        register |= self.select & 0xF0
        if self.select >> 24:
            return 0
        if register in self.BANKED:
            return self.bus(self.tar & ~0xF | register & 0xC, value)
        if register == self.DRW:
            address = self.tar
            self.tar += 1 << (self.csw & 3) if self.csw & self.INCREMENT else 0
            return self.bus(address, value)
        if value is not None and register == self.CSW:
            self.csw = value & ~self.PACKED
        if value is not None and register == self.TAR:
            self.tar = value
        readable = {self.CSW: self.csw | self.ENABLED, self.TAR: self.tar, **self.IDENTITY}
        return readable.get(register, 0)


def tap_states() -> dict[str, tuple[str, str]]:
    """IEEE 1149.1: the state that follows each, with TMS low and with TMS high."""
    states = {"reset": ("idle", "reset"), "idle": ("idle", "select dr")}
    for scan, other in ("dr", "select ir"), ("ir", "reset"):
        states |= {
            f"select {scan}": (f"capture {scan}", other),
            f"capture {scan}": (f"shift {scan}", f"exit1 {scan}"),
            f"shift {scan}": (f"shift {scan}", f"exit1 {scan}"),
            f"exit1 {scan}": (f"pause {scan}", f"update {scan}"),
            f"pause {scan}": (f"pause {scan}", f"exit2 {scan}"),
            f"exit2 {scan}": (f"shift {scan}", f"update {scan}"),
            f"update {scan}": ("idle", "select dr"),
        }
    return states


class Tap:
    """The JTAG state machine, driven by remote_bitbang's one letter for each change of the pins."""

    STATES = tap_states()
    ABORT, DPACC, APACC, IDCODE = 0x8, 0xA, 0xB, 0xE
    IDENTITY, ACCEPTED = 0x4BA00477, 0b010
    READ = ord("R")
    # OpenOCD lowers the clock before each rise, so only the rises and the reads matter.
    IGNORED = bytes(set(range(256)) - set(b"4567R"))

    def __init__(self, port: DebugAccessPort) -> None:
        self.port = port
        self.state = "reset"
        self.instruction = self.IDCODE
        self.bits, self.top_bit = 0, 0
        self.result = 0

    def transfer(self) -> None:
        access = self.port.debug_port if self.instruction == self.DPACC else self.port.access_port
        self.result = access((self.bits & 0b110) << 1, None if self.bits & 1 else self.bits >> 3)

    def enter(self, state: str) -> None:
        self.state = state
        if state == "reset":
            self.instruction = self.IDCODE
        elif state == "capture ir":
            self.bits, self.top_bit = 1, 3
        elif state == "update ir":
            self.instruction = self.bits
        elif state == "capture dr" and self.instruction == self.IDCODE:
            self.bits, self.top_bit = self.IDENTITY, 31
        elif state == "capture dr" and self.instruction in (self.ABORT, self.DPACC, self.APACC):
            self.bits, self.top_bit = self.result << 3 | self.ACCEPTED, 34
        elif state == "capture dr":
            self.bits, self.top_bit = 0, 0
        elif state == "update dr" and self.instruction in (self.DPACC, self.APACC):
            self.transfer()

    def play(self, letters: bytes) -> bytes:
        answers = bytearray()
        for letter in letters.translate(None, self.IGNORED):
            if letter == self.READ:
                answers.append(b"01"[self.bits & 1])
                continue
            if self.state in ("shift dr", "shift ir"):
                self.bits = self.bits >> 1 | (letter & 1) << self.top_bit
            following = self.STATES[self.state][letter >> 1 & 1]
            if following != self.state:
                self.enter(following)
        return bytes(answers)


def main() -> None:
    tap = Tap(DebugAccessPort(Core(Client(Path(sys.argv[2])), "--no-pcsr" not in sys.argv)))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(sys.argv[1])
        listener.listen()
        connection, _ = listener.accept()
    while letters := connection.recv(65536):
        connection.sendall(tap.play(letters))


if __name__ == "__main__":
    main()
