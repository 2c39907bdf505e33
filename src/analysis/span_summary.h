/* The count and latency of each span. */
#pragma once

#include "profile/profile.h"

struct span_row {
    function_id name;
    uint64_t count;      /* of all that began */
    uint64_t unfinished; /* of those; the figures below leave them out */
    int64_t weight, p50_ns, p99_ns, max_ns;
};

struct single_span {
    function_id name;
    bool is_unfinished;
    struct sample sample;
};

struct span_summary {
    VECTOR(struct span_row) rows;       /* largest first */
    VECTOR(struct single_span) singles; /* longest first */
};

/* `summary` starts as all zeros. */
bool span_summary_init(struct span_summary *summary, const struct profile *profile,
                       struct error *err);
void span_summary_fini(struct span_summary *summary);
