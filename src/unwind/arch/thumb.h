/* What Thumb instructions tell about a frame. */
#pragma once

#include "unwind/frame/machine.h"

enum { THUMB_FP = 7, THUMB_SP = 13, THUMB_LR = 14, THUMB_PC = 15 };

struct call_site thumb_call_before(const struct unwind_source *code, uint64_t return_elf_addr);

/* The row by .ARM.exidx, made right for prologues and epilogues; or without it, a guess. */
bool thumb_infer(const struct machine *machine, const struct unwind_source *code, uint64_t elf_addr,
                 bool is_return, struct unwind_row *row);

/* GCC's rules for Thumb-1 say nothing of epilogues. Replaces `row` if the address is in one. */
void thumb_correct_epilogue(const struct machine *machine, const struct unwind_source *code,
                            uint64_t elf_addr, struct unwind_row *row);
