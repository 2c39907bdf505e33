/*
 * Where a thread waited, or woke another: the innermost function outside the kernel and the
 * standard library, and its nearest callers. Those tell apart the uses of a program's own wrapper.
 */
#pragma once

#include "base/map.h"
#include "query/stacks.h"

enum { PLACE_CALLERS = 8 };

struct wait_place_key {
    function_id function;               /* 0 if the stack has no other code */
    function_id call;                   /* what it called in that library; or 0 */
    function_id callers[PLACE_CALLERS]; /* innermost first, and 0 past the last */
};

struct wait_place_key wait_place_of(const struct profile *profile, stack_id stack);
uint64_t wait_place_hash(const struct wait_place_key *place);

/* Such as "[kernel or runtime]" for a place without a function. */
const char *wait_place_name(const struct profile *profile, const struct wait_place_key *place);

/* Where the paths to a set of places part. All zeros is empty. */
struct place_forks {
    struct map
        next; /* by the start of a path: the caller that follows plus 1, or that several do */
};

void place_forks_fini(struct place_forks *forks);
/* False when memory runs out. */
bool place_forks_add(struct place_forks *forks, const struct wait_place_key *place);

/* Appends the name of a place of the set, and the callers that tell it from others: "wait < lock".
 */
void place_forks_spell(const struct place_forks *forks, const struct profile *profile,
                       const struct wait_place_key *place, struct buffer *to);

/* The step of the function that waited; 0, the innermost, if the stack is no wait or has none. */
size_t wait_site_step(const struct profile *profile, const struct stack_steps *steps);
