#include "format/otlp/sample_types.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/heap_events.h"
#include "profile/latency.h"

#define CPU "cpu"
#define SAMPLES "samples"

void sample_types_fini(struct sample_types *types)
{
    vector_fini(&types->list);
}

/* Sets `*found` to the first event that is CPU time in whole nanoseconds, or NO_EVENT. */
static bool find_cpu_time(const struct profile *profile, event_id *found)
{
    SCOPED(buffer) measure = {0};
    *found = NO_EVENT;
    for (size_t id = profile->events.count; id--;) {
        const struct event *event = &profile->events.items[id];
        buffer_clear(&measure);
        event_name_measure(profile_text(profile, event->name), &measure);
        if (text_equal(buffer_text(&measure), "cpu-clock") && event->scale == 1 &&
            text_equal(profile_text(profile, event->unit), UNIT_NANOSECONDS))
            *found = (event_id)id;
    }
    return !measure.failed;
}

/* Servers need a period, so where none was intended it is the mean weight of a sample. */
static int64_t period_of(const struct profile *profile, const struct value_table *table,
                         event_id id)
{
    const struct event *event = &profile->events.items[id];
    int64_t weight = 0, count = 0;
    for (size_t i = 0; event->period <= 0 && i < table->columns.count; i++) {
        const struct value_column *column = &table->columns.items[i];
        int64_t *sum = column->counts ? &count : &weight;
        for (size_t row = 0; column->event == id && row < table->groups.rows.count; row++)
            *sum = add_saturating(*sum, value_table_row(table, row)[i]);
    }
    return MAX((count > 0 ? weight / count : event->period) / (int64_t)event->scale, 1);
}

static struct sample_type type_of(const struct profile *profile, const struct value_table *table,
                                  size_t number, event_id cpu_time)
{
    const struct value_column *column = &table->columns.items[number];
    const struct event *event = &profile->events.items[column->event];
    const char *name = profile_text(profile, event->name);
    if (text_equal(name, EVENT_WAITING)) /* Pyroscope knows it by having no period */
        return (struct sample_type){number, column->counts ? "off_cpu_samples" : "off_cpu",
                                    column->unit};
    struct sample_type type = {number,
                               column->name,
                               column->unit,
                               name,
                               profile_text(profile, event->unit),
                               period_of(profile, table, column->event)};
    const struct heap_events heap = heap_events_find(profile);
    if (heap_event_of(&heap, column->event) != HEAP_EVENT_COUNT) {
        type.period_name = "space";
        type.period_unit = UNIT_BYTES;
    } else if (column->event == cpu_time) {
        type.period_name = CPU;
        if (!column->counts || profile_find_event(profile, SAMPLES) == NO_EVENT)
            type.name = column->counts ? SAMPLES : CPU;
    }
    return type;
}

/* The sum of the shown events is left out: a server would add it to its parts. */
bool sample_types_init(struct sample_types *types, const struct profile *profile,
                       const struct value_table *table)
{
    event_id cpu_time;
    if (!find_cpu_time(profile, &cpu_time))
        return false;
    const struct value_column *columns = table->columns.items;
    bool has_default = false;
    for (size_t i = 0; i < table->columns.count; i++) {
        if (columns[i].event == ALL_SHOWN_EVENTS)
            continue;
        struct sample_type type = type_of(profile, table, i, cpu_time);
        if (!vector_push(&types->list, type))
            return false;
        if (!has_default && profile->events.items[columns[i].event].shown &&
            columns[i].counts == columns[table->shown].counts) {
            types->list.items[types->list.count - 1] = types->list.items[0];
            types->list.items[0] = type;
            has_default = true;
        }
    }
    return true;
}
