/* cairn report: self and total cost, by function or by something coarser or finer. */
#include "cli/input_options.h"
#include "cli/print_costs.h"
#include "cli/report/attribute_table.h"
#include "cli/report/event_columns.h"
#include "cli/report/wait_table.h"
#include "engine/find_roots.h"
#include "profile/managed.h"
#include "query/flat_profile.h"

/* Those of enum flat_key, then one more. */
enum { BY_ROOT = FLAT_THREAD + 1 };
static const char *const KEYS[] = {"function", "module", "file", "line",
                                   "process",  "thread", "root", NULL};
#define KEY_NAMES "function, module, file, line, process, thread, root, cpu, time, label:KEY"
static const char *const ORDERS[] = {"self", "total", NULL};

struct request {
    struct option_choice key, order;
    const char *attribute; /* in place of `key` */
    struct event_columns *more;
    uint64_t limit;
    bool merge, json;
};

/* What a row is called. `name` lasts until the next is described. */
struct subject {
    const char *name, *module;
    function_id function; /* 0 unless the row lies in one */
    const char *file;     /* NULL unless it is a file or a line of one */
    uint32_t line;
    bool is_task;                  /* processes or threads */
    const struct process *process; /* NULL unless it is one process or thread */
    const struct thread *thread;
};

/* Roots are functions. */
static enum flat_key key_of(const struct request *request)
{
    return request->key.chosen == BY_ROOT ? FLAT_FUNCTION : request->key.chosen;
}

static const char *name_or_unknown(const struct profile *profile, string_id name)
{
    return name ? profile_text(profile, name) : "[unknown]";
}

static struct subject describe_task(const struct profile *profile, const struct request *request,
                                    uint32_t id)
{
    enum flat_key key = key_of(request);
    const struct thread *thread = key == FLAT_THREAD ? &profile->threads.items[id] : NULL;
    const struct process *process = &profile->processes.items[thread ? thread->process : id];
    return (struct subject){
        .name = name_or_unknown(profile, thread && thread->name ? thread->name : process->name),
        .module = profile_module_name(profile, process->program),
        .is_task = true,
        .process = request->merge ? NULL : process,
        .thread = request->merge ? NULL : thread,
    };
}

static struct subject describe_code(const struct profile *profile, enum flat_key key,
                                    const struct tally_row *row, struct buffer *name)
{
    const struct frame *frame = &profile->frames.items[row->id];
    const struct function *function = &profile->functions.items[frame->function];
    string_id file = frame->file ? frame->file : function->file;
    struct subject subject = {.name = profile_text(profile, function->name),
                              .module = profile_module_name(profile, function->module)};
    const char *module = *subject.module            ? subject.module
                         : row->kind == CODE_KERNEL ? "[kernel]"
                                                    : "[unknown]";
    if (row->kind == CODE_MARKER)
        return subject;
    buffer_clear(name);
    if (key == FLAT_MODULE) {
        subject.name = module;
    } else if (key == FLAT_FILE && file) {
        subject.name = subject.file = profile_text(profile, file);
    } else if (key == FLAT_FILE) {
        buffer_printf(name, *module == '[' ? "%s" : "[%s]", module);
        subject.name = buffer_text(name);
    } else if (file && frame->line) {
        subject.file = profile_text(profile, file);
        subject.line = frame->line;
        buffer_printf(name, "%s:%u", subject.file, subject.line);
        subject.name = buffer_text(name);
    }
    subject.function = key == FLAT_LINE ? frame->function : 0;
    return subject;
}

static struct subject describe(const struct profile *profile, const struct request *request,
                               const struct tally_row *row, struct buffer *name)
{
    enum flat_key key = key_of(request);
    if (key == FLAT_PROCESS || key == FLAT_THREAD)
        return describe_task(profile, request, row->id);
    if (key != FLAT_FUNCTION)
        return describe_code(profile, key, row, name);
    return (struct subject){
        .name = row->id ? profile_function_name(profile, row->id) : "[no root]",
        .module = profile_module_name(profile, profile->functions.items[row->id].module),
        .function = row->id,
    };
}

