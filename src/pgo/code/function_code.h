/* The instructions of one function, as far as they bear on its control flow and on its time. */
#pragma once

#include "elf/binary.h"
#include "unwind/infer/instruction.h"

/* What an instruction's latency depends on most. */
enum work { WORK_SIMPLE, WORK_LOAD, WORK_FLOAT, WORK_DIVIDE };

/* The part that an instruction may have in a jump through a table. */
enum table_use {
    TABLE_UNUSED,
    TABLE_ADDRESS,  /* puts `table` into `table_register` */
    TABLE_OFFSETS,  /* reads an entry of 32 bits, which counts from the table */
    TABLE_POINTERS, /* reads one of 64; the table is in `table_register`, or else at `table` */
};

struct code_instruction {
    uint64_t address;
    uint64_t target; /* of a direct call, branch or jump; else 0 */
    uint64_t table;
    uint32_t block;  /* set by control_flow_init() */
    uint8_t control; /* enum control */
    uint8_t work;    /* enum work */
    uint8_t table_use, table_register;
};

struct function_code {
    const struct symbol *symbol;
    VECTOR(struct code_instruction) instructions; /* at least one */
};

#define NO_INSTRUCTION UINT32_MAX

/* Finish it either way. */
bool function_code_init(struct function_code *code, const struct binary *binary,
                        const struct symbol *symbol, struct decoder *decoder, struct error *err);
void function_code_fini(struct function_code *code);

/* The instruction that holds an address, and that which starts at one; or NO_INSTRUCTION. */
uint32_t function_code_holding(const struct function_code *code, uint64_t address);
uint32_t function_code_at(const struct function_code *code, uint64_t address);

static inline bool instruction_goes_on(const struct code_instruction *instruction)
{
    return instruction->control < CONTROL_JUMPS;
}

static inline bool instruction_ends_block(const struct code_instruction *instruction)
{
    return instruction->control >= CONTROL_BRANCHES;
}
