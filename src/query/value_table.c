#include "query/value_table.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"
#include "profile/heap_events.h"

enum { MOST_EVENTS = 256 };

struct event_survey {
    bool used;
    bool weighted; /* its weights are more than its counts over again, and it is not of the heap */
    uint64_t count;
};

struct planner {
    struct value_table *table;
    const struct profile *profile;
    struct event_survey *surveys;       /* by event */
    size_t used, shown;                 /* numbers of events */
    const struct event_survey *samples; /* of an event that is itself named "samples" */
    bool by_count;
    struct buffer text;
};

static void planner_fini(struct planner *planner)
{
    free(planner->surveys);
    buffer_fini(&planner->text);
}

static void survey_events(struct planner *planner)
{
    const struct profile *profile = planner->profile;
    const struct samples *samples = &profile->samples;
    for (size_t row = 0; row < samples->rows; row++) {
        struct event_survey *survey = &planner->surveys[samples->event[row]];
        survey->used = true;
        survey->weighted |= samples->weight[row] != samples->count[row];
        survey->count += samples->count[row];
    }
    const struct heap_events heap = heap_events_find(profile);
    for (size_t id = 0; id < profile->events.count; id++) {
        const struct event *event = &profile->events.items[id];
        struct event_survey *survey = &planner->surveys[id];
        survey->used |= event->shown;
        survey->weighted |= !text_equal(profile_text(profile, event->unit), UNIT_COUNT);
        survey->weighted &= heap_event_of(&heap, (event_id)id) == HEAP_EVENT_COUNT;
        planner->used += survey->used;
        planner->shown += event->shown;
        if (survey->used && text_equal(profile_text(profile, event->name), "samples"))
            planner->samples = survey;
    }
}

static const char *keep_text(struct planner *planner)
{
    struct buffer *text = &planner->text;
    const char *kept = arena_copy_text(&planner->table->texts, buffer_text(text), text->size);
    buffer_clear(text);
    return text->failed ? NULL : kept;
}

static void spell_name(struct planner *planner, event_id id, bool counts)
{
    const struct profile *profile = planner->profile;
    if (counts && planner->used == 1 && !planner->samples) {
        buffer_put_text(&planner->text, "samples");
        return;
    }
    for (size_t other = 0; other < profile->events.count; other++) {
        const struct event *event = &profile->events.items[other];
        if (id == ALL_SHOWN_EVENTS ? event->shown : id == other)
            buffer_printf(&planner->text, "%s%s", planner->text.size ? "+" : "",
                          profile_text(profile, event->name));
    }
    buffer_put_text(&planner->text, counts ? "_samples" : "");
}

static bool add_column(struct planner *planner, event_id id, const struct event *event, bool counts)
{
    struct value_column column = {.event = id, .counts = counts};
    spell_name(planner, id, counts);
    column.name = keep_text(planner);
    buffer_put_text(&planner->text,
                    counts ? UNIT_COUNT : profile_text(planner->profile, event->unit));
    if (!counts && event->scale > 1)
        buffer_printf(&planner->text, "/%" PRIu64, event->scale);
    column.unit = keep_text(planner);
    if (event->shown && (!planner->by_count || counts))
        planner->table->shown = planner->table->columns.count;
    return column.name && column.unit && vector_push(&planner->table->columns, column);
}

/* Counts are left out where they are a guess, or where another column has them already. */
static bool needs_counts(const struct planner *planner, const struct event_survey *survey)
{
    const struct event_survey *samples = planner->samples;
    return survey->weighted && !(samples && samples->count == survey->count) &&
           !profile_property(planner->profile, PROPERTY_NOTE, NOTE_SAMPLE_COUNTS);
}

static bool add_columns(struct planner *planner, event_id id, const struct event *event,
                        bool with_counts)
{
    with_counts |= planner->by_count && event->shown;
    return (!with_counts || add_column(planner, id, event, true)) &&
           add_column(planner, id, event, false);
}

static bool plan_columns(struct planner *planner)
{
    const struct profile *profile = planner->profile;
    for (size_t id = 0; id < profile->events.count; id++) {
        const struct event_survey *survey = &planner->surveys[id];
        if (survey->used && !add_columns(planner, (event_id)id, &profile->events.items[id],
                                         needs_counts(planner, survey)))
            return false;
    }
    return planner->shown < 2 ||
           add_columns(planner, ALL_SHOWN_EVENTS, profile_shown_event(profile), true);
}

static void add_sample(struct value_table *table, const struct profile *profile, size_t sample,
                       size_t row)
{
    const struct samples *samples = &profile->samples;
    int64_t *values = value_table_row(table, row);
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct value_column *column = &table->columns.items[i];
        if (column->event == ALL_SHOWN_EVENTS ? profile_shows_sample(profile, sample)
                                              : column->event == samples->event[sample])
            values[i] =
                add_saturating(values[i], column->counts ? profile_equivalent_count(profile, sample)
                                                         : samples->weight[sample]);
    }
}

static bool add_samples(struct value_table *table, const struct profile *profile, unsigned by)
{
    AUTO_FREE uint32_t *rows = array_new(profile->samples.rows, sizeof *rows);
    table->groups = (struct groups){by | ALL_KEYS, rows};
    if (!rows || !groups_add(&table->groups, profile, NULL))
        return false;
    groups_finish(&table->groups);
    if (!vector_resize(&table->values, table->groups.rows.count * table->columns.count))
        return false;
    for (size_t sample = 0; sample < profile->samples.rows; sample++)
        add_sample(table, profile, sample, rows[sample]);
    return true;
}

bool value_table_init(struct value_table *table, const struct profile *profile, unsigned by,
                      bool by_count, const struct monitor *monitor, struct error *err)
{
    SCOPED(planner) planner = {.table = table, .profile = profile, .by_count = by_count};
    planner.surveys = array_new(profile->events.count, sizeof *planner.surveys);
    if (!planner.surveys)
        return fail_memory(err);
    survey_events(&planner);
    if (planner.used > MOST_EVENTS)
        return fail(err, "%zu events pass this format's limit of %d; choose some with --event",
                    planner.used, MOST_EVENTS);
    bool ok = plan_columns(&planner) && add_samples(table, profile, by);
    if (ok && !by_count && profile_shown_event(profile)->scale > 1)
        monitor_warn(monitor, "this format holds no fractions, so the weights are written as %s",
                     table->columns.items[table->shown].unit);
    return ok || fail_memory(err);
}

void value_table_fini(struct value_table *table)
{
    vector_fini(&table->columns);
    groups_fini(&table->groups);
    vector_fini(&table->values);
    arena_fini(&table->texts);
}
