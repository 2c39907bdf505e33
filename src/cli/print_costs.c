#include "cli/print_costs.h"

#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "cli/console.h"
#include "profile/events.h"
#include "profile/managed.h"

enum { TERMINAL_ROWS = 30, NARROWEST_NAME = 12 };

struct overview figures_overview(const struct profile *profile, struct output *out)
{
    struct overview overview = {0};
    if (!overview_init(&overview, profile, NULL))
        output_buffer(out, &(struct buffer){.failed = true});
    return overview;
}

const char *figures_text(struct output *out, struct buffer *buffer)
{
    const char *text = buffer_text(buffer);
    if (buffer->failed)
        output_buffer(out, buffer);
    return text;
}

void figures_print_events(struct output *out, const struct profile *profile)
{
    SCOPED(buffer) events = {0};
    output_safe_text(out, figures_text(out, events_spell_shown(profile, &events)));
    output_text(out, ": ");
}

void figures_print_flaws(struct output *out, uint64_t samples, uint64_t lost, uint64_t cut)
{
    if (lost)
        output_printf(out, "; %s lost", quantity_count((int64_t)lost).text);
    if (cut)
        output_printf(out, "; %s of stacks cut short",
                      quantity_share((double)cut, (double)samples).text);
}

void figures_print_overview(struct output *out, const struct profile *profile,
                            const struct overview *overview)
{
    figures_print_events(out, profile);
    output_printf(out, "%s in %s sample%s", figures_weight(profile, overview->whole.weight).text,
                  quantity_count((int64_t)overview->whole.count).text,
                  overview->whole.count == 1 ? "" : "s");
    figures_print_flaws(out, overview->whole.count, profile_loss_totals(profile).lost,
                        overview->cut.count);
    SCOPED(buffer) unshown = {0};
    if (overview_spell_unshown(profile, overview, &unshown)) {
        output_text(out, "; ");
        output_safe_text(out, figures_text(out, &unshown));
    }
    output_char(out, '\n');
}

void figures_print_heading(struct output *out, const struct profile *profile)
{
    SCOPED(overview) overview = figures_overview(profile, out);
    figures_print_overview(out, profile, &overview);
}

void figures_json_heading(struct json *json, const struct profile *profile)
{
    SCOPED(overview) overview = figures_overview(profile, json->out);
    figures_json_whole(json, profile, overview.whole);
    figures_json_unshown(json, profile, &overview);
}

void figures_json_unshown(struct json *json, const struct profile *profile,
                          const struct overview *overview)
{
    size_t count = 0;
    for (size_t id = 0; id < profile->events.count; id++) {
        const char *name = overview_unshown_name(profile, overview, id);
        if (name && !count++)
            json_array(json, "not_shown");
        if (name)
            json_string(json, NULL, name);
    }
    if (count)
        json_end_array(json);
}

void figures_json_events(struct json *json, const struct profile *profile)
{
    SCOPED(buffer) events = {0};
    json_string(json, "event", figures_text(json->out, events_spell_shown(profile, &events)));
    json_string(json, "unit", profile_text(profile, profile_shown_event(profile)->unit));
}

void figures_json_whole(struct json *json, const struct profile *profile, struct cost whole)
{
    figures_json_events(json, profile);
    json_int(json, "samples", (int64_t)whole.count);
    figures_json_weight(json, "weight", profile, whole.weight);
}

struct quantity figures_weight(const struct profile *profile, int64_t weight)
{
    return quantity_weight(profile, profile_shown_event(profile), weight);
}

void figures_json_weight(struct json *json, const char *key, const struct profile *profile,
                         int64_t weight)
{
    json_decimal(json, key, weight, profile_shown_event(profile)->scale);
}

void figures_json_costs(struct json *json, const struct profile *profile, struct cost self,
                        struct cost total)
{
    figures_json_weight(json, "self", profile, self.weight);
    figures_json_weight(json, "total", profile, total.weight);
    json_int(json, "self_samples", (int64_t)self.count);
    json_int(json, "total_samples", (int64_t)total.count);
}

