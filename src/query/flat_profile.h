/* The flat profile: self and total cost of the shown samples, by function or by something coarser
 * or finer. Each of these fills a tally that starts as all zeros, with the rows that have a cost.
 */
#pragma once

#include "query/tally.h"

/* A row's `id` is a function_id, process_id or thread_id; for the others, one of the row's frames.
 * A pseudo-frame has a row of its own under every key of frames. */
enum flat_key { FLAT_FUNCTION, FLAT_MODULE, FLAT_FILE, FLAT_LINE, FLAT_PROCESS, FLAT_THREAD };

bool flat_profile(struct tally *tally, const struct profile *profile, enum flat_key key,
                  struct error *err);

/* By process or by thread, with one row for those of one name. It has the lowest of their ids. */
bool flat_profile_of_names(struct tally *tally, const struct profile *profile, enum flat_key key,
                           struct error *err);

/* By function, but functions count together by `class_of`, and a row's id is their class. */
bool flat_profile_of_classes(struct tally *tally, const struct profile *profile,
                             const uint32_t *class_of, struct error *err);

/* One function's row, and the cost of all shown samples. */
bool flat_profile_row(struct tally_row *row, struct cost *whole, const struct profile *profile,
                      function_id function, struct error *err);