static void json_subject(struct json *json, const struct profile *profile,
                         const struct subject *subject)
{
    json_string(json, "name", subject->name);
    json_string(json, "module", subject->module);
    figures_json_language(json, subject->module);
    if (subject->function)
        json_string(json, "function", profile_function_name(profile, subject->function));
    if (subject->file)
        json_string(json, "file", subject->file);
    if (subject->line)
        json_int(json, "line", subject->line);
    if (subject->process)
        json_int(json, "pid", subject->process->pid);
    if (subject->thread)
        json_int(json, "tid", subject->thread->tid);
}

static void json_row(struct json *json, const struct profile *profile,
                     const struct request *request, const struct tally_row *row,
                     struct buffer *name)
{
    struct subject subject = describe(profile, request, row, name);
    json_object(json, NULL);
    if (key_of(request) == FLAT_FUNCTION && row->id)
        figures_json_function(json, profile, row->id);
    else
        json_subject(json, profile, &subject);
    if (!subject.is_task)
        json_string(json, "kind", code_kind_name(row->kind));
    figures_json_costs(json, profile, row->self, row->total);
    event_columns_json(request->more, json, row->key);
    json_end_object(json);
}

static bool print_json(struct output *out, const struct profile *profile, const struct tally *tally,
                       const struct request *request, struct error *err)
{
    struct json json = {.out = out};
    SCOPED(buffer) name = {0};
    json_object(&json, NULL);
    figures_json_heading(&json, profile);
    json_string(&json, "by", KEYS[request->key.chosen]);
    json_array(&json, "functions");
    for (size_t i = 0; i < figures_rows(request->limit, 0, tally->rows.count); i++)
        json_row(&json, profile, request, &tally->rows.items[i], &name);
    json_end_array(&json);
    if (request->key.chosen == FLAT_FUNCTION &&
        !wait_table_json(&json, profile, request->limit, err))
        return false;
    json_end_object(&json);
    return !name.failed || fail_memory(err);
}

static const struct table_column *columns_of(unsigned key, bool is_merged)
{
    static const struct table_column COLUMNS[][8] = {
        [FLAT_FUNCTION] =
            {{"Self"}, {""}, {"Total"}, {""}, {"Function", ALIGN_SHRINK}, {"Module", ALIGN_SHRINK}},
        [FLAT_MODULE] = {{"Self"}, {""}, {"Total"}, {""}, {"Module", ALIGN_SHRINK}},
        [FLAT_FILE] = {{"Self"}, {""}, {"Total"}, {""}, {"File", ALIGN_SHRINK}},
        [FLAT_LINE] =
            {{"Self"}, {""}, {"Total"}, {""}, {"Line", ALIGN_SHRINK}, {"Function", ALIGN_SHRINK}},
        [FLAT_PROCESS] = {{"Share"}, {"Cost"}, {"Samples"}, {"PID"}, {"Process", ALIGN_SHRINK}},
        [FLAT_THREAD] =
            {{"Share"}, {"Cost"}, {"Samples"}, {"PID"}, {"TID"}, {"Thread", ALIGN_SHRINK}},
        [BY_ROOT] =
            {{"Share"}, {"Cost"}, {"Samples"}, {"Root", ALIGN_SHRINK}, {"Module", ALIGN_SHRINK}},
    };
    static const struct table_column MERGED[][5] = {
        {{"Share"}, {"Cost"}, {"Samples"}, {"Process", ALIGN_SHRINK}},
        {{"Share"}, {"Cost"}, {"Samples"}, {"Thread", ALIGN_SHRINK}},
    };
    return is_merged ? MERGED[key == FLAT_THREAD] : COLUMNS[key];
}

