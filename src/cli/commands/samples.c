/* cairn samples: the samples themselves, in time order. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/input_options.h"
#include "cli/print_costs.h"
#include "os/kernel_tasks.h"
#include "query/stacks.h"

struct lister {
    struct output *out;
    const struct profile *profile;
    struct stack_steps steps; /* of the sample at hand */
    struct buffer line;
    int name_width, tid_width;
    bool whole_stacks;
    struct json *json; /* NULL for text */
};

static void lister_fini(struct lister *lister)
{
    stack_steps_fini(&lister->steps);
    buffer_fini(&lister->line);
}

static void json_frame(struct json *json, const struct profile *profile, struct stack_step step)
{
    const struct location *location = &profile->locations.items[step.location];
    const struct frame *frame = &profile->frames.items[step.frame];
    const struct function *function = &profile->functions.items[frame->function];
    json_object(json, NULL);
    json_string(json, "name", profile_text(profile, function->name));
    json_string(json, "module", profile_module_name(profile, function->module));
    json_string(json, "kind", code_kind_name(location->kind));
    figures_json_language(json, profile_module_name(profile, function->module));
    json_bool(json, "inlined", frame->inlined);
    if (location->flags & LOCATION_GUESSED)
        json_bool(json, "guessed", true);
    if (location->flags & LOCATION_HAS_ADDRESS)
        json_address(json, "address", location->address);
    if (frame->file)
        json_string(json, "file", profile_text(profile, frame->file));
    if (frame->line)
        json_int(json, "line", frame->line);
    json_end_object(json);
}

static void json_sample(const struct lister *lister, const struct sample *sample)
{
    const struct profile *profile = lister->profile;
    const struct thread *thread = &profile->threads.items[sample->thread];
    const struct process *process = &profile->processes.items[thread->process];
    struct json *json = lister->json;
    json_object(json, NULL);
    if (profile->has_times)
        json_int(json, "time_ns", sample->time_ns);
    json_int(json, "pid", process->pid);
    json_int(json, "tid", thread->tid);
    json_string(json, "process", profile_text(profile, process->name));
    json_string(json, "thread", profile_text(profile, thread->name));
    if (sample->cpu != CPU_UNKNOWN)
        json_int(json, "cpu", sample->cpu);
    json_string(json, "event", profile_text(profile, profile->events.items[sample->event].name));
    figures_json_weight(json, "weight", profile, sample->weight);
    json_int(json, "count", sample->count);
    json_string(json, "state", thread_state_name(sample->state));
    if (sample->duration_ns)
        json_int(json, "duration_ns", sample->duration_ns);
    json_string(json, "end", walk_end_name(sample->end));
    json_array(json, "frames");
    for (size_t i = 0; i < lister->steps.rows.count; i++)
        json_frame(json, profile, lister->steps.rows.items[i]);
    json_end_array(json);
    json_end_object(json);
}

static const char *name_at(const struct profile *profile, struct stack_step step)
{
    return profile_function_name(profile, profile->frames.items[step.frame].function);
}

static void print_frame(struct lister *lister, struct stack_step step)
{
    const struct profile *profile = lister->profile;
    const struct location *location = &profile->locations.items[step.location];
    const struct frame *frame = &profile->frames.items[step.frame];
    struct buffer *line = &lister->line;
    buffer_clear(line);
    buffer_printf(line, "    %s%s%s", name_at(profile, step), frame->inlined ? " [i]" : "",
                  location->flags & LOCATION_GUESSED ? " [guessed]" : "");
    if (frame->file && frame->line)
        buffer_printf(line, "  %s:%u", text_base_name(profile_text(profile, frame->file)),
                      frame->line);
    if (!frame->inlined && (location->module || location->flags & LOCATION_HAS_ADDRESS))
        buffer_printf(line, "  %s", profile_module_name(profile, location->module));
    if (!frame->inlined && location->flags & LOCATION_HAS_ADDRESS)
        buffer_printf(line, "%s0x%" PRIx64, location->module ? " " : "", location->address);
    output_safe_text(lister->out, buffer_text(line));
    output_char(lister->out, '\n');
}

static void measure_threads(struct lister *lister)
{
    for (thread_id id = 1; id < lister->profile->threads.count; id++) {
        const struct thread *thread = &lister->profile->threads.items[id];
        size_t length = MIN(strlen(figures_thread_name(lister->profile, id)), TASK_NAME_BYTES);
        lister->name_width = MAX(lister->name_width, (int)length);
        lister->tid_width = MAX(lister->tid_width, snprintf(NULL, 0, "%.0d", thread->tid));
    }
}

