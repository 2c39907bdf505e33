#include <inttypes.h>

#include "base/text.h"
#include "cli/info/info.h"
#include "cli/print_costs.h"
#include "profile/events.h"

/* "method_reason" is shown as "Method reason". */
static void print_line(const struct info *info, const char *key, struct buffer *value)
{
    enum { KEY_WIDTH = 15 };
    SCOPED(buffer) line = {.failed = value->failed};
    text_put_safe(&line, text_equal(key, FACT_RTOS) ? "RTOS" : key);
    for (size_t i = 0; i < line.size; i++)
        line.bytes[i] = line.bytes[i] == '_' ? ' ' : line.bytes[i];
    if (line.size && line.bytes[0] >= 'a' && line.bytes[0] <= 'z')
        line.bytes[0] -= 'a' - 'A';
    buffer_printf(&line, "%*s", (int)(KEY_WIDTH - MIN(line.size, KEY_WIDTH - 1)), "");
    text_put_safe(&line, buffer_text(value));
    buffer_put_byte(&line, '\n');
    output_buffer(info->out, &line);
    buffer_clear(value);
}

static void print_properties(const struct info *info, enum property_kind kind)
{
    const struct profile *profile = info->profile;
    SCOPED(buffer) value = {0};
    for (size_t i = 0; i < profile->properties.count; i++) {
        const struct property *property = &profile->properties.items[i];
        const char *key = profile_text(profile, property->key);
        if (property->kind != kind)
            continue;
        if (kind == PROPERTY_LABEL)
            buffer_printf(&value, "%s=", key);
        buffer_put_text(&value, profile_text(profile, property->value));
        print_line(info,
                   kind == PROPERTY_FACT    ? key
                   : kind == PROPERTY_LABEL ? "label"
                                            : "note",
                   &value);
    }
}

static void print_overview(const struct info *info)
{
    const struct profile *profile = info->profile;
    const struct quality *quality = &info->quality;
    SCOPED(buffer) value = {0};
    print_properties(info, PROPERTY_FACT);
    if (profile->arch != ARCH_UNKNOWN) {
        buffer_put_text(&value, arch_name(profile->arch));
        print_line(info, "architecture", &value);
    }
    if (profile->wall_start_ns) {
        buffer_put_text(&value, figures_moment(profile->wall_start_ns, false).text);
        print_line(info, "start", &value);
    }
    if (profile->duration_ns) {
        buffer_put_text(&value, quantity_duration((double)profile->duration_ns).text);
        print_line(info, "duration", &value);
    }
    SCOPED(buffer) shown = {0};
    buffer_put_text(&value, quantity_count((int64_t)quality->walks.samples).text);
    if (profile->events.count > 1)
        buffer_printf(&value, " of %s", buffer_text(events_spell_shown(profile, &shown)));
    value.failed |= shown.failed;
    buffer_printf(&value, ", and %s lost", quantity_count((int64_t)quality->losses.lost).text);
    if (quality->losses.throttled_ns)
        buffer_printf(&value, "; throttled for %s",
                      quantity_duration((double)quality->losses.throttled_ns).text);
    print_line(info, "samples", &value);
    if (state_times_have_waits(&info->overview.times)) {
        state_times_describe(&info->overview.times, &value);
        print_line(info, "thread_time", &value);
    }
    if (info->summary.has_load) {
        buffer_put_text(&value, quantity_share(thread_summary_load(&info->summary), 1).text);
        print_line(info, "load", &value);
    }
    if (quality->walks.samples) {
        walk_counts_describe(&quality->walks, &value);
        print_line(info, "stacks", &value);
    }
    print_properties(info, PROPERTY_LABEL);
    print_properties(info, PROPERTY_NOTE);
}

static void share_cell(struct table *table, uint64_t part, uint64_t whole)
{
    table_cell(table, whole ? quantity_share((double)part, (double)whole).text : "-");
}

/* `rows` is the number there would be without the limit. */
static void print_section(const struct info *info, const char *title, struct table *table,
                          size_t rows)
{
    if (!rows)
        return;
    output_printf(info->out, "\n%s%s", title, *title ? "\n" : "");
    table_print(table, info->out);
    figures_print_rest(info->out, MIN(rows, info->most_rows), rows);
}

