/* Creating, finalizing and freeing a profile, and look-ups in it. */
#include "profile/profile.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/text.h"
#include "profile/pseudo_frames.h"

struct profile *profile_new(struct error *err)
{
    AUTO(profile) *profile = calloc(1, sizeof *profile);
    if (!profile || !vector_resize(&profile->modules, 1) ||
        !vector_resize(&profile->functions, 1) || !vector_resize(&profile->frames, 1) ||
        !vector_resize(&profile->locations, 1) || !vector_resize(&profile->stacks, 1) ||
        !vector_resize(&profile->processes, 1) || !vector_resize(&profile->threads, 1) ||
        !vector_resize(&profile->labels, 1))
        return as_null(fail_memory(err));
    return TAKE(profile);
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    string_pool_fini(&profile->strings);
    vector_fini(&profile->modules);
    vector_fini(&profile->functions);
    vector_fini(&profile->frames);
    vector_fini(&profile->locations);
    vector_fini(&profile->stacks);
    vector_fini(&profile->processes);
    vector_fini(&profile->threads);
    vector_fini(&profile->labels);
    vector_fini(&profile->events);
    vector_fini(&profile->losses);
    vector_fini(&profile->properties);
    vector_fini(&profile->heap_sizes);
    samples_fini(&profile->samples);
    hash_index_fini(&profile->module_index);
    hash_index_fini(&profile->function_index);
    hash_index_fini(&profile->frame_index);
    hash_index_fini(&profile->location_index);
    hash_index_fini(&profile->stack_index);
    hash_index_fini(&profile->label_index);
    hash_index_fini(&profile->event_index);
    hash_index_fini(&profile->property_index);
    free(profile);
}

bool profile_check(const struct profile *profile, struct error *err)
{
    switch (profile->failure) {
    case PROFILE_OK:
        return true;
    case PROFILE_NO_IDS:
        return fail(err,
                    "the profile passes the limit of %" PRIu32 " samples, stacks or locations, "
                    "or of %d events; split it",
                    LIMIT_IDS, UINT16_MAX);
    case PROFILE_LONG_NAME:
        return fail(err, "a name passes the limit of 1 MiB; shorten it");
    case PROFILE_NO_MEMORY:
    default:
        return fail_memory(err);
    }
}

/* "libfoo.so+0x1a40", "0x1a40", "[libfoo.so]" or "[unknown]", by what is known. */
static void spell_unsymbolized(const struct profile *profile, const struct location *location,
                               struct buffer *name)
{
    const char *module = profile_module_name(profile, location->module);
    if (location->kind == CODE_KERNEL)
        buffer_put_text(name, "[kernel]");
    else if (location->flags & LOCATION_HAS_ADDRESS)
        buffer_printf(name, "%s%s0x%" PRIx64, module, *module ? "+" : "", location->address);
    else if (*module == '[')
        buffer_put_text(name, module);
    else
        buffer_printf(name, "[%s]", *module ? module : "unknown");
}

static void name_unsymbolized(struct profile *profile)
{
    SCOPED(buffer) name = {0};
    for (size_t id = 1; id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        if (location->frame)
            continue;
        buffer_clear(&name);
        spell_unsymbolized(profile, location, &name);
        location->frame = profile_plain_frame(profile, location->module, buffer_text(&name));
    }
    if (name.failed)
        profile->failure = PROFILE_NO_MEMORY;
}

static void choose_shown_events(struct profile *profile)
{
    if (!profile->events.count)
        profile_intern_event(profile, (struct event){
                                          .name = profile_intern_string(profile, "samples"),
                                          .unit = profile_intern_string(profile, UNIT_COUNT),
                                      });
    if (profile->failure)
        return;
    size_t first = (size_t)(profile_shown_event(profile) - profile->events.items);
    profile->events.items[first].shown = true;

    uint64_t scale = 1;
    for (size_t id = 0; id < profile->events.count; id++) {
        struct event *event = &profile->events.items[id];
        event->shown = event->shown && event->unit == profile->events.items[first].unit;
        scale = event->shown ? MAX(scale, event->scale) : scale;
    }
    for (size_t id = 0; id < profile->events.count; id++)
        if (profile->events.items[id].shown)
            profile_rescale_event(profile, (event_id)id, scale);
}

bool profile_finalize(struct profile *profile, struct error *err)
{
    name_unsymbolized(profile);
    choose_shown_events(profile);
    for (size_t row = 0; profile->has_times && row < profile->samples.rows; row++)
        profile->duration_ns = MAX(profile->duration_ns, profile->samples.time_ns[row]);
    return profile_check(profile, err);
}

void profile_rescale_event(struct profile *profile, event_id event, uint64_t scale)
{
    struct event *row = &profile->events.items[event];
    if (scale <= row->scale)
        return;
    int64_t factor = (int64_t)(scale / row->scale);
    row->scale = scale;
    row->period = multiply_saturating(row->period, factor);
    row->counted = multiply_saturating(row->counted, factor);
    struct samples *samples = &profile->samples;
    for (size_t i = 0; i < samples->rows; i++)
        if (samples->event[i] == event)
            samples->weight[i] = multiply_saturating(samples->weight[i], factor);
}

const char *code_kind_name(enum code_kind kind)
{
    static const char *const NAMES[CODE_KIND_COUNT] = {"user", "kernel", "jit", "marker",
                                                       "managed"};
    return kind < CODE_KIND_COUNT ? NAMES[kind] : "unknown";
}

const char *profile_module_name(const struct profile *profile, module_id id)
{
    return text_base_name(profile_text(profile, profile->modules.items[id].path));
}

const char *profile_property(const struct profile *profile, enum property_kind kind,
                             const char *key)
{
    for (size_t i = 0; i < profile->properties.count; i++) {
        const struct property *property = &profile->properties.items[i];
        if (property->kind == kind && text_equal(profile_text(profile, property->key), key))
            return profile_text(profile, property->value);
    }
    return NULL;
}

const struct event *profile_shown_event(const struct profile *profile)
{
    for (size_t id = 0; id < profile->events.count; id++)
        if (profile->events.items[id].shown)
            return &profile->events.items[id];
    return profile->events.items;
}

event_id profile_find_event(const struct profile *profile, const char *name)
{
    for (size_t id = 0; id < profile->events.count; id++)
        if (text_equal(profile_text(profile, profile->events.items[id].name), name))
            return (event_id)id;
    return NO_EVENT;
}

const struct sample_label *labels_find(const struct profile *profile, label_id set, const char *key)
{
    for (; set; set = profile->labels.items[set].next)
        if (text_equal(profile_text(profile, profile->labels.items[set].key), key))
            return &profile->labels.items[set];
    return NULL;
}

void label_put_value(const struct profile *profile, const struct sample_label *label,
                     struct buffer *to)
{
    if (label->kind == LABEL_NUMBER)
        buffer_printf(to, "%" PRId64, label->number);
    else
        buffer_put_text(to, profile_text(profile, label->text));
}
