#include <stdio.h>

#include "base/text.h"
#include "format/pprof/encoder.h"
#include "format/sharing.h"
#include "profile/heap_events.h"
#include "profile/latency.h"
#include "push/body.h"
#include "push/protocols.h"

/* The server refuses what began over an hour ago. This leaves most of that hour for retries. */
#define OLDEST_START_NS (600 * NS_PER_SECOND)

/* The rows of each service, as lists. Rows count from 1 here, and 0 is none. */
struct service_rows {
    VECTOR(uint32_t) first; /* by a service's number */
    VECTOR(uint32_t) next;  /* by row */
};

enum { MEMORY_EVENTS = PEAK_SPACE /* the heap's events before that one */ };

/* One of the server's names for profiles, with its events. */
struct type {
    string_id name;
    struct event events[MEMORY_EVENTS]; /* as the server is to call them */
    size_t event_count;
    event_id first;    /* they are the profile's from this one on */
    bool is_all_shown; /* or else the one is the sum of the shown events */
};

struct encoding {
    const struct interval *interval;
    struct service_rows rows;
    VECTOR(struct type) types;
    struct module_span *spans;
    string_id command_key; /* of the comments that give command lines; 0 for none */
    struct requests *requests;
};

/* A shallow copy of a profile, with one service's samples, for the encoder. It owns only its
 * samples and properties. */
struct view {
    struct profile profile;
};

static void encoding_fini(struct encoding *encoding)
{
    vector_fini(&encoding->rows.first);
    vector_fini(&encoding->rows.next);
    vector_fini(&encoding->types);
    free(encoding->spans);
}

static void view_fini(struct view *view)
{
    samples_fini(&view->profile.samples);
    vector_fini(&view->profile.properties);
}

static bool chain_rows(struct service_rows *rows, const struct interval *interval)
{
    const struct samples *samples = &interval->profile->samples;
    if (!vector_resize(&rows->first, interval->owners->services.keys.count) ||
        !vector_resize(&rows->next, samples->rows))
        return false;
    for (size_t row = samples->rows; row--;) {
        uint32_t service =
            owner_of(interval->owners, interval->profile, samples->thread[row])->service;
        rows->next.items[row] = rows->first.items[service];
        rows->first.items[service] = (uint32_t)row + 1;
    }
    return true;
}

static struct type make_type(struct profile *profile, event_id id, const char *name,
                             const char *event_name)
{
    struct type type = {profile_intern_string(profile, name), {profile->events.items[id]}, 1, id};
    type.events->name = profile_intern_string(profile, event_name);
    type.events->shown = true;
    return type;
}

/* A recording has the heap's events in their order. */
static struct type make_memory_type(struct profile *profile, event_id first)
{
    struct type type = {profile_intern_string(profile, TYPE_MEMORY), .event_count = MEMORY_EVENTS,
                        first};
    memcpy(type.events, &profile->events.items[first], sizeof type.events);
    type.events[ALLOC_SPACE].shown = true;
    return type;
}

static struct type make_own_type(struct profile *profile, event_id id)
{
    char name[128];
    snprintf(name, sizeof name, "%s", profile_text(profile, profile->events.items[id].name));
    label_sanitize_name(name);
    return make_type(profile, id, name, name);
}

static bool add_time_types(struct encoding *encoding, struct profile *profile)
{
    struct type wall = make_type(profile, 0, "wall", "wall");
    wall.is_all_shown = true;
    bool has_waits = false;
    for (size_t id = 1; id < profile->events.count; id++)
        has_waits |= profile->events.items[id].shown;
    return vector_push(&encoding->types, make_type(profile, 0, "process_cpu", "cpu")) &&
           (!has_waits || vector_push(&encoding->types, wall));
}

/* Grafana knows process_cpu:cpu:nanoseconds:cpu:nanoseconds,
 * wall:wall:nanoseconds:wall:nanoseconds, and four such as memory:inuse_space:bytes:space:bytes.
 * Events other than those of the heap go by their own names. */
