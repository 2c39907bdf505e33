/* The stretches of time that a recording leaves out. All zeros has none. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct pauses {
    VECTOR(struct pause_turn) turns; /* in time order */
};

void pauses_fini(struct pauses *pauses);

/* From that time on, up to the next turn. False when memory runs out. */
bool pauses_turn(struct pauses *pauses, int64_t time_ns, bool is_paused);

/* Whether a time is paused, and up to when that stays so. */
bool pauses_at(const struct pauses *pauses, int64_t time_ns, int64_t *until_ns);

/* Keeps what the times from `time_ns` on need. */
void pauses_forget_before(struct pauses *pauses, int64_t time_ns);
