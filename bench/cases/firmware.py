"""Samples a second from firmware, beside a gdb backtrace loop and OpenOCD's own `profile`."""
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.measure import CAIRN, Figure, cairn_json, need_program, output_of
from tests.rigs import boards

SECONDS = 4
# As short a run between two samples as Cairn allows the target.
GAP_S = 0.0002


def cairn_rate(folder: Path, address: str | Path, elf: Path, *options: str) -> float:
    output_of([CAIRN, "record", "--gdb", address, "--elf", elf, "-F", "100000", "-d", str(SECONDS),
               *options], cwd=folder)
    return float(cairn_json("info", cwd=folder)["facts"]["rate_reached"].split()[0])


def gdb_rate(address: str | Path, elf: Path) -> float:
    """One gdb that stays connected, which is far quicker than starting one for each sample."""
    command = ["timeout", "60", "gdb-multiarch", "-nx", "-i=mi", str(elf)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          bufsize=1) as gdb:

        def ask(request: str, answer: str) -> None:
            assert gdb.stdin and gdb.stdout
            gdb.stdin.write(request + "\n")
            while not (line := gdb.stdout.readline()).startswith(answer):
                if not line or line.startswith("^error"):
                    raise RuntimeError(f"gdb did not do {request}: {line}")

        # The last two spare it reading code and arguments through the probe.
        for setting in "mi-async on", "trust-readonly-sections on", "print frame-arguments none":
            ask(f"-gdb-set {setting}", "^done")
        ask(f"-target-select remote {address}", "^connected")
        start, stacks = time.monotonic(), 0
        while (elapsed := time.monotonic() - start) < SECONDS:
            ask("-exec-continue", "*running")
            time.sleep(GAP_S)
            ask("-exec-interrupt", "*stopped")
            ask("backtrace", "^done")
            stacks += 1
        ask("-target-disconnect", "^done")
    return stacks / elapsed


def openocd_rate(folder: Path, server: boards.OpenOcd) -> float:
    start = time.monotonic()
    said = server.command(f"capture {{profile {SECONDS} {folder / 'gmon.out'}}}")
    return int(re.findall(r"(\d+) samples", said)[0]) / (time.monotonic() - start)


def against_gdb(rig: str, folder: Path, address: str | Path, elf: Path) -> Figure:
    ours, theirs = cairn_rate(folder, address, elf), gdb_rate(address, elf)
    return Figure(
        f"Firmware stacks a second, {rig}",
        f"{ours:.0f} ({ours / theirs:.1f}x)",
        f"gdb backtrace loop: {theirs:.0f}",
        target="3x",
        met=ours >= 3 * theirs,
    )


def against_openocd(method: str, folder: Path, server: boards.OpenOcd, elf: Path) -> Figure:
    ours = cairn_rate(folder, server.gdb_address, elf, "--pc-only")
    theirs = openocd_rate(folder, server)
    return Figure(
        f"Firmware program counters a second, {method}, OpenOCD on a simulated probe",
        f"{ours:.0f} ({ours / theirs:.1f}x)",
        f"OpenOCD's profile: {theirs:.0f}",
    )


def cost_of_tasks(board: str, idling: str, folder: Path) -> Figure:
    """With tasks Cairn reads the clock at each switch, and without them at each sample."""
    elf = boards.build_scheduler(board, "freertos", folder, "-DSPINS" if idling == "spins" else "")
    with boards.qemu(board, elf, folder) as address:
        ours = cairn_rate(folder, address, elf)
        plain = cairn_rate(folder, address, elf, "--no-tasks")
    return Figure(
        f"Firmware stacks a second with tasks, QEMU {board}, idle task {idling}",
        f"{ours:.0f} ({ours / plain:.2f}x)",
        f"--no-tasks: {plain:.0f}",
        target="0.8x",
        met=ours >= 0.8 * plain,
    )


def run(folder: Path) -> Iterator[Figure]:
    for program in ("arm-none-eabi-gcc", "qemu-system-arm", "riscv64-unknown-elf-gcc",
                    "qemu-system-riscv32", "openocd", "gdb-multiarch"):
        need_program(program)
    for board in "m3", "rv32":
        for idling in "spins", "sleeps":
            yield cost_of_tasks(board, idling, folder)
    elf = boards.build_example("m3", folder)
    with boards.qemu("m3", elf, folder) as address:
        yield against_gdb("QEMU", folder, address, elf)
    with boards.openocd(elf, folder) as server:
        yield against_openocd("by DWT_PCSR", folder, server, elf)
        yield against_gdb("OpenOCD on a simulated probe", folder, server.gdb_address, elf)
    with boards.openocd(elf, folder, has_pcsr=False) as server:
        yield against_openocd("by halting", folder, server, elf)
