#include <string.h>

#include "base/numbers.h"
#include "format/html/page_data.h"
#include "profile/idle_samples.h"
#include "profile/latency.h"
#include "query/standard_library.h"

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
        json_bool(json, "context", event_is_context(page, (event_id)id));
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
        json_int(json, "endNs", process->end_ns);
        json_string(json, "commandLine", profile_text(page, process->command_line));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_stack_use(const struct stack_use *use, struct json *json)
{
    json_object(json, "stack");
    json_double(json, "size", (double)use->size);
    json_double(json, "used", (double)use->used);
    json_bool(json, "isMeasured", use->is_measured);
    json_end_object(json);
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
        if (thread->stack.size)
            write_stack_use(&thread->stack, json);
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
    json_bool(json, "isNarrowed", page->is_narrowed);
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
        json_int(json, NULL, pump->threads.items[i]);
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
            json_int(json, NULL, matched[diff->rows.items[i].subject.match]);
    json_end_array(json);
}

void html_write_changes(const struct html_changes *changes, struct json *json)
{
    const struct diff *diff = &changes->by_self;
    json_object(json, "changes");
    json_array(json, "runs");
    for (enum side side = 0; side < SIDE_COUNT; side++)
        json_int(json, NULL, (int64_t)diff->runs->count[side]);
    json_end_array(json);
    json_bool(json, "knowsNoise", diff->knows_noise);
    json_bool(json, "significant", diff->all.significant);
    if (diff->has_intervals)
        json_double(json, "margin", diff->all.margin);
    json_double(json, "drift", diff->drift.typical);
    write_significant(diff, changes->matched, "self", json);
    write_significant(&changes->by_total, changes->matched, "total", json);
    json_end_object(json);
}

struct packer {
    struct json *json;
    double *values; /* of the column at hand */
    struct buffer bytes;
};

static void packer_fini(struct packer *packer)
{
    free(packer->values);
    buffer_fini(&packer->bytes);
}

/* The bytes of the narrowest type that holds them all: 8 is a double, and the rest are unsigned. */
static unsigned width_of(const double *values, size_t count)
{
    double most = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] < 0)
            return 8;
        most = MAX(most, values[i]);
    }
    return most <= UINT8_MAX ? 1 : most <= UINT16_MAX ? 2 : most <= UINT32_MAX ? 4 : 8;
}

static uint64_t bits_of(double value, unsigned width)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return width == 8 ? bits : (uint64_t)value;
}

/* All the lowest bytes, then the next, and so on. Times and ids shrink by a fifth more that way. */
static void put_planes(struct buffer *bytes, const double *values, size_t count)
{
    for (unsigned shift = 0; shift < 32; shift += 8)
        for (size_t i = 0; i < count; i++)
            buffer_put_byte(bytes, (uint8_t)((uint32_t)values[i] >> shift));
}

static void pack(struct packer *packer, const char *name, size_t count)
{
    unsigned width = width_of(packer->values, count);
    json_object(packer->json, NULL);
    json_string(packer->json, "name", name);
    json_int(packer->json, "width", width);
    json_int(packer->json, "offset", (int64_t)packer->bytes.size);
    json_int(packer->json, "length", (int64_t)count);
    json_end_object(packer->json);

    struct buffer *bytes = &packer->bytes;
    if (width == 4)
        put_planes(bytes, packer->values, count);
    else
        for (size_t i = 0; i < count; i++)
            buffer_put_uint(bytes, bits_of(packer->values[i], width), width);
    buffer_put_zeros(bytes, align_up(bytes->size, sizeof(double)) - bytes->size);
}

/* `value` is an expression in `i`. */
#define COLUMN(name, count, value)               \
    do {                                         \
        for (size_t i = 0; i < (count); i++)     \
            packer->values[i] = (double)(value); \
        pack(packer, name, count);               \
    } while (0)

static unsigned traits_of(const struct profile *page, function_id function)
{
    static const enum library_trait WANTED[] = {LIBRARY_STANDARD, LIBRARY_AWAITS_WORK,
                                                LIBRARY_ALLOCATOR, LIBRARY_INTERPRETER,
                                                LIBRARY_STARTUP};
    unsigned traits = 0;
    for (size_t i = 0; i < COUNT_OF(WANTED); i++)
        traits |= function_has_trait(page, function, WANTED[i]) ? WANTED[i] : 0;
    return traits;
}

