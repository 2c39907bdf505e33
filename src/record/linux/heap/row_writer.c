#include "record/linux/heap/row_writer.h"

#include <string.h>

#include "base/numbers.h"
#include "profile/merge.h"

#define SHORTEST_SLICE_NS NS_PER_MS
#define LONGEST_SLICE_NS (100 * NS_PER_MS)

/* Times are rounded down to a power of ten that is at most this part of how long it has been: for a
 * slice since the interval began, and for a cohort that is handed on since its birth. */
enum { SLICE_PRECISION = 100, BIRTH_PRECISION = 20 };

struct cohort_key {
    stack_id stack;
    thread_id thread;
    int64_t period, born_ns;
};

struct cohort {
    struct cohort_key key;
    struct task task;
    uint8_t end; /* enum walk_end */
    bool guessed, is_dirty;
    struct holding live, written;
    struct holding at_peak; /* if it has changed since the peak numbered `peaks` */
    uint64_t peaks;
    struct holding allocated, temporary; /* since the last flush */

    size_t users; /* samples, the dirty list, and cohorts that were merged into it */
    struct cohort *merged_into;
    struct cohort *next_in_bucket;
    struct cohort *next, **link; /* the list of all that are not merged */
};

static void add_holding(struct holding *sum, struct holding more, int64_t sign)
{
    sum->bytes = add_saturating(sum->bytes, sign * more.bytes);
    sum->objects = add_saturating(sum->objects, sign * more.objects);
    sum->samples += sign * more.samples;
}

static void unlink_cohort(struct cohort *cohort)
{
    if ((*cohort->link = cohort->next))
        cohort->next->link = cohort->link;
}

static void unref(struct cohort *cohort, int64_t users)
{
    while (cohort && !(cohort->users -= (size_t)users)) {
        struct cohort *merged_into = cohort->merged_into;
        if (!merged_into)
            unlink_cohort(cohort);
        free(cohort);
        cohort = merged_into;
        users = 1;
    }
}

static struct cohort *resolve_merges(struct cohort *cohort)
{
    while (cohort->merged_into)
        cohort = cohort->merged_into;
    return cohort;
}

static int64_t granularity_ns(int64_t most_ns)
{
    int64_t granularity_ns = SHORTEST_SLICE_NS;
    while (granularity_ns <= most_ns / 10)
        granularity_ns *= 10;
    return granularity_ns;
}

/* Rows. */

struct row_time {
    int64_t time_ns;
    bool is_handed_on;
};

static void add_row(const struct row_writer *writer, const struct cohort *cohort,
                    enum heap_event event, struct holding holding, struct row_time when)
{
    int64_t weight = event == ALLOC_SPACE || event == INUSE_SPACE ? holding.bytes : holding.objects;
    if (!weight)
        return;
    const struct heap_labels labels = {cohort->key.period, when.is_handed_on};
    const struct sample row = {
        .time_ns = when.time_ns - writer->origin_ns,
        .weight = weight,
        .duration_ns = when.time_ns - cohort->key.born_ns,
        .stack = cohort->key.stack,
        .thread = cohort->key.thread,
        .labels = heap_labels_intern(writer->profile, labels),
        .count = (uint32_t)llabs(holding.samples),
        .event = writer->events.ids[event],
        .cpu = CPU_UNKNOWN,
        .end = cohort->end,
        .guessed = cohort->guessed,
    };
    profile_add_sample(writer->profile, &row);
}

static void write_change(const struct row_writer *writer, struct cohort *cohort, struct holding now,
                         struct row_time when)
{
    struct holding change = now;
    add_holding(&change, cohort->written, -1);
    add_row(writer, cohort, INUSE_OBJECTS, change, when);
    add_row(writer, cohort, INUSE_SPACE, change, when);
    cohort->written = now;
}

static bool has_same_sign(int64_t weight, int64_t samples)
{
    return !samples || COMPARE(weight, 0) == COMPARE(samples, 0);
}

/* A row's count takes the sign of its weight. So a change in which the two differ is written in two
 * steps. */
static void write_holding(const struct row_writer *writer, struct cohort *cohort,
                          struct holding now, struct row_time when)
{
    struct holding change = now;
    add_holding(&change, cohort->written, -1);
    if (!has_same_sign(change.bytes, change.samples) ||
        !has_same_sign(change.objects, change.samples))
        write_change(writer, cohort, (struct holding){0}, when);
    write_change(writer, cohort, now, when);
}

