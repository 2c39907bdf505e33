#include "record/linux/heap/ledger.h"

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

static void add_row(const struct ledger *ledger, const struct cohort *cohort, enum heap_event event,
                    struct holding holding, struct statement when)
{
    int64_t weight = event == ALLOC_SPACE || event == INUSE_SPACE ? holding.bytes : holding.objects;
    if (!weight)
        return;
    const struct heap_labels labels = {cohort->key.period, when.is_handed_on};
    const struct sample row = {
        .time_ns = when.time_ns - ledger->origin_ns,
        .weight = weight,
        .duration_ns = when.time_ns - cohort->key.born_ns,
        .stack = cohort->key.stack,
        .thread = cohort->key.thread,
        .labels = heap_labels_intern(ledger->profile, labels),
        .count = (uint32_t)llabs(holding.samples),
        .event = ledger->events.ids[event],
        .cpu = CPU_UNKNOWN,
        .end = cohort->end,
        .guessed = cohort->guessed,
    };
    profile_add_sample(ledger->profile, &row);
}

static void state_change(const struct ledger *ledger, struct cohort *cohort, struct holding now,
                         struct statement when)
{
    struct holding change = now;
    add_holding(&change, cohort->stated, -1);
    add_row(ledger, cohort, INUSE_OBJECTS, change, when);
    add_row(ledger, cohort, INUSE_SPACE, change, when);
    cohort->stated = now;
}

static bool agrees(int64_t weight, int64_t samples)
{
    return !samples || COMPARE(weight, 0) == COMPARE(samples, 0);
}

/* A row's count goes the way of its weight. A change that mixes the two is stated in two steps. */
static void state(const struct ledger *ledger, struct cohort *cohort, struct holding now,
                  struct statement when)
{
    struct holding change = now;
    add_holding(&change, cohort->stated, -1);
    if (!agrees(change.bytes, change.samples) || !agrees(change.objects, change.samples))
        state_change(ledger, cohort, (struct holding){0}, when);
    state_change(ledger, cohort, now, when);
}

static void flush_cohort(const struct ledger *ledger, struct cohort *cohort)
{
    const struct statement at_birth = {cohort->key.born_ns};
    add_row(ledger, cohort, ALLOC_OBJECTS, cohort->allocated, at_birth);
    add_row(ledger, cohort, ALLOC_SPACE, cohort->allocated, at_birth);
    add_row(ledger, cohort, TEMPORARY_OBJECTS, cohort->temporary, at_birth);
    cohort->allocated = cohort->temporary = (struct holding){0};
    if (ledger->has_peak)
        state(ledger, cohort, cohort->peaks == ledger->peaks ? cohort->at_peak : cohort->live,
              (struct statement){ledger->peak_ns});
    state(ledger, cohort, cohort->live, (struct statement){ledger->now_ns});
    cohort->is_touched = false;
    let_go(cohort, 1);
}

void ledger_flush(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->touched.count; i++)
        flush_cohort(ledger, ledger->touched.items[i]);
    ledger->touched.count = 0;
    map_fini(&ledger->newborn);
    ledger->has_peak = false;
    ledger->peak_size = ledger->size;
}

/* Time. It is always past the start of its slice, so that a change has an age. */

void ledger_begin(struct ledger *ledger, int64_t start_ns)
{
    ledger->start_ns = ledger->origin_ns = ledger->now_ns = ledger->slice_end_ns = start_ns;
}

void ledger_advance(struct ledger *ledger, int64_t time_ns)
{
    time_ns = MAX(time_ns, ledger->now_ns + 1);
    if (time_ns >= ledger->slice_end_ns) {
        ledger_flush(ledger);
        int64_t elapsed_ns = time_ns - ledger->origin_ns;
        int64_t length_ns = grain_ns(MIN(elapsed_ns / SLICE_PRECISION, LONGEST_SLICE_NS));
        ledger->slice_start_ns = time_ns - elapsed_ns % length_ns;
        ledger->slice_end_ns = ledger->slice_start_ns + length_ns;
    }
    ledger->now_ns = MAX(time_ns, ledger->slice_start_ns + 1);
}

/* Blocks. */

static void *out_of_memory(const struct ledger *ledger)
{
    ledger->profile->failure = PROFILE_NO_MEMORY;
    return NULL;
}

/* Where the cohort of that key is, or else belongs. NULL on failure. */
static struct cohort **place_of(struct ledger *ledger, struct cohort_key key)
{
    uint64_t hash = id_pair(key.stack, key.thread) ^ (uint64_t)key.born_ns;
    struct map_entry *entry = map_put(&ledger->newborn, hash);
    if (!entry)
        return out_of_memory(ledger);
    struct cohort **place = (struct cohort **)&entry->pointer;
    while (*place && memcmp(&(*place)->key, &key, sizeof key) != 0)
        place = &(*place)->alike;
    return place;
}

