#include "profile/folding.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "profile/heap_events.h"
#include "profile/latency.h"

/* However many keys a timeline has, it may have this many rows beyond one for each. */
enum { MOST_REPEATS = MOST_TIMELINE_ROWS / 4 };
/* With more keys, it joins like-named threads, unless the question is about single ones. */
enum { MOST_KEYS = MOST_TIMELINE_ROWS / 4 };

/* Where a row lies relative to the time range. */
enum side { SIDE_BEFORE, SIDE_INSIDE, SIDE_AFTER, SIDE_ACROSS };

/* One pass over the new rows. */
struct pass {
    struct folding *folding;
    struct profile *profile;
    struct samples *samples;
    enum detail detail;
    struct wall_range range; /* since the profile's start */
    struct heap_events heap;
    event_id wakeups;
};

/* What the rows of one sum have in common, packed into words that stay in registers. */
struct key {
    uint64_t owner_and_stack;
    uint64_t labels_and_flags;
    uint64_t extra; /* a hash of the CPU, the weight, the process's name and the slice, as needed */
};

void folding_fini(struct folding *folding)
{
    hash_index_fini(&folding->latest_sums);
}

static bool is_timeline(const struct folding *folding)
{
    return detail_has(folding->detail, DETAIL_TIMELINE);
}

static inline enum side side_of(const struct pass *pass, size_t row)
{
    if (!pass->range.is_set)
        return SIDE_INSIDE;
    int64_t start_ns = pass->samples->time_ns[row];
    int64_t end_ns = add_saturating(start_ns, MAX(samples_duration_ns(pass->samples, row), 1));
    if (start_ns >= pass->range.to_ns)
        return SIDE_AFTER;
    if (end_ns <= pass->range.from_ns)
        return SIDE_BEFORE;
    return start_ns >= pass->range.from_ns && end_ns <= pass->range.to_ns ? SIDE_INSIDE
                                                                          : SIDE_ACROSS;
}

static inline uint32_t owner_of(const struct pass *pass, size_t row)
{
    thread_id thread = pass->samples->thread[row];
    if (pass->folding->joins_threads)
        return profile_thread_name(pass->profile, thread);
    if (detail_has(pass->detail, DETAIL_THREADS))
        return thread;
    return detail_has(pass->detail, DETAIL_PROCESSES) ? pass->profile->threads.items[thread].process
                                                      : 0;
}

static inline string_id process_name_of(const struct pass *pass, size_t row)
{
    return pass->profile->processes.items[profile_sample_process(pass->profile, row)].name;
}

/* Rows outside the range will be dropped, so few sums do for them. */
static inline __attribute__((always_inline)) struct key key_of(const struct pass *pass, size_t row)
{
    const struct samples *samples = pass->samples;
    uint32_t count = samples->count[row];
    enum side side = side_of(pass, row);
    uint8_t status;
    memcpy(&status, &samples->status[row], sizeof status);
    uint32_t flags = (uint32_t)samples->event[row] << 16 | (uint32_t)status << 8 | side << 2 |
                     (samples_duration_ns(samples, row) > 0) << 1 | (count > 0);
    if (side != SIDE_INSIDE)
        return (struct key){.labels_and_flags = flags};
    uint64_t extra = detail_has(pass->detail, DETAIL_CPUS) ? samples->cpu[row] : 0;
    if (detail_has(pass->detail, DETAIL_WEIGHTS) && count)
        extra = hash_mix(extra, (uint64_t)(samples->weight[row] / count));
    if (pass->folding->joins_threads)
        extra = hash_mix(extra, process_name_of(pass, row));
    if (pass->folding->grain_ns)
        extra = hash_mix(extra, (uint64_t)(samples->time_ns[row] / pass->folding->grain_ns));
    return (struct key){
        id_pair(owner_of(pass, row), pass->detail & DETAIL_SUMS ? samples->stack[row] : 0),
        id_pair(samples_labels(samples, row), flags), extra};
}

static inline bool has_key(const struct pass *pass, size_t row, struct key key)
{
    struct key own = key_of(pass, row);
    return own.owner_and_stack == key.owner_and_stack &&
           own.labels_and_flags == key.labels_and_flags && own.extra == key.extra;
}