static void flush_cohort(const struct row_writer *writer, struct cohort *cohort)
{
    const struct row_time at_birth = {cohort->key.born_ns};
    add_row(writer, cohort, ALLOC_OBJECTS, cohort->allocated, at_birth);
    add_row(writer, cohort, ALLOC_SPACE, cohort->allocated, at_birth);
    add_row(writer, cohort, TEMPORARY_OBJECTS, cohort->temporary, at_birth);
    cohort->allocated = cohort->temporary = (struct holding){0};
    if (writer->has_peak)
        write_holding(writer, cohort,
                      cohort->peaks == writer->peaks ? cohort->at_peak : cohort->live,
                      (struct row_time){writer->peak_ns});
    write_holding(writer, cohort, cohort->live, (struct row_time){writer->now_ns});
    cohort->is_dirty = false;
    unref(cohort, 1);
}

void row_writer_flush(struct row_writer *writer)
{
    for (size_t i = 0; i < writer->dirty.count; i++)
        flush_cohort(writer, writer->dirty.items[i]);
    writer->dirty.count = 0;
    map_fini(&writer->slice_cohorts);
    writer->has_peak = false;
    writer->peak_size = writer->size;
}

/* Time. It is always past the start of its slice, so that a change has an age. */

void row_writer_begin(struct row_writer *writer, int64_t start_ns)
{
    writer->start_ns = writer->origin_ns = writer->now_ns = writer->slice_end_ns = start_ns;
}

void row_writer_advance(struct row_writer *writer, int64_t time_ns)
{
    time_ns = MAX(time_ns, writer->now_ns + 1);
    if (time_ns >= writer->slice_end_ns) {
        row_writer_flush(writer);
        int64_t elapsed_ns = time_ns - writer->origin_ns;
        int64_t length_ns = granularity_ns(MIN(elapsed_ns / SLICE_PRECISION, LONGEST_SLICE_NS));
        writer->slice_start_ns = time_ns - elapsed_ns % length_ns;
        writer->slice_end_ns = writer->slice_start_ns + length_ns;
    }
    writer->now_ns = MAX(time_ns, writer->slice_start_ns + 1);
}

/* Blocks. */

static void *out_of_memory(const struct row_writer *writer)
{
    writer->profile->failure = PROFILE_NO_MEMORY;
    return NULL;
}

/* Where the cohort of that key is, or else belongs. NULL on failure. */
static struct cohort **place_of(struct row_writer *writer, struct cohort_key key)
{
    uint64_t hash = id_pair(key.stack, key.thread) ^ (uint64_t)key.born_ns;
    struct map_entry *entry = map_put(&writer->slice_cohorts, hash);
    if (!entry)
        return out_of_memory(writer);
    struct cohort **place = (struct cohort **)&entry->pointer;
    while (*place && memcmp(&(*place)->key, &key, sizeof key) != 0)
        place = &(*place)->next_in_bucket;
    return place;
}

/* Call it before each change. */
static void mark_dirty(struct row_writer *writer, struct cohort *cohort)
{
    if (cohort->peaks != writer->peaks) {
        cohort->peaks = writer->peaks;
        cohort->at_peak = cohort->live;
    }
    if (cohort->is_dirty)
        return;
    cohort->is_dirty = vector_push(&writer->dirty, cohort) || out_of_memory(writer);
    cohort->users += cohort->is_dirty;
}

static struct cohort *add_cohort(struct row_writer *writer, struct cohort like)
{
    struct cohort *cohort = malloc(sizeof *cohort);
    if (!cohort || !vector_reserve(&writer->dirty, writer->dirty.count + 1)) {
        free(cohort);
        return out_of_memory(writer);
    }
    *cohort = like;
    cohort->link = &writer->cohorts;
    if ((cohort->next = writer->cohorts))
        cohort->next->link = &cohort->next;
    return writer->cohorts = cohort;
}

