/* Where the next instruction of a halted Cortex-M or RISC-V core stores a word. */
#pragma once

#include "record/gdb/image/memory_map.h"
#include "unwind/frame/register_set.h"

/* It errs towards true for the rarer ways of addressing. */
bool next_store_may_reach(const struct memory_map *image, const struct unwind_regs *regs,
                          uint64_t address);
