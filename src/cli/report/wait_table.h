/* The functions that waited, since by self cost all waiting belongs to the two states. */
#pragma once

#include "cli/print_costs.h"

/* Neither writes anything for a profile without waits. `limit` is as for figures_row_limit(). */
bool wait_table_print(struct output *out, const struct profile *profile, struct cost whole,
                      uint64_t limit, struct error *err);
/* The member "waits". */
bool wait_table_json(struct json *json, const struct profile *profile, uint64_t limit,
                     struct error *err);