void figures_cells(struct table *table, const struct profile *profile, struct cost cost,
                   struct cost whole)
{
    table_cell(table, cost_share(cost, whole).text);
    table_cell(table, figures_weight(profile, cost.weight).text);
}

void figures_json_language(struct json *json, const char *module)
{
    const char *language = language_name(language_of_module(module));
    if (language)
        json_string(json, "language", language);
}

void figures_json_facts(struct json *json, struct function_facts facts)
{
    json_string(json, "name", facts.name);
    json_string(json, "module", facts.module);
    figures_json_language(json, facts.module);
    if (!text_equal(facts.linkage_name, facts.name))
        json_string(json, "linkage_name", facts.linkage_name);
    if (*facts.file)
        json_string(json, "file", facts.file);
    if (facts.line)
        json_int(json, "line", facts.line);
}

void figures_json_function(struct json *json, const struct profile *profile, function_id function)
{
    figures_json_facts(json, function_facts_of(profile, function));
}

void figures_json_functions(struct json *json, const char *key, const struct profile *profile,
                            const function_id *functions, size_t most)
{
    json_array(json, key);
    for (size_t i = 0; i < most && functions[i]; i++)
        json_string(json, NULL, profile_function_name(profile, functions[i]));
    json_end_array(json);
}

const char *figures_thread_name(const struct profile *profile, thread_id id)
{
    return profile_text(profile, profile_thread_name(profile, id));
}

void figures_json_thread(struct json *json, const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    json_string(json, "thread", figures_thread_name(profile, id));
    json_int(json, "tid", thread->tid);
    json_int(json, "pid", profile->processes.items[thread->process].pid);
}

void figures_json_walks(struct json *json, const struct walk_counts *walks)
{
    static const enum walk_end ORDER[] = {WALK_COMPLETE, WALK_TRUNCATED, WALK_BROKEN,
                                          WALK_KERNEL_ONLY, WALK_UNKNOWN};
    json_object(json, "stacks");
    for (size_t i = 0; i < COUNT_OF(ORDER); i++)
        json_int(json, walk_end_name(ORDER[i]), (int64_t)walks->ends[ORDER[i]]);
    json_int(json, "guessed", (int64_t)walks->guessed);
    json_end_object(json);
}

struct quantity figures_moment(int64_t wall_ns, bool is_fine)
{
    struct quantity result = {""};
    time_t seconds = wall_ns / NS_PER_SECOND;
    struct tm parts;
    if (!wall_ns || !gmtime_r(&seconds, &parts))
        return result;
    size_t length = strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    if (length && is_fine)
        snprintf(result.text + length - 1, sizeof result.text - length, ".%03dZ",
                 (int)(wall_ns % NS_PER_SECOND / NS_PER_MS));
    return result;
}

void figures_print_fitted(struct output *out, const char *text, size_t used)
{
    SCOPED(buffer) safe = {0};
    text_put_safe(&safe, text);
    size_t width = output_is_terminal(out) ? terminal_width(STDOUT_FILENO) : SIZE_MAX;
    output_fitted(out, figures_text(out, &safe),
                  width > used + NARROWEST_NAME ? width - used : NARROWEST_NAME);
}

size_t figures_rows(uint64_t asked, size_t usual, size_t rows)
{
    uint64_t limit = asked == LIMIT_NOT_GIVEN ? usual : asked;
    return limit ? MIN(limit, rows) : rows;
}

size_t figures_row_limit(const struct output *out, uint64_t asked, size_t rows)
{
    return figures_rows(asked, output_is_terminal(out) ? TERMINAL_ROWS : 0, rows);
}

void figures_print_rest(struct output *out, size_t printed, size_t rows)
{
    if (printed < rows)
        output_printf(out, "and %s more; --limit 0 shows all\n",
                      quantity_count((int64_t)(rows - printed)).text);
}
