#include "query/single_waits.h"

#include "base/bsearch.h"
#include "base/map.h"
#include "profile/events.h"
#include "profile/latency.h"

void single_waits_fini(struct single_waits *waits)
{
    vector_fini(&waits->rows);
}

static string_id text_of(const struct profile *profile, label_id set, const char *key)
{
    const struct sample_label *label = labels_find(profile, set, key);
    return label ? label->text : 0;
}

static bool add_pieces(struct single_waits *waits, const struct profile *profile)
{
    for (size_t row = 0; row < profile->samples.rows; row++) {
        if (profile->samples.status[row].state == STATE_RUNNING)
            continue;
        struct sample sample = samples_get(&profile->samples, row);
        const struct single_wait piece = {sample.time_ns,
                                          sample.duration_ns,
                                          sample.weight,
                                          sample.thread,
                                          sample.stack,
                                          text_of(profile, sample.labels, KEY_OBJECT),
                                          text_of(profile, sample.labels, KEY_WOKEN_BY),
                                          NO_ROW,
                                          sample.state};
        if (!vector_push(&waits->rows, piece))
            return false;
    }
    return true;
}

static int by_thread_and_time(const void *left, const void *right)
{
    const struct single_wait *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                  : COMPARE(a->start_ns, b->start_ns);
}

/* Where threads were only polled, two waits may seem to touch, and only their stacks differ. */
static bool continues(const struct single_wait *wait, const struct single_wait *piece,
                      bool times_are_exact)
{
    return wait->thread == piece->thread && wait->state == piece->state && wait->duration_ns &&
           single_wait_end_ns(wait) == piece->start_ns &&
           (times_are_exact || (wait->stack == piece->stack && wait->object == piece->object));
}

static void join_pieces(struct single_waits *waits, bool times_are_exact)
{
    size_t count = 0;
    for (size_t i = 0; i < waits->rows.count; i++) {
        struct single_wait piece = waits->rows.items[i];
        if (count && continues(&waits->rows.items[count - 1], &piece, times_are_exact)) {
            struct single_wait earlier = waits->rows.items[--count];
            piece.start_ns = earlier.start_ns;
            piece.duration_ns = add_saturating(piece.duration_ns, earlier.duration_ns);
            piece.weight = add_saturating(piece.weight, earlier.weight);
            piece.object = piece.object ? piece.object : earlier.object;
        }
        waits->rows.items[count++] = piece;
    }
    waits->rows.count = count;
}

static uint64_t link_key(int64_t tid, int64_t time_ns)
{
    return hash_mix(hash_mix(0, (uint64_t)tid), (uint64_t)time_ns);
}

static bool link_wakeups(struct single_waits *waits, const struct profile *profile, event_id event)
{
    const struct samples *samples = &profile->samples;
    SCOPED(map) rows = {0};
    for (size_t row = 0; row < samples->rows; row++) {
        const struct sample_label *woke =
            samples->event[row] == event
                ? labels_find(profile, samples_labels(samples, row), KEY_WOKE)
                : NULL;
        if (!woke)
            continue;
        struct map_entry *entry = map_put(&rows, link_key(woke->number, samples->time_ns[row]));
        if (!entry)
            return false;
        entry->number = row;
    }
    for (size_t i = 0; i < waits->rows.count; i++) {
        struct single_wait *wait = &waits->rows.items[i];
        const struct map_entry *entry = map_find(
            &rows, link_key(profile->threads.items[wait->thread].tid, single_wait_end_ns(wait)));
        if (entry && wait->state == STATE_BLOCKED)
            wait->wakeup_row = (uint32_t)entry->number;
    }
    return true;
}

bool single_waits_init(struct single_waits *waits, const struct profile *profile)
{
    event_id wakeups = profile_find_event(profile, EVENT_WAKEUPS);
    if (!add_pieces(waits, profile))
        return false;
    vector_sort(&waits->rows, by_thread_and_time);
    join_pieces(waits, wakeups != NO_EVENT);
    return link_wakeups(waits, profile, wakeups);
}

const struct single_wait *single_waits_at(const struct single_waits *waits, thread_id thread,
                                          int64_t time_ns)
{
    const struct single_wait wanted = {time_ns, .thread = thread};
    size_t after = COUNT_LEADING(i, waits->rows.count,
                                 by_thread_and_time(&waits->rows.items[i], &wanted) <= 0);
    const struct single_wait *wait = after ? &waits->rows.items[after - 1] : NULL;
    return wait && wait->thread == thread && time_ns < single_wait_end_ns(wait) ? wait : NULL;
}
