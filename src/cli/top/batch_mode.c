#include "cli/top/batch_mode.h"

#include <poll.h>

#include "cli/print_costs.h"
#include "profile/events.h"

struct refresh {
    const struct profile *events; /* NULL if there is nothing to print */
    uint64_t intervals;           /* that the feed had when it was taken */
    struct listing functions, processes;
    bool by_thread;
};

static void refresh_fini(struct refresh *refresh)
{
    listing_fini(&refresh->functions);
    listing_fini(&refresh->processes);
}

static void json_quality(struct json *json, const struct aggregate_totals *totals)
{
    json_int(json, "lost", (int64_t)totals->losses.lost);
    json_int(json, "throttled_ns", totals->losses.throttled_ns);
    figures_json_walks(json, &totals->walks);
    json_bool(json, "trimmed", totals->trimmed);
}

static void json_function(struct json *json, const struct refresh *refresh,
                          const struct listing_row *row)
{
    const struct subject *subject = &row->subject;
    figures_json_facts(json, subject_facts(subject));
    json_string(json, "kind", code_kind_name(subject->kind));
    figures_json_costs(json, refresh->events, row->self, row->total);
}

static void json_process(struct json *json, const struct refresh *refresh,
                         const struct listing_row *row)
{
    json_string(json, "name", row->subject.name);
    json_int(json, "pid", row->subject.pid);
    if (refresh->by_thread)
        json_int(json, "tid", row->subject.tid);
    json_int(json, "samples", (int64_t)row->total.count);
    figures_json_weight(json, "weight", refresh->events, row->total.weight);
}

static void json_rows(struct json *json, const struct refresh *refresh, bool functions,
                      uint64_t limit)
{
    const struct listing *listing = functions ? &refresh->functions : &refresh->processes;
    json_array(json, functions ? "functions" : refresh->by_thread ? "threads" : "processes");
    for (size_t i = 0; i < figures_rows(limit, 0, listing->rows.count); i++) {
        json_object(json, NULL);
        (functions ? json_function : json_process)(json, refresh, &listing->rows.items[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_json(struct output *out, const struct refresh *refresh, uint64_t limit)
{
    const struct aggregate_totals *totals = &refresh->functions.totals;
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_string(&json, "start", figures_moment(totals->wall_start_ns, true).text);
    json_int(&json, "duration_ns", totals->duration_ns);
    figures_json_whole(&json, refresh->events, totals->whole);
    json_quality(&json, totals);
    json_rows(&json, refresh, false, limit);
    json_rows(&json, refresh, true, limit);
    json_end_object(&json);
}

static void add_function_cells(struct table *table, const struct refresh *refresh,
                               const struct listing_row *row)
{
    figures_cells(table, refresh->events, row->self, refresh->functions.whole);
    figures_cells(table, refresh->events, row->total, refresh->functions.whole);
    table_cellf(table, "%s%s", row->subject.label, subject_mark(&row->subject));
    table_cell(table, function_place_of(subject_facts(&row->subject)).text);
}

static void add_process_cells(struct table *table, const struct refresh *refresh,
                              const struct listing_row *row)
{
    figures_cells(table, refresh->events, row->total, refresh->processes.whole);
    table_cell_count(table, row->total.count);
    table_cell(table, subject_pid(&row->subject).text);
    if (refresh->by_thread)
        table_cell(table, subject_number(&row->subject).text);
    table_cell(table, row->subject.label);
}

static void print_rows(struct output *out, const struct refresh *refresh, bool functions,
                       uint64_t limit)
{
    static const struct table_column COLUMNS[][7] = {
        {{"Share"}, {"Cost"}, {"Samples"}, {"PID"}, {"Process", ALIGN_SHRINK}},
        {{"Share"}, {"Cost"}, {"Samples"}, {"PID"}, {"TID"}, {"Thread", ALIGN_SHRINK}},
        {{"Self"}, {""}, {"Total"}, {""}, {"Function", ALIGN_SHRINK}, {"Module", ALIGN_SHRINK}},
    };
    const struct listing *listing = functions ? &refresh->functions : &refresh->processes;
    SCOPED(table) table = {.columns = COLUMNS[functions ? 2 : refresh->by_thread]};
    size_t count = figures_row_limit(out, limit, listing->rows.count);
    for (size_t i = 0; i < count; i++)
        (functions ? add_function_cells : add_process_cells)(&table, refresh,
                                                             &listing->rows.items[i]);
    if (!count)
        return;
    output_char(out, '\n');
    table_print(&table, out);
    figures_print_rest(out, count, listing->rows.count);
}

static void print_tables(struct output *out, const struct refresh *refresh, uint64_t limit)
{
    const struct aggregate_totals *totals = &refresh->functions.totals;
    SCOPED(buffer) heading = {0};
    events_spell_shown(refresh->events, &heading);
    buffer_printf(&heading, ": %s in %s; ",
                  figures_weight(refresh->events, totals->whole.weight).text,
                  quantity_duration((double)totals->duration_ns).text);
    totals_describe(totals, &heading);
    output_safe_text(out, buffer_text(&heading));
    output_char(out, '\n');
    print_rows(out, refresh, false, limit);
    print_rows(out, refresh, true, limit);
}

static bool take_refresh(struct refresh *refresh, struct feed *feed,
                         const struct batch_options *options, struct error *err)
{
    LOCK_SCOPE(&feed->lock);
    const struct aggregate *aggregate = &feed->history.spans[options->span];
    refresh->events = feed->intervals == refresh->intervals ? NULL : feed->events;
    refresh->intervals = feed->intervals;
    refresh->by_thread = feed->options.by_thread;
    if (!refresh->events)
        return true;
    const struct question functions = {LIST_FUNCTIONS, options->order};
    bool ok = listing_fill(&refresh->functions, aggregate, &functions, err) &&
              listing_fill(&refresh->processes, aggregate, &(struct question){LIST_PROCESSES}, err);
    if (options->starts_afresh)
        history_clear(&feed->history);
    return ok;
}

static bool print_news(struct refresh *refresh, struct feed *feed,
                       const struct batch_options *options, struct output *out, struct error *err)
{
    bool is_first = !refresh->intervals;
    if (!take_refresh(refresh, feed, options, err))
        return false;
    if (refresh->events && !options->json && !is_first)
        output_char(out, '\n');
    if (refresh->events)
        (options->json ? print_json : print_tables)(out, refresh, options->limit);
    return true;
}

bool batch_print(struct feed *feed, const struct batch_options *options, struct output *out,
                 struct error *err)
{
    SCOPED(refresh) refresh = {0};
    return print_news(&refresh, feed, options, out, err);
}

bool batch_show(struct feed *feed, const struct batch_options *options, struct output *out,
                struct console *console, struct error *err)
{
    SCOPED(refresh) refresh = {0};
    for (bool more = true; more;) {
        poll(&(struct pollfd){feed->news_fd, POLLIN}, 1, -1);
        more = feed_acknowledge(feed);
        if (!print_news(&refresh, feed, options, out, err))
            return false;
        if (!output_flush(out, NULL))
            stop_request(feed->options.stop);
        feed_print_messages(feed, console);
    }
    return true;
}
