#include "record/linux/probes/span_rows.h"

#include "base/numbers.h"
#include "profile/latency.h"
#include "profile/pseudo_frames.h"

#define LEAST_ALWAYS_SINGLE_NS (100 * NS_PER_US)
#define SINGLE_EVERY_NS (100 * NS_PER_US)
#define SINGLES_BURST_NS NS_PER_SECOND
enum { LENGTH_BITS = 5 }; /* that those of one row have in common */

struct shared_span_row {
    struct task start;
    struct sample row;
};

void span_rows_init(struct span_rows *rows, struct pipeline *pipeline, struct profile *profile)
{
    const struct event event = {profile_intern_string(profile, EVENT_SPANS),
                                profile_intern_string(profile, UNIT_NANOSECONDS)};
    *rows = (struct span_rows){pipeline, profile_intern_event(profile, event)};
}

void span_rows_fini(struct span_rows *rows)
{
    vector_fini(&rows->shared);
    map_fini(&rows->indexes);
}

static bool earns_own_row(struct span_rows *rows, int64_t now_ns, int64_t duration_ns)
{
    if (duration_ns >= LEAST_ALWAYS_SINGLE_NS || now_ns < rows->next_single_ns)
        return duration_ns >= LEAST_ALWAYS_SINGLE_NS;
    rows->next_single_ns = MAX(rows->next_single_ns, now_ns - SINGLES_BURST_NS) + SINGLE_EVERY_NS;
    return true;
}

/* False without memory. */
static bool share_row(struct span_rows *rows, struct task start, struct sample row)
{
    int spare_bits = MAX(64 - __builtin_clzll((uint64_t)row.duration_ns | 1) - LENGTH_BITS, 0);
    uint64_t key =
        hash_mix(hash_mix(hash_mix(0, id_pair(row.stack, row.labels)), (uint32_t)start.tid),
                 (uint64_t)row.duration_ns >> spare_bits << spare_bits);
    struct map_entry *entry = map_put(&rows->indexes, key);
    if (entry && entry->number) {
        struct sample *shared = &rows->shared.items[entry->number - 1].row;
        shared->weight += row.weight;
        shared->count++;
    } else if (entry && vector_push(&rows->shared, (struct shared_span_row){start, row})) {
        entry->number = rows->shared.count;
    }
    return entry && entry->number;
}

void span_rows_add(struct span_rows *rows, struct profile *profile, struct task start,
                   int64_t duration_ns, const char *name, label_id labels)
{
    if (pipeline_is_paused(rows->pipeline, start.time_ns))
        return;
    const struct sample row = {.weight = duration_ns,
                               .duration_ns = duration_ns,
                               .stack = profile_named_stack(profile, name),
                               .labels = labels,
                               .count = 1,
                               .event = rows->event,
                               .cpu = CPU_UNKNOWN};
    if (earns_own_row(rows, start.time_ns, duration_ns) || !share_row(rows, start, row))
        pipeline_add_row(rows->pipeline, start, row);
}

void span_rows_flush(struct span_rows *rows)
{
    for (size_t i = 0; i < rows->shared.count; i++) {
        struct shared_span_row *shared = &rows->shared.items[i];
        shared->row.duration_ns = shared->row.weight / shared->row.count;
        pipeline_add_row(rows->pipeline, shared->start, shared->row);
    }
    rows->shared.count = 0;
    map_fini(&rows->indexes);
}
