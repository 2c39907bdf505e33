/* What a question needs of the samples. Reading keeps no more than that: see profile/folding.h. */
#pragma once

#include <stdbool.h>

#include "base/numbers.h"

/* All but the first are sets of bits, and may be combined. */
enum detail {
    DETAIL_SAMPLES = 0, /* every row, as it is */
    DETAIL_SUMS = 1,    /* by stack, event, labels, state and how the walk ended */
    DETAIL_PROCESSES = DETAIL_SUMS | 2,
    DETAIL_THREADS = DETAIL_PROCESSES | 4,
    DETAIL_CPUS = DETAIL_SUMS | 8,
    /* Keeps variances: by the weight of one sample. Waits, wakeups and spans stay single. */
    DETAIL_WEIGHTS = DETAIL_SUMS | 16,
    /* Every row. Of very many, sums of neighbours, and like-named threads may be joined. */
    DETAIL_TIMELINE = DETAIL_SUMS | 32,
    /* Every row. Of very many, sums by slice of time, and by stack only beside DETAIL_SUMS. */
    DETAIL_SLICES = 64,
};

static inline bool detail_has(enum detail detail, enum detail part)
{
    return (detail & part) == part;
}

/* Times since the Unix epoch, up to and not including `to_ns`. All zeros is all time. */
struct wall_range {
    bool is_set;
    int64_t from_ns, to_ns;
};

static inline bool wall_range_is_within(struct wall_range inner, struct wall_range outer)
{
    return !outer.is_set ||
           (inner.is_set && inner.from_ns >= outer.from_ns && inner.to_ns <= outer.to_ns);
}

/* The least that holds both. */
static inline struct wall_range wall_range_join(struct wall_range a, struct wall_range b)
{
    return (struct wall_range){a.is_set && b.is_set, MIN(a.from_ns, b.from_ns),
                               MAX(a.to_ns, b.to_ns)};
}
