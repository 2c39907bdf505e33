/* Who calls whom in the shown samples, and at what cost. */
#pragma once

#include "profile/profile.h"
#include "query/cost.h"

struct call {
    function_id caller, callee;
    struct cost cost; /* of the samples that hold the call, each counted once */
    bool inlined;     /* in every sample */
};

/* All zeros before calls_init(). */
struct calls {
    VECTOR(struct call) by_caller;
    struct call *by_callee;
};

bool calls_init(struct calls *calls, const struct profile *profile, struct error *err);
void calls_fini(struct calls *calls);

/* Borrowed from the calls; largest first. */
struct call_list {
    const struct call *items;
    size_t count;
};

struct call_list calls_to(const struct calls *calls, function_id callee);
struct call_list calls_from(const struct calls *calls, function_id caller);
