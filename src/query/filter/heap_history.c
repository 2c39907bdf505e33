#include "query/filter/heap_history.h"

#include "base/map.h"
#include "base/numbers.h"
#include "profile/heap_events.h"

/* A change of the size, or with a `bytes` of 0 the end of a process. */
struct step {
    int64_t time_ns, bytes;
    process_id process;
};

struct history {
    struct profile *profile;
    const struct heap_query *query;
    struct heap_events events;
    int64_t last_change_ns; /* not counting the rows that carry blocks to the next interval */
    VECTOR(struct step) steps;
    int64_t peak_ns;
    VECTOR(struct sample) sums;
    struct map sum_places; /* by the hash of all that tells sums apart */
};

static void history_fini(struct history *history)
{
    vector_fini(&history->steps);
    vector_fini(&history->sums);
    map_fini(&history->sum_places);
}

static bool runs_at(const struct profile *profile, process_id process, int64_t time_ns)
{
    int64_t end_ns = profile->processes.items[process].end_ns;
    return !end_ns || time_ns < end_ns;
}

static bool find_last_change(struct history *history)
{
    const struct samples *samples = &history->profile->samples;
    history->last_change_ns = INT64_MIN;
    for (size_t row = samples->rows; row--;)
        if (heap_row_is_change(&history->events, samples, row) &&
            samples->time_ns[row] > history->last_change_ns &&
            !heap_labels_of(history->profile, row).is_handed_on)
            history->last_change_ns = samples->time_ns[row];
    return history->last_change_ns != INT64_MIN;
}

/* The frees that end the last interval, which the next one would undo, are not selected. */
static bool is_selected(const struct history *history, size_t row)
{
    const struct heap_query *query = history->query;
    const struct samples *samples = &history->profile->samples;
    return heap_row_is_change(&history->events, samples, row) &&
           samples->time_ns[row] < query->range.to_ns &&
           samples->time_ns[row] <= history->last_change_ns &&
           (!query->processes || query->processes[profile_sample_process(history->profile, row)]);
}

