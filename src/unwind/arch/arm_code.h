/* What 32-bit Arm code tells about a frame, in Arm state or in Thumb state. */
#pragma once

#include "unwind/frame/machine.h"

struct call_site arm_call_before(const struct unwind_source *code, uint64_t return_elf_addr);

/* The row by .ARM.exidx, made right for prologues and epilogues; or without it, a guess. */
bool arm_infer(const struct machine *machine, const struct unwind_source *code, uint64_t elf_addr,
               bool is_return, struct unwind_row *row);

/* Changes a row of .debug_frame where the function's instructions know better. */
void arm_correct(const struct machine *machine, const struct unwind_source *code,
                 struct unwind_range function, uint64_t elf_addr, bool is_return,
                 struct unwind_row *row);