static void print_events(const struct info *info)
{
    static const struct table_column COLUMNS[] = {{"Event", ALIGN_SHRINK},
                                                  {"Unit", ALIGN_LEFT},
                                                  {"Samples"},
                                                  {"Weight"},
                                                  {"Counted"},
                                                  {"", ALIGN_LEFT},
                                                  {0}};
    const struct profile *profile = info->profile;
    SCOPED(table) table = {.columns = COLUMNS};
    for (size_t id = 0; id < profile->events.count && id < info->most_rows; id++) {
        const struct event *event = &profile->events.items[id];
        table_cell(&table, profile_text(profile, event->name));
        table_cell(&table, profile_text(profile, event->unit));
        table_cell_count(&table, info->overview.by_event[id].count);
        table_cell(&table,
                   quantity_weight(profile, event, info->overview.by_event[id].weight).text);
        table_cell(&table,
                   event->counted ? quantity_weight(profile, event, event->counted).text : "-");
        table_cell(&table, event->shown && profile->events.count > 1 ? "default" : "");
    }
    print_section(info, "", &table, profile->events.count);
}

static void print_processes(const struct info *info)
{
    static const struct table_column COLUMNS[] = {{"PID"},
                                                  {"Process", ALIGN_SHRINK},
                                                  {"Samples"},
                                                  {"Complete"},
                                                  {"Truncated"},
                                                  {"Broken"},
                                                  {"Guessed"},
                                                  {"Deepest"},
                                                  {0}};
    SCOPED(table) table = {.columns = COLUMNS};
    size_t rows = 0;
    for (size_t i = 0; i < info->quality.processes.count; i++) {
        const struct process_quality *row = &info->quality.processes.items[i];
        const struct process *process = &info->profile->processes.items[row->process];
        if (!row->process || rows++ >= info->most_rows)
            continue;
        uint64_t whole = walk_counts_whole(&row->walks);
        whole = whole == row->walks.ends[WALK_UNKNOWN] ? 0 : whole;
        table_cellf(&table, "%" PRId32, process->pid);
        table_cell(&table, profile_text(info->profile, process->name));
        table_cell_count(&table, row->walks.samples);
        share_cell(&table, row->walks.ends[WALK_COMPLETE], whole);
        share_cell(&table, row->walks.ends[WALK_TRUNCATED], whole);
        share_cell(&table, row->walks.ends[WALK_BROKEN], whole);
        share_cell(&table, row->walks.guessed, whole);
        table_cell_count(&table, row->deepest);
    }
    print_section(info, "", &table, rows);
}

static void stack_cells(struct table *table, struct stack_use stack)
{
    table_cellf(table, "%s%s", stack.size && !stack.is_measured ? ">=" : "",
                stack.size ? quantity_count((int64_t)stack.used).text : "-");
    table_cell(table, stack.size ? quantity_count((int64_t)stack.size).text : "-");
    share_cell(table, stack.used, stack.size);
}

static void print_tasks(const struct info *info)
{
    static const struct table_column COLUMNS[] = {
        {"Task", ALIGN_SHRINK}, {"Samples"}, {"Weight"}, {"Stack used"},
        {"Stack size"},         {"Full"},    {0}};
    const struct profile *profile = info->profile;
    if (!profile_property(profile, PROPERTY_FACT, FACT_RTOS))
        return;
    SCOPED(table) table = {.columns = COLUMNS};
    for (size_t i = 0; i < MIN(info->summary.threads.count, info->most_rows); i++) {
        const struct thread_cost *row = &info->summary.threads.items[i];
        const struct thread *thread = &profile->threads.items[row->thread];
        table_cell(&table, profile_text(profile, thread->name));
        table_cell_count(&table, row->cost.count);
        table_cell(&table,
                   quantity_weight(profile, profile_shown_event(profile), row->cost.weight).text);
        stack_cells(&table, thread->stack);
    }
    print_section(info, "", &table, info->summary.threads.count);
}

static int compare_by_broken(const void *left, const void *right)
{
    const struct module_quality *a = left;
    const struct module_quality *b = right;
    return a->broken != b->broken ? COMPARE(b->broken, a->broken) : COMPARE(a->module, b->module);
}

static bool has_module(const struct profile *profile, const char *name)
{
    for (module_id id = 1; id < profile->modules.count; id++)
        if (text_equal(profile_module_name(profile, id), name))
            return true;
    return false;
}

