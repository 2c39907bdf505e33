/* What a diff compares: one or more runs a side, each a profile of its own. */
#pragma once

#include "query/tally.h"

enum side { BEFORE, AFTER, SIDE_COUNT };

struct diff_run {
    struct profile *profile;
    const char *name;
    enum side side;
    struct tally roots; /* as roots_tally() gives them; needed only to compare by root */
};

/* All zeros is none. */
struct diff_runs {
    VECTOR(struct diff_run) all; /* the old ones first */
    size_t count[SIDE_COUNT];
    struct string_pool names;
};

/* Takes over `profile`, which is finalized, or NULL after a failure. */
bool diff_runs_add(struct diff_runs *runs, enum side side, struct profile *profile,
                   const char *name, struct error *err);
void diff_runs_fini(struct diff_runs *runs);

/* Shows the first run's default event in all, or else another's, unless a selection chose the
 * events. Fails if they cannot be compared. */
bool diff_runs_show_like_events(struct diff_runs *runs, bool are_chosen, struct error *err);

/* Whether every run of one side is known to have begun before any of the other. */
bool diff_runs_are_in_blocks(const struct diff_runs *runs);

/* False if the numbers of samples are a guess: in the run, or in any of the runs. */
bool diff_run_knows_counts(const struct diff_run *run);
bool diff_runs_know_counts(const struct diff_runs *runs);

/* The largest scale of a side's shown events, which every other divides. */
uint64_t diff_runs_scale(const struct diff_runs *runs, enum side side);

static inline const struct diff_run *diff_runs_first(const struct diff_runs *runs, enum side side)
{
    return &runs->all.items[side == BEFORE ? 0 : runs->count[BEFORE]];
}

/* Only then can the variance between runs be measured. */
static inline bool diff_runs_are_several(const struct diff_runs *runs)
{
    return runs->all.count > SIDE_COUNT;
}
