/* The part of a selection that goes by labels and latency: --where, --span and --slower-than. */
#pragma once

#include "query/filter/select.h"
#include "query/single_waits.h"

/* All zeros keeps every row. */
struct label_filter {
    const struct profile *profile;
    bool *sets; /* by label_id: whether that set passes; NULL for all */
    int64_t slower_than_ns;
    bool goes_by_spans;
    VECTOR(struct slow_span) spans; /* in order, and none inside another */
    struct single_waits waits;
    bool matches_nothing; /* a warning has said so */
};

/* Call it before any row is dropped or clipped. */
bool label_filter_init(struct label_filter *filter, const struct profile *profile,
                       const struct selection *selection, const struct monitor *monitor,
                       struct error *err);
void label_filter_fini(struct label_filter *filter);

bool label_filter_keeps(const struct label_filter *filter, size_t row);
