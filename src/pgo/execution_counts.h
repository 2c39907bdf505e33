/*
 * How often the blocks and calls of a module's sampled functions ran: see block_counts.h for one
 * function. Here the stacks add who calls whom, and callers and callees correct each other.
 */
#pragma once

#include "pgo/block_counts.h"
#include "pgo/sampled_module.h"

#define NO_CONTEXT UINT32_MAX

struct counted_function {
    struct function_code code;
    struct control_flow graph;
};

/* A tail call too. */
struct counted_call {
    uint32_t caller, instruction;
    uint32_t callee;     /* a context, like `caller`; NO_CONTEXT if it is no sampled function */
    function_id foreign; /* the profile's, for an indirect call that leaves the module; or 0 */
    double samples;      /* in the callee itself, on behalf of this call */
    double count;
    bool on_stack; /* of some sample, so it was surely made */
};

/* A function as it runs for one call site, or for all those that have no context of their own. */
struct call_context {
    uint32_t function;
    double self, *samples; /* the latter by instruction */
    struct block_counts counts;
    const struct counted_call *calls, *calls_end; /* in the order of their instructions */
};

struct execution_counts {
    const struct sampled_module *module;
    VECTOR(struct counted_function) functions; /* numbered as in the module */
    /* First the general one of each function. The others are smaller than their callers, so they
     * form no cycle. */
    VECTOR(struct call_context) contexts;
    VECTOR(struct counted_call) calls;
    double scale; /* for execution_count() */
};

/* Without `splits_callers`, each function has only its general context. Finish it either way. */
bool execution_counts_init(struct execution_counts *counts, const struct sampled_module *module,
                           bool splits_callers, const struct monitor *monitor, struct error *err);
void execution_counts_fini(struct execution_counts *counts);

/* A count as a whole number, which leaves LLVM's 32-bit branch weights room for sums. */
static inline uint64_t execution_count(const struct execution_counts *counts, double count)
{
    return (uint64_t)(count * counts->scale + 0.5);
}

static inline const struct code_instruction *call_instruction(const struct execution_counts *counts,
                                                              const struct counted_call *call)
{
    uint32_t function = counts->contexts.items[call->caller].function;
    return &counts->functions.items[function].code.instructions.items[call->instruction];
}