static inline uint64_t samples_in(const struct pass *pass, size_t row)
{
    return (uint64_t)MAX(profile_equivalent_count(pass->profile, row), 1);
}

/* Reservoir sampling. The draw depends on the rows alone, so a sum is the same every time. */
static inline void draw_row(const struct pass *pass, size_t sum, size_t row, uint64_t row_size,
                            uint64_t size)
{
    struct samples *samples = pass->samples;
    uint64_t draw = hash_mix(hash_mix(0, (uint64_t)samples->time_ns[row]), size);
    if ((uint64_t)((__uint128_t)draw * size >> 64) >= row_size)
        return;
    samples->time_ns[sum] = samples->time_ns[row];
    samples->cpu[sum] = samples->cpu[row];
    if (pass->folding->joins_threads)
        samples->thread[sum] = samples->thread[row];
    if (samples->duration_ns)
        samples->duration_ns[sum] = samples->duration_ns[row];
}

/* False if the sum has no room for the row. */
static inline bool add_to_sum(const struct pass *pass, size_t sum, size_t row)
{
    struct samples *samples = pass->samples;
    uint64_t row_size = samples_in(pass, row), size = samples_in(pass, sum) + row_size;
    uint64_t most = pass->folding->most_samples;
    int64_t weight;
    if (size > UINT32_MAX || (most && size > most && side_of(pass, row) == SIDE_INSIDE) ||
        __builtin_add_overflow(samples->weight[sum], samples->weight[row], &weight))
        return false;
    samples->weight[sum] = weight;
    samples->count[sum] += samples->count[row];
    draw_row(pass, sum, row, row_size, size);
    return true;
}

static bool crosses_slices(const struct pass *pass, size_t row)
{
    int64_t grain_ns = pass->folding->grain_ns, start_ns = pass->samples->time_ns[row];
    return grain_ns && (start_ns < 0 ||
                        samples_duration_ns(pass->samples, row) > grain_ns - start_ns % grain_ns);
}

static inline bool stays_single(const struct pass *pass, size_t row)
{
    bool keeps_waits = detail_has(pass->detail, DETAIL_WEIGHTS);
    if (samples_duration_ns(pass->samples, row) <= 0)
        return keeps_waits && pass->samples->event[row] == pass->wakeups;
    return keeps_waits || side_of(pass, row) == SIDE_ACROSS || crosses_slices(pass, row) ||
           heap_row_is_change(&pass->heap, pass->samples, row);
}

/* Adds a row to the latest sum of its key. False if the row has to stay, as the next such sum. */
static inline bool fold_row(const struct pass *pass, size_t row)
{
    struct folding *folding = pass->folding;
    if (stays_single(pass, row))
        return false;
    struct hash_index *latest_sums = &folding->latest_sums;
    const struct key key = key_of(pass, row);
    uint64_t hash = hash_mix(hash_mix(key.extra, key.owner_and_stack), key.labels_and_flags);
    for (struct hash_probe probe = hash_probe(latest_sums, hash); hash_probe_next(&probe);) {
        if (!has_key(pass, probe.id, key))
            continue;
        if (add_to_sum(pass, probe.id, row))
            return true;
        latest_sums->slots[(probe.position - 1) & latest_sums->mask].id = (uint32_t)folding->rows;
        folding->repeats++;
        return false;
    }
    if (!hash_index_add(latest_sums, hash, (uint32_t)folding->rows))
        pass->profile->failure = PROFILE_NO_MEMORY;
    return false;
}

static struct wall_range range_since_start(const struct folding *folding,
                                           const struct profile *profile)
{
    int64_t back_ns = multiply_saturating(profile->wall_start_ns, -1);
    return (struct wall_range){folding->range.is_set,
                               add_saturating(folding->range.from_ns, back_ns),
                               add_saturating(folding->range.to_ns, back_ns)};
}

