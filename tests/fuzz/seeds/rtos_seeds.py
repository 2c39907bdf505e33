"""Seeds for the sampler of firmware: the tests' scheduler, halted in each of its functions."""
import struct

from fuzz.seeds.code_seeds import sections_of
from fuzz.seeds.parts import output_of, parts
from support.machine import PROGRAMS

FIRMWARE = PROGRAMS / "firmware"
# The compiler's options, the starts of code and RAM, and the numbers of sp, the link and pc.
CORTEX_M = "--target=thumbv7m-none-eabi -Wl,-e,Reset_Handler", 0, 0x20000000, (13, 14, 15)
CORTEX_A = "--target=armv7a-none-eabi", 0x40100000, 0x40110000, (13, 14, 15)
RV32 = "--target=riscv32-none-elf -mno-relax", 0x80000000, 0x80010000, (2, 1, 32)
# As in emulator.h and rtos.c.
XPSR, PSP = 16, 18
MCYCLE, RELOAD, CURRENT, ICSR, LAG_STEP, AT_WATCHPOINT, HALT = range(33, 40)
ICOUNT, TWO_CORES, WALL, FAST = 1, 2, 4, 8
IRQ_MODE, SYSTEM_MODE = 0x12, 0x1f
WFI = b"\x30\xbf", b"\x73\0\x50\x10", b"\x03\xf0\x20\xe3"
EXCEPTION_RETURN = b"\x0e\xf0\xb0\xe1"  # movs pc, lr


def build(folder, layout, port, flags):
    options, code, ram, _ = port
    elf = folder / "scheduler.elf"
    output_of("clang", *options.split(), *flags, "-O1", "-g", "-ffreestanding", "-nostdlib",
              "-fuse-ld=lld", f'-DLAYOUT="as_{layout}.h"', "-T", FIRMWARE / "loaded_in_place.ld",
              "-Wl,-n", f"-Wl,--defsym=CODE_START={code},--defsym=RAM_START={ram}",
              FIRMWARE / "kernel" / "scheduler.c", "-o", elf)
    return elf


def places_in(elf):
    """Addresses, each with whether it is in a handler."""
    rows = (line.split() for line in output_of("llvm-nm", elf, text=True).splitlines())
    for address, _, name in rows:
        is_handler = name.lower().endswith(("handler", "pendsv", "on_trap"))
        if is_handler or name.endswith(("_task", "_work")):
            yield int(address, 16), is_handler
    start, text = sections_of(elf)[".text"]
    if EXCEPTION_RETURN in text:
        yield start + text.index(EXCEPTION_RETURN), True
    yield from ((start + text.index(wfi) + len(wfi), False) for wfi in WFI if wfi in text)


def halt(port, number, pc, is_in_handler):
    _, _, ram, (sp, link, counter) = port
    changes = {sp: ram + 0x300, counter: pc, MCYCLE: number * 9000, RELOAD: 24999,
               CURRENT: -number * 900 % 25000, AT_WATCHPOINT: number % 5 == 4}
    if port is CORTEX_M:
        changes |= {XPSR: 1 << 24 | 14 * is_in_handler, link: 0xFFFFFFFD, PSP: ram + 0x3d8}
    if port is CORTEX_A:
        changes[XPSR] = IRQ_MODE if is_in_handler else SYSTEM_MODE
    return b"".join(struct.pack("<HI", 0xff00 + place, word)
                    for place, word in [*changes.items(), (HALT, 0)])


def seeds_of(folder, layout, port, *flags):
    elf = build(folder, layout, port, flags)
    places = list(places_in(elf))
    changes = struct.pack("<HI", 0x1008, port[2] + 0x1004) + b"".join(
        halt(port, number, *place) for number, place in enumerate(places + places[:3]))
    for options in 0, ICOUNT | WALL, ICOUNT | TWO_CORES | FAST:
        yield parts(bytes([options]) + b'"cpuclk" freq_hz=25 MHz', changes, elf.read_bytes())


def rtos_seeds(folder):
    builds = [*(("freertos", port) for port in (CORTEX_M, CORTEX_A, RV32)), ("threadx", CORTEX_M),
              ("zephyr", CORTEX_M), ("zephyr", CORTEX_M, "-DBARE")]
    return [seed for each in builds for seed in seeds_of(folder, *each)]
