/* What the steps of the search for loops have in common. */
#pragma once

#include "analysis/event_loop/loops.h"

#define LEAST_SHARE_OF_THREAD 0.1

/* A node of the call tree that is large enough to matter: see loops_is_branch(). A visit is a run
 * of its samples with none of a sibling in between. */
struct branch {
    node_id top; /* its thread's node */
    node_id last_child;
    node_id position; /* of a thread: the branch of its latest sample */
    uint32_t depth, visits;
    uint32_t first_visit, last_visit; /* as places in the order of all samples */
    bool is_root, in_root, is_loop;
    bool holds_loop;   /* further in, there is a loop that no thread runs as a handler */
    node_id main_loop; /* of a thread */
    double loop_size;  /* the loop_weight() of its roots; 0 once it is ruled out as a loop */
};

struct search {
    struct loops *loops;
    const struct profile *profile;
    const struct call_node *nodes;
    size_t count;
    /* By node. Few nodes are branches, so most pages of `branches` are never touched. */
    struct branch *branches;
    node_id *branch_of; /* the nearest branch at or above it, to which only branches lead */
};

static inline double size_of(const struct search *search, node_id node)
{
    return loop_weight(search->profile, search->nodes[node].total);
}

static inline bool is_branch(const struct search *search, node_id node)
{
    return search->branch_of[node] == node;
}

static inline bool is_large(const struct search *search, node_id node, double size)
{
    return size > 0 && size >= LEAST_SHARE_OF_THREAD * size_of(search, search->branches[node].top);
}
