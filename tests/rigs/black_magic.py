"""A Black Magic Probe on a pseudo-terminal, as its firmware behaves, over a frozen Cortex-M."""
import os
import select
import termios
import threading
from pathlib import Path
from types import TracebackType
from typing import TypeVar

from .mock_server import MockServer, Snapshot

Self = TypeVar("Self", bound="BlackMagicProbe")


class BlackMagicProbe(MockServer):
    features = ("PacketSize=400;qXfer:memory-map:read+;qXfer:features:read+;vContSupported+;"
                "QStartNoAckMode+")
    scan_command = "swd_scan"
    targets = ["STM32F1 medium density M3"]

    def __init__(self, folder: Path, snapshot: Snapshot) -> None:
        super().__init__(folder, snapshot)
        self.running = True
        self.has_scanned = self.is_attached = self.is_unplugged = False

    def __enter__(self: Self) -> Self:
        self.probe_end, self.host_end = os.openpty()
        self.address = Path(os.ttyname(self.host_end))
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self.is_unplugged = True
        self.thread.join()
        # Closing a serial device drops DTR if it is set to, and the probe then detaches.
        if termios.tcgetattr(self.host_end)[2] & termios.HUPCL:
            self.detach()
        os.close(self.probe_end)
        os.close(self.host_end)

    def serve(self) -> None:
        while not self.is_unplugged:
            if select.select([self.probe_end], [], [], 0.02)[0]:
                self.on_bytes(os.read(self.probe_end, 4096))

    def write(self, data: bytes) -> None:
        os.write(self.probe_end, data)

    def detach(self) -> None:
        self.is_attached, self.running = False, True

    def on_packet(self, request: str) -> None:
        """While its target runs it listens for nothing but a request to halt."""
        if not (self.is_attached and self.running):
            super().on_packet(request)

    def scan(self) -> str:
        rows = [f"{number:2}      {name}" for number, name in enumerate(self.targets, 1)]
        lines = ["Available Targets:", "No. Att Driver", *rows] if rows else ["SWD scan failed!"]
        for line in lines:
            self.send("O" + f"{line}\n".encode().hex())
        self.has_scanned = bool(rows)
        return "OK" if rows else b"Failed\n".hex()

    def answer(self, request: str) -> str | None:
        if request.startswith("qRcmd,"):
            return self.scan() if request[6:] == self.scan_command.encode().hex() else ""
        if request == "vAttach;1":
            self.is_attached, self.running = self.has_scanned, not self.has_scanned
            return "T05thread:p1.1;" if self.is_attached else "E01"
        if request == "D":
            self.detach()
            return "OK"
        if request == "qfThreadInfo":
            return "mp1.1" if self.is_attached else "l"
        if not self.is_attached and request[0] in "?gmp":
            return "W00" if request == "?" else "EFF"
        return super().answer(request)