static const char *hint_for_breaks(const struct profile *profile, module_id id)
{
    const struct module *module = &profile->modules.items[id];
    const char *method = profile_property(profile, PROPERTY_FACT, FACT_METHOD);
    const char *name = profile_module_name(profile, id);
    if (!id || text_equal(name, "[hotspot]") || text_equal(name, "[uprobes]"))
        return "";
    if (module->kind == CODE_JIT)
        return has_module(profile, "libjvm.so")
                   ? "needs -XX:+PreserveFramePointer"
                   : "needs frame pointers, or a jitdump with unwinding records";
    if (method && text_equal(method, "fp"))
        return "needs frame pointers, or another --method";
    return module->flags & MODULE_FILE_OFFSETS ? "needs its file" : "";
}

/* Reorders the modules, so it comes last. */
static void print_breaks(struct info *info)
{
    static const struct table_column COLUMNS[] = {
        {"Samples"}, {"Module", ALIGN_SHRINK}, {"", ALIGN_LEFT}, {0}};
    SCOPED(table) table = {.columns = COLUMNS};
    vector_sort(&info->quality.modules, compare_by_broken);
    size_t rows = 0;
    for (size_t i = 0; i < info->quality.modules.count; i++) {
        const struct module_quality *row = &info->quality.modules.items[i];
        if (!row->broken || rows++ >= info->most_rows)
            continue;
        table_cell_count(&table, row->broken);
        table_cell(&table,
                   row->module ? profile_module_name(info->profile, row->module) : "none known");
        table_cell(&table, hint_for_breaks(info->profile, row->module));
    }
    print_section(info, "Where walks broke:", &table, rows);
}

/* NULL if it has all that such code can have. */
static const char *lack_of(const struct module *module)
{
    if (!module->path)
        return NULL;
    if (!(module->flags & MODULE_HAS_SYMBOLS))
        return "names";
    return module->kind == CODE_USER && !(module->flags & MODULE_HAS_LINES) ? "lines" : NULL;
}

static void print_problem(const struct info *info, module_id id, uint64_t others)
{
    output_text(info->out, "  ");
    output_safe_text(info->out, profile_module_name(info->profile, id));
    if (others)
        output_printf(info->out, " and %s more", quantity_count((int64_t)others).text);
    output_text(info->out, ": ");
    output_safe_text(info->out,
                     profile_text(info->profile, info->profile->modules.items[id].problem));
    output_char(info->out, '\n');
}

/* A line for each problem, however many of the listed modules share it. */
static bool print_problems(const struct info *info, struct error *err)
{
    SCOPED(map) sharers = {0};
    const struct profile *profile = info->profile;
    size_t end = 0;
    for (size_t rows = 0; end < info->quality.modules.count && rows < info->most_rows; end++) {
        const struct module *module =
            &profile->modules.items[info->quality.modules.items[end].module];
        struct map_entry *entry = map_put(&sharers, module->problem);
        if (!entry)
            return fail_memory(err);
        entry->number += lack_of(module) != NULL;
        rows += lack_of(module) != NULL;
    }
    for (size_t i = 0; i < end; i++) {
        module_id id = info->quality.modules.items[i].module;
        const struct module *module = &profile->modules.items[id];
        struct map_entry *entry = map_find(&sharers, module->problem);
        if (lack_of(module) && module->problem && entry->number) {
            print_problem(info, id, entry->number - 1);
            entry->number = 0;
        }
    }
    return true;
}

static void print_lacking(const struct info *info)
{
    static const struct table_column COLUMNS[] = {{"Self"},
                                                  {"Total"},
                                                  {"Lacks", ALIGN_LEFT},
                                                  {"Module", ALIGN_SHRINK},
                                                  {"Build ID", ALIGN_LEFT},
                                                  {0}};
    SCOPED(table) table = {.columns = COLUMNS};
    size_t rows = 0;
    for (size_t i = 0; i < info->quality.modules.count; i++) {
        const struct module_quality *row = &info->quality.modules.items[i];
        const struct module *module = &info->profile->modules.items[row->module];
        if (!lack_of(module) || rows++ >= info->most_rows)
            continue;
        share_cell(&table, row->self, info->quality.walks.samples);
        share_cell(&table, row->total, info->quality.walks.samples);
        table_cell(&table, lack_of(module));
        table_cell(&table, profile_module_name(info->profile, row->module));
        table_cell(&table, profile_text(info->profile, module->build_id));
    }
    print_section(info, "Modules that lack names or lines:", &table, rows);
}

bool info_print_text(struct info *info, struct error *err)
{
    print_overview(info);
    print_events(info);
    print_processes(info);
    print_tasks(info);
    print_lacking(info);
    if (!print_problems(info, err))
        return false;
    print_breaks(info);
    return true;
}
