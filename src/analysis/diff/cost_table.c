#include "analysis/diff/cost_table.h"

#include <math.h>

#include "analysis/diff/row_classes.h"
#include "analysis/heap_sites.h"
#include "analysis/offcpu/wait_sites.h"
#include "analysis/span_summary.h"
#include "profile/latency.h"
#include "profile/pseudo_frames.h"
#include "query/flat_profile.h"
#include "query/overview.h"

/* One run on its way into the table. */
struct column {
    struct cost_table *table;
    struct row_classes *classes;
    uint32_t run;
    const struct profile *profile;
    const uint32_t *match_of; /* by function */
    double scale;
};

/* The run's cell in the row of `key`. When memory runs out, the whole's stands in. */
static struct measurement *cell_of(const struct column *column, uint64_t key,
                                   struct diff_subject subject)
{
    struct cost_table *table = column->table;
    struct map_entry *entry = map_put(&table->row_of_key, key);
    if (entry && !entry->number &&
        vector_resize(&table->cells, (table->subjects.count + 1) * table->runs->all.count) &&
        vector_push(&table->subjects, subject))
        entry->number = table->subjects.count - 1;
    size_t row = entry ? entry->number : 0;
    table->failed |= !row;
    subject.is_sampled |= table->subjects.items[row].is_sampled;
    table->subjects.items[row] = subject;
    return &cost_table_row(table, row)[column->run];
}

static void add_costs(const struct column *column, uint64_t key, struct diff_subject subject,
                      const struct tally_row *costs)
{
    subject.in_kernel = costs->kind == CODE_KERNEL;
    subject.is_sampled = costs->total.count > 0;
    struct measurement *cell = cell_of(column, key, subject);
    cell->self += (double)costs->self.weight / column->scale;
    cell->total += (double)costs->total.weight / column->scale;
}

/* `nameless` is for row 0 of the match. */
static struct diff_subject function_subject(const struct column *column, uint32_t match,
                                            const char *nameless)
{
    const struct cost_table *table = column->table;
    const struct matched_function *row = &table->match->rows.items[match];
    const struct profile *profile = table->runs->all.items[row->run].profile;
    const struct function *function = &profile->functions.items[row->function];
    return (struct diff_subject){
        match, match ? string_pool_text(&table->match->names, row->name) : nameless,
        profile_module_name(profile, function->module), profile_text(profile, function->file)};
}

/* For rows that call nothing. */
static void add_to_function(const struct column *column, uint32_t match, const char *nameless,
                            struct cost cost)
{
    if (cost_is_some(cost))
        add_costs(column, match, function_subject(column, match, nameless),
                  &(struct tally_row){.self = cost, .total = cost});
}

static bool add_functions(const struct column *column, struct error *err)
{
    SCOPED(tally) tally = {0};
    if (!flat_profile_of_classes(&tally, column->profile, column->match_of, err))
        return false;
    for (size_t i = 0; i < tally.rows.count; i++) {
        const struct tally_row *row = &tally.rows.items[i];
        add_costs(column, row->id, function_subject(column, row->id, "[unknown]"), row);
    }
    return true;
}

static bool add_modules(const struct column *column, struct error *err)
{
    SCOPED(tally) tally = {0};
    AUTO_FREE uint32_t *class_of = row_classes_of_modules(column->classes, column->run);
    if (!class_of)
        return fail_memory(err);
    if (!flat_profile_of_classes(&tally, column->profile, class_of, err))
        return false;
    for (size_t i = 0; i < tally.rows.count; i++) {
        const struct tally_row *row = &tally.rows.items[i];
        const char *name = string_pool_text(&column->table->names, row->id);
        add_costs(column, row->id, (struct diff_subject){0, name, name, ""}, row);
    }
    return true;
}

static bool add_lines(const struct column *column, struct error *err)
{
    const struct profile *profile = column->profile;
    SCOPED(tally) tally = {0};
    if (!flat_profile(&tally, profile, FLAT_LINE, err))
        return false;
    for (size_t i = 0; i < tally.rows.count; i++) {
        const struct frame *frame = &profile->frames.items[tally.rows.items[i].id];
        const struct function *function = &profile->functions.items[frame->function];
        uint32_t match = column->match_of[frame->function];
        struct diff_subject subject = function_subject(column, match, "[unknown]");
        subject.file = profile_text(profile, frame->file ? frame->file : function->file);
        subject.line = *subject.file ? frame->line : 0;
        uint32_t line = row_classes_of_line(column->classes, column->run, frame);
        add_costs(column, id_pair(match, line), subject, &tally.rows.items[i]);
    }
    return true;
}

