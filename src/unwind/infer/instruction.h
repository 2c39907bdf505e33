/* An instruction of x86 or arm64, as far as it bears on the flow of control and on the frame. */
#pragma once

#include "decode/capstone.h"
#include "unwind/infer/flow.h"

enum control {
    CONTROL_GOES_ON,
    CONTROL_PADS, /* does nothing, and may fill the room between routines */
    CONTROL_ENTERS_KERNEL,
    CONTROL_CALLS,
    CONTROL_BRANCHES, /* on a condition */
    /* The next instruction does not follow those from here on. */
    CONTROL_JUMPS,
    CONTROL_JUMPS_INDIRECTLY, /* to a case of a switch, to another function, or to the caller */
    CONTROL_RETURNS,          /* or surely leaves the return to another function */
    CONTROL_STOPS,
};

/* Registers have their DWARF numbers. */
struct effect {
    enum {
        EFFECT_ADD,          /* value = base + offset */
        EFFECT_ADD_REGISTER, /* value = base + offset * addend */
        EFFECT_LOAD,         /* value = [base + offset] */
        EFFECT_STORE,        /* [base + offset] = value */
    } kind : 8;
    uint8_t value, base, addend;
    int32_t offset;
};

enum { MOST_EFFECTS = 3, NO_REGISTER = UINT8_MAX };

struct instruction {
    uint64_t target_elf_addr; /* of a direct call, branch or jump; else 0 */
    uint32_t clobbered;       /* a bit for each register that it changes in some other way */
    uint8_t size;
    uint8_t control;
    uint8_t via; /* the register that holds the address which it jumps or returns to */
    uint8_t effect_count;
    uint16_t popped_bytes; /* of arguments: by a return of 32-bit x86, or by a call's callee */
    struct effect effects[MOST_EFFECTS];
};

struct decoder {
    const struct machine *machine;
    struct capstone library;
    csh handle;
    cs_insn *decoded;
};

/* For a machine that has an instruction set. Finish it either way. */
bool decoder_init(struct decoder *decoder, const struct machine *machine, struct error *err);
void decoder_fini(struct decoder *decoder);

/* `decode` is given an instruction that does nothing, and must give it a size. */
struct instruction_set {
    cs_arch arch;
    unsigned mode;
    void (*decode)(struct decoder *decoder, struct cursor code, uint64_t elf_addr,
                   struct instruction *instruction);
};

/* Fills `decoder->decoded`. False for what Capstone does not know. */
static inline bool decoder_run(struct decoder *decoder, struct cursor code, uint64_t elf_addr)
{
    size_t size = cursor_left(&code);
    return decoder->library.disasm_iter(decoder->handle, &code.next, &size, &elf_addr,
                                        decoder->decoded);
}

/* False, with nothing added, if a register is none that a flow follows, or the offset is huge. */
static inline bool instruction_add(struct instruction *instruction, unsigned kind, unsigned value,
                                   unsigned base, int64_t offset)
{
    if (value >= FLOW_ZERO || base > FLOW_ZERO || offset != (int32_t)offset)
        return false;
    instruction->effects[instruction->effect_count++] =
        (struct effect){kind, value, base, .offset = (int32_t)offset};
    return true;
}

static inline void instruction_clobber(struct instruction *instruction, unsigned number)
{
    if (number < UNWIND_GENERAL_COUNT)
        instruction->clobbered |= UINT32_C(1) << number;
}
