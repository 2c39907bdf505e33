/* speedscope's JSON: a "sampled" profile for each track. */
#include <inttypes.h>

#include "base/numbering.h"
#include "base/numbers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/common/json_track.h"
#include "format/speedscope/speedscope_reader.h"
#include "io/json.h"
#include "query/stacks.h"
#include "query/timeline.h"

struct run {
    stack_id stack;
    int64_t weight, count;
};

struct writer {
    const struct profile *profile;
    bool by_count;
    struct json json;
    struct numbering functions;
    struct stack_steps steps;
    VECTOR(struct run) runs; /* of one track */
    struct buffer name;
    int64_t negative_rows;
};

static void writer_fini(struct writer *writer)
{
    numbering_fini(&writer->functions);
    stack_steps_fini(&writer->steps);
    vector_fini(&writer->runs);
    buffer_fini(&writer->name);
}

static const char *unit_of(const struct writer *writer, const struct event *event)
{
    static const char *const UNITS[] = {"nanoseconds", "microseconds", "milliseconds", "seconds",
                                        "bytes"};
    for (size_t i = 0; i < COUNT_OF(UNITS) && !writer->by_count; i++)
        if (text_equal(UNITS[i], profile_text(writer->profile, event->unit)))
            return UNITS[i];
    return "none";
}

/* Joins neighbours of one stack, which speedscope would draw as one anyway. */
static bool gather_runs(struct writer *writer, const struct track *track)
{
    writer->runs.count = 0;
    for (size_t i = 0; i < track->row_count; i++) {
        stack_id stack = writer->profile->samples.stack[track->rows[i]];
        int64_t value = track_value(writer->profile, track->rows[i], writer->by_count);
        writer->negative_rows += value < 0;
        if (value <= 0)
            continue;
        if ((!writer->runs.count || writer->runs.items[writer->runs.count - 1].stack != stack) &&
            !vector_push(&writer->runs, (struct run){.stack = stack}))
            return false;
        struct run *run = &writer->runs.items[writer->runs.count - 1];
        run->weight = add_saturating(run->weight, value);
        run->count += writer->profile->samples.count[track->rows[i]];
    }
    return true;
}

static bool write_stack(struct writer *writer, stack_id stack)
{
    if (!stack_steps_read(&writer->steps, writer->profile, stack))
        return false;
    json_array(&writer->json, NULL);
    for (size_t i = writer->steps.rows.count; i--;) {
        frame_id frame = writer->steps.rows.items[i].frame;
        json_int(&writer->json, NULL,
                 numbering_of(&writer->functions, writer->profile->frames.items[frame].function));
    }
    json_end_array(&writer->json);
    return true;
}

static void write_weights(struct writer *writer, uint64_t scale)
{
    int64_t total = 0;
    json_array(&writer->json, "weights");
    for (size_t i = 0; i < writer->runs.count; i++) {
        json_decimal(&writer->json, NULL, writer->runs.items[i].weight, scale);
        total = add_saturating(total, writer->runs.items[i].weight);
    }
    json_end_array(&writer->json);
    json_int(&writer->json, "startValue", 0);
    json_decimal(&writer->json, "endValue", total, scale);
}

static bool write_counts(struct writer *writer, const struct track *track)
{
    bool ok = json_track_begin(&writer->json, writer->profile, track, writer->by_count);
    size_t count = json_track_has_counts(writer->profile) ? writer->runs.count : 0;
    for (size_t i = 0; i < count; i++)
        json_int(&writer->json, NULL, writer->runs.items[i].count);
    json_track_end(&writer->json);
    return ok;
}

static const char *name_of(struct writer *writer, const struct track *track)
{
    const struct profile *profile = writer->profile;
    const struct thread *thread = &profile->threads.items[track->thread];
    string_id process = profile->processes.items[thread->process].name;
    buffer_clear(&writer->name);
    if (process && thread->name && process != thread->name)
        buffer_printf(&writer->name, "%s: ", profile_text(profile, process));
    track_put_name(&writer->name, track, profile);
    if (thread->tid)
        buffer_printf(&writer->name, " [%" PRId32 "]", thread->tid);
    return buffer_text(&writer->name);
}

static bool write_track(struct writer *writer, const struct track *track)
{
    struct json *json = &writer->json;
    bool ok = gather_runs(writer, track);
    json_object(json, NULL);
    json_string(json, "type", "sampled");
    json_string(json, "name", name_of(writer, track));
    json_string(json, "unit", unit_of(writer, track->event));
    json_array(json, "samples");
    for (size_t i = 0; ok && i < writer->runs.count && !output_failed(json->out); i++)
        ok = write_stack(writer, writer->runs.items[i].stack);
    json_end_array(json);
    write_weights(writer, writer->by_count ? 1 : track->event->scale);
    ok = ok && write_counts(writer, track);
    json_end_object(json);
    return ok;
}

static void write_frames(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct json *json = &writer->json;
    json_object(json, "shared");
    json_array(json, "frames");
    for (size_t i = 0; i < writer->functions.keys.count; i++) {
        const struct function *function =
            &profile->functions.items[writer->functions.keys.items[i]];
        string_id file =
            function->file ? function->file : profile->modules.items[function->module].path;
        json_object(json, NULL);
        json_string(json, "name", profile_text(profile, function->name));
        if (file)
            json_string(json, "file", profile_text(profile, file));
        if (function->file && function->line)
            json_int(json, "line", function->line);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static bool write_speedscope(const struct profile *profile, struct output *out,
                             const struct write_options *options, struct error *err)
{
    SCOPED(tracks) tracks = {0};
    if (!tracks_init(&tracks, profile, err))
        return false;
    SCOPED(writer) writer = {.profile = profile, .by_count = options->count, .json = {out}};
    struct json *json = &writer.json;
    json_object(json, NULL);
    json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(json, "exporter", "cairn@" CAIRN_VERSION);
    json_string(json, "name", export_title(profile, options));
    json_int(json, "activeProfileIndex", (int64_t)tracks.busiest);
    json_array(json, "profiles");
    for (size_t i = 0; i < tracks.all.count; i++)
        if (!write_track(&writer, &tracks.all.items[i]))
            return fail_memory(err);
    json_end_array(json);
    write_frames(&writer);
    json_end_object(json);
    if (writer.negative_rows)
        monitor_warn(options->monitor,
                     "speedscope takes no negative weights, so %s were left out; pprof keeps them",
                     quantity_count(writer.negative_rows).text);
    return (!writer.functions.failed && !writer.name.failed) || fail_memory(err);
}

const struct format format_speedscope = {
    .name = "speedscope",
    .endings = (const char *const[]){".speedscope.json", ".speedscope", NULL},
    .recognize = speedscope_recognize,
    .read = speedscope_read,
    .write = write_speedscope,
};