static bool add_roots(const struct column *column, struct error *err)
{
    SCOPED(groups) groups = {BY_STACK};
    AUTO_FREE uint32_t *root_of = row_classes_of_stacks(column->classes, column->run);
    if (!root_of)
        return fail_memory(err);
    if (!groups_add(&groups, column->profile, err))
        return false;
    for (size_t i = 0; i < groups.rows.count; i++)
        add_to_function(column, root_of[groups.rows.items[i].key.stack], "[no root]",
                        groups.rows.items[i].cost);
    return true;
}

static bool add_heap_sites(const struct column *column, struct error *err)
{
    const struct profile *profile = column->profile;
    const struct heap_events events = heap_events_find(profile);
    SCOPED(heap_sites) sites = {0};
    if (!heap_sites_init(&sites, profile, err))
        return false;
    for (event_id id = 0; id < profile->events.count; id++) {
        enum heap_event event = heap_event_of(&events, id);
        if (!profile->events.items[id].shown)
            continue;
        if (event == HEAP_EVENT_COUNT)
            return fail(err,
                        "%s: %s is no event of the heap, so it has no sites; record with --heap",
                        column->table->runs->all.items[column->run].name,
                        profile_text(profile, profile->events.items[id].name));
        for (size_t i = 0; i < sites.rows.count; i++) {
            int64_t weight = sites.rows.items[i].figures.weights[event];
            add_to_function(column, column->match_of[sites.rows.items[i].function], "[unknown]",
                            (struct cost){weight, weight != 0});
        }
    }
    return true;
}

/* Where a thread was preempted says nothing of the program, so that time is one row. */
static bool add_waits(const struct column *column, struct error *err)
{
    SCOPED(wait_sites) sites = {0};
    if (!wait_sites_init(&sites, column->profile, err))
        return false;
    for (size_t i = 0; i < sites.rows.count; i++) {
        const struct wait_site *site = &sites.rows.items[i];
        add_to_function(column, column->match_of[site->place.function],
                        wait_place_name(column->profile, &site->place), site->blocked);
        if (cost_is_some(site->runnable))
            add_costs(column, UINT64_MAX, function_subject(column, 0, marker_name(MARKER_RUNNABLE)),
                      &(struct tally_row){.self = site->runnable, .total = site->runnable});
    }
    return true;
}

/* The mean of the finished spans among some rows of a summary. Its variance counts one more
 * deviation, as large as the mean itself, so that a few spans that are alike prove little. */
static struct measurement mean_length(const struct span_row *rows, size_t count,
                                      const double *squares_of)
{
    double spans = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        spans += (double)(rows[i].count - rows[i].unfinished);
        sum += (double)rows[i].weight;
        squares += squares_of[rows[i].name];
    }
    double mean = share_of(sum, spans);
    double deviations = fmax(squares - mean * sum, 0) + mean * mean;
    return (struct measurement){mean, mean, share_of(deviations, spans * spans)};
}

/* A tail follows the machine's load so much that only several runs can judge it. A profile with
 * only the totals of spans has none. */
static void add_tail(const struct column *column, const struct span_row *span)
{
    enum { LEAST_SPANS = 100 };
    if (!diff_runs_are_several(column->table->runs) || !span->p99_ns ||
        span->count - span->unfinished < LEAST_SPANS)
        return;
    struct diff_subject subject =
        function_subject(column, column->match_of[span->name], "[unknown]");
    subject.is_tail = true;
    *cell_of(column, id_pair(subject.match, 1), subject) =
        (struct measurement){(double)span->p99_ns, (double)span->p99_ns};
}

