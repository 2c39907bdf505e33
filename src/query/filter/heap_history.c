#include "query/filter/heap_history.h"

#include "base/map.h"
#include "base/numbers.h"
#include "profile/heap_events.h"

/* A change of the size, or with a `bytes` of 0 the end of a process. */
struct step {
    int64_t time_ns, bytes;
    process_id process;
};

struct settling {
    struct profile *profile;
    const struct heap_question *question;
    struct heap_events events;
    int64_t last_change_ns; /* but for what is handed on */
    VECTOR(struct step) steps;
    int64_t peak_ns;
    VECTOR(struct sample) sums;
    struct map sum_places; /* by the hash of all that tells sums apart */
};

static void settling_fini(struct settling *settling)
{
    vector_fini(&settling->steps);
    vector_fini(&settling->sums);
    map_fini(&settling->sum_places);
}

static process_id process_of(const struct profile *profile, size_t row)
{
    return profile->threads.items[profile->samples.thread[row]].process;
}

static bool runs_at(const struct profile *profile, process_id process, int64_t time_ns)
{
    int64_t end_ns = profile->processes.items[process].end_ns;
    return !end_ns || time_ns < end_ns;
}

static bool find_last_change(struct settling *settling)
{
    const struct samples *samples = &settling->profile->samples;
    settling->last_change_ns = INT64_MIN;
    for (size_t row = samples->rows; row--;)
        if (heap_row_is_change(&settling->events, samples, row) &&
            samples->time_ns[row] > settling->last_change_ns &&
            !heap_labels_of(settling->profile, row).is_handed_on)
            settling->last_change_ns = samples->time_ns[row];
    return settling->last_change_ns != INT64_MIN;
}

/* What the last interval hands on is still live. */
static bool counts(const struct settling *settling, size_t row)
{
    const struct heap_question *question = settling->question;
    const struct samples *samples = &settling->profile->samples;
    return heap_row_is_change(&settling->events, samples, row) &&
           samples->time_ns[row] < question->range.to_ns &&
           samples->time_ns[row] <= settling->last_change_ns &&
           (!question->processes || question->processes[process_of(settling->profile, row)]);
}

static bool counts_bytes(const struct settling *settling, size_t row)
{
    return settling->profile->samples.event[row] == settling->events.ids[INUSE_SPACE] &&
           counts(settling, row);
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static bool list_steps(struct settling *settling)
{
    const struct profile *profile = settling->profile;
    const struct samples *samples = &profile->samples;
    for (size_t row = 0; row < samples->rows; row++) {
        struct step step = {samples->time_ns[row], samples->weight[row], process_of(profile, row)};
        if (counts_bytes(settling, row) && step.bytes &&
            runs_at(profile, step.process, step.time_ns) && !vector_push(&settling->steps, step))
            return false;
    }
    for (process_id id = 1; id < profile->processes.count; id++) {
        int64_t end_ns = profile->processes.items[id].end_ns;
        if (end_ns && end_ns < settling->question->range.to_ns &&
            !vector_push(&settling->steps, (struct step){end_ns, 0, id}))
            return false;
    }
    vector_sort(&settling->steps, compare_steps);
    return true;
}

/* A size replaces an earlier one of its time, and all before the range count as of its start. */
static bool add_size(struct settling *settling, int64_t time_ns, int64_t bytes)
{
    struct profile *profile = settling->profile;
    struct heap_size size = {MAX(time_ns, settling->question->range.from_ns), bytes};
    size_t *count = &profile->heap_sizes.count;
    *count -= *count && profile->heap_sizes.items[*count - 1].time_ns == size.time_ns;
    return vector_push(&profile->heap_sizes, size);
}

static bool follow_size(struct settling *settling)
{
    AUTO_FREE int64_t *held = array_new(settling->profile->processes.count, sizeof *held);
    if (!held || !list_steps(settling))
        return false;
    int64_t total = 0;
    for (size_t i = 0; i < settling->steps.count; i++) {
        struct step step = settling->steps.items[i];
        int64_t change = step.bytes ? step.bytes : multiply_saturating(held[step.process], -1);
        held[step.process] = add_saturating(held[step.process], change);
        total = add_saturating(total, change);
        if (change && !add_size(settling, step.time_ns, total))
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
static bool add_to_sum(struct settling *settling, size_t row, event_id event, int64_t time_ns)
{
    struct profile *profile = settling->profile;
    struct sample change = samples_get(&profile->samples, row);
    struct heap_labels labels = {heap_labels_of(profile, row).period};
    uint64_t key = hash_mix(hash_mix(0, id_pair(change.stack, change.thread)), (uint64_t)time_ns);
    struct map_entry *place =
        map_put(&settling->sum_places, hash_mix(hash_mix(key, event), (uint64_t)labels.period));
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
        if (!vector_push(&settling->sums, empty))
            return false;
        place->number = settling->sums.count;
    }
    struct sample *sum = &settling->sums.items[place->number - 1];
    sum->weight = add_saturating(sum->weight, change.weight);
    sum->count += change.weight < 0 ? -change.count : change.count;
    return true;
}

static bool is_part_of_peak(const struct settling *settling, size_t row)
{
    const struct profile *profile = settling->profile;
    return counts_bytes(settling, row) && profile->samples.time_ns[row] <= settling->peak_ns &&
           runs_at(profile, process_of(profile, row), settling->peak_ns);
}

/* Sets `*stays` if the row is to be kept as it is. */
static bool settle_row(struct settling *settling, size_t row, bool *stays)
{
    const struct samples *samples = &settling->profile->samples;
    event_id peak = settling->events.ids[PEAK_SPACE];
    if (!heap_row_is_change(&settling->events, samples, row)) {
        *stays = samples->event[row] != peak; /* an export's is found anew */
        return true;
    }
    int64_t born_ns = add_saturating(samples->time_ns[row], -samples->duration_ns[row]);
    bool is_in_range = counts(settling, row) && born_ns >= settling->question->range.from_ns;
    *stays = is_in_range && settling->question->keeps_history;
    return (!is_in_range || *stays ||
            add_to_sum(settling, row, samples->event[row], MAX(born_ns, 0))) &&
           (!is_part_of_peak(settling, row) || add_to_sum(settling, row, peak, settling->peak_ns));
}

bool heap_history_settle(struct profile *profile, const struct heap_question *question)
{
    SCOPED(settling) settling = {profile, question, heap_events_find(profile)};
    if (settling.events.ids[PEAK_SPACE] == NO_EVENT || !find_last_change(&settling))
        return true;
    profile->heap_sizes.count = 0;
    if (!follow_size(&settling))
        return false;
    settling.peak_ns = find_peak_ns(profile);
    size_t kept = 0;
    for (size_t row = 0; row < profile->samples.rows; row++) {
        bool stays;
        if (!settle_row(&settling, row, &stays))
            return false;
        if (stays)
            samples_copy_row(&profile->samples, kept++, row);
    }
    profile->samples.rows = kept;
    for (size_t i = 0; i < settling.sums.count; i++)
        if (settling.sums.items[i].weight > 0)
            profile_add_sample(profile, &settling.sums.items[i]);
    return !profile->failure;
}
