/* A value table reduced to the cost of each place in the code, and of each call from it. Every
 * stack hangs under its process, so that each real function has a caller. */
#pragma once

#include "query/stacks.h"
#include "query/value_table.h"

struct call_site {
    function_id function;    /* that it lies in; 0 for a process */
    process_id process;      /* 0 in a function */
    struct stack_step place; /* all zeros in a process */
    function_id callee;      /* 0 for the place's own cost */
    uint64_t samples;        /* of the shown events, counted for each time that they pass it */
    const int64_t *values;   /* by column */
};

struct call_sites {
    VECTOR(struct call_site) rows; /* those of one function or process are together */
    VECTOR(int64_t) values;
    VECTOR(int64_t) totals;
    int64_t negative_values; /* which were left out */
};

/* Fills `sites`, which starts as all zeros, from a table by process and stack. False when memory
 * runs out. */
bool call_sites_init(struct call_sites *sites, const struct profile *profile,
                     const struct value_table *table);
void call_sites_fini(struct call_sites *sites);
