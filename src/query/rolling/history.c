#include "query/rolling/history.h"

#include <string.h>

/* A window moves in about this many steps at most, however many intervals it holds. */
enum { WINDOW_STEPS = 10 };

void history_clear(struct history *history)
{
    for (enum span span = 0; span < SPAN_COUNT; span++)
        aggregate_fini(&history->spans[span]);
    while (history->parts.count)
        aggregate_fini(&history->parts.items[--history->parts.count]);
}

void history_fini(struct history *history)
{
    history_clear(history);
    vector_fini(&history->parts);
}

static int64_t length_of(const struct history *history, size_t part)
{
    return history->parts.items[part].totals.duration_ns;
}

/* Leaves the parts whose length comes nearest to the window's. */
static void drop_old_parts(struct history *history)
{
    int64_t length_ns = 0;
    for (size_t i = 0; i < history->parts.count; i++)
        length_ns += length_of(history, i);
    struct aggregate *parts = history->parts.items;
    while (history->parts.count > 1 && length_ns - length_of(history, 0) / 2 > history->window_ns) {
        length_ns -= length_of(history, 0);
        aggregate_fini(&parts[0]);
        memmove(parts, parts + 1, --history->parts.count * sizeof *parts);
    }
}

static bool move_window(struct history *history, const struct aggregate *interval)
{
    size_t count = history->parts.count;
    if ((!count || length_of(history, count - 1) >= history->window_ns / WINDOW_STEPS) &&
        !vector_push(&history->parts, (struct aggregate){0}))
        return false;
    struct aggregate *latest = &history->parts.items[history->parts.count - 1];
    aggregate_add(latest, interval);
    aggregate_compact(latest);
    drop_old_parts(history);

    struct aggregate *recent = &history->spans[SPAN_RECENT];
    aggregate_fini(recent);
    for (size_t i = 0; i < history->parts.count; i++)
        aggregate_add(recent, &history->parts.items[i]);
    return !recent->entries.failed;
}

bool history_add(struct history *history, const struct aggregate *interval, struct error *err)
{
    struct aggregate *whole = &history->spans[SPAN_WHOLE];
    aggregate_compact(whole);
    aggregate_add(whole, interval);
    return (!whole->entries.failed && (!history->window_ns || move_window(history, interval))) ||
           fail_memory(err);
}
