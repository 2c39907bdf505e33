/* cairn spans: the count and latency of each span. */
#include "analysis/span_summary.h"
#include "cli/input_options.h"
#include "cli/print_costs.h"
#include "profile/events.h"
#include "profile/latency.h"
#include "profile/quality.h"

enum { USUAL_LONGEST = 10 };

struct request {
    uint64_t limit;
    bool longest, json;
};

/* The hits of probes share their buffers with the samples. */
static bool is_exact(const struct profile *profile)
{
    return !profile_loss_totals(profile).lost &&
           !profile_property(profile, PROPERTY_NOTE, NOTE_LATE_PROBES);
}

static void print_rows(struct output *out, const struct profile *profile,
                       const struct span_summary *summary, size_t count)
{
    const char *counted = is_exact(profile) ? "Count" : "At least";
    const struct table_column columns[] = {
        {counted}, {"Total"}, {"Median"}, {"99th"}, {"Longest"}, {"Span", ALIGN_SHRINK}, {0}};
    SCOPED(table) table = {.columns = columns};
    for (const struct span_row *row = summary->rows.items; row < summary->rows.items + count;
         row++) {
        table_cell_count(&table, row->count);
        table_cell_duration(&table, row->weight);
        table_cell_duration(&table, row->p50_ns);
        table_cell_duration(&table, row->p99_ns);
        table_cell_duration(&table, row->max_ns);
        table_cellf(&table, row->unfinished ? "%s (%s not seen to end)" : "%s",
                    profile_function_name(profile, row->name),
                    quantity_count((int64_t)row->unfinished).text);
    }
    table_print(&table, out);
    figures_print_rest(out, count, summary->rows.count);
}

static void print_singles(struct output *out, const struct profile *profile,
                          const struct single_span *spans, size_t count)
{
    static const struct table_column COLUMNS[] = {
        {"Lasted"}, {"From"}, {"TID"}, {"Thread", ALIGN_SHRINK}, {"Span", ALIGN_SHRINK}, {0}};
    SCOPED(table) table = {.columns = COLUMNS};
    for (const struct single_span *span = spans; span < spans + count; span++) {
        table_cell_duration(&table, span->sample.duration_ns);
        table_cellf(&table, "%.6fs", (double)span->sample.time_ns / NS_PER_SECOND);
        table_cellf(&table, "%.0d", profile->threads.items[span->sample.thread].tid);
        table_cell(&table, figures_thread_name(profile, span->sample.thread));
        table_cellf(&table, "%s%s", profile_function_name(profile, span->name),
                    span->is_unfinished ? " (not seen to end)" : "");
    }
    table_print(&table, out);
}

static void json_rows(struct json *json, const struct profile *profile, const struct span_row *rows,
                      size_t count)
{
    json_array(json, "spans");
    for (const struct span_row *row = rows; row < rows + count; row++) {
        json_object(json, NULL);
        json_string(json, "name", profile_function_name(profile, row->name));
        json_int(json, "count", (int64_t)row->count);
        json_int(json, "unfinished", (int64_t)row->unfinished);
        json_int(json, "weight", row->weight);
        json_int(json, "p50_ns", row->p50_ns);
        json_int(json, "p99_ns", row->p99_ns);
        json_int(json, "max_ns", row->max_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void json_singles(struct json *json, const struct profile *profile,
                         const struct single_span *spans, size_t count)
{
    json_array(json, "longest");
    for (const struct single_span *span = spans; span < spans + count; span++) {
        json_object(json, NULL);
        json_string(json, "name", profile_function_name(profile, span->name));
        figures_json_thread(json, profile, span->sample.thread);
        json_int(json, "time_ns", span->sample.time_ns);
        json_int(json, "duration_ns", span->sample.duration_ns);
        json_bool(json, "unfinished", span->is_unfinished);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print(struct output *out, const struct profile *profile,
                  const struct span_summary *summary, const struct request *request)
{
    size_t rows = figures_row_limit(out, request->json ? 0 : request->limit, summary->rows.count);
    size_t singles = figures_rows(request->limit, USUAL_LONGEST, summary->singles.count);
    if (request->json) {
        struct json json = {.out = out};
        json_object(&json, NULL);
        json_bool(&json, "exact", is_exact(profile));
        json_rows(&json, profile, summary->rows.items, rows);
        if (request->longest)
            json_singles(&json, profile, summary->singles.items, singles);
        json_end_object(&json);
    } else if (!rows) {
        output_text(out, "No span began, or none is in the selection.\n");
    } else if (request->longest) {
        print_singles(out, profile, summary->singles.items, singles);
    } else {
        print_rows(out, profile, summary, rows);
    }
}

static bool run(struct cli *cli, struct error *err)
{
    struct request request = {LIMIT_NOT_GIVEN};
    const struct option_spec options[] = {
        {"longest", 0, NULL, option_flag, &request.longest, "list single spans"},
        {"limit", 'n', "ROWS", option_count, &request.limit, "0 for all (10 with --longest)"},
        {"json", 0, NULL, option_flag, &request.json, "print JSON"},
        {0},
    };
    SCOPED(open_options) source = {.detail = DETAIL_WEIGHTS};
    if (!source_parse(&source, cli, options, err))
        return false;
    source.selection.wants_spans = true;
    AUTO(profile) *profile = source_load(&source, cli, 0, err);
    SCOPED(span_summary) summary = {0};
    if (!profile || !span_summary_init(&summary, profile, err))
        return false;
    if (profile_find_event(profile, EVENT_SPANS) == NO_EVENT)
        return fail(err, "the profile has no spans; record with --span FUNCTION, for which "
                         "`cairn roots` suggests handlers");
    const struct single_span *longest = summary.singles.items;
    if (summary.singles.count && longest->sample.weight && !longest->sample.duration_ns)
        return fail(err, "the profile has only totals of spans; for their lengths, give the "
                         "recording itself");
    if (profile_loss_totals(profile).lost)
        monitor_warn(cli->monitor, "the recording lost samples, so calls may be missing too");
    print(cli->out, profile, &summary, &request);
    return true;
}

const struct command command_spans = {
    .name = "spans",
    .rank = 86,
    .operands = "[FILE...]",
    .summary = "Show how long each call of a function took",
    .details = "A span is a call of a function that `record --span` named, or what a program has\n"
               "marked with cairn_mark.h. Any command can be narrowed to the slow ones.\n\n"
               "  sudo cairn record --wall --span handle -- ./server\n"
               "  cairn spans\n"
               "  cairn waits --span handle --slower-than 20ms\n",
    .run = run,
};
