/* The first step of most questions: from samples to a weight for each distinct stack. */
#pragma once

#include "profile/profile.h"

enum sum_key { SUM_BY_STACK, SUM_BY_PROCESS_AND_STACK, SUM_BY_THREAD_AND_STACK };

/* 0, a process_id or a thread_id, by the key. */
static inline uint32_t sum_owner(const struct profile *profile, enum sum_key key, thread_id thread)
{
    if (key == SUM_BY_STACK)
        return 0;
    return key == SUM_BY_THREAD_AND_STACK ? thread : profile->threads.items[thread].process;
}

struct stack_sum {
    stack_id stack;
    uint32_t owner; /* see sum_owner() */
    int64_t weight;
    uint64_t count;
};

/* In the order of their first samples. */
struct stack_sums {
    VECTOR(struct stack_sum) rows;
    int64_t weight;
    uint64_t count;
};

/* Adds up the samples of the shown events into `sums`, which starts as all zeros. */
bool stack_sums_init(struct stack_sums *sums, const struct profile *profile, enum sum_key key,
                     struct error *err);
void stack_sums_fini(struct stack_sums *sums);

/* One step of a stack with its inlined frames spelled out. */
struct stack_step {
    location_id location;
    frame_id frame;
};

/* All zeros is empty; reuse one for many stacks. */
struct stack_steps {
    VECTOR(struct stack_step) rows; /* innermost first */
};

/* Replaces what `steps` held. False when memory runs out. */
bool stack_steps_read(struct stack_steps *steps, const struct profile *profile, stack_id stack);
void stack_steps_fini(struct stack_steps *steps);
