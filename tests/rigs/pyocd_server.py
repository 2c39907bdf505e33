"""pyOCD's own GDB server, with debug_port.py's Cortex-M3 behind a made-up probe.

Usage: python -m rigs.pyocd_server QEMU_SOCKET

It prints its port on the loopback address, and after its client has left, the core's state.
"""
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pyocd.core.session import Session  # type: ignore
from pyocd.gdbserver import GDBServer  # type: ignore
from pyocd.probe.debug_probe import DebugProbe  # type: ignore

from .debug_port import Core, DebugAccessPort
from .rsp import Client


def now_or_later(value: Any, now: bool) -> Any | Callable[[], Any]:
    return value if now else lambda: value


class Probe(DebugProbe):  # type: ignore
    vendor_name = product_name = unique_id = "simulated"
    supported_wire_protocols = [DebugProbe.Protocol.DEFAULT, DebugProbe.Protocol.SWD]
    wire_protocol = DebugProbe.Protocol.SWD
    capabilities = {DebugProbe.Capability.SWJ_SEQUENCE}
    is_open = True
    SW_DP = 0x2BA01477

    def __init__(self, port: DebugAccessPort) -> None:
        super().__init__()
        self.port = port

    def ignore(self, *arguments: object) -> None:
        pass

    open = close = connect = disconnect = set_clock = swj_sequence = ignore

    def read_dp(self, addr: int, now: bool = True) -> Any:
        return now_or_later(self.port.debug_port(addr, None) if addr else self.SW_DP, now)

    def write_dp(self, addr: int, data: int) -> None:
        self.port.debug_port(addr, data)

    def read_ap(self, addr: int, now: bool = True) -> Any:
        return now_or_later(self.port.access_port(addr & 0xC, None), now)

    def write_ap(self, addr: int, data: int) -> None:
        self.port.access_port(addr & 0xC, data)

    def read_ap_multiple(self, addr: int, count: int = 1, now: bool = True) -> Any:
        return now_or_later([self.read_ap(addr) for _ in range(count)], now)

    def write_ap_multiple(self, addr: int, values: Sequence[int]) -> None:
        for value in values:
            self.write_ap(addr, value)


def main() -> None:
    core = Core(Client(Path(sys.argv[1])), has_pcsr=True)
    options = {"target_override": "cortex_m", "no_config": True, "serve_local_only": True,
               "gdbserver_port": 0, "telnet_port": 0, "semihost_console_type": "off"}
    with Session(Probe(DebugAccessPort(core)), options=options) as session:
        server = GDBServer(session, core=0)
        server.start()
        print("port", server.port, flush=True)
        server.join()
        print("halted" if core.halted else "running", flush=True)


if __name__ == "__main__":
    main()
