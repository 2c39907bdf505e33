/* The processes, stacks and samples of a Firefox profile. */
#include <inttypes.h>

#include "base/text.h"
#include "format/common/json_track.h"
#include "format/firefox/firefox_reader.h"

enum { LAST_KNOWN_VERSION = 70 };

static void firefox_code_fini(struct firefox_code *code)
{
    vector_fini(&code->frames);
    vector_fini(&code->stacks);
}

/* The format gives an inlined call a row of its own. Here it joins its caller's location. */
static struct firefox_stack push_frame(struct profile *profile, struct firefox_stack prefix,
                                       struct firefox_frame frame)
{
    const struct stack_node node = profile->stacks.items[prefix.id];
    struct location host = profile->locations.items[node.location];
    struct frame inner = profile->frames.items[profile->locations.items[frame.location].frame];
    if (frame.inline_depth != prefix.inline_depth + 1 || !host.frame || !inner.function ||
        host.kind == CODE_MARKER)
        return (struct firefox_stack){profile_intern_stack(profile, prefix.id, frame.location)};
    inner.outer = host.frame;
    host.frame = profile_intern_frame(profile, inner);
    location_id location = profile_intern_named_location(profile, host);
    return (struct firefox_stack){profile_intern_stack(profile, node.caller, location),
                                  frame.inline_depth};
}

/* Gecko's callers have return addresses. Processing moves them into the call. */
static stack_id as_caller(struct profile *profile, stack_id stack)
{
    const struct stack_node node = profile->stacks.items[stack];
    struct location location = profile->locations.items[node.location];
    if (!(location.flags & LOCATION_HAS_ADDRESS) || !location.address)
        return stack;
    location.flags |= LOCATION_RETURN_ADDRESS;
    return profile_intern_stack(profile, node.caller, profile_intern_location(profile, location));
}

/* A root's prefix is null, or 0 rows back. */
static bool find_prefix(const struct firefox_code *code, struct column prefixes,
                        struct column distances, struct firefox_stack *prefix)
{
    uint64_t row = code->stacks.count;
    const struct json_value *given = cell(prefixes, (int64_t)row);
    int64_t distance = json_whole(cell(distances, (int64_t)row));
    *prefix = (struct firefox_stack){0};
    if (distance == 0 || (given->type == JSON_NULL && row < column_length(prefixes)))
        return true;
    uint64_t earlier = distance > 0 ? row - (uint64_t)distance : (uint64_t)json_whole(given);
    if (earlier >= row)
        return import_invalid(code->import, "a stack's prefix is no earlier stack");
    *prefix = code->stacks.items[earlier];
    return true;
}

static bool read_code(struct firefox_code *code)
{
    struct profile *profile = code->import->profile;
    const struct json_value *table = json_get(code->tables, "stackTable");
    const struct column frames = column_of(table, "frame"), prefixes = column_of(table, "prefix"),
                        distances = column_of(table, "prefixOffset");
    if (!firefox_read_frames(code))
        return false;
    for (size_t row = 0; row < column_length(frames); row++) {
        struct firefox_stack prefix;
        uint64_t frame = (uint64_t)json_whole(cell(frames, (int64_t)row));
        if (frame >= code->frames.count)
            return import_invalid(code->import, "a stack's frame is missing");
        if (!find_prefix(code, prefixes, distances, &prefix))
            return false;
        prefix.id = frames.field < 0 ? prefix.id : as_caller(profile, prefix.id);
        if (!vector_push(&code->stacks, push_frame(profile, prefix, code->frames.items[frame])))
            return fail_memory(code->import->err);
    }
    return true;
}

/* A number, or a string such as "12.1" for the second owner of 12. */
static int64_t id_of(const struct json_value *id)
{
    return id->type == JSON_STRING ? strtoll(id->text, NULL, 10) : json_whole(id);
}

static struct track_heading heading_of(const struct firefox_code *code,
                                       const struct json_value *thread,
                                       const struct json_value *table, const char *event)
{
    const char *type = json_text(json_get(table, "weightType"));
    return (struct track_heading){
        .name = json_text(json_get(thread, "name")),
        .process_name = json_text(json_get(thread, "processName")),
        .pid = id_of(json_get(thread, "pid")),
        .tid = id_of(json_get(thread, "tid")),
        .event = event,
        .unit = text_equal(type, "tracing-ms") ? "milliseconds"
                : text_equal(type, "bytes")    ? UNIT_BYTES
                                               : "none",
        .by_cairn = text_equal(json_text(json_get(code->process, "meta.importedFrom")), "Cairn"),
    };
}

/* Times count from the start of their process, in milliseconds. */
static amount start_of(const struct json_value *process)
{
    return json_amount(json_get(process, "meta.startTime"));
}

static bool find_stack(const struct firefox_code *code, const struct json_value *row, stack_id *id)
{
    uint64_t index = (uint64_t)json_whole(row);
    *id = index < code->stacks.count ? code->stacks.items[index].id : 0;
    return *id || row->type == JSON_NULL || import_invalid(code->import, "a stack is missing");
}