static bool is_selected_bytes(const struct history *history, size_t row)
{
    return history->profile->samples.event[row] == history->events.ids[INUSE_SPACE] &&
           is_selected(history, row);
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static bool list_steps(struct history *history)
{
    const struct profile *profile = history->profile;
    const struct samples *samples = &profile->samples;
    for (size_t row = 0; row < samples->rows; row++) {
        struct step step = {samples->time_ns[row], samples->weight[row],
                            profile_sample_process(profile, row)};
        if (is_selected_bytes(history, row) && step.bytes &&
            runs_at(profile, step.process, step.time_ns) && !vector_push(&history->steps, step))
            return false;
    }
    for (process_id id = 1; id < profile->processes.count; id++) {
        int64_t end_ns = profile->processes.items[id].end_ns;
        if (end_ns && end_ns < history->query->range.to_ns &&
            !vector_push(&history->steps, (struct step){end_ns, 0, id}))
            return false;
    }
    vector_sort(&history->steps, compare_steps);
    return true;
}

/* A size replaces an earlier one of its time, and all before the range count as of its start. */
static bool add_size(struct history *history, int64_t time_ns, int64_t bytes)
{
    struct profile *profile = history->profile;
    struct heap_size size = {MAX(time_ns, history->query->range.from_ns), bytes};
    size_t *count = &profile->heap_sizes.count;
    *count -= *count && profile->heap_sizes.items[*count - 1].time_ns == size.time_ns;
    return vector_push(&profile->heap_sizes, size);
}

static bool compute_heap_sizes(struct history *history)
{
    AUTO_FREE int64_t *held = array_new(history->profile->processes.count, sizeof *held);
    if (!held || !list_steps(history))
        return false;
    int64_t total = 0;
    for (size_t i = 0; i < history->steps.count; i++) {
        struct step step = history->steps.items[i];
        int64_t change = step.bytes ? step.bytes : multiply_saturating(held[step.process], -1);
        held[step.process] = add_saturating(held[step.process], change);
        total = add_saturating(total, change);
        if (change && !add_size(history, step.time_ns, total))
            return false;
    }
    return true;
}

static int64_t find_peak_ns(const struct profile *profile)
{
    struct heap_size peak = {INT64_MIN, 0};
    for (size_t i = 0; i < profile->heap_sizes.count; i++)
        if (profile->heap_sizes.items[i].bytes > peak.bytes)
            peak = profile->heap_sizes.items[i];
    return peak.time_ns;
}

/* Adds a change to the sum that has its stack, thread and period, and this event and time. */
static bool add_to_sum(struct history *history, size_t row, event_id event, int64_t time_ns)
{
    struct profile *profile = history->profile;
    struct sample change = samples_get(&profile->samples, row);
    struct heap_labels labels = {heap_labels_of(profile, row).period};
    uint64_t key = hash_mix(hash_mix(0, id_pair(change.stack, change.thread)), (uint64_t)time_ns);
    struct map_entry *place =
        map_put(&history->sum_places, hash_mix(hash_mix(key, event), (uint64_t)labels.period));
    if (!place)
        return false;
    if (!place->number) {
        const struct sample empty = {time_ns,
                                     .stack = change.stack,
                                     .thread = change.thread,
                                     .labels = heap_labels_intern(profile, labels),
                                     .event = event,
                                     .cpu = CPU_UNKNOWN,
                                     .end = change.end,
                                     .guessed = change.guessed};
        if (!vector_push(&history->sums, empty))
            return false;
        place->number = history->sums.count;
    }
    struct sample *sum = &history->sums.items[place->number - 1];
    sum->weight = add_saturating(sum->weight, change.weight);
    sum->count += change.weight < 0 ? -change.count : change.count;
    return true;
}

static bool is_part_of_peak(const struct history *history, size_t row)
{
    const struct profile *profile = history->profile;
    return is_selected_bytes(history, row) && profile->samples.time_ns[row] <= history->peak_ns &&
           runs_at(profile, profile_sample_process(profile, row), history->peak_ns);
}

/* Sets `*stays` if the row is to be kept as it is. */
static bool resolve_row(struct history *history, size_t row, bool *stays)
{
    const struct samples *samples = &history->profile->samples;
    event_id peak = history->events.ids[PEAK_SPACE];
    if (!heap_row_is_change(&history->events, samples, row)) {
        *stays = samples->event[row] != peak; /* a peak in the input is computed again */
        return true;
    }
    int64_t born_ns = add_saturating(samples->time_ns[row], -samples->duration_ns[row]);
    bool is_in_range = is_selected(history, row) && born_ns >= history->query->range.from_ns;
    *stays = is_in_range && history->query->keeps_history;
    return (!is_in_range || *stays ||
            add_to_sum(history, row, samples->event[row], MAX(born_ns, 0))) &&
           (!is_part_of_peak(history, row) || add_to_sum(history, row, peak, history->peak_ns));
}

bool heap_history_resolve(struct profile *profile, const struct heap_query *query)
{
    SCOPED(history) history = {profile, query, heap_events_find(profile)};
    if (history.events.ids[PEAK_SPACE] == NO_EVENT || !find_last_change(&history))
        return true;
    profile->heap_sizes.count = 0;
    if (!compute_heap_sizes(&history))
        return false;
    history.peak_ns = find_peak_ns(profile);
    size_t kept = 0;
    for (size_t row = 0; row < profile->samples.rows; row++) {
        bool stays;
        if (!resolve_row(&history, row, &stays))
            return false;
        if (stays)
            samples_copy_row(&profile->samples, kept++, row);
    }
    profile->samples.rows = kept;
    for (size_t i = 0; i < history.sums.count; i++)
        if (history.sums.items[i].weight > 0)
            profile_add_sample(profile, &history.sums.items[i]);
    return !profile->failure;
}
