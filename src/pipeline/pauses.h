/* The time ranges in which a recording is paused. All zeros has none. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct pauses {
    VECTOR(struct pause_change) changes; /* in time order */
};

void pauses_fini(struct pauses *pauses);

/* From that time on, up to the next change. False when memory runs out. */
bool pauses_set(struct pauses *pauses, int64_t time_ns, bool is_paused);

/* Whether a time is paused, and up to when that stays so. */
bool pauses_at(const struct pauses *pauses, int64_t time_ns, int64_t *until_ns);

/* Drops the changes that no query from `time_ns` on needs. */
void pauses_forget_before(struct pauses *pauses, int64_t time_ns);
