/*
 * Follows what instructions would do to the stack, without running them. Once they reach a place
 * whose row is known, such as a return, that gives the row of the place where they began.
 */
#pragma once

#include "unwind/frame/machine.h"

enum { FLOW_MOST_INSTRUCTIONS = 256, FLOW_MOST_STORES = 32 };

/* In terms of the beginning: what `base` held then, plus `offset`; or the word at that address. */
struct flow_value {
    enum { FLOW_UNKNOWN, FLOW_SUM, FLOW_WORD_AT } kind;
    uint8_t base;
    int64_t offset;
};

struct flow {
    const struct machine *machine;
    struct flow_value registers[UNWIND_GENERAL_COUNT];
    struct {
        struct flow_value address, value;
    } stores[FLOW_MOST_STORES];
    size_t store_count;
};

void flow_init(struct flow *flow, const struct machine *machine);

void flow_add(struct flow *flow, unsigned target, unsigned source, int64_t offset);
void flow_forget(struct flow *flow, unsigned target);
/* Of a word at an offset from the stack pointer. */
void flow_load(struct flow *flow, unsigned target, int64_t offset);
void flow_store(struct flow *flow, unsigned source, int64_t offset);

/* The row at the beginning, from the row at the place reached, which may hold no expression.
 * False if the flow lost track of the CFA or of the return address. */
bool flow_row(const struct flow *flow, const struct unwind_row *reached, struct unwind_row *row);
