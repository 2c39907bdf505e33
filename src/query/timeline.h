/* The samples as timelines: one for each thread's shown events, and one for each of its others. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct track {
    thread_id thread;
    const struct event *event; /* for the shown events, the first of them */
    const uint32_t *rows;      /* of the samples, in time order */
    size_t row_count;
    uint64_t samples;
};

/* The shown events come first, and within an event the threads are in the order of their ids. */
struct tracks {
    VECTOR(struct track) all;
    size_t busiest; /* among those of the first track's event */
    uint32_t *rows;
};

/* Fills `tracks`, which starts as all zeros. */
bool tracks_init(struct tracks *tracks, const struct profile *profile, struct error *err);
void tracks_fini(struct tracks *tracks);

/* Appends the thread's name, and the event's if it is not a shown one. */
void track_put_name(struct buffer *name, const struct track *track, const struct profile *profile);

/* The weight of a row, or with `by_count` its number of samples. */
static inline int64_t track_value(const struct profile *profile, uint32_t row, bool by_count)
{
    return by_count ? profile_equivalent_count(profile, row) : profile->samples.weight[row];
}
