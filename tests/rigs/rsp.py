"""As much of a GDB client as the rigs need to drive QEMU."""
import re
import socket
import struct
from pathlib import Path

PACKET = re.compile(rb"\$([^#]*)#[0-9a-f]{2}")
PATIENCE_S = 60


def framed(payload: bytes) -> bytes:
    return b"$%s#%02x" % (payload, sum(payload) % 256)


class Client:
    """Connecting halts the target, if it runs."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE_S)
        self.socket.connect(str(path))
        self.unread = b""
        self.was_running = self.ask("qSupported").startswith("T")
        if self.was_running:
            self.receive()
        # Until it has been asked for its description, QEMU keeps to an older layout of registers.
        self.ask("qXfer:features:read:target.xml:0,400")

    def close(self) -> None:
        self.socket.close()

    def send(self, payload: str) -> None:
        self.socket.sendall(framed(payload.encode()))

    def receive(self) -> str:
        while not (found := PACKET.search(self.unread)):
            data = self.socket.recv(65536)
            if not data:
                raise ConnectionError("the GDB server has gone")
            self.unread += data
        self.unread = self.unread[found.end():]
        self.socket.sendall(b"+")
        return found[1].decode()

    def ask(self, payload: str) -> str:
        self.send(payload)
        return self.receive()

    def command(self, text: str) -> str:
        """Of QEMU's monitor."""
        self.send(f"qRcmd,{text.encode().hex()}")
        return "".join(bytes.fromhex(line[1:]).decode() for line in iter(self.receive, "OK"))

    def halt(self) -> None:
        self.socket.sendall(b"\x03")
        self.receive()

    def run_to(self, address: int) -> None:
        self.ask(f"Z1,{address:x},2")
        self.ask("c")
        self.ask(f"z1,{address:x},2")

    def registers(self) -> list[int]:
        return [word for (word,) in struct.iter_unpack("<I", bytes.fromhex(self.ask("g")))]

    def read(self, address: int, size: int) -> bytes | None:
        reply = self.ask(f"m{address:x},{size:x}")
        return bytes.fromhex(reply) if len(reply) == 2 * size else None
