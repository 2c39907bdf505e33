/* The arcs of a call graph, from stacks. */
#pragma once

#include "base/hash.h"
#include "format/gmon/subject.h"

struct gmon_arc {
    uint64_t caller, callee; /* an address in each */
    uint64_t samples;        /* whose stacks hold the call, once or more */
    size_t last_sum;         /* one more than the row of the sums that last counted it */
};

/* All zeros is empty. */
struct gmon_arcs {
    VECTOR(struct gmon_arc) rows;
    struct hash_index index;
};

/* Of the samples that the histogram holds. A call that comes back through other modules, as through
 * qsort(), is an arc from the subject's nearest frame. */
bool gmon_arcs_init(struct gmon_arcs *arcs, const struct gmon_subject *subject,
                    const struct stack_sums *sums, struct error *err);
void gmon_arcs_fini(struct gmon_arcs *arcs);
