/* The first half of finding roots: where each thread's own call trie has its loop. */
#pragma once

#include "analysis/event_loop/roots.h"
#include "query/call_tree.h"

/* A part of one thread's loop. */
struct loop_part {
    function_id pump;
    thread_id thread;
    node_id node;     /* of a root; 0 for the pump's own cost and its tiny branches */
    function_id root; /* what that node counts as */
    struct cost cost;
};

/* All zeros before use. */
struct loops {
    struct call_tree tree; /* by thread */
    VECTOR(struct loop_part) parts;
};

/* `options` has its defaults filled in. */
bool loops_find(struct loops *loops, const struct profile *profile,
                const struct roots_options *options, struct error *err);
bool loops_find_exactly(struct loops *loops, const struct profile *profile,
                        const struct roots_options *options, struct error *err);

static inline void loops_fini(struct loops *loops)
{
    call_tree_fini(&loops->tree);
    vector_fini(&loops->parts);
}

/* The measure by which the search compares costs. Next to a long sleep any work weighs little, so
 * in a profile with off-CPU time it is the number of samples. */
static inline double loop_weight(const struct profile *profile, struct cost cost)
{
    return profile->samples.duration_ns ? (double)cost.count : (double)cost.weight;
}

/* Whether a function's node could be a handler of its parent: it is not tiny, and it is the
 * program's own call, not a marker, a PLT stub or the step into the kernel. */
bool loops_is_branch(const struct profile *profile, const struct call_tree *tree, node_id node,
                     double min_share);