static void fold_new_rows(struct folding *folding, struct profile *profile)
{
    const struct pass pass = {
        .folding = folding,
        .profile = profile,
        .samples = &profile->samples,
        .detail = folding->detail | (is_timeline(folding) ? DETAIL_THREADS : 0),
        .range = range_since_start(folding, profile),
        .heap = heap_events_find(profile),
        .wakeups = profile_find_event(profile, EVENT_WAKEUPS),
    };
    for (size_t row = folding->rows; row < profile->samples.rows; row++)
        if (!fold_row(&pass, row))
            samples_copy_row(&profile->samples, folding->rows++, row);
    profile->samples.rows = folding->rows;
}

static void refold(struct folding *folding, struct profile *profile)
{
    hash_index_fini(&folding->latest_sums);
    folding->rows = folding->repeats = 0;
    fold_new_rows(folding, profile);
}

static bool has_too_many_keys(const struct folding *folding, const struct profile *profile)
{
    bool is_long = folding_has_coarsened(folding) || profile->samples.rows > MOST_TIMELINE_ROWS;
    return is_long && folding->latest_sums.count > MOST_KEYS && !folding->joins_threads &&
           !detail_has(folding->detail, DETAIL_PROCESSES);
}

static bool has_too_many_rows(const struct folding *folding, const struct profile *profile)
{
    return profile->samples.rows > MOST_TIMELINE_ROWS && folding->most_samples < UINT32_MAX &&
           (!folding->most_samples || folding->repeats > MOST_REPEATS);
}

/* One step towards a smaller timeline. False if none is needed. */
static bool coarsen(struct folding *folding, struct profile *profile)
{
    if (has_too_many_keys(folding, profile))
        folding->joins_threads = true;
    else if (has_too_many_rows(folding, profile))
        folding->most_samples = MAX(2 * folding->most_samples, 1);
    else
        return false;
    if (folding->joins_threads)
        profile_set_property(profile, PROPERTY_NOTE, NOTE_JOINED_THREADS,
                             "threads of one name count as one, since there is so much; to keep "
                             "them apart, choose some with --process or --thread");
    if (folding_has_coarsened(folding) && profile->has_times)
        profile_set_property(profile, PROPERTY_NOTE, NOTE_COARSE_TIMES,
                             "times are coarse, since there is so much: totals are exact, but the "
                             "cost of a part of the time is an estimate, and so are the lengths "
                             "and wakers of waits and spans; for exact ones, give --from and --to");
    refold(folding, profile);
    return !profile->failure;
}

/* A round length that divides all longer round ones, and goes thirty times into the range. */
static void choose_grain(struct folding *folding, struct profile *profile)
{
    static const int64_t GRAINS_MS[] = {1, 10, 100, 1000, 10000, 60000, 600000, 3600000};
    struct wall_range range = range_since_start(folding, profile);
    int64_t length_ns = range.is_set ? add_saturating(MIN(range.to_ns, profile->duration_ns),
                                                      -MAX(range.from_ns, 0))
                                     : profile->duration_ns;
    size_t last = COUNT_OF(GRAINS_MS) - 1;
    while (last && 30 * GRAINS_MS[last] * NS_PER_MS > length_ns)
        last--;
    folding->grain_ns = GRAINS_MS[last] * NS_PER_MS;
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, folding->grain_ns);
    profile_set_property(profile, PROPERTY_FACT, FACT_TIME_GRAIN, text);
}

static void update_timeline(struct folding *folding, struct profile *profile)
{
    if (folding->most_samples)
        fold_new_rows(folding, profile);
    while (coarsen(folding, profile))
        continue;
}

static void update_slices(struct folding *folding, struct profile *profile)
{
    if (!folding->grain_ns && profile->samples.rows > MOST_TIMELINE_ROWS)
        choose_grain(folding, profile);
    if (folding->grain_ns)
        fold_new_rows(folding, profile);
}

void folding_update(struct folding *folding, struct profile *profile)
{
    if (folding->detail == DETAIL_SAMPLES || profile->failure)
        return;
    if (is_timeline(folding))
        update_timeline(folding, profile);
    else if (detail_has(folding->detail, DETAIL_SLICES))
        update_slices(folding, profile);
    else
        fold_new_rows(folding, profile);
}

bool profile_fold(struct profile *profile, enum detail detail, struct error *err)
{
    SCOPED(folding) folding = {detail};
    folding_update(&folding, profile);
    samples_truncate(&profile->samples, profile->samples.rows);
    return profile_check(profile, err);
}