/* The other events' columns follow the shown one's costs. */
static void list_columns(struct table_column *to, const struct request *request)
{
    const struct table_column *from = columns_of(request->key.chosen, request->merge);
    for (int costs = request->key.chosen >= FLAT_PROCESS ? 3 : 4; costs--;)
        *to++ = *from++;
    for (to += event_columns_titles(request->more, to); from->title;)
        *to++ = *from++;
}

static void add_task_cells(struct table *table, const struct subject *subject)
{
    if (subject->process)
        table_cellf(table, "%.0d", subject->process->pid);
    if (subject->thread)
        table_cellf(table, "%.0d", subject->thread->tid);
    table_cell(table, subject->name);
}

static void add_code_cells(struct table *table, enum flat_key key, const struct subject *subject,
                           struct labeller *labeller)
{
    if (key == FLAT_FUNCTION && subject->function) {
        const struct function_facts facts = function_facts_of(labeller->profile, subject->function);
        table_cell(table, labeller_name_beside_place(labeller, subject->function));
        table_cell(table, function_place_of(facts).text);
    } else if (key == FLAT_FUNCTION) {
        table_cell(table, subject->name);
        table_cell(table, subject->module);
    } else if (key == FLAT_LINE) {
        table_cell(table, subject->line ? source_short_name(subject->name) : "");
        table_cell(table, subject->function
                              ? profile_function_name(labeller->profile, subject->function)
                              : subject->name);
    } else {
        table_cell(table, subject->name);
    }
}

/* An event that has a column is shown. */
static void print_heading(struct output *out, const struct profile *profile,
                          const struct event_columns *columns)
{
    SCOPED(overview) overview = figures_overview(profile, out);
    for (size_t i = 1; overview.by_event && i < columns->event_count; i++)
        overview.by_event[columns->events[i].event] = (struct cost){0};
    figures_print_overview(out, profile, &overview);
}

/* Of the first row that is an address in a stripped file, if a person is reading. */
static void explain_addresses(struct output *out, const struct profile *profile,
                              const struct tally_row *rows, size_t count)
{
    for (size_t i = 0; output_is_terminal(out) && i < count; i++) {
        const struct function *function = &profile->functions.items[rows[i].id];
        const struct module *module = &profile->modules.items[function->module];
        if (module->problem && !(module->flags & MODULE_HAS_SYMBOLS) &&
            strstr(profile_text(profile, function->name), "+0x")) {
            output_text(out, "Some functions have no name. `cairn info` says how to get those.\n");
            return;
        }
    }
}

static bool print_table(struct output *out, const struct profile *profile,
                        const struct tally *tally, const struct request *request, struct error *err)
{
    _Static_assert(8 + 2 * MOST_EVENT_COLUMNS <= MOST_TABLE_COLUMNS, "every event fits");
    struct table_column columns[MOST_TABLE_COLUMNS] = {0};
    list_columns(columns, request);
    SCOPED(table) table = {.columns = columns};
    SCOPED(labeller) labeller = {.profile = profile};
    SCOPED(buffer) name = {0};
    size_t count = figures_row_limit(out, request->limit, tally->rows.count);
    for (size_t i = 0; i < count; i++) {
        const struct tally_row *row = &tally->rows.items[i];
        struct subject subject = describe(profile, request, row, &name);
        figures_cells(&table, profile, row->self, tally->whole);
        if (request->key.chosen >= FLAT_PROCESS)
            table_cell_count(&table, row->self.count);
        else
            figures_cells(&table, profile, row->total, tally->whole);
        event_columns_cells(request->more, &table, row->key);
        if (subject.is_task)
            add_task_cells(&table, &subject);
        else
            add_code_cells(&table, key_of(request), &subject, &labeller);
    }
    print_heading(out, profile, request->more);
    if (request->key.chosen == FLAT_FUNCTION &&
        !wait_table_print(out, profile, tally->whole, request->limit, err))
        return false;
    if (count) {
        output_char(out, '\n');
        table_print(&table, out);
    }
    figures_print_rest(out, count, tally->rows.count);
    if (request->key.chosen == FLAT_FUNCTION)
        explain_addresses(out, profile, tally->rows.items, count);
    return !name.failed || fail_memory(err);
}

