#include "profile/folding.h"

#include "base/numbers.h"
#include "profile/heap_events.h"

/* However many keys a timeline has, it may have this many rows beyond one for each. */
enum { MOST_REPEATS = MOST_TIMELINE_ROWS / 4 };
/* With more keys, it joins like-named threads, unless the question is about single ones. */
enum { MOST_KEYS = MOST_TIMELINE_ROWS / 4 };

enum side { SIDE_BEFORE, SIDE_INSIDE, SIDE_AFTER, SIDE_ACROSS };

/* One pass over the new rows. */
struct pass {
    struct folding *folding;
    struct profile *profile;
    struct samples *samples;
    enum detail detail;
    struct wall_range range; /* since the profile's start */
    struct heap_events heap;
};

/* As words, which stay in registers. */
struct key {
    uint64_t place, kind, each;
};

void folding_fini(struct folding *folding)
{
    hash_index_fini(&folding->open);
    namesakes_fini(&folding->namesakes);
}

static bool is_timeline(const struct folding *folding)
{
    return detail_has(folding->detail, DETAIL_TIMELINE);
}

static inline int64_t duration_of(const struct samples *samples, size_t row)
{
    return samples->duration_ns ? samples->duration_ns[row] : 0;
}

static inline enum side side_of(const struct pass *pass, size_t row)
{
    if (!pass->range.is_set)
        return SIDE_INSIDE;
    int64_t start_ns = pass->samples->time_ns[row];
    int64_t end_ns = add_saturating(start_ns, MAX(duration_of(pass->samples, row), 1));
    if (start_ns >= pass->range.to_ns)
        return SIDE_AFTER;
    if (end_ns <= pass->range.from_ns)
        return SIDE_BEFORE;
    return start_ns >= pass->range.from_ns && end_ns <= pass->range.to_ns ? SIDE_INSIDE
                                                                          : SIDE_ACROSS;
}

static inline __attribute__((always_inline)) struct key key_of(const struct pass *pass, size_t row)
{
    const struct samples *samples = pass->samples;
    thread_id thread = samples->thread[row];
    uint32_t count = samples->count[row];
    uint8_t status;
    memcpy(&status, &samples->status[row], sizeof status);
    uint32_t owner = detail_has(pass->detail, DETAIL_THREADS) ? thread
                     : detail_has(pass->detail, DETAIL_PROCESSES)
                         ? pass->profile->threads.items[thread].process
                         : 0;
    uint32_t traits = (uint32_t)samples->event[row] << 16 | (uint32_t)status << 8 |
                      side_of(pass, row) << 2 | (duration_of(samples, row) > 0) << 1 | (count > 0);
    uint64_t each = detail_has(pass->detail, DETAIL_CPUS) ? samples->cpu[row] : 0;
    if (detail_has(pass->detail, DETAIL_WEIGHTS) && count)
        each = hash_mix(each, (uint64_t)(samples->weight[row] / count));
    return (struct key){id_pair(owner, samples->stack[row]),
                        id_pair(samples_labels(samples, row), traits), each};
}

static inline bool has_key(const struct pass *pass, size_t row, struct key key)
{
    struct key own = key_of(pass, row);
    return own.place == key.place && own.kind == key.kind && own.each == key.each;
}

static inline uint64_t size_of(const struct pass *pass, size_t row)
{
    return (uint64_t)MAX(profile_equivalent_count(pass->profile, row), 1);
}

/* Reservoir sampling. The draw depends on the rows alone, so a sum is the same every time. */
static inline void draw_time(struct samples *samples, size_t sum, size_t row, uint64_t row_size,
                             uint64_t size)
{
    uint64_t draw = hash_mix(hash_mix(0, (uint64_t)samples->time_ns[row]), size);
    if ((uint64_t)((__uint128_t)draw * size >> 64) >= row_size)
        return;
    samples->time_ns[sum] = samples->time_ns[row];
    samples->cpu[sum] = samples->cpu[row];
    if (samples->duration_ns)
        samples->duration_ns[sum] = samples->duration_ns[row];
}

