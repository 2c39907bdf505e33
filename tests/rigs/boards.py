"""Builds the example firmware, and runs it in QEMU, alone or behind real OpenOCD."""
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .rsp import PATIENCE_S

TESTS = Path(__file__).resolve().parents[1]
EXAMPLE = TESTS.parent / "examples" / "firmware"
TIME_LIMIT_S = 600

COMPILERS = {
    "m3": "arm-none-eabi-gcc",
    "m4f": "arm-none-eabi-gcc",
    "rv32": "riscv64-unknown-elf-gcc",
    "rv64": "riscv64-unknown-elf-gcc",
    "a15": "arm-none-eabi-gcc",
}
EMULATORS = {
    "m3": ["qemu-system-arm", "-M", "mps2-an385"],
    "m4f": ["qemu-system-arm", "-M", "mps2-an386"],
    "rv32": ["qemu-system-riscv32", "-M", "virt", "-bios", "none"],
    "rv64": ["qemu-system-riscv64", "-M", "virt", "-bios", "none"],
    "a15": ["qemu-system-arm", "-M", "virt"],
}
EXAMPLE_BOARDS = ["m3", "m4f", "rv32"]
# For the tests' own programs: the compiler's options, and where code and RAM start.
TARGETS = {
    "m3": ("-mcpu=cortex-m3 -mthumb -e Reset_Handler", 0, 0x20000000),
    "rv32": ("-march=rv32imac_zicsr -mabi=ilp32", 0x80000000, 0x80010000),
    "rv64": ("-march=rv64imac_zicsr -mabi=lp64 -mcmodel=medany", 0x80000000, 0x80010000),
    "a15": ("-mcpu=cortex-a15", 0x40100000, 0x40110000),
}


def build_example(board: str, folder: Path, flags: str = "-O2 -g") -> Path:
    elf = folder / f"{board}.elf"
    command = ["make", "-sC", str(EXAMPLE), f"OUT={folder}", f"CFLAGS={flags}", str(elf)]
    subprocess.run(command, check=True)
    return elf


def build_program(board: str, source: str, folder: Path, flags: str = "") -> Path:
    """One of tests/programs/firmware."""
    programs, elf = TESTS / "programs" / "firmware", folder / f"{board}-{Path(source).stem}.elf"
    options, code, ram = TARGETS[board]
    folder.mkdir(exist_ok=True)
    subprocess.run([COMPILERS[board], "-O2", "-g", "-ffreestanding", "-nostdlib",
                    *f"{options} {flags}".split(), "-T", programs / "loaded_in_place.ld",
                    f"-Wl,--defsym=CODE_START={code},--defsym=RAM_START={ram}",
                    programs / source, "-o", elf], check=True)
    return elf


def build_scheduler(board: str, layout: str, folder: Path, flags: str = "") -> Path:
    return build_program(board, "kernel/scheduler.c", folder, f'-DLAYOUT="as_{layout}.h" {flags}')


def is_listening(path: Path) -> bool:
    """Connecting would halt the target, and the path appears a moment too early."""
    sockets = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
    return any(fields[-1] == str(path) and fields[3] == "00010000" for fields in sockets)


@contextmanager
def running(command: Sequence[str | Path], log: Path, ready: Callable[[], bool]) -> Iterator[None]:
    with log.open("w") as output:
        process = subprocess.Popen(
            ["timeout", "-k", "5", str(TIME_LIMIT_S), *command],
            cwd=TESTS, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
        )
    try:
        deadline = time.monotonic() + PATIENCE_S
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start: {log.read_text()}")
            time.sleep(0.02)
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def qemu(board: str, elf: Path, folder: Path, *options: str) -> Iterator[Path]:
    """Gives the socket of its GDB server."""
    path = folder / "qemu.sock"
    command = [
        *EMULATORS[board], "-kernel", str(elf), "-icount", "shift=5", "-nic", "none",
        "-display", "none", "-monitor", "none", "-serial", "none", *options,
        "-chardev", f"socket,id=gdb,path={path},server=on,wait=off", "-gdb", "chardev:gdb",
    ]
    with running(command, folder / "qemu.log", lambda: is_listening(path)):
        yield path


@dataclass
class OpenOcd:
    gdb_address: str
    tcl_port: int

    def command(self, text: str) -> str:
        with socket.create_connection(("127.0.0.1", self.tcl_port), PATIENCE_S) as connection:
            connection.sendall(text.encode() + b"\x1a")
            reply = b""
            while not reply.endswith(b"\x1a") and (data := connection.recv(4096)):
                reply += data
        return reply[:-1].decode()

    def state(self) -> str:
        return self.command("capture poll; sim.cpu curstate")


@contextmanager
def openocd(elf: Path, folder: Path, has_pcsr: bool = True) -> Iterator[OpenOcd]:
    """Real OpenOCD on a simulated Cortex-M3, on loopback ports that the system picks."""
    jtag, log = folder / "jtag.sock", folder / "openocd.log"
    jtag.unlink(missing_ok=True)

    def ports() -> dict[str, str]:
        found = re.findall(r"Listening on port (\d+) for (\w+)", log.read_text())
        return {service: port for port, service in found}

    server = ["openocd", "-c", f"set JTAG_SOCKET {jtag}", "-f", "rigs/openocd.cfg"]
    with qemu("m3", elf, folder) as core:
        port = [sys.executable, "-m", "rigs.debug_port", str(jtag), str(core)]
        port += [] if has_pcsr else ["--no-pcsr"]
        with running(port, folder / "debug_port.log", lambda: is_listening(jtag)):
            with running(server, log, lambda: {"gdb", "tcl"} <= set(ports())):
                yield OpenOcd(f"127.0.0.1:{ports()['gdb']}", int(ports()["tcl"]))