/* The rows of a thread's table that make one event. */
struct series {
    const char *key, *event;
    int sign; /* if not 0, it has only the weights of this sign, as positive numbers */
};

static const struct series SERIES[] = {
    {"samples"},
    {"jsAllocations", "js_allocations"},
    {"nativeAllocations", "native_allocations", 1},
    {"nativeAllocations", "native_deallocations", -1},
};

static bool read_series(const struct firefox_code *code, const struct json_value *thread,
                        const struct series *series)
{
    static const struct json_value ONE = {.whole = 1, .type = JSON_NUMBER};
    struct json_import *import = code->import;
    const struct json_value *table = json_get(thread, series->key);
    const struct column stacks = column_of(table, "stack"), weights = column_of(table, "weight"),
                        times = column_of(table, "time"), deltas = column_of(table, "timeDeltas");
    if (!column_length(stacks))
        return true;
    const struct track_heading heading = heading_of(code, thread, table, series->event);
    struct json_track track = json_track_read(import, thread, heading);
    bool weighs_samples = text_equal(heading.unit, "none");
    amount base_ms =
        start_of(code->process) - import->profile->wall_start_ns * (AMOUNT_ONE / NS_PER_MS);
    for (int64_t row = 0; row < (int64_t)column_length(stacks); row++) {
        const struct json_value *weight = column_length(weights) ? cell(weights, row) : &ONE;
        if (weight->type != JSON_NUMBER)
            return import_invalid(import, "a weight is no number of 64 bits");
        base_ms += json_amount(cell(deltas, row));
        amount value = json_track_amount(&track, weight) * (series->sign < 0 ? -1 : 1);
        if (series->sign && value <= 0)
            continue;
        track.sample.time_ns = amount_to_ns(base_ms + json_amount(cell(times, row)), NS_PER_MS);
        track.sample.count =
            json_track_count(import, &track, (size_t)row, weighs_samples ? json_whole(weight) : -1);
        if (!find_stack(code, cell(stacks, row), &track.sample.stack) ||
            !import_sample(import, &track.sample, value))
            return false;
    }
    return true;
}

static bool read_thread(const struct firefox_code *shared, const struct json_value *thread)
{
    SCOPED(firefox_code) own = {shared->import, shared->process, thread};
    const struct firefox_code *code = shared->stacks.count ? shared : &own;
    if (column_of(json_get(thread, "samples"), "stack").values->type != JSON_ARRAY)
        return import_invalid(shared->import, "a thread has no column of its samples' stacks");
    bool ok = read_code(&own);
    for (size_t i = 0; ok && i < COUNT_OF(SERIES); i++)
        ok = read_series(code, thread, &SERIES[i]);
    return ok;
}

static bool read_process(struct json_import *import, const struct json_value *process)
{
    SCOPED(firefox_code) shared = {import, process, json_get(process, "shared")};
    const struct json_value *threads = json_get(process, "threads");
    const struct json_value *children = json_get(process, "processes");
    if (threads->type != JSON_ARRAY)
        return import_invalid(import, "it has no list of threads");
    bool ok = read_code(&shared);
    for (size_t i = 0; ok && i < json_length(threads); i++)
        ok = read_thread(&shared, json_item(threads, i));
    for (size_t i = 0; ok && i < json_length(children); i++)
        ok = read_process(import, json_item(children, i));
    return ok;
}

/* The performance panel of Firefox's older developer tools wrapped Gecko's format. */
static bool convert(struct json_import *import, const struct json_value *root)
{
    if (json_get(root, "profile.meta")->type == JSON_OBJECT)
        root = json_get(root, "profile");
    int64_t version = json_whole(json_get(root, "meta.preprocessedProfileVersion"));
    if (version > LAST_KNOWN_VERSION)
        monitor_warn(import->options->monitor,
                     "%s: its format has version %" PRId64 ", and is read as version %d",
                     input_name(import->input), version, LAST_KNOWN_VERSION);
    import->profile->has_times = true;
    import->profile->wall_start_ns = amount_to_ns(start_of(root), NS_PER_MS);
    return read_process(import, root);
}

static const struct json_format FIREFOX = {
    .name = "Firefox Profiler",
    .signature_paths =
        (const char *const[]){"meta.preprocessedProfileVersion", "meta.stackwalk",
                              "libs.0.breakpadId", "shared.stringArray", "shared.frameTable",
                              "shared.stackTable", "threads.0.frameTable",
                              "threads.0.samples.schema", "profile.meta.stackwalk", NULL},
    .skipped_key = "markers",
    .convert = convert,
};

enum match firefox_recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    return json_recognize(&FIREFOX, head);
}

bool firefox_read(struct profile *profile, struct input *input, const struct read_options *options,
                  struct error *err)
{
    return json_import(&FIREFOX, profile, input, options, err);
}
