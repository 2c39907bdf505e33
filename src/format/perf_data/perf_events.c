#include "format/perf_data/perf_events.h"

enum { MOST_EVENTS = UINT16_MAX };

void perf_events_fini(struct perf_events *events)
{
    for (size_t i = 0; i < events->all.count; i++)
        tracepoint_fields_free(events->all.items[i].fields);
    vector_fini(&events->all);
    map_fini(&events->by_id);
}

bool perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids,
                     struct error *err)
{
    if (events->all.count == MOST_EVENTS)
        return fail(err, "more than the limit of %d events; record fewer", MOST_EVENTS);
    if (!vector_push(&events->all, (struct perf_event){.layout = perf_layout_read(attr)}))
        return fail_memory(err);
    while (cursor_left(&ids) >= sizeof(uint64_t)) {
        struct map_entry *entry = map_put(&events->by_id, cursor_u64(&ids));
        if (!entry)
            return fail_memory(err);
        entry->number = events->all.count - 1;
    }
    return true;
}

struct perf_event *perf_events_find(const struct perf_events *events, uint64_t id)
{
    if (events->all.count <= 1 || !id)
        return events->all.items;
    const struct map_entry *entry = map_find(&events->by_id, id);
    return entry ? &events->all.items[entry->number] : NULL;
}

struct perf_event *perf_events_owner(const struct perf_events *events, struct perf_record record)
{
    struct perf_event *first = events->all.items;
    if (events->all.count <= 1)
        return first;
    /* perf sees to it that all events have their id in the same place. */
    struct perf_event *owner = perf_events_find(events, perf_record_id(&first->layout, record));
    return owner || record.type == PERF_RECORD_SAMPLE ? owner : first;
}

void perf_events_describe_tracepoint(struct perf_events *events, uint64_t config, string_id name,
                                     struct cursor format)
{
    for (size_t i = 0; i < events->all.count; i++) {
        struct perf_event *event = &events->all.items[i];
        if (event->layout.type != PERF_TYPE_TRACEPOINT || event->layout.config != config)
            continue;
        event->name = event->name ? event->name : name;
        event->fields = event->fields ? event->fields : tracepoint_fields_new(format);
    }
}

static void publish(struct perf_event *event, struct profile *profile)
{
    if (!event->name) {
        SCOPED(buffer) name = {0};
        perf_layout_name(&event->layout, &name);
        event->name = profile_intern_buffer(profile, &name);
    }
    const char *unit = perf_layout_is_clock(&event->layout) ? UNIT_NANOSECONDS : UNIT_COUNT;
    struct event row = {.name = event->name,
                        .unit = profile_intern_string(profile, unit),
                        .period = perf_layout_period(&event->layout)};
    event->id = profile_intern_event(profile, row);
    event->in_profile = true;
}

/* perf adds one to follow mappings and tasks. */
static bool is_dummy(const struct perf_layout *layout)
{
    return layout->type == PERF_TYPE_SOFTWARE && layout->config == PERF_COUNT_SW_DUMMY;
}

void perf_events_publish(struct perf_events *events, struct perf_event *needed,
                         struct profile *profile)
{
    for (size_t i = 0; i < events->all.count; i++) {
        struct perf_event *event = &events->all.items[i];
        if (!event->in_profile && (event == needed || !is_dummy(&event->layout)))
            publish(event, profile);
    }
}
