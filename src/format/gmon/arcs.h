/* The arcs of a call graph, from stacks. */
#pragma once

#include "format/gmon/gmon_module.h"
#include "query/tally.h"

/* Of the samples that the histogram holds. A row's key is an address in the caller and one in the
 * callee. A call that comes back through other modules, as through qsort(), is an arc from the
 * module's nearest frame. `arcs` starts as all zeros. */
bool gmon_tally_arcs(struct tally *arcs, const struct gmon_module *chosen,
                     const struct groups *groups, struct error *err);