static bool add_up(struct tally *tally, struct profile *profile, const struct request *request,
                   const struct open_options *source, struct error *err)
{
    enum flat_key key = key_of(request);
    if (request->key.chosen == BY_ROOT)
        return engine_tally_roots(tally, profile, &source->search, source->monitor, err);
    return request->merge ? flat_profile_of_names(tally, profile, key, err)
                          : flat_profile(tally, profile, key, err) &&
                                event_columns_init(request->more, profile, key, tally, err);
}

static enum detail detail_of(const struct request *request)
{
    static const enum detail DETAILS[] = {[FLAT_PROCESS] = DETAIL_PROCESSES,
                                          [FLAT_THREAD] = DETAIL_THREADS,
                                          [BY_ROOT] = DETAIL_TIMELINE};
    return request->attribute ? attribute_detail(request->attribute)
                              : DETAILS[request->key.chosen] | DETAIL_SUMS;
}

static bool option_key(const char *text, void *target, struct error *err)
{
    struct request *request = target;
    request->attribute = is_attribute(text) ? text : NULL;
    return request->attribute || option_choice(text, &request->key, NULL) ||
           fail_usage(err, "'%s' is not a choice; use one of " KEY_NAMES, text);
}

/* In perf, --sort chooses the rows. */
static bool option_order(const char *text, void *target, struct error *err)
{
    return option_choice(text, target, NULL) ||
           fail_usage(err,
                      "'%s' is not a choice; use one of self, total, and choose the rows with --by",
                      text);
}

static bool run(struct cli *cli, struct error *err)
{
    SCOPED(event_columns) more = {0};
    struct request request = {
        .key = {KEYS}, .order = {ORDERS}, .more = &more, .limit = LIMIT_NOT_GIVEN};
    const struct option_spec options[] = {
        {"by", 0, "KEY", option_key, &request, KEY_NAMES "; the first by default"},
        {"merge", 0, NULL, option_flag, &request.merge, "join processes or threads of one name"},
        {"sort", 0, "COST", option_order, &request.order, "self (the default) or total"},
        {"limit", 'n', "ROWS", option_count, &request.limit, "0 for all (30 on a terminal)"},
        {"json", 0, NULL, option_flag, &request.json, "print JSON"},
        {0},
    };
    SCOPED(open_options) source = {0};
    if (!source_parse(&source, cli, options, err))
        return false;
    if (request.merge && request.key.chosen != FLAT_PROCESS && request.key.chosen != FLAT_THREAD)
        return fail_usage(err,
                          "--merge joins processes or threads; add --by process or --by thread");
    source.detail = detail_of(&request);
    AUTO(profile) *profile = source_load(&source, cli, 0, err);
    if (profile && request.attribute)
        return attribute_table_print(cli->out, profile, request.attribute, request.limit,
                                     request.json, err);
    SCOPED(tally) tally = {0};
    if (!profile || !add_up(&tally, profile, &request, &source, err))
        return false;
    tally_sort(&tally, request.order.chosen);
    return (request.json ? print_json : print_table)(cli->out, profile, &tally, &request, err);
}

const struct command command_report = {
    .name = "report",
    .rank = 30,
    .operands = "[FILE...]",
    .summary = "List functions by self and total cost",
    .details =
        "Self is the cost of a function's own code. Total adds all that it calls, and counts\n"
        "a sample once however often the function recurs in it.\n\n"
        "  cairn report\n"
        "  cairn report --by line --focus parse_request\n"
        "  cairn report --by process --merge\n"
        "  cairn report --sort total --process 'postgres*' --from 10s\n",
    .run = run,
};
