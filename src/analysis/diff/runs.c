#include "analysis/diff/runs.h"

#include "base/text.h"
#include "profile/events.h"

bool diff_runs_add(struct diff_runs *runs, enum side side, struct profile *profile,
                   const char *name, struct error *err)
{
    AUTO(profile) *taken = profile;
    string_id id = 0;
    if (!taken)
        return false;
    if (!string_pool_intern(&runs->names, name, strlen(name), &id) ||
        !vector_reserve(&runs->all, runs->all.count + 1))
        return fail_memory(err);
    runs->all.items[runs->all.count++] =
        (struct diff_run){TAKE(taken), string_pool_text(&runs->names, id), side};
    runs->count[side]++;
    return true;
}

void diff_runs_fini(struct diff_runs *runs)
{
    for (size_t i = 0; i < runs->all.count; i++) {
        profile_free(runs->all.items[i].profile);
        tally_fini(&runs->all.items[i].roots);
    }
    vector_fini(&runs->all);
    string_pool_fini(&runs->names);
}

/* Folded stacks do not say what they measure. */
static bool is_nameless(const struct profile *profile)
{
    return text_equal(profile_text(profile, profile_shown_event(profile)->name), "samples");
}

static bool show_like_events(const struct diff_run *first, const struct diff_run *other,
                             bool are_chosen, bool other_may_lead, struct error *err)
{
    struct profile *a = first->profile, *b = other->profile;
    bool found = false;
    if (!are_chosen && (!events_show_shared(a, b, &found, err) ||
                        (!found && other_may_lead && !events_show_shared(b, a, &found, err))))
        return false;
    bool one_unit = text_equal(profile_text(a, profile_shown_event(a)->unit),
                               profile_text(b, profile_shown_event(b)->unit));
    return (one_unit && (found || are_chosen || is_nameless(a) || is_nameless(b))) ||
           events_refuse(a, first->name, b, other->name,
                         "which cannot be compared; pick like events with --event, or export both "
                         "as folded stacks with --count",
                         err);
}

/* The first round settles what the first run shows, and in the second all the others follow it. */
bool diff_runs_show_like_events(struct diff_runs *runs, bool are_chosen, struct error *err)
{
    for (int round = 0; round < 2; round++)
        for (size_t i = 1; i < runs->all.count; i++)
            if (!show_like_events(runs->all.items, &runs->all.items[i], are_chosen, !round, err))
                return false;
    return true;
}

bool diff_runs_are_in_blocks(const struct diff_runs *runs)
{
    int64_t first_ns[] = {INT64_MAX, INT64_MAX}, last_ns[SIDE_COUNT] = {0};
    for (size_t i = 0; i < runs->all.count; i++) {
        const struct diff_run *run = &runs->all.items[i];
        first_ns[run->side] = MIN(first_ns[run->side], run->profile->wall_start_ns);
        last_ns[run->side] = MAX(last_ns[run->side], run->profile->wall_start_ns);
    }
    return first_ns[BEFORE] && first_ns[AFTER] &&
           (last_ns[BEFORE] < first_ns[AFTER] || last_ns[AFTER] < first_ns[BEFORE]);
}

bool diff_run_knows_counts(const struct diff_run *run)
{
    return !profile_property(run->profile, PROPERTY_NOTE, NOTE_SAMPLE_COUNTS);
}

bool diff_runs_know_counts(const struct diff_runs *runs)
{
    for (size_t i = 0; i < runs->all.count; i++)
        if (!diff_run_knows_counts(&runs->all.items[i]))
            return false;
    return true;
}

uint64_t diff_runs_scale(const struct diff_runs *runs, enum side side)
{
    const struct diff_run *first = diff_runs_first(runs, side);
    uint64_t scale = 1;
    for (size_t i = 0; i < runs->count[side]; i++)
        scale = MAX(scale, profile_shown_event(first[i].profile)->scale);
    return scale;
}
