"""A scripted GDB server over a frozen Cortex-M. A test overrides the methods that should misbehave.

It notes all that it is asked, so that a test can tell what a client did and did not do.
"""
import re
import socket
import threading
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import TypeVar

from .rsp import PATIENCE_S, framed

DWT_PCSR = 0xE000101C
TOKEN = re.compile(rb"[-+\x03]|\$([^#]*)#([0-9a-f]{2})")
Self = TypeVar("Self", bound="MockServer")


@dataclass
class Snapshot:
    registers: dict[str, int]  # in the order of the description
    memory: dict[int, bytes] = field(default_factory=dict)

    def read(self, address: int, size: int) -> bytes | None:
        for start, content in self.memory.items():
            if start <= address and address + size <= start + len(content):
                return content[address - start:][:size]
        return None


def word(value: int) -> str:
    return value.to_bytes(4, "little").hex()


class MockServer:
    features = "PacketSize=400;qXfer:features:read+"
    packet_size = 0x400
    threads = ""

    def __init__(self, folder: Path, snapshot: Snapshot, enough_halts: int = 20) -> None:
        self.snapshot = snapshot
        self.enough_halts = enough_halts
        self.unread = b""
        self.address = folder / "mock.sock"
        self.requests: list[str] = []
        self.reads: list[range] = []
        self.faults: list[str] = []  # of the client
        self.halts = 0
        self.running = False
        self.acknowledges = True
        self.last_sent = b""
        self.sampled = threading.Event()  # set once the client has halted the target often enough

    def __enter__(self: Self) -> Self:
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.settimeout(PATIENCE_S)
        self.listener.bind(str(self.address))
        self.listener.listen()
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        with socket.socket(socket.AF_UNIX) as visitor:  # in case no client came
            visitor.connect(str(self.address))
        self.thread.join()
        self.listener.close()
        self.address.unlink()

    def serve(self) -> None:
        try:
            self.connection, _ = self.listener.accept()
            with self.connection:
                self.on_connect()
                while data := self.connection.recv(4096):
                    self.on_bytes(data)
        except OSError:
            pass  # one side has hung up

    def on_bytes(self, data: bytes) -> None:
        self.unread += data
        while token := TOKEN.match(self.unread):
            self.unread = self.unread[token.end():]
            self.on_token(token)

    def on_token(self, token: re.Match[bytes]) -> None:
        if token[0] == b"\x03":
            self.halts += 1
            self.on_interrupt()
            if self.halts == self.enough_halts:
                self.sampled.set()
        elif token[0] == b"-":
            self.write(self.last_sent)
        elif token[0] == b"+" and not self.acknowledges and len(self.requests) > 2:
            self.faults.append("an acknowledgement after they were turned off")
        elif token[0] != b"+":
            if framed(token[1]) != token[0] or len(token[0]) > self.packet_size:
                self.faults.append(f"a bad packet: {token[0]!r}")
            self.on_packet(token[1].decode())

    def write(self, data: bytes) -> None:
        self.connection.sendall(data)

    def send(self, payload: str) -> None:
        self.last_sent = framed(payload.encode())
        self.write(self.last_sent)

    def hang_up(self) -> None:
        raise ConnectionError

    def on_connect(self) -> None:
        pass

    def on_interrupt(self) -> None:
        if self.running:
            self.running = False
            self.send("T02")

    def on_resume(self) -> None:
        self.running = True

    def on_packet(self, request: str) -> None:
        self.requests.append(request)
        if self.acknowledges:
            self.write(b"+")
        if request == "c":
            self.on_resume()
        elif (reply := self.answer(request)) is not None:
            self.send(reply)
        self.acknowledges &= request != "QStartNoAckMode"

    def documents(self) -> dict[str, str]:
        rows = "".join(f'<reg name="{name}" bitsize="32"/>' for name in self.snapshot.registers)
        return {"target.xml": f"<target><feature name='core'>{rows}</feature></target>"}

    def describe(self, name: str, offset: int, size: int) -> str:
        if name not in self.documents():
            return "E00"
        rest = self.documents()[name][offset:]
        escaped = re.sub(r"[#$}*]", lambda found: "}" + chr(ord(found[0]) ^ 0x20), rest[:size])
        return ("m" if len(rest) > size else "l") + escaped

    def read_registers(self) -> str:
        return "".join(map(word, self.snapshot.registers.values()))

    def read_pcsr(self) -> int:
        return self.snapshot.registers["pc"] if self.running else 0xFFFFFFFF

    def read_memory(self, address: int, size: int) -> str | None:
        self.reads.append(range(address, address + size))
        if 2 * size > self.packet_size:
            self.faults.append(f"a read of {size} bytes")
        if address == DWT_PCSR:
            return word(self.read_pcsr())
        content = self.snapshot.read(address, size)
        return content.hex() if content else "E14"

    def answer(self, request: str) -> str | None:
        """None for no reply."""
        if found := re.fullmatch(r"m(\w+),(\w+)", request):
            return self.read_memory(int(found[1], 16), int(found[2], 16))
        if found := re.fullmatch(r"qXfer:features:read:(.+):(\w+),(\w+)", request):
            return self.describe(found[1], int(found[2], 16), int(found[3], 16))
        if found := re.fullmatch(r"p(\w+)", request):
            return word(list(self.snapshot.registers.values())[int(found[1], 16)])
        if request == "g":
            return self.read_registers()
        fixed = {"qSupported:swbreak+": self.features, "QStartNoAckMode": "OK", "?": "S05",
                 "qfThreadInfo": self.threads, "qqemu.sstepbits": ""}
        if request not in fixed:
            self.faults.append(f"a request that is no read: {request}")
        return fixed.get(request, "")
