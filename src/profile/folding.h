/*
 * Folding adds up, while a profile grows, the rows that a question cannot tell apart. The result is
 * a profile like any other, so no query need know of it, and its memory follows the distinct keys.
 *
 * A sum has the time, duration and CPU of one of its rows, drawn in proportion to their samples.
 * Totals are therefore exact, and the total of any stretch of time is right on average. The heap's
 * history is never folded.
 *
 * A sum of like-named threads also has that row's thread. So each thread's rows stay in an order
 * that it really ran in, and the phases of many runs do not interleave into a loop.
 */
#pragma once

#include "profile/detail.h"
#include "profile/profile.h"

/* Timelines and slices are folded only once they have more rows than this. */
enum { MOST_TIMELINE_ROWS = 1 << 20 };

/* The keys of the notes that a timeline may have. */
#define NOTE_COARSE_TIMES "coarse_times"
#define NOTE_JOINED_THREADS "joined_threads"

/* The key of the fact that says how long the slices are that rows have been added up in, in ns.
 * They count from the profile's start, which must not move. */
#define FACT_TIME_GRAIN "time_grain"

/* Set the first two; the rest starts as zeros. */
struct folding {
    enum detail detail;
    struct wall_range range; /* that will be selected: no sum has rows both in and out of it */

    size_t rows;                   /* those before this are folded */
    struct hash_index latest_sums; /* by key: the row */
    uint64_t most_samples;         /* in a timeline's sum; 0 until it needs folding */
    size_t repeats;                /* a timeline's rows that are not the first of their key */
    int64_t grain_ns;              /* of slices; 0 until they need folding */
    bool joins_threads;
};

void folding_fini(struct folding *folding);

/* Folds the rows that have been added since the last call. Failures stick in the profile. */
void folding_update(struct folding *folding, struct profile *profile);

static inline bool folding_has_coarsened(const struct folding *folding)
{
    return folding->most_samples > 1;
}

/* Folds a finished profile, and gives the spare memory back. */
bool profile_fold(struct profile *profile, enum detail detail, struct error *err);