static void pack_functions(struct packer *packer, const struct profile *page)
{
    const struct function *functions = page->functions.items;
    size_t count = page->functions.count;
    COLUMN("functionName", count, functions[i].name);
    COLUMN("functionFullName", count, functions[i].full_name);
    COLUMN("functionLinkageName", count, functions[i].linkage_name);
    COLUMN("functionModule", count, functions[i].module);
    COLUMN("functionFile", count, functions[i].file);
    COLUMN("functionLine", count, functions[i].line);
    COLUMN("functionTraits", count, traits_of(page, (function_id)i));
}

static void pack_stacks(struct packer *packer, const struct profile *page)
{
    const struct location *locations = page->locations.items;
    const struct frame *frames = page->frames.items;
    size_t count = page->locations.count;
    COLUMN("frameFunction", count, frames[locations[i].frame].function);
    COLUMN("frameFile", count, frames[locations[i].frame].file);
    COLUMN("frameLine", count, frames[locations[i].frame].line);
    COLUMN("frameInlined", count, frames[locations[i].frame].inlined);
    COLUMN("frameKind", count, locations[i].kind);
    COLUMN("stackCallerStep", page->stacks.count, i - page->stacks.items[i].caller);
    COLUMN("stackFrame", page->stacks.count, page->stacks.items[i].location);
}

static void pack_samples(struct packer *packer, const struct samples *samples,
                         const uint32_t *order)
{
    size_t count = samples->rows;
    const int64_t *time_ns = samples->time_ns;
    COLUMN("sampleTimeStep", count, (double)time_ns[order[i]] - (i ? time_ns[order[i - 1]] : 0));
    COLUMN("sampleWeight", count, samples->weight[order[i]]);
    COLUMN("sampleDuration", count, samples_duration_ns(samples, order[i]));
    COLUMN("sampleCount", count, samples->count[order[i]]);
    COLUMN("sampleStack", count, samples->stack[order[i]]);
    COLUMN("sampleThread", count, samples->thread[order[i]]);
    COLUMN("sampleEvent", count, samples->event[order[i]]);
    COLUMN("sampleCpu", count, (uint16_t)(samples->cpu[order[i]] + 1));
    COLUMN("sampleEnd", count, walk_end_if_known(samples->status[order[i]].end));
    COLUMN("sampleState", count, MIN((unsigned)samples->status[order[i]].state, STATE_COUNT));
    COLUMN("sampleGuessed", count, samples->status[order[i]].guessed);
    COLUMN("sampleLabels", count, samples_labels(samples, order[i]));
}

static void pack_labels(struct packer *packer, const struct profile *page)
{
    size_t count = page->labels.count;
    COLUMN("labelKey", count, page->labels.items[i].key);
    COLUMN("labelValue", count, page->labels.items[i].text);
    COLUMN("labelNext", count, page->labels.items[i].next);
    COLUMN("labelsSayIdle", count, labels_say_idle(page, (label_id)i));
}

static void pack_heap_sizes(struct packer *packer, const struct profile *page)
{
    COLUMN("heapTime", page->heap_sizes.count, page->heap_sizes.items[i].time_ns);
    COLUMN("heapBytes", page->heap_sizes.count, page->heap_sizes.items[i].bytes);
}

bool html_write_columns(const struct profile *page, struct buffer *block, struct json *json,
                        struct error *err)
{
    size_t longest = MAX(page->functions.count, page->locations.count);
    longest = MAX(longest, page->stacks.count);
    longest = MAX(longest, page->samples.rows);
    longest = MAX(longest, page->labels.count);
    longest = MAX(longest, page->heap_sizes.count);
    SCOPED(packer) packer = {.json = json, .values = array_new(longest, sizeof(double))};
    AUTO_FREE uint32_t *order = samples_time_order(&page->samples);
    if (!packer.values || !order)
        return fail_memory(err);

    json_array(json, "columns");
    pack_functions(&packer, page);
    pack_stacks(&packer, page);
    pack_samples(&packer, &page->samples, order);
    pack_labels(&packer, page);
    pack_heap_sizes(&packer, page);
    json_end_array(json);
    return gzip_append(block, &packer.bytes) || fail_memory(err);
}
