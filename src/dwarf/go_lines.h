/* Source lines and inlined calls from Go's own table, for code that has no DWARF. */
#pragma once

#include "dwarf/addr2line.h"

/* Fills in what the last `count` places of `map` lack. False when memory runs out. */
bool go_add_lines(struct addr2line *map, struct binary *binary, const uint64_t *elf_addrs,
                  size_t count);
