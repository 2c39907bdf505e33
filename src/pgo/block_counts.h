/*
 * From the time in one function to how often its blocks and edges ran.
 *
 * A timer's sample lands on the instruction after the one that the CPU waited for. So the samples
 * of an instruction are about its block's count times the usual cost of the instruction before it.
 * Any one may be far off, after a cache miss or a misprediction, so each has a bounded say, and
 * outliers have less. The counts are the flow through the graph that explains them best.
 *
 * Counts are in samples for an instruction of average cost: only their ratios mean anything.
 */
#pragma once

#include "pgo/code/control_flow.h"

/* Says that a block ran about `samples / cost` times. */
struct observation {
    uint32_t block;
    double samples, cost;
    double trust; /* the most samples that it can be worth, since its cost is a guess */
};

struct observations {
    VECTOR(struct observation) rows;
};

static inline void observations_fini(struct observations *seen)
{
    vector_fini(&seen->rows);
}

/* Adds one for each instruction, of which `samples` has an element. False when memory runs out. */
bool observe_instructions(struct observations *seen, const struct function_code *code,
                          const struct control_flow *graph, const double *samples);

struct block_counts {
    double entries;
    VECTOR(double) blocks, edges;
    VECTOR(double) exits; /* by block */
};

/* Replaces the counts. False when memory runs out. */
bool block_counts_fit(struct block_counts *counts, const struct control_flow *graph,
                      const struct observations *seen);
void block_counts_fini(struct block_counts *counts);
