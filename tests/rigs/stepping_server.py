"""A GDB server whose target, in QEMU, runs one instruction between two halts."""
from pathlib import Path

from .mock_server import MockServer, Snapshot
from .rsp import Client


class SteppingServer(MockServer):
    """It hangs up after so many steps, once the client waits for no breakpoint. It sets none, since
    each instruction is a stop."""

    def __init__(self, folder: Path, qemu: Client, steps: int) -> None:
        super().__init__(folder, Snapshot({}))
        self.qemu, self.steps = qemu, steps
        self.halts_with_samples = self.breakpoints = 0
        qemu.ask("Qqemu.sstep=5")  # lets interrupts in, and holds the timers

    def on_interrupt(self) -> None:
        if self.halts > self.steps and not self.breakpoints:
            self.hang_up()
        self.qemu.ask("s")
        self.halts_with_samples += 1
        super().on_interrupt()

    def answer(self, request: str) -> str | None:
        self.halts_with_samples -= request == "s"  # the client passes a breakpoint
        if request[:2] in ("Z1", "z1"):
            self.breakpoints += 1 if request[0] == "Z" else -1
            return "OK"
        is_for_qemu = request[0] in "gmps" or request.startswith("qXfer")
        return self.qemu.ask(request) if is_for_qemu else super().answer(request)
