/* Capstone, the instruction decoder. It is large, so it is loaded only when it is first needed. */
#pragma once

#include <capstone/capstone.h>

#include "base/cursor.h"
#include "base/error.h"

enum { LONGEST_INSTRUCTION_BYTES = 16 };

struct capstone {
    __typeof__(cs_open) *open;
    __typeof__(cs_close) *close;
    __typeof__(cs_option) *option;
    __typeof__(cs_disasm) *disasm;
    __typeof__(cs_disasm_iter) *disasm_iter;
    __typeof__(cs_malloc) *malloc;
    __typeof__(cs_free) *free;
    __typeof__(cs_regs_access) *regs_access;
};

bool capstone_load(struct capstone *library, struct error *err);

/* A handle, for one thread at a time, that has the option set; or 0. */
csh capstone_open(const struct capstone *library, cs_arch arch, unsigned mode, cs_opt_type option,
                  size_t value);

/* The size of an x86 instruction with a VEX or EVEX prefix; 0 for any other. Capstone 4 lacks much
 * of AVX-512, which is in every glibc, but the encoding tells where the next instruction starts. */
size_t x86_vector_instruction_size(struct cursor in);
