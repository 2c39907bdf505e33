/* Machine code as text, by Capstone. */
#pragma once

#include "elf/binary.h"

struct disassembler;

/* The binary is borrowed. Where Capstone does not know the architecture, there is a warning, and
 * instructions are given as their bytes. */
struct disassembler *disassembler_new(struct binary *binary, const struct monitor *monitor,
                                      struct error *err);
void disassembler_free(struct disassembler *disassembler);
DEFINE_AUTO(disassembler);

/* Appends the instruction at an ELF address, with the name of the function that it branches to.
 * Gives its size, or 0 where the file holds no code. A direct call or jump sets `target`. */
size_t disassemble(struct disassembler *disassembler, uint64_t elf_addr, struct buffer *to,
                   uint64_t *target);
