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
    bool guessed, is_touched;
    struct holding live, stated;
    struct holding at_peak; /* if it has changed since the peak numbered `peaks` */
    uint64_t peaks;
    struct holding allocated, temporary; /* since the last flush */

    size_t users; /* samples, the list of the touched, and cohorts that have joined it */
    struct cohort *successor;    /* the one that it has joined */
    struct cohort *alike;        /* with the same hash */
    struct cohort *next, **link; /* among all that have joined none */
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

static void let_go(struct cohort *cohort, int64_t users)
{
    while (cohort && !(cohort->users -= (size_t)users)) {
        struct cohort *successor = cohort->successor;
        if (!successor)
            unlink_cohort(cohort);
        free(cohort);
        cohort = successor;
        users = 1;
    }
}

static struct cohort *heir_of(struct cohort *cohort)
{
    while (cohort->successor)
        cohort = cohort->successor;
    return cohort;
}

static int64_t grain_ns(int64_t most_ns)
{
    int64_t grain_ns = SHORTEST_SLICE_NS;
    while (grain_ns <= most_ns / 10)
        grain_ns *= 10;
    return grain_ns;
}

/* Rows. */

struct statement {
    int64_t time_ns;
    bool is_handed_on;
};

static void add_row(const struct row_writer *writer, const struct cohort *cohort,
                    enum heap_event event, struct holding holding, struct statement when)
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

static void state_change(const struct row_writer *writer, struct cohort *cohort, struct holding now,
                         struct statement when)
{
    struct holding change = now;
    add_holding(&change, cohort->stated, -1);
    add_row(writer, cohort, INUSE_OBJECTS, change, when);
    add_row(writer, cohort, INUSE_SPACE, change, when);
    cohort->stated = now;
}

static bool agrees(int64_t weight, int64_t samples)
{
    return !samples || COMPARE(weight, 0) == COMPARE(samples, 0);
}

/* A row's count goes the way of its weight. A change that mixes the two is stated in two steps. */
static void state(const struct row_writer *writer, struct cohort *cohort, struct holding now,
                  struct statement when)
{
    struct holding change = now;
    add_holding(&change, cohort->stated, -1);
    if (!agrees(change.bytes, change.samples) || !agrees(change.objects, change.samples))
        state_change(writer, cohort, (struct holding){0}, when);
    state_change(writer, cohort, now, when);
}

static void flush_cohort(const struct row_writer *writer, struct cohort *cohort)
{
    const struct statement at_birth = {cohort->key.born_ns};
    add_row(writer, cohort, ALLOC_OBJECTS, cohort->allocated, at_birth);
    add_row(writer, cohort, ALLOC_SPACE, cohort->allocated, at_birth);
    add_row(writer, cohort, TEMPORARY_OBJECTS, cohort->temporary, at_birth);
    cohort->allocated = cohort->temporary = (struct holding){0};
    if (writer->has_peak)
        state(writer, cohort, cohort->peaks == writer->peaks ? cohort->at_peak : cohort->live,
              (struct statement){writer->peak_ns});
    state(writer, cohort, cohort->live, (struct statement){writer->now_ns});
    cohort->is_touched = false;
    let_go(cohort, 1);
}

void row_writer_flush(struct row_writer *writer)
{
    for (size_t i = 0; i < writer->touched.count; i++)
        flush_cohort(writer, writer->touched.items[i]);
    writer->touched.count = 0;
    map_fini(&writer->newborn);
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
        int64_t length_ns = grain_ns(MIN(elapsed_ns / SLICE_PRECISION, LONGEST_SLICE_NS));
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
    struct map_entry *entry = map_put(&writer->newborn, hash);
    if (!entry)
        return out_of_memory(writer);
    struct cohort **place = (struct cohort **)&entry->pointer;
    while (*place && memcmp(&(*place)->key, &key, sizeof key) != 0)
        place = &(*place)->alike;
    return place;
}

/* Call it before each change. */
static void touch(struct row_writer *writer, struct cohort *cohort)
{
    if (cohort->peaks != writer->peaks) {
        cohort->peaks = writer->peaks;
        cohort->at_peak = cohort->live;
    }
    if (cohort->is_touched)
        return;
    cohort->is_touched = vector_push(&writer->touched, cohort) || out_of_memory(writer);
    cohort->users += cohort->is_touched;
}

static struct cohort *add_cohort(struct row_writer *writer, struct cohort like)
{
    struct cohort *cohort = malloc(sizeof *cohort);
    if (!cohort || !vector_reserve(&writer->touched, writer->touched.count + 1)) {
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
    touch(writer, cohort);
    add_holding(&cohort->live, block, 1);
    add_holding(&cohort->allocated, block, 1);
    cohort->users += (size_t)block.samples;
    return cohort;
}

void row_writer_release(struct row_writer *writer, struct cohort *cohort, struct holding part,
                        bool is_temporary)
{
    struct cohort *heir = heir_of(cohort);
    touch(writer, heir);
    add_holding(&heir->live, part, -1);
    if (is_temporary)
        add_holding(&heir->temporary, part, 1);
    let_go(cohort, part.samples);
}

void row_writer_forget(struct cohort *cohort, struct holding block)
{
    struct cohort *heir = heir_of(cohort);
    add_holding(&heir->live, block, -1);
    heir->stated = heir->live;
    let_go(cohort, block.samples);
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
    for (size_t i = 0; i < writer->touched.count; i++)
        let_go(writer->touched.items[i], 1);
    vector_fini(&writer->touched);
    map_fini(&writer->newborn);
}

/* Intervals. */

void row_writer_hand_on(struct row_writer *writer, int64_t cut_ns)
{
    writer->now_ns = MIN(writer->now_ns, cut_ns - 1);
    writer->peak_ns = MIN(writer->peak_ns, writer->now_ns);
    row_writer_flush(writer);
    for (struct cohort *cohort = writer->cohorts; cohort; cohort = cohort->next)
        state(writer, cohort, (struct holding){0}, (struct statement){cut_ns, true});
    writer->now_ns = writer->slice_end_ns = cut_ns;
}

/* Old cohorts grow alike, and join. So an interval's rows follow the number of stacks, not the
 * length of the recording. */
static void renew_cohort(struct row_writer *writer, struct cohort *cohort, stack_id stack)
{
    struct cohort_key *key = &cohort->key;
    int64_t grain = grain_ns((writer->now_ns - key->born_ns) / BIRTH_PRECISION);
    key->born_ns -= (key->born_ns - writer->start_ns) % grain;
    key->stack = stack;
    cohort->task.time_ns = writer->now_ns;
    key->thread = pipeline_thread_row(writer->pipeline, cohort->task);
    cohort->alike = NULL;
    struct cohort **place = place_of(writer, *key);
    if (place && *place) {
        cohort->successor = *place;
        cohort->successor->users++;
        add_holding(&cohort->successor->live, cohort->live, 1);
        unlink_cohort(cohort);
    } else if (place) {
        *place = cohort;
    }
}

void row_writer_take_over(struct row_writer *writer, struct profile *next)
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
    map_fini(&writer->newborn);
    for (cohort = writer->cohorts; cohort; cohort = cohort->next)
        state(writer, cohort, cohort->live, (struct statement){writer->now_ns});
}