/* False if the sum has no room for the row. */
static inline bool add_to_sum(const struct pass *pass, size_t sum, size_t row)
{
    struct samples *samples = pass->samples;
    uint64_t row_size = size_of(pass, row), size = size_of(pass, sum) + row_size;
    uint64_t most = pass->folding->most_samples;
    int64_t weight;
    if (size > UINT32_MAX || (most && size > most && side_of(pass, row) == SIDE_INSIDE) ||
        __builtin_add_overflow(samples->weight[sum], samples->weight[row], &weight))
        return false;
    samples->weight[sum] = weight;
    samples->count[sum] += samples->count[row];
    draw_time(samples, sum, row, row_size, size);
    return true;
}

static inline bool stays_single(const struct pass *pass, size_t row)
{
    return duration_of(pass->samples, row) > 0 &&
           (detail_has(pass->detail, DETAIL_WEIGHTS) || side_of(pass, row) == SIDE_ACROSS ||
            heap_row_is_change(&pass->heap, pass->samples, row));
}

/* False if the row stays. It then is its key's latest, under the number that it will have. */
static inline bool absorb(const struct pass *pass, size_t row)
{
    struct folding *folding = pass->folding;
    if (stays_single(pass, row))
        return false;
    thread_id *thread = &pass->samples->thread[row];
    if (folding->joins_threads)
        *thread = namesakes_join(&folding->namesakes, pass->profile, *thread);
    struct hash_index *open = &folding->open;
    const struct key key = key_of(pass, row);
    uint64_t hash = hash_mix(hash_mix(key.each, key.place), key.kind);
    for (struct hash_probe probe = hash_probe(open, hash); hash_probe_next(&probe);) {
        if (!has_key(pass, probe.id, key))
            continue;
        if (add_to_sum(pass, probe.id, row))
            return true;
        open->slots[(probe.position - 1) & open->mask].id = (uint32_t)folding->rows;
        folding->repeats++;
        return false;
    }
    if (!hash_index_add(open, hash, (uint32_t)folding->rows))
        pass->profile->failure = PROFILE_NO_MEMORY;
    return false;
}

static void fold_new_rows(struct folding *folding, struct profile *profile)
{
    int64_t back_ns = multiply_saturating(profile->wall_start_ns, -1);
    const struct pass pass = {
        .folding = folding,
        .profile = profile,
        .samples = &profile->samples,
        .detail = folding->detail | (is_timeline(folding) ? DETAIL_THREADS : 0),
        .range = {folding->range.is_set, add_saturating(folding->range.from_ns, back_ns),
                  add_saturating(folding->range.to_ns, back_ns)},
        .heap = heap_events_find(profile),
    };
    for (size_t row = folding->rows; row < profile->samples.rows; row++)
        if (!absorb(&pass, row))
            samples_copy_row(&profile->samples, folding->rows++, row);
    profile->samples.rows = folding->rows;
}

static void start_again(struct folding *folding, struct profile *profile)
{
    hash_index_fini(&folding->open);
    folding->rows = folding->repeats = 0;
    fold_new_rows(folding, profile);
}

static bool has_too_many_keys(const struct folding *folding)
{
    return folding->open.count > MOST_KEYS && !folding->joins_threads &&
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
    if (has_too_many_keys(folding))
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
                             "cost of a part of the time is an estimate; for an exact one, give "
                             "--from and --to");
    start_again(folding, profile);
    return !profile->failure;
}

void folding_update(struct folding *folding, struct profile *profile)
{
    if (folding->detail == DETAIL_SAMPLES || profile->failure)
        return;
    if (!is_timeline(folding) || folding->most_samples)
        fold_new_rows(folding, profile);
    while (is_timeline(folding) && coarsen(folding, profile))
        continue;
}

bool profile_fold(struct profile *profile, enum detail detail, struct error *err)
{
    SCOPED(folding) folding = {detail};
    folding_update(&folding, profile);
    samples_truncate(&profile->samples, profile->samples.rows);
    return profile_check(profile, err);
}
