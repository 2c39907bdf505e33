#include <math.h>

#include "cli/info/info.h"
#include "cli/print_costs.h"

enum { LOAD_SCALE = 10000 };

static void json_events(struct json *json, const struct info *info)
{
    json_array(json, "events");
    for (size_t id = 0; id < info->profile->events.count; id++) {
        const struct event *event = &info->profile->events.items[id];
        json_object(json, NULL);
        json_string(json, "name", profile_text(info->profile, event->name));
        json_string(json, "unit", profile_text(info->profile, event->unit));
        json_int(json, "samples", (int64_t)info->overview.by_event[id].count);
        json_decimal(json, "weight", info->overview.by_event[id].weight, event->scale);
        json_decimal(json, "period", event->period, event->scale);
        json_decimal(json, "counted", event->counted, event->scale);
        json_bool(json, "default", event->shown);
        json_end_object(json);
    }
    json_end_array(json);
}

static void json_times(struct json *json, const struct state_times *times)
{
    json_object(json, "thread_time");
    json_int(json, "running_ns", times->ns[STATE_RUNNING]);
    json_int(json, "runnable_ns", times->ns[STATE_RUNNABLE]);
    json_int(json, "blocked_ns", times->ns[STATE_BLOCKED]);
    if (times->ns[STATE_COUNT])
        json_int(json, "unknown_ns", times->ns[STATE_COUNT]);
    json_end_object(json);
}

static void json_processes(struct json *json, const struct info *info)
{
    json_array(json, "processes");
    for (size_t i = 0; i < info->quality.processes.count; i++) {
        const struct process_quality *row = &info->quality.processes.items[i];
        const struct process *process = &info->profile->processes.items[row->process];
        if (!row->process)
            continue;
        json_object(json, NULL);
        json_int(json, "pid", process->pid);
        json_string(json, "name", profile_text(info->profile, process->name));
        json_int(json, "samples", (int64_t)row->walks.samples);
        figures_json_walks(json, &row->walks);
        json_int(json, "deepest", row->deepest);
        json_end_object(json);
    }
    json_end_array(json);
}

static void json_threads(struct json *json, const struct info *info)
{
    json_array(json, "threads");
    for (size_t i = 0; i < info->summary.threads.count; i++) {
        const struct thread_cost *row = &info->summary.threads.items[i];
        const struct thread *thread = &info->profile->threads.items[row->thread];
        json_object(json, NULL);
        json_int(json, "tid", thread->tid);
        json_string(json, "name", profile_text(info->profile, thread->name));
        json_int(json, "samples", (int64_t)row->cost.count);
        json_decimal(json, "weight", row->cost.weight, profile_shown_event(info->profile)->scale);
        if (thread->stack.size) {
            json_int(json, "stack_size", (int64_t)thread->stack.size);
            json_int(json, "stack_used", (int64_t)thread->stack.used);
            json_bool(json, "stack_measured", thread->stack.is_measured);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static const char *module_label(const struct profile *profile, module_id id)
{
    return id ? profile_module_name(profile, id) : "[unmapped]";
}

static void json_modules(struct json *json, const struct info *info)
{
    const struct profile *profile = info->profile;
    json_array(json, "modules");
    for (size_t i = 0; i < info->quality.modules.count; i++) {
        const struct module_quality *row = &info->quality.modules.items[i];
        const struct module *module = &profile->modules.items[row->module];
        json_object(json, NULL);
        json_string(json, "name", module_label(profile, row->module));
        json_string(json, "path", profile_text(profile, module->path));
        json_string(json, "build_id", profile_text(profile, module->build_id));
        json_int(json, "self_samples", (int64_t)row->self);
        json_int(json, "total_samples", (int64_t)row->total);
        json_int(json, "broken", (int64_t)row->broken);
        json_bool(json, "has_names", module->flags & MODULE_HAS_SYMBOLS);
        json_bool(json, "has_lines", module->flags & MODULE_HAS_LINES);
        json_string(json, "problem", profile_text(profile, module->problem));
        json_end_object(json);
    }
    json_end_array(json);
}

static void json_properties(struct json *json, const struct profile *profile, const char *key,
                            enum property_kind kind)
{
    json_object(json, key);
    for (size_t i = 0; i < profile->properties.count; i++) {
        const struct property *property = &profile->properties.items[i];
        if (property->kind == kind)
            json_string(json, profile_text(profile, property->key),
                        profile_text(profile, property->value));
    }
    json_end_object(json);
}

void info_print_json(const struct info *info)
{
    const struct profile *profile = info->profile;
    struct json json = {.out = info->out};
    json_object(&json, NULL);
    json_int(&json, "samples", (int64_t)info->quality.walks.samples);
    json_int(&json, "lost", (int64_t)info->quality.losses.lost);
    json_int(&json, "throttled_ns", info->quality.losses.throttled_ns);
    if (profile->wall_start_ns)
        json_string(&json, "start", figures_moment(profile->wall_start_ns, false).text);
    else
        json_null(&json, "start");
    json_int(&json, "duration_ns", profile->duration_ns);
    json_string(&json, "arch", arch_name(profile->arch));
    json_events(&json, info);
    if (state_times_have_waits(&info->overview.times))
        json_times(&json, &info->overview.times);
    if (info->summary.has_load)
        json_decimal(&json, "load", llround(LOAD_SCALE * thread_summary_load(&info->summary)),
                     LOAD_SCALE);
    figures_json_walks(&json, &info->quality.walks);
    json_processes(&json, info);
    json_threads(&json, info);
    json_modules(&json, info);
    json_properties(&json, profile, "facts", PROPERTY_FACT);
    json_properties(&json, profile, "labels", PROPERTY_LABEL);
    json_properties(&json, profile, "notes", PROPERTY_NOTE);
    json_end_object(&json);
}
