/*
 * User space's side of stack_walk.bpf.h: a table of short rules by address, in memory that BPF or
 * the heap's library reads too. It is only a cache. A rule that is missing costs a copy of the
 * stack, and one that is stale is found out, since each walk says which rules it went by. Any
 * thread may write to it.
 */
#pragma once

#include "unwind/raw_sample.h"
#include "unwind/rule_table.h"

/* `table` may be NULL. `space` stands for the address space, as the walk's own keys have it. */
struct published_rules {
    struct rule_bucket *table;
    uint64_t space;
};

/* Publishes the rules of a walk that was made here, if they are all that it takes. */
void published_rules_learn(struct published_rules published, struct walker *walker,
                           const struct unwind_frames *frames);

/* Fills `walker->spare` with a walk that was made by published rules. If code has been replaced
 * since, no caller can be trusted: then it keeps only so many frames, and is truncated. */
struct unwind_frames *published_rules_check(struct published_rules published, struct walker *walker,
                                            const struct frames_chunk *walk, size_t count,
                                            size_t sure_count);
