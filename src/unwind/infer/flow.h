/*
 * Symbolic execution of what instructions do to registers and to the stack. A flow ties the place
 * where it began to the place that it has reached, so the row of either gives the row of the other.
 */
#pragma once

#include "unwind/frame/machine.h"

enum { FLOW_MOST_INSTRUCTIONS = 256, FLOW_MOST_STORES = 48, FLOW_MOST_LOADS = 2 };

/* Bases that are no register. Each value that cannot be followed gets a new one from FLOW_OPAQUE
 * up, so that a stack which was realigned still has slots. */
enum { FLOW_ZERO = UNWIND_GENERAL_COUNT, FLOW_OPAQUE };

/* What `base` held at the beginning plus offsets[0]; then, `loads` times, the word at that address
 * plus the next offset. */
struct flow_value {
    uint32_t base, loads;
    int64_t offsets[FLOW_MOST_LOADS + 1];
};

struct flow {
    const struct machine *machine;
    struct flow_value registers[FLOW_ZERO + 1];
    uint32_t next_opaque;
    size_t store_count;
    struct {
        struct flow_value address, value;
    } stores[FLOW_MOST_STORES];
};

void flow_init(struct flow *flow, const struct machine *machine);

/* `source` may be FLOW_ZERO. */
void flow_add(struct flow *flow, unsigned target, unsigned source, int64_t offset);
void flow_forget(struct flow *flow, unsigned target);
/* Of the word at an offset from the register `base`. */
void flow_load(struct flow *flow, unsigned target, unsigned base, int64_t offset);
void flow_store(struct flow *flow, unsigned source, unsigned base, int64_t offset);

/* Whether a register now holds what `base` did at the beginning, plus some offset. */
static inline bool flow_offset(const struct flow *flow, unsigned number, unsigned base,
                               int64_t *offset)
{
    *offset = flow->registers[number].offsets[0];
    return flow->registers[number].base == base && !flow->registers[number].loads;
}

/* The row at the beginning, from the row at the place reached, which may hold no expression.
 * False if the flow lost track of the CFA or of the return address. */
bool flow_row(const struct flow *flow, const struct unwind_row *reached, struct unwind_row *row);

/* The row at the place reached, for a flow that began at a function's entry. False if it lost track
 * of the CFA; the rules of the registers, which may be undefined, are given even so. */
bool flow_row_from_entry(const struct flow *flow, struct unwind_row *row);