static bool list_types(struct encoding *encoding, struct profile *profile)
{
    const struct event *events = profile->events.items;
    bool is_time = text_equal(profile_text(profile, events->unit), UNIT_NANOSECONDS);
    if (is_time && !add_time_types(encoding, profile))
        return false;
    const struct heap_events heap = heap_events_find(profile);
    for (size_t id = is_time; id < profile->events.count; id++) {
        bool is_own = !(is_time && events[id].shown) && !event_is_context(profile, (event_id)id) &&
                      heap_event_of(&heap, (event_id)id) == HEAP_EVENT_COUNT;
        if (is_own && !vector_push(&encoding->types, make_own_type(profile, (event_id)id)))
            return false;
    }
    return (size_t)heap.ids[0] + MEMORY_EVENTS > profile->events.count ||
           vector_push(&encoding->types, make_memory_type(profile, heap.ids[0]));
}

static bool add_command(struct view *view, struct numbering *seen, string_id key, thread_id thread)
{
    struct profile *profile = &view->profile;
    string_id line = profile->processes.items[profile->threads.items[thread].process].command_line;
    if (!key || !line || !numbering_add(seen, line, &(uint32_t){0}))
        return !seen->failed;
    return vector_push(&profile->properties, (struct property){key, line, PROPERTY_FACT});
}

static bool view_init(struct view *view, const struct encoding *encoding, struct type *type,
                      size_t service)
{
    const struct profile *profile = encoding->interval->profile;
    view->profile = *profile;
    view->profile.samples = (struct samples){0};
    view->profile.events.items = type->events;
    view->profile.events.count = type->event_count;
    view->profile.properties = (__typeof__(profile->properties)){0};
    SCOPED(numbering) commands = {0};
    for (uint32_t next = encoding->rows.first.items[service]; next;) {
        size_t row = next - 1;
        next = encoding->rows.next.items[row];
        event_id event =
            type->is_all_shown ? 0 : (event_id)(profile->samples.event[row] - type->first);
        if (type->is_all_shown ? !profile_shows_sample(profile, row) : event >= type->event_count)
            continue;
        struct sample sample = samples_get(&profile->samples, row);
        if (!add_command(view, &commands, encoding->command_key, sample.thread))
            return false;
        sample.thread = owner_of(encoding->interval->owners, profile, sample.thread)->thread;
        sample.event = event;
        if (!samples_push(&view->profile.samples, &sample))
            return false;
    }
    return true;
}

static bool encode_parts(const struct encoding *encoding, struct profile *profile,
                         const struct series *series, struct error *err)
{
    const struct pprof_options options = {.owner = BY_PROCESS, .spans = encoding->spans};
    const struct pprof_limits limits = {REQUEST_PROFILE_BYTES, REQUEST_PROFILE_STACKS};
    AUTO(pprof_encoder) *encoder = pprof_encoder_new(profile, &options, err);
    SCOPED(buffer) message = {0}, body = {0};
    for (size_t next = 0; encoder && next < pprof_encoder_stacks(encoder);) {
        if (!pprof_encode(encoder, &next, limits, &message, err) ||
            !body_write(&body, series, &message, err) ||
            !requests_take(encoding->requests, &body, err))
            return false;
        profile->wall_start_ns += PART_STEP_NS;
    }
    return encoder != NULL;
}

static bool encode_type(const struct encoding *encoding, struct type *type, struct error *err)
{
    const struct interval *interval = encoding->interval;
    for (size_t i = 0; i < interval->owners->services.keys.count; i++) {
        SCOPED(buffer) name = {0};
        SCOPED(view) view = {0};
        text_put_safe(&name, owners_service_name(interval->owners, interval->profile, i));
        const struct series series = {profile_text(interval->profile, type->name),
                                      buffer_text(&name), interval->options->labels};
        if (name.failed || !view_init(&view, encoding, type, i))
            return fail_memory(err);
        if (!encode_parts(encoding, &view.profile, &series, err))
            return false;
    }
    return true;
}

bool pyroscope_encode(const struct interval *interval, struct requests *requests, struct error *err)
{
    struct profile *profile = interval->profile;
    SCOPED(encoding) encoding = {interval, .spans = module_spans(profile), .requests = requests};
    if (!encoding.spans || !chain_rows(&encoding.rows, interval) || !list_types(&encoding, profile))
        return fail_memory(err);
    if (interval->options->include & INCLUDE_ARGUMENTS)
        encoding.command_key = profile_intern_string(profile, "command");
    profile->wall_start_ns += MAX(profile->duration_ns - OLDEST_START_NS, 0);
    bool ok = profile_check(profile, err);
    for (size_t i = 0; ok && i < encoding.types.count; i++)
        ok = encode_type(&encoding, &encoding.types.items[i], err);
    return ok;
}