static bool add_spans(const struct column *column, struct error *err)
{
    SCOPED(span_summary) spans = {0};
    AUTO_FREE double *squares_of = array_new(column->profile->functions.count, sizeof(double));
    if (!squares_of)
        return fail_memory(err);
    if (!span_summary_init(&spans, column->profile, err))
        return false;
    for (size_t i = 0; i < spans.singles.count; i++) {
        const struct single_span *span = &spans.singles.items[i];
        if (!span->is_unfinished)
            squares_of[span->name] +=
                share_of(pow((double)span->sample.weight, 2), span->sample.count);
    }
    for (size_t i = 0; i < spans.rows.count; i++) {
        uint32_t match = column->match_of[spans.rows.items[i].name];
        *cell_of(column, id_pair(match, 0), function_subject(column, match, "[unknown]")) =
            mean_length(&spans.rows.items[i], 1, squares_of);
        add_tail(column, &spans.rows.items[i]);
    }
    cost_table_row(column->table, 0)[column->run] =
        mean_length(spans.rows.items, spans.rows.count, squares_of);
    return true;
}

static bool is_timed(const struct samples *samples, size_t row, event_id spans)
{
    return samples->event[row] == spans ||
           (samples->duration_ns && samples->duration_ns[row] >= samples->weight[row]);
}

/* A row that stands for no sample holds cost that was counted exactly. The heap's rows state their
 * own variance. */
static struct run_noise measure_noise(const struct column *column)
{
    const struct samples *samples = &column->profile->samples;
    event_id spans = profile_find_event(column->profile, EVENT_SPANS);
    struct run_noise noise = {0};
    for (size_t row = 0; row < samples->rows; row++) {
        if (!profile_shows_sample(column->profile, row) || !samples->count[row])
            continue;
        double cost = (double)samples->weight[row] / column->scale;
        double stated = heap_row_variance(column->profile, row);
        double variance = stated >= 0 ? stated : cost * cost / samples->count[row];
        noise.sampled += fabs(cost);
        noise.variance += variance;
        noise.untimed_variance += stated < 0 && is_timed(samples, row, spans) ? 0 : variance;
    }
    return noise;
}

static bool add_run(struct cost_table *table, struct row_classes *classes, enum diff_key key,
                    uint32_t run, struct error *err)
{
    static bool (*const ADD_ROWS[])(const struct column *, struct error *) = {
        [DIFF_BY_FUNCTION] = add_functions, [DIFF_BY_MODULE] = add_modules,
        [DIFF_BY_LINE] = add_lines,         [DIFF_BY_ROOT] = add_roots,
        [DIFF_BY_SITE] = add_heap_sites,    [DIFF_BY_WAIT] = add_waits,
        [DIFF_BY_SPAN] = add_spans};
    const struct profile *profile = table->runs->all.items[run].profile;
    const struct column column = {table,
                                  classes,
                                  run,
                                  profile,
                                  table->match->row_of.items[run],
                                  (double)profile_shown_event(profile)->scale};
    SCOPED(overview) overview = {0};
    if (!overview_init(&overview, profile, err))
        return false;
    double whole = (double)overview.whole.weight / column.scale;
    cost_table_row(table, 0)[run] = (struct measurement){whole, whole};
    if (diff_runs_know_counts(table->runs))
        table->noise.items[run] = measure_noise(&column);
    return ADD_ROWS[key](&column, err);
}

bool cost_table_init(struct cost_table *table, enum diff_key key, struct error *err)
{
    size_t count = table->runs->all.count;
    SCOPED(row_classes) classes = {table->runs, table->match, &table->names};
    if (!vector_push(&table->subjects, (struct diff_subject){.is_sampled = true}) ||
        !vector_resize(&table->cells, count) || !vector_resize(&table->noise, count) ||
        (key == DIFF_BY_MODULE && !row_classes_pair_modules(&classes)) ||
        (key == DIFF_BY_ROOT && !row_classes_join_roots(&classes)))
        return fail_memory(err);
    for (uint32_t run = 0; run < count; run++)
        if (!add_run(table, &classes, key, run, err))
            return false;
    return !(table->failed || classes.failed) || fail_memory(err);
}

void cost_table_fini(struct cost_table *table)
{
    vector_fini(&table->subjects);
    vector_fini(&table->cells);
    vector_fini(&table->noise);
    map_fini(&table->row_of_key);
    string_pool_fini(&table->names);
}

void diff_subject_spell(const struct diff_subject *subject, struct buffer *to)
{
    if (subject->line)
        buffer_printf(to, "%s:%u", subject->file, subject->line);
    else
        buffer_printf(to, "%s%s", subject->name, diff_subject_suffix(subject));
}
