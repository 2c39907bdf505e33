"""Seeds for the readers of each kernel's tasks: the tests' scheduler, as it is before it starts."""
import struct

from fuzz.parts import output_of, parts
from support.machine import PROGRAMS

FIRMWARE = PROGRAMS / "firmware"
CORTEX_M = "--target=thumbv7m-none-eabi", "-Wl,-e,Reset_Handler", 0, 0x20000000
RV32 = "--target=riscv32-none-elf", "-mno-relax", 0x80000000, 0x80010000
PC = 32


def seeds_of(folder, layout, port):
    target, flag, code, ram = port
    elf = folder / "scheduler.elf"
    output_of("clang", target, flag, "-O1", "-g", "-ffreestanding", "-nostdlib", "-fuse-ld=lld",
              f'-DLAYOUT="as_{layout}.h"', "-T", FIRMWARE / "loaded_in_place.ld", "-Wl,-n",
              f"-Wl,--defsym=CODE_START={code},--defsym=RAM_START={ram}",
              FIRMWARE / "kernel" / "scheduler.c", "-o", elf)
    for line in output_of("llvm-nm", elf, text=True).splitlines():
        address, _, name = line.split()
        if name.lower().endswith(("handler", "pendsv", "heavy_task")):
            registers = [ram + 0x200] * PC + [int(address, 16)]
            registers[14] = 0xFFFFFFFD  # a Cortex-M's link register, in a handler
            yield parts(struct.pack("<33I", *registers), struct.pack("<HI", 0x1008, ram + 0x1004),
                        elf.read_bytes())


def rtos_seeds(folder):
    return {"freertos": [*seeds_of(folder, "freertos", CORTEX_M),
                         *seeds_of(folder, "freertos", RV32)],
            "threadx": list(seeds_of(folder, "threadx", CORTEX_M)),
            "zephyr": list(seeds_of(folder, "zephyr", CORTEX_M))}
