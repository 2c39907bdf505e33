#include "format/common/json_import.h"

#include "base/text.h"
#include "profile/depth_limit.h"
#include "profile/managed.h"

static void json_import_fini(struct json_import *import)
{
    json_tree_fini(&import->tree);
    thread_table_fini(&import->threads);
    vector_fini(&import->weights);
}

enum match json_recognize(const struct json_format *format, struct cursor head)
{
    SCOPED(json_tree) tree = {0};
    if (!json_tree_read_head(&tree, head))
        return MATCH_NO_MEMORY;
    for (const char *const *path = format->signature_paths; *path; path++)
        if (json_get(&tree.root, *path)->type != JSON_NULL)
            return MATCH_MAGIC;
    return MATCH_NONE;
}

bool import_invalid(const struct json_import *import, const char *fault)
{
    return profile_check(import->profile, import->err) &&
           fail(import->err, "%s: invalid %s file (%s); fix the tool that wrote it",
                input_name(import->input), import->format->name, fault);
}

bool import_sample(struct json_import *import, const struct sample *sample, amount weight)
{
    struct profile *profile = import->profile;
    if (weight > LARGEST_AMOUNT || weight < -LARGEST_AMOUNT)
        return import_invalid(import, "a weight passes 64 bits");
    if (!vector_push(&import->weights, weight))
        return fail_memory(import->err);
    struct sample row = *sample;
    row.cpu = CPU_UNKNOWN;
    row.stack = profile_stack_leaf(profile, row.stack, STATE_RUNNING);
    profile_add_sample(profile, &row);
    return profile_check(profile, import->err) &&
           expansion_check(profile, import->tree.items.size, import->input, import->options,
                           import->err);
}

static bool apply_markers(struct profile *profile, struct error *err)
{
    const struct stack_node *nodes = profile->stacks.items;
    AUTO_FREE location_id *roots = array_new(profile->stacks.count, sizeof *roots);
    if (!roots)
        return fail_memory(err);
    for (size_t id = 1; id < profile->stacks.count; id++)
        roots[id] = nodes[id].caller ? roots[nodes[id].caller] : nodes[id].location;
    struct samples *samples = &profile->samples;
    for (size_t row = 0; row < samples->rows; row++) {
        struct sample marked = {0};
        stack_id stack = samples->stack[row];
        sample_apply_marker(&marked, profile_marker_at(profile, roots[stack]), false);
        sample_apply_marker(&marked, profile_marker_at(profile, nodes[stack].location), true);
        samples->status[row] = (struct sample_status){.end = marked.end, .state = marked.state};
    }
    return true;
}

static void start_at_first_sample(struct profile *profile)
{
    struct samples *samples = &profile->samples;
    int64_t first_ns = INT64_MAX;
    for (size_t row = 0; row < samples->rows; row++)
        first_ns = MIN(first_ns, samples->time_ns[row]);
    for (size_t row = 0; row < samples->rows; row++)
        samples->time_ns[row] =
            profile->has_times ? add_saturating(samples->time_ns[row], -first_ns) : 0;
    if (profile->wall_start_ns && profile->has_times && samples->rows)
        profile->wall_start_ns = add_saturating(profile->wall_start_ns, first_ns);
}

static bool finish(struct json_import *import)
{
    struct profile *profile = import->profile;
    struct error *err = import->err;
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, import->format->name);
    if (import->guessed_counts)
        profile_set_property(profile, PROPERTY_NOTE, NOTE_SAMPLE_COUNTS,
                             "the file has weights and no numbers of samples, so each of its "
                             "entries counts as one sample");
    if (!profile_check(profile, err) || !apply_markers(profile, err) ||
        !amounts_to_weights(profile, import->weights.items, input_name(import->input), err))
        return false;
    start_at_first_sample(profile);
    uint64_t limit = import->options->expansion_limit;
    return profile_limit_depth(profile, limit / EXPANDED_ROW_BYTES)
               ? profile_check(profile, err)
               : fail_expansion(import->input, limit, err);
}

bool json_import(const struct json_format *format, struct profile *profile, struct input *input,
                 const struct read_options *options, struct error *err)
{
    SCOPED(json_import) import = {format, profile, input, options, err};
    const struct json_read_options reading = {format->skipped_key, options->expansion_limit,
                                              options->monitor};
    bool ok = json_tree_read(&import.tree, input, &reading, err) &&
              format->convert(&import, &import.tree.root) && finish(&import);
    monitor_finish(options->monitor);
    return ok;
}

location_id import_named_code(struct profile *profile, struct named_code code)
{
    enum marker marker = marker_from_name(code.name, strlen(code.name));
    if (marker)
        return profile_marker(profile, marker);
    struct function function = {
        .linkage_name = profile_intern_string(profile, *code.name ? code.name : "[unknown]"),
        .module = code.module,
        .file = profile_intern_string(profile, code.file),
        .line = import_line_number(code.first_line),
    };
    function.full_name = profile_demangled(profile, function.linkage_name);
    const struct frame frame = {profile_intern_function(profile, function), function.file,
                                import_line_number(code.line)};
    enum code_kind kind = profile->modules.items[code.module].kind;
    return profile_intern_named_location(
        profile, (struct location){.module = code.module,
                                   .frame = profile_intern_frame(profile, frame),
                                   .kind = kind == CODE_USER ? code.kind : kind});
}

location_id import_javascript(struct profile *profile, struct named_code code)
{
    SCOPED(buffer) path = {0};
    if (text_starts_with(code.file, "file:///")) /* a recording has its path too */
        text_put_percent_decoded(&path, code.file + strlen("file://"),
                                 strlen(code.file) - strlen("file://"));
    else
        buffer_put_text(&path, code.file);
    const struct managed_frame frame = {
        .name = *code.name ? code.name : "(anonymous)",
        .file = profile_text(profile, profile_intern_buffer(profile, &path)),
        .first_line = import_line_number(code.first_line),
        .line = import_line_number(code.line),
    };
    return profile_managed_location(profile, LANGUAGE_JAVASCRIPT, &frame, 1, false);
}

module_id import_named_module(struct profile *profile, const char *path, string_id build_id)
{
    const struct module module = {.path = profile_intern_string(profile, path),
                                  .build_id = build_id,
                                  .kind = code_kind_of_path(path),
                                  .flags = MODULE_HAS_SYMBOLS};
    return *path ? profile_intern_module(profile, module) : 0;
}
