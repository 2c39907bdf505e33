"""A GDB server whose target, in QEMU, runs one instruction between two halts."""
from pathlib import Path

from .mock_server import MockServer, Snapshot
from .rsp import Client


class SteppingServer(MockServer):
    """It hangs up after so many steps."""

    def __init__(self, folder: Path, qemu: Client, steps: int) -> None:
        super().__init__(folder, Snapshot({}))
        self.qemu, self.steps = qemu, steps
        qemu.ask("Qqemu.sstep=5")  # lets interrupts in, and holds the timers

    def on_interrupt(self) -> None:
        if self.halts > self.steps:
            self.hang_up()
        self.qemu.ask("s")
        super().on_interrupt()

    def answer(self, request: str) -> str | None:
        is_read = request[0] in "gmp" or request.startswith("qXfer")
        return self.qemu.ask(request) if is_read else super().answer(request)
