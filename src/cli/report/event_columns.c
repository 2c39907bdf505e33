#include "cli/report/event_columns.h"

#include "base/text.h"
#include "profile/events.h"
#include "query/overview.h"

static const struct {
    const char *title, *key, *over, *under;
} RATIOS[] = {
    {"IPC", "instructions_per_cycle", "instructions", "cycles"},
    {"Cache miss rate", "cache_miss_rate", "cache-misses", "cache-references"},
    {"Branch miss rate", "branch_miss_rate", "branch-misses", "branches"},
    {"Stalled, front", "frontend_stall_rate", "stalled-cycles-frontend", "cycles"},
    {"Stalled, back", "backend_stall_rate", "stalled-cycles-backend", "cycles"},
};

void event_columns_fini(struct event_columns *columns)
{
    for (size_t i = 0; i < columns->event_count; i++)
        tally_fini(&columns->events[i].tally);
}

/* Memory has a command of its own. */
static bool deserves_column(const struct profile *profile, const struct overview *overview,
                            size_t id)
{
    const char *name = overview_unshown_name(profile, overview, id);
    return name && !text_ends_with(name, "_objects") && !text_ends_with(name, "_space");
}

static bool tally_event(struct event_column *column, const struct profile *profile,
                        enum flat_key key, struct error *err)
{
    struct profile view = *profile;
    AUTO_FREE struct event *events = view.events.items =
        array_new(view.events.count, sizeof *events);
    if (!events)
        return fail_memory(err);
    events[column->event].shown = true;
    return flat_profile(&column->tally, &view, key, err);
}

/* `event_count` if there is none. */
static size_t column_measuring(const struct event_columns *columns, const char *wanted)
{
    size_t i = 0;
    for (; i < columns->event_count; i++) {
        SCOPED(buffer) measure = {0};
        event_name_measure(columns->events[i].title, &measure);
        if (text_equal(buffer_text(&measure), wanted))
            break;
    }
    return i;
}

static void find_ratios(struct event_columns *columns)
{
    for (size_t i = 0; i < COUNT_OF(RATIOS); i++) {
        const struct ratio_column ratio = {RATIOS[i].title, RATIOS[i].key,
                                           column_measuring(columns, RATIOS[i].over),
                                           column_measuring(columns, RATIOS[i].under)};
        if (MAX(ratio.over, ratio.under) < columns->event_count)
            columns->ratios[columns->ratio_count++] = ratio;
    }
}

static void add_column(struct event_columns *columns, size_t id)
{
    const struct profile *profile = columns->profile;
    columns->events[columns->event_count++] =
        (struct event_column){profile_text(profile, profile->events.items[id].name), (event_id)id};
}

bool event_columns_init(struct event_columns *columns, struct profile *profile, enum flat_key key,
                        struct tally *shown, struct error *err)
{
    SCOPED(overview) overview = {0};
    columns->profile = profile;
    if (profile->events.count < 2)
        return true;
    if (!overview_init(&overview, profile, err))
        return false;
    add_column(columns, (size_t)(profile_shown_event(profile) - profile->events.items));
    for (size_t id = 0; id < profile->events.count && columns->event_count < MOST_EVENT_COLUMNS;
         id++)
        if (deserves_column(profile, &overview, id))
            add_column(columns, id);
    for (size_t i = 0; columns->event_count > 1 && i < columns->event_count; i++) {
        struct tally *tally = &columns->events[i].tally;
        if (!tally_event(&columns->events[i], profile, key, err))
            return false;
        for (const struct tally_row *row = tally->rows.items;
             row < tally->rows.items + tally->rows.count; row++)
            if (cost_is_some(row->self))
                tally_intern(shown, (struct tally_row){row->key, row->id, row->kind});
    }
    find_ratios(columns);
    return !shown->failed || fail_memory(err);
}

size_t event_columns_titles(const struct event_columns *columns, struct table_column *titles)
{
    size_t count = 0;
    for (size_t i = 1; i < columns->event_count; i++)
        titles[count++] = (struct table_column){columns->events[i].title};
    for (size_t i = 0; i < columns->ratio_count; i++)
        titles[count++] = (struct table_column){columns->ratios[i].title};
    return count;
}

static struct tally_row row_of(struct event_columns *columns, size_t column, struct tally_key key)
{
    return *tally_intern(&columns->events[column].tally, (struct tally_row){key});
}

/* Negative where there is nothing to divide by. */
static double ratio_of(struct event_columns *columns, const struct ratio_column *ratio,
                       struct tally_key key)
{
    struct cost under = row_of(columns, ratio->under, key).self;
    return under.weight > 0 ? cost_fraction(row_of(columns, ratio->over, key).self, under) : -1;
}

void event_columns_cells(struct event_columns *columns, struct table *table, struct tally_key row)
{
    const struct profile *profile = columns->profile;
    for (size_t i = 1; i < columns->event_count; i++)
        table_cell(table, quantity_weight(profile, &profile->events.items[columns->events[i].event],
                                          row_of(columns, i, row).self.weight)
                              .text);
    for (size_t i = 0; i < columns->ratio_count; i++) {
        double ratio = ratio_of(columns, &columns->ratios[i], row);
        if (ratio < 0)
            table_cell(table, "");
        else
            table_cellf(table, "%.2f", ratio);
    }
}

void event_columns_json(struct event_columns *columns, struct json *json, struct tally_key row)
{
    if (columns->event_count < 2)
        return;
    json_array(json, "events");
    for (size_t i = 1; i < columns->event_count; i++) {
        struct tally_row costs = row_of(columns, i, row);
        double scale = (double)columns->profile->events.items[columns->events[i].event].scale;
        json_object(json, NULL);
        json_string(json, "event", columns->events[i].title);
        json_double(json, "self", (double)costs.self.weight / scale);
        json_double(json, "total", (double)costs.total.weight / scale);
        json_end_object(json);
    }
    json_end_array(json);
    json_object(json, "ratios");
    for (size_t i = 0; i < columns->ratio_count; i++)
        if (ratio_of(columns, &columns->ratios[i], row) >= 0)
            json_double(json, columns->ratios[i].key, ratio_of(columns, &columns->ratios[i], row));
    json_end_object(json);
}
