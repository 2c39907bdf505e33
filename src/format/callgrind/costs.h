/* Stacks reduced to what callgrind holds: the cost of each place, and of each call from it. */
#pragma once

#include "query/value_table.h"

/* Every stack hangs under its process, so that each real function has a caller. */
struct cost_function {
    function_id function; /* 0 for a process */
    process_id process;
};

struct cost {
    struct cost_function owner;
    struct stack_step place; /* all zeros in a process */
    function_id callee;      /* 0 for the place's own cost */
    size_t first_value;      /* of as many as the table has columns */
    int64_t samples;
};

struct costs {
    VECTOR(struct cost) rows; /* those of one owner are together */
    VECTOR(int64_t) values;
    VECTOR(int64_t) totals;
    int64_t negative_values; /* which were left out */
};

/* Fills `costs`, which starts as all zeros, from a table by process. False when memory runs out. */
bool costs_init(struct costs *costs, const struct profile *profile,
                const struct value_table *table);
void costs_fini(struct costs *costs);