struct cohort *row_writer_allocate(struct row_writer *writer, const struct sample *row,
                                   struct task task, int64_t period, struct holding block)
{
    const struct cohort_key key = {row->stack, row->thread, period, writer->slice_start_ns};
    struct cohort **place = place_of(writer, key);
    if (place && !*place)
        *place = add_cohort(writer, (struct cohort){key, task, (uint8_t)row->end, row->guessed});
    struct cohort *cohort = place ? *place : NULL;
    if (!cohort)
        return NULL;
    mark_dirty(writer, cohort);
    add_holding(&cohort->live, block, 1);
    add_holding(&cohort->allocated, block, 1);
    cohort->users += (size_t)block.samples;
    return cohort;
}

void row_writer_release(struct row_writer *writer, struct cohort *cohort, struct holding part,
                        bool is_temporary)
{
    struct cohort *merged = resolve_merges(cohort);
    mark_dirty(writer, merged);
    add_holding(&merged->live, part, -1);
    if (is_temporary)
        add_holding(&merged->temporary, part, 1);
    unref(cohort, part.samples);
}

void row_writer_forget(struct cohort *cohort, struct holding block)
{
    struct cohort *merged = resolve_merges(cohort);
    add_holding(&merged->live, block, -1);
    merged->written = merged->live;
    unref(cohort, block.samples);
}

void row_writer_resize(struct row_writer *writer, int64_t more_bytes)
{
    writer->size = add_saturating(writer->size, more_bytes);
    if (writer->size <= writer->peak_size)
        return;
    writer->peak_size = writer->size;
    writer->peak_ns = writer->now_ns;
    writer->has_peak = true;
    writer->peaks++;
}

void row_writer_fini(struct row_writer *writer)
{
    for (size_t i = 0; i < writer->dirty.count; i++)
        unref(writer->dirty.items[i], 1);
    vector_fini(&writer->dirty);
    map_fini(&writer->slice_cohorts);
}

/* Intervals. */

void row_writer_end_interval(struct row_writer *writer, int64_t end_ns)
{
    writer->now_ns = MIN(writer->now_ns, end_ns - 1);
    writer->peak_ns = MIN(writer->peak_ns, writer->now_ns);
    row_writer_flush(writer);
    for (struct cohort *cohort = writer->cohorts; cohort; cohort = cohort->next)
        write_holding(writer, cohort, (struct holding){0}, (struct row_time){end_ns, true});
    writer->now_ns = writer->slice_end_ns = end_ns;
}

/* Rounding makes the birth times of old cohorts equal, and those are merged. So an interval's rows
 * grow with the number of stacks, not with the length of the recording. */
static void renew_cohort(struct row_writer *writer, struct cohort *cohort, stack_id stack)
{
    struct cohort_key *key = &cohort->key;
    int64_t step_ns = granularity_ns((writer->now_ns - key->born_ns) / BIRTH_PRECISION);
    key->born_ns -= (key->born_ns - writer->start_ns) % step_ns;
    key->stack = stack;
    cohort->task.time_ns = writer->now_ns;
    key->thread = pipeline_thread_row(writer->pipeline, cohort->task);
    cohort->next_in_bucket = NULL;
    struct cohort **place = place_of(writer, *key);
    if (place && *place) {
        cohort->merged_into = *place;
        cohort->merged_into->users++;
        add_holding(&cohort->merged_into->live, cohort->live, 1);
        unlink_cohort(cohort);
    } else if (place) {
        *place = cohort;
    }
}

void row_writer_begin_interval(struct row_writer *writer, struct profile *next)
{
    AUTO_VECTOR(stack_id) stacks = {0};
    const struct profile *closed = writer->profile;
    writer->profile = next;
    writer->origin_ns = writer->now_ns;
    for (const struct cohort *cohort = writer->cohorts; cohort; cohort = cohort->next)
        if (!vector_push(&stacks, cohort->key.stack))
            out_of_memory(writer);
    if (next->failure || !profile_copy_stacks(next, closed, stacks.items, stacks.count))
        return;
    struct cohort *cohort = writer->cohorts;
    for (size_t i = 0; cohort; cohort = cohort->next)
        renew_cohort(writer, cohort, stacks.items[i++]);
    map_fini(&writer->slice_cohorts);
    for (cohort = writer->cohorts; cohort; cohort = cohort->next)
        write_holding(writer, cohort, cohort->live, (struct row_time){writer->now_ns});
}