/* Call it before each change. */
static void touch(struct ledger *ledger, struct cohort *cohort)
{
    if (cohort->peaks != ledger->peaks) {
        cohort->peaks = ledger->peaks;
        cohort->at_peak = cohort->live;
    }
    if (cohort->is_touched)
        return;
    cohort->is_touched = vector_push(&ledger->touched, cohort) || out_of_memory(ledger);
    cohort->users += cohort->is_touched;
}

static struct cohort *add_cohort(struct ledger *ledger, struct cohort like)
{
    struct cohort *cohort = malloc(sizeof *cohort);
    if (!cohort || !vector_reserve(&ledger->touched, ledger->touched.count + 1)) {
        free(cohort);
        return out_of_memory(ledger);
    }
    *cohort = like;
    cohort->link = &ledger->cohorts;
    if ((cohort->next = ledger->cohorts))
        cohort->next->link = &cohort->next;
    return ledger->cohorts = cohort;
}

struct cohort *ledger_allocate(struct ledger *ledger, const struct sample *row, struct task task,
                               int64_t period, struct holding block)
{
    const struct cohort_key key = {row->stack, row->thread, period, ledger->slice_start_ns};
    struct cohort **place = place_of(ledger, key);
    if (place && !*place)
        *place = add_cohort(ledger, (struct cohort){key, task, (uint8_t)row->end, row->guessed});
    struct cohort *cohort = place ? *place : NULL;
    if (!cohort)
        return NULL;
    touch(ledger, cohort);
    add_holding(&cohort->live, block, 1);
    add_holding(&cohort->allocated, block, 1);
    cohort->users += (size_t)block.samples;
    return cohort;
}

void ledger_release(struct ledger *ledger, struct cohort *cohort, struct holding part,
                    bool is_temporary)
{
    struct cohort *heir = heir_of(cohort);
    touch(ledger, heir);
    add_holding(&heir->live, part, -1);
    if (is_temporary)
        add_holding(&heir->temporary, part, 1);
    let_go(cohort, part.samples);
}

void ledger_forget(struct cohort *cohort, struct holding block)
{
    struct cohort *heir = heir_of(cohort);
    add_holding(&heir->live, block, -1);
    heir->stated = heir->live;
    let_go(cohort, block.samples);
}

void ledger_resize(struct ledger *ledger, int64_t more_bytes)
{
    ledger->size = add_saturating(ledger->size, more_bytes);
    if (ledger->size <= ledger->peak_size)
        return;
    ledger->peak_size = ledger->size;
    ledger->peak_ns = ledger->now_ns;
    ledger->has_peak = true;
    ledger->peaks++;
}

void ledger_fini(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->touched.count; i++)
        let_go(ledger->touched.items[i], 1);
    vector_fini(&ledger->touched);
    map_fini(&ledger->newborn);
}

/* Intervals. */

void ledger_hand_on(struct ledger *ledger, int64_t cut_ns)
{
    ledger->now_ns = MIN(ledger->now_ns, cut_ns - 1);
    ledger->peak_ns = MIN(ledger->peak_ns, ledger->now_ns);
    ledger_flush(ledger);
    for (struct cohort *cohort = ledger->cohorts; cohort; cohort = cohort->next)
        state(ledger, cohort, (struct holding){0}, (struct statement){cut_ns, true});
    ledger->now_ns = ledger->slice_end_ns = cut_ns;
}

/* Old cohorts grow alike, and join. So an interval's rows follow the number of stacks, not the
 * length of the recording. */
static void renew_cohort(struct ledger *ledger, struct cohort *cohort, stack_id stack)
{
    struct cohort_key *key = &cohort->key;
    int64_t grain = grain_ns((ledger->now_ns - key->born_ns) / BIRTH_PRECISION);
    key->born_ns -= (key->born_ns - ledger->start_ns) % grain;
    key->stack = stack;
    cohort->task.time_ns = ledger->now_ns;
    key->thread = pipeline_thread_row(ledger->pipeline, cohort->task);
    cohort->alike = NULL;
    struct cohort **place = place_of(ledger, *key);
    if (place && *place) {
        cohort->successor = *place;
        cohort->successor->users++;
        add_holding(&cohort->successor->live, cohort->live, 1);
        unlink_cohort(cohort);
    } else if (place) {
        *place = cohort;
    }
}

void ledger_take_over(struct ledger *ledger, struct profile *next)
{
    AUTO_VECTOR(stack_id) stacks = {0};
    const struct profile *closed = ledger->profile;
    ledger->profile = next;
    ledger->origin_ns = ledger->now_ns;
    for (const struct cohort *cohort = ledger->cohorts; cohort; cohort = cohort->next)
        if (!vector_push(&stacks, cohort->key.stack))
            out_of_memory(ledger);
    if (next->failure || !profile_copy_stacks(next, closed, stacks.items, stacks.count))
        return;
    struct cohort *cohort = ledger->cohorts;
    for (size_t i = 0; cohort; cohort = cohort->next)
        renew_cohort(ledger, cohort, stacks.items[i++]);
    map_fini(&ledger->newborn);
    for (cohort = ledger->cohorts; cohort; cohort = cohort->next)
        state(ledger, cohort, cohort->live, (struct statement){ledger->now_ns});
}
