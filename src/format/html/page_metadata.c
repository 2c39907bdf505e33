#include "format/html/page_metadata.h"

#include "base/numbers.h"

static void write_strings(const struct profile *page, struct json *json)
{
    json_array(json, "strings");
    for (size_t id = 0; id < string_pool_count(&page->strings); id++)
        json_string(json, NULL, profile_text(page, (string_id)id));
    json_end_array(json);
}

static void write_properties(const struct profile *page, struct json *json)
{
    static const char *const KINDS[PROPERTY_KIND_COUNT] = {
        [PROPERTY_FACT] = "fact", [PROPERTY_LABEL] = "label", [PROPERTY_NOTE] = "note"};
    json_array(json, "properties");
    for (size_t i = 0; i < page->properties.count; i++) {
        const struct property *property = &page->properties.items[i];
        json_object(json, NULL);
        json_string(json, "kind", KINDS[property->kind]);
        json_string(json, "key", profile_text(page, property->key));
        json_string(json, "value", profile_text(page, property->value));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_events(const struct profile *page, struct json *json)
{
    json_array(json, "events");
    for (size_t id = 0; id < page->events.count; id++) {
        const struct event *event = &page->events.items[id];
        json_object(json, NULL);
        json_string(json, "name", profile_text(page, event->name));
        json_string(json, "unit", profile_text(page, event->unit));
        json_double(json, "scale", (double)event->scale);
        json_bool(json, "shown", event->shown);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_modules(const struct profile *page, struct json *json)
{
    json_array(json, "modules");
    for (module_id id = 0; id < page->modules.count; id++) {
        const struct module *module = &page->modules.items[id];
        json_object(json, NULL);
        json_string(json, "name", profile_module_name(page, id));
        json_string(json, "path", profile_text(page, module->path));
        json_string(json, "problem", profile_text(page, module->problem));
        json_bool(json, "lacksNames", module->path && !(module->flags & MODULE_HAS_SYMBOLS));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_processes(const struct profile *page, struct json *json)
{
    json_array(json, "processes");
    for (size_t id = 0; id < page->processes.count; id++) {
        const struct process *process = &page->processes.items[id];
        json_object(json, NULL);
        json_int(json, "pid", process->pid);
        json_string(json, "name", profile_text(page, process->name));
        json_string(json, "commandLine", profile_text(page, process->command_line));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_threads(const struct profile *page, struct json *json)
{
    json_array(json, "threads");
    for (size_t id = 0; id < page->threads.count; id++) {
        const struct thread *thread = &page->threads.items[id];
        json_object(json, NULL);
        json_int(json, "tid", thread->tid);
        json_string(json, "name", profile_text(page, thread->name));
        json_int(json, "process", thread->process);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_losses(const struct profile *page, struct json *json)
{
    json_array(json, "losses");
    for (size_t i = 0; i < page->losses.count; i++) {
        const struct loss *loss = &page->losses.items[i];
        json_object(json, NULL);
        json_int(json, "timeNs", loss->time_ns);
        json_int(json, "throttledNs", loss->duration_ns);
        json_double(json, "count", (double)loss->count);
        json_end_object(json);
    }
    json_end_array(json);
}

void html_write_facts(const struct profile *page, struct json *json)
{
    json_bool(json, "hasTimes", page->has_times);
    json_int(json, "durationNs", page->duration_ns);
    json_int(json, "startMs", page->wall_start_ns / NS_PER_MS);
    write_strings(page, json);
    write_properties(page, json);
    write_events(page, json);
    write_modules(page, json);
    write_processes(page, json);
    write_threads(page, json);
    write_losses(page, json);
}

/* Recurs once for each level of dispatch that was asked for. */
static void write_pump(const struct html_roots *found, size_t index, const char *key,
                       struct json *json)
{
    const struct pump *pump = &found->roots.pumps.items[index];
    const function_id *functions = found->ids.functions;
    json_object(json, key);
    json_int(json, "function", functions[pump->function]);
    json_double(json, "count", (double)pump->cost.count);
    json_array(json, "threads");
    for (size_t i = 0; i < pump->threads.count; i++)
        json_int(json, NULL, found->ids.threads[pump->threads.items[i]]);
    json_end_array(json);
    json_array(json, "roots");
    for (size_t i = 0; i < pump->roots.count; i++) {
        const struct root *root = &pump->roots.items[i];
        json_object(json, NULL);
        json_int(json, "function", functions[root->function]);
        json_int(json, "via", functions[root->via]);
        json_double(json, "count", (double)root->cost.count);
        if (root->inner)
            write_pump(found, root->inner, "inner", json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void html_write_pumps(const struct html_roots *found, struct json *json)
{
    json_array(json, "pumps");
    for (size_t i = 0; i < found->roots.loop_count; i++)
        write_pump(found, i, NULL, json);
    json_end_array(json);
}

static void write_significant(const struct diff *diff, const function_id *matched, const char *key,
                              struct json *json)
{
    json_array(json, key);
    for (size_t i = 0; i < diff->rows.count; i++)
        if (diff->rows.items[i].significant)
            json_int(json, NULL, matched[diff->rows.items[i].match]);
    json_end_array(json);
}

void html_write_changes(const struct html_changes *changes, struct json *json)
{
    json_object(json, "changes");
    json_double(json, "drift", changes->by_self.drift);
    write_significant(&changes->by_self, changes->matched, "self", json);
    write_significant(&changes->by_total, changes->matched, "total", json);
    json_end_object(json);
}
