/* The whole rule of one address: how to get the caller's registers from the frame's own. */
#pragma once

#include "unwind/frame/register_set.h"

/* An offset counts from the CFA, unless the kind names a register. */
enum value_kind {
    VALUE_SAME,
    VALUE_UNDEFINED,
    VALUE_AT_OFFSET,
    VALUE_IS_OFFSET,
    VALUE_REGISTER_PLUS_OFFSET,
    VALUE_LOADED_PLUS_OFFSET, /* the word at `source` plus `slot_offset`, plus `offset` */
    VALUE_AT_EXPRESSION,
    VALUE_IS_EXPRESSION,
};

struct value_rule {
    uint8_t target; /* the register that it gives */
    uint8_t kind;
    uint8_t source; /* a register */
    union {
        uint32_t expression_size;
        int32_t slot_offset;
    };
    union {
        int64_t offset;
        const uint8_t *expression;
    };
};

enum row_kind {
    ROW_NONE, /* nothing is known */
    ROW_CALL,
    ROW_SIGNAL, /* the caller was interrupted: its address is exact, and its stack may be another */
    ROW_TRAP,   /* RISC-V: likewise, and the address is in mepc */
    ROW_CLONE,  /* a call in the parent; outermost in the new thread, where register 0 is 0 */
    ROW_OUTERMOST,
    ROW_OTHER_STACK, /* a call, from a stack pointer that only the table's extension may know */
};

struct unwind_row {
    enum row_kind kind;
    bool planted; /* no call left this return address, so it names its own instruction */
    bool guessed;
    bool keeps_frame_pointer; /* though the rule does not go by it */
    uint8_t return_register;
    uint8_t count;
    struct value_rule cfa;
    struct value_rule rules[UNWIND_PC + 1]; /* a register that has none keeps its value */
};

static inline struct value_rule value_at(int64_t offset)
{
    return (struct value_rule){.kind = VALUE_AT_OFFSET, .offset = offset};
}

static inline struct value_rule value_of_register(unsigned source, int64_t offset)
{
    return (struct value_rule){
        .kind = VALUE_REGISTER_PLUS_OFFSET, .source = source, .offset = offset};
}

/* A row may be stored without the rules that it does not use. */
static inline size_t row_size(const struct unwind_row *row)
{
    return offsetof(struct unwind_row, rules) + row->count * sizeof row->rules[0];
}

/* Starts a row in which no register is saved. */
static inline void row_begin(struct unwind_row *row, enum row_kind kind)
{
    __builtin_memset(row, 0, offsetof(struct unwind_row, rules));
    row->kind = kind;
}

static inline struct value_rule row_get(const struct unwind_row *row, unsigned target)
{
    for (unsigned i = 0; i < row->count; i++)
        if (row->rules[i].target == target)
            return row->rules[i];
    return (struct value_rule){.target = target, .kind = VALUE_SAME};
}

/* `target` is at most UNWIND_PC. */
static inline void row_set(struct unwind_row *row, unsigned target, struct value_rule rule)
{
    unsigned i = 0;
    while (i < row->count && row->rules[i].target != target)
        i++;
    row->count += i == row->count;
    row->rules[i] = rule;
    row->rules[i].target = target;
}