static void put_time_and_task(struct lister *lister, const struct sample *sample)
{
    const struct profile *profile = lister->profile;
    const struct thread *thread = &profile->threads.items[sample->thread];
    struct buffer *line = &lister->line;
    if (profile->has_times)
        buffer_printf(line, "%9.6f  ", (double)sample->time_ns / NS_PER_SECOND);
    if (profile->threads.count > 1)
        buffer_printf(line, "%-*s %*.0d ", lister->name_width,
                      figures_thread_name(profile, sample->thread), lister->tid_width, thread->tid);
    buffer_printf(line, "%9s", figures_weight(profile, sample->weight).text);
}

/* On a terminal a stack loses its outer end, which says least. */
static void print_one_line(struct lister *lister, size_t used)
{
    size_t width = output_is_terminal(lister->out) ? terminal_width(STDOUT_FILENO) : SIZE_MAX;
    for (size_t i = 0; i < lister->steps.rows.count; i++) {
        const char *name = name_at(lister->profile, lister->steps.rows.items[i]);
        size_t more = i + 1 < lister->steps.rows.count ? strlen(" < ..") : 0;
        output_text(lister->out, i ? " < " : "  ");
        used += i ? 3 : 2;
        if (i && used + strlen(name) + more > width) {
            output_text(lister->out, "..");
            break;
        }
        figures_print_fitted(lister->out, name, used + more);
        used += strlen(name);
    }
    output_char(lister->out, '\n');
}

static void print_sample(struct lister *lister, const struct sample *sample)
{
    const struct profile *profile = lister->profile;
    struct buffer *line = &lister->line;
    buffer_clear(line);
    put_time_and_task(lister, sample);
    output_safe_text(lister->out, buffer_text(line));
    if (!lister->whole_stacks) {
        print_one_line(lister, line->size);
        return;
    }
    output_text(lister->out, "  ");
    output_safe_text(lister->out, profile_text(profile, profile->events.items[sample->event].name));
    if (sample->cpu != CPU_UNKNOWN)
        output_printf(lister->out, "  cpu %u", sample->cpu);
    output_char(lister->out, '\n');
    for (size_t i = 0; i < lister->steps.rows.count; i++)
        print_frame(lister, lister->steps.rows.items[i]);
    output_char(lister->out, '\n');
}

static bool list(struct lister *lister, uint64_t asked, struct error *err)
{
    const struct profile *profile = lister->profile;
    AUTO_FREE uint32_t *order = samples_time_order(&profile->samples);
    if (!order)
        return fail_memory(err);
    size_t limit = figures_row_limit(lister->out, asked, profile->samples.rows);
    size_t count = 0;
    for (size_t i = 0; i < profile->samples.rows && !output_failed(lister->out); i++) {
        if (!profile_shows_sample(profile, order[i]) || count++ >= limit)
            continue;
        struct sample sample = samples_get(&profile->samples, order[i]);
        if (!stack_steps_read(&lister->steps, profile, sample.stack))
            return fail_memory(err);
        if (lister->json)
            json_sample(lister, &sample);
        else
            print_sample(lister, &sample);
    }
    if (!lister->json)
        figures_print_rest(lister->out, limit, count);
    return !lister->line.failed || fail_memory(err);
}

static bool list_json(struct lister *lister, uint64_t limit, struct error *err)
{
    const struct profile *profile = lister->profile;
    struct json *json = lister->json;
    json_object(json, NULL);
    json_string(json, "unit", profile_text(profile, profile_shown_event(profile)->unit));
    json_array(json, "samples");
    if (!list(lister, limit == LIMIT_NOT_GIVEN ? 0 : limit, err))
        return false;
    json_end_array(json);
    json_end_object(json);
    return true;
}

static bool run(struct cli *cli, struct error *err)
{
    SCOPED(lister) lister = {.out = cli->out};
    uint64_t limit = LIMIT_NOT_GIVEN;
    bool as_json = false;
    const struct option_spec options[] = {
        {"stacks", 0, NULL, option_flag, &lister.whole_stacks,
         "a line for each frame, with source line and address"},
        {"limit", 'n', "ROWS", option_count, &limit, "0 for all (30 on a terminal)"},
        {"json", 0, NULL, option_flag, &as_json, "print JSON"},
        {0},
    };
    SCOPED(open_options) source = {0};
    if (!source_parse(&source, cli, options, err))
        return false;
    AUTO(profile) *profile = source_load(&source, cli, 0, err);
    if (!profile)
        return false;
    struct json json = {.out = cli->out};
    lister.profile = profile;
    lister.json = as_json ? &json : NULL;
    if (as_json)
        return list_json(&lister, limit, err);
    measure_threads(&lister);
    figures_print_heading(cli->out, profile);
    output_char(cli->out, '\n');
    return list(&lister, limit, err);
}

const struct command command_samples = {
    .name = "samples",
    .rank = 60,
    .operands = "[FILE...]",
    .summary = "List the samples, in time order",
    .details =
        "A line has the seconds since the start, the thread, the weight, and the stack from\n"
        "its innermost frame outwards.\n\n"
        "  cairn samples --focus malloc\n"
        "  cairn samples --from 2.5s --to 2.6s --stacks\n",
    .run = run,
};
