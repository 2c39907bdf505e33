/* Arm's exception tables, .ARM.exidx and .ARM.extab. */
#pragma once

#include "unwind/frame/machine.h"

/* The row of the function around an address. It holds at calls, but not in a prologue or an
 * epilogue. False if the table has none. */
bool exidx_row_at(const struct machine *machine, const struct unwind_source *source,
                  uint64_t elf_addr, struct unwind_row *row);
