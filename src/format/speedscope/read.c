/* Reads speedscope's JSON. Each of its profiles, sampled or evented, is a thread. */
#include "base/text.h"
#include "format/common/json_track.h"
#include "format/speedscope/speedscope_reader.h"

struct reader {
    struct json_import *import;
    VECTOR(location_id) frames;
    bool by_cairn;
};

static void reader_fini(struct reader *reader)
{
    vector_fini(&reader->frames);
}

/* For code without a source, `file` may be the module. */
static location_id location_of(struct profile *profile, const struct json_value *frame)
{
    struct named_code code = {.name = json_text(json_get(frame, "name")),
                              .line = json_whole(json_get(frame, "line"))};
    const char *file = json_text(json_get(frame, "file"));
    if (code_kind_of_path(file) == CODE_USER)
        code.file = file;
    else
        code.module = import_named_module(profile, file, 0);
    return import_named_code(profile, code);
}

static bool find_frame(const struct reader *reader, const struct json_value *index,
                       location_id *location)
{
    uint64_t row = (uint64_t)json_whole(index);
    *location = row < reader->frames.count ? reader->frames.items[row] : 0;
    return *location || import_invalid(reader->import, "a frame is missing");
}

static bool read_stack(const struct reader *reader, const struct json_value *frames,
                       stack_id *stack)
{
    *stack = 0;
    for (size_t i = 0; i < json_length(frames); i++) {
        location_id location;
        if (!find_frame(reader, json_item(frames, i), &location))
            return false;
        *stack = profile_intern_stack(reader->import->profile, *stack, location);
    }
    return frames->type == JSON_ARRAY || import_invalid(reader->import, "a sample is no stack");
}

/* Rows of one weight are a sample each. Others may be runs of samples that were joined. */
static bool read_sampled(const struct reader *reader, const struct json_value *object,
                         struct json_track *track)
{
    const struct json_value *samples = json_get(object, "samples");
    const struct json_value *weights = json_get(object, "weights");
    if (samples->type != JSON_ARRAY || json_length(samples) != json_length(weights))
        return import_invalid(reader->import, "a profile lacks one weight for each sample");
    for (size_t row = 0; row < json_length(samples); row++) {
        const struct json_value *weight = json_item(weights, row);
        if (weight->type != JSON_NUMBER)
            return import_invalid(reader->import, "a weight is no number of 64 bits");
        bool is_usual = json_amount(weight) == json_amount(json_item(weights, 0));
        track->sample.count = json_track_count(reader->import, track, row, is_usual ? 1 : -1);
        if (!read_stack(reader, json_item(samples, row), &track->sample.stack) ||
            !import_sample(reader->import, &track->sample, json_track_amount(track, weight)))
            return false;
    }
    return true;
}

/* Gives the span from `*since` to `until` to the frames that are open, if any are. */
static bool advance(const struct reader *reader, struct json_track *track, amount *since,
                    const struct json_value *until)
{
    amount span = json_track_amount(track, until) - *since;
    *since += span;
    if (until->type != JSON_NUMBER || (span < 0 && track->sample.stack))
        return import_invalid(reader->import, "an event has no time, or is out of order");
    if (!span || !track->sample.stack)
        return true;
    track->sample.count = json_track_count(reader->import, track, 0, -1);
    return import_sample(reader->import, &track->sample, span);
}

static bool apply_event(const struct reader *reader, const struct json_value *event,
                        stack_id *stack)
{
    struct profile *profile = reader->import->profile;
    const char *type = json_text(json_get(event, "type"));
    location_id location;
    if (!find_frame(reader, json_get(event, "frame"), &location))
        return false;
    if (text_equal(type, "O"))
        *stack = profile_intern_stack(profile, *stack, location);
    else if (text_equal(type, "C") && profile->stacks.items[*stack].location == location)
        *stack = profile->stacks.items[*stack].caller;
    else
        return import_invalid(reader->import, "its events do not nest");
    return true;
}

static bool read_evented(const struct reader *reader, const struct json_value *object,
                         struct json_track *track)
{
    const struct json_value *events = json_get(object, "events");
    amount since = 0;
    for (size_t i = 0; i < json_length(events); i++)
        if (!advance(reader, track, &since, json_get(json_item(events, i), "at")) ||
            !apply_event(reader, json_item(events, i), &track->sample.stack))
            return false;
    return !track->sample.stack || advance(reader, track, &since, json_get(object, "endValue"));
}

static bool read_track(const struct reader *reader, const struct json_value *object)
{
    const struct track_heading heading = {.name = json_text(json_get(object, "name")),
                                          .unit = json_text(json_get(object, "unit")),
                                          .by_cairn = reader->by_cairn};
    struct json_track track = json_track_read(reader->import, object, heading);
    const char *type = json_text(json_get(object, "type"));
    if (text_equal(type, "sampled"))
        return read_sampled(reader, object, &track);
    if (text_equal(type, "evented"))
        return read_evented(reader, object, &track);
    return import_invalid(reader->import, "a profile is neither sampled nor evented");
}

static bool convert(struct json_import *import, const struct json_value *root)
{
    SCOPED(reader) reader = {import};
    reader.by_cairn = text_starts_with(json_text(json_get(root, "exporter")), "cairn@");
    const struct json_value *frames = json_get(root, "shared.frames");
    const struct json_value *profiles = json_get(root, "profiles");
    for (size_t i = 0; i < json_length(frames); i++)
        if (!vector_push(&reader.frames, location_of(import->profile, json_item(frames, i))))
            return fail_memory(import->err);
    for (size_t i = 0; i < json_length(profiles); i++)
        if (!read_track(&reader, json_item(profiles, i)))
            return false;
    return profiles->type == JSON_ARRAY || import_invalid(import, "it has no list of profiles");
}

static const struct json_format SPEEDSCOPE = {
    .name = "speedscope",
    .signature_paths =
        (const char *const[]){"shared.frames", "profiles.0.endValue", "profiles.0.events.0.at",
                              "profiles.0.samples.0.0", "profiles.0.weights", NULL},
    .convert = convert,
};

enum match speedscope_recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    return json_recognize(&SPEEDSCOPE, head);
}

bool speedscope_read(struct profile *profile, struct input *input,
                     const struct read_options *options, struct error *err)
{
    return json_import(&SPEEDSCOPE, profile, input, options, err);
}
