# `make` builds m3.elf, m4f.elf and rv32.elf. `make run-m3` runs one in QEMU, with a GDB server.

OUT ?= ../../build/firmware
PORT ?= 3333
CFLAGS ?= -O2 -g

BOARDS = m3 m4f rv32
ARM = arm-none-eabi-gcc -mthumb cortex-m.c -e Reset_Handler \
	-Wl,--defsym=CODE_START=0,--defsym=RAM_START=0x20000000
BUILD_m3 = $(ARM) -mcpu=cortex-m3
BUILD_m4f = $(ARM) -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard
BUILD_rv32 = riscv64-unknown-elf-gcc -march=rv32imac_zicsr -mabi=ilp32 rv32.c -e _start \
	-Wl,--defsym=CODE_START=0x80000000,--defsym=RAM_START=0x80010000

QEMU_m3 = qemu-system-arm -M mps2-an385
QEMU_m4f = qemu-system-arm -M mps2-an386
QEMU_rv32 = qemu-system-riscv32 -M virt -bios none

.PHONY: all
.PRECIOUS: $(OUT)/%.elf

all: $(BOARDS:%=$(OUT)/%.elf)

$(OUT)/%.elf: main.c cortex-m.c rv32.c board.h firmware.ld
	@mkdir -p $(OUT)
	$(BUILD_$*) $(CFLAGS) -Wall -ffreestanding -nostdlib -T firmware.ld main.c -o $@

# With -icount the firmware's clock follows its instructions, and not this machine's load.
run-%: $(OUT)/%.elf
	timeout --foreground 1h $(QEMU_$*) -kernel $< -icount shift=5 -nic none \
		-display none -monitor none -serial none -gdb tcp:127.0.0.1:$(PORT)
