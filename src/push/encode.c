#include "push/encode.h"

#include <stdio.h>

#include "base/numbering.h"
#include "base/text.h"
#include "format/pprof/encoder.h"
#include "format/sharing.h"
#include "profile/heap_events.h"
#include "query/filter/heap_history.h"

/* The server refuses what began over an hour ago. This leaves most of that hour for retries. */
#define OLDEST_START_NS (600 * NS_PER_SECOND)

struct owner {
    thread_id thread;
    uint32_t service; /* its number */
    bool is_known;
};

/* The server keeps a series for each set of labels, and has no use for PIDs. So all threads with
 * one service and one process name count as the first of them. */
struct owners {
    struct numbering services; /* of string_id */
    struct map first_threads;  /* by id_pair(service, name) */
    VECTOR(struct owner) of_thread;
    VECTOR(uint32_t) first_rows; /* by a service's number; rows count from 1, and 0 is none */
    VECTOR(uint32_t) next_rows;  /* by row: the next of the same service */
    string_id command_key;       /* of the comments that give command lines; 0 for none */
    bool are_nameless;           /* the user has set or left out the label of processes */
};

enum { MOST_TYPES = 3, MEMORY_EVENTS = PEAK_SPACE /* the heap's events before that one */ };

/* One of the server's names for profiles, with its events. */
struct type {
    string_id name;
    struct event events[MEMORY_EVENTS]; /* as the server is to call them */
    size_t event_count;
    event_id first;    /* they are the profile's from this one on */
    bool is_all_shown; /* or else the one is the sum of the shown events */
};

/* A shallow copy of a profile, with one service's samples, for the encoder. It owns only its
 * samples and properties. */
struct view {
    struct profile profile;
};

static void owners_fini(struct owners *owners)
{
    numbering_fini(&owners->services);
    map_fini(&owners->first_threads);
    vector_fini(&owners->of_thread);
    vector_fini(&owners->first_rows);
    vector_fini(&owners->next_rows);
}

static void view_fini(struct view *view)
{
    samples_fini(&view->profile.samples);
    vector_fini(&view->profile.properties);
}

/* A number in a name would make a series of each: "kworker/3:1" is a thread of the kernel, and
 * "[pid 7]" a process that was gone before it could be looked up. */
static void merge_numbered_names(struct profile *profile)
{
    for (size_t id = 1; id < profile->processes.count; id++) {
        struct process *process = &profile->processes.items[id];
        const char *name = profile_text(profile, process->name), *slash = strchr(name, '/');
        if (!process->program && slash && slash > name)
            process->name = profile_intern_text(profile, name, (size_t)(slash - name));
        else if (text_starts_with(name, "[pid "))
            process->name = profile_intern_string(profile, SERVICE_UNKNOWN);
    }
}

static bool place_thread(struct owners *owners, struct profile *profile, struct services *services,
                         string_id service, thread_id thread)
{
    process_id process = profile->threads.items[thread].process;
    if (!service)
        service = services_name(services, profile, process);
    string_id name = owners->are_nameless ? 0 : profile->processes.items[process].name;
    struct map_entry *first = map_put(&owners->first_threads, id_pair(service, name));
    if (!first)
        return false;
    if (!first->number)
        first->number = thread;
    owners->of_thread.items[thread] =
        (struct owner){(thread_id)first->number, numbering_of(&owners->services, service), true};
    return !owners->services.failed;
}

static bool chain_rows(struct owners *owners, const struct samples *samples)
{
    if (!vector_resize(&owners->first_rows, owners->services.keys.count) ||
        !vector_resize(&owners->next_rows, samples->rows))
        return false;
    for (size_t row = samples->rows; row--;) {
        uint32_t service = owners->of_thread.items[samples->thread[row]].service;
        owners->next_rows.items[row] = owners->first_rows.items[service];
        owners->first_rows.items[service] = (uint32_t)row + 1;
    }
    return true;
}

static bool owners_init(struct owners *owners, struct profile *profile, const struct labels *labels,
                        struct services *services, struct error *err)
{
    string_id given = profile_intern_string(profile, labels_value(labels, LABEL_SERVICE));
    owners->are_nameless = labels_value(labels, LABEL_PROCESS);
    merge_numbered_names(profile);
    bool ok = vector_resize(&owners->of_thread, profile->threads.count);
    for (size_t row = 0; ok && row < profile->samples.rows; row++) {
        thread_id thread = profile->samples.thread[row];
        ok = owners->of_thread.items[thread].is_known ||
             place_thread(owners, profile, services, given, thread);
    }
    for (size_t id = 0; id < profile->processes.count; id++) {
        profile->processes.items[id].pid = 0;
        if (owners->are_nameless)
            profile->processes.items[id].name = 0;
    }
    return (ok && chain_rows(owners, &profile->samples)) || fail_memory(err);
}

static struct type make_type(struct profile *profile, const char *name, const char *event_name)
{
    struct type type = {profile_intern_string(profile, name), {profile->events.items[0]}, 1};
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

/* Grafana knows process_cpu:cpu:nanoseconds:cpu:nanoseconds,
 * wall:wall:nanoseconds:wall:nanoseconds, and four such as memory:inuse_space:bytes:space:bytes.
 * Other events go by their own names. Gives the count. */
static size_t list_types(struct profile *profile, struct type types[MOST_TYPES])
{
    const struct event *first = &profile->events.items[0];
    size_t count = 0;
    if (text_equal(profile_text(profile, first->unit), UNIT_NANOSECONDS)) {
        types[count++] = make_type(profile, "process_cpu", "cpu");
        types[count] = make_type(profile, "wall", "wall");
        types[count].is_all_shown = true;
        count += profile->events.count > 1 && profile->events.items[1].shown;
    } else {
        char name[128];
        snprintf(name, sizeof name, "%s", profile_text(profile, first->name));
        label_sanitize_name(name);
        types[count++] = make_type(profile, name, name);
    }
    event_id heap = heap_events_find(profile).ids[0];
    if ((size_t)heap + MEMORY_EVENTS <= profile->events.count)
        types[count++] = make_memory_type(profile, heap);
    return count;
}

static bool add_command(struct view *view, struct numbering *seen, string_id key, thread_id thread)
{
    struct profile *profile = &view->profile;
    string_id line = profile->processes.items[profile->threads.items[thread].process].command_line;
    if (!key || !line || !numbering_add(seen, line, &(uint32_t){0}))
        return !seen->failed;
    return vector_push(&profile->properties, (struct property){key, line, PROPERTY_FACT});
}

static bool view_init(struct view *view, const struct profile *profile, struct type *type,
                      const struct owners *owners, size_t service)
{
    view->profile = *profile;
    view->profile.samples = (struct samples){0};
    view->profile.events.items = type->events;
    view->profile.events.count = type->event_count;
    view->profile.properties = (__typeof__(profile->properties)){0};
    SCOPED(numbering) commands = {0};
    for (uint32_t next = owners->first_rows.items[service]; next;) {
        size_t row = next - 1;
        next = owners->next_rows.items[row];
        event_id event =
            type->is_all_shown ? 0 : (event_id)(profile->samples.event[row] - type->first);
        if (type->is_all_shown ? !profile_shows_sample(profile, row) : event >= type->event_count)
            continue;
        struct sample sample = samples_get(&profile->samples, row);
        if (!add_command(view, &commands, owners->command_key, sample.thread))
            return false;
        sample.thread = owners->of_thread.items[sample.thread].thread;
        sample.event = event;
        if (!samples_push(&view->profile.samples, &sample))
            return false;
    }
    return true;
}

static bool encode_parts(struct profile *profile, const struct pprof_options *options,
                         const struct series *series, struct bodies *bodies, struct error *err)
{
    const struct pprof_limits limits = {BODY_PROFILE_BYTES, BODY_PROFILE_STACKS};
    AUTO(pprof_encoder) *encoder = pprof_encoder_new(profile, options, err);
    SCOPED(buffer) message = {0};
    for (size_t next = 0; encoder && next < pprof_encoder_stacks(encoder);) {
        if (!pprof_encode(encoder, &next, limits, &message, err) ||
            !bodies_add(bodies, series, &message, err))
            return false;
        /* The server takes profiles with equal labels in one millisecond for copies of one. */
        profile->wall_start_ns += NS_PER_MS;
    }
    return encoder != NULL;
}

static bool encode_type(const struct profile *profile, struct type *type,
                        const struct owners *owners, struct bodies *bodies, struct error *err)
{
    AUTO_FREE struct module_span *spans = module_spans(profile);
    if (!spans)
        return fail_memory(err);
    const struct pprof_options options = {.owner = BY_PROCESS, .spans = spans};
    for (size_t i = 0; i < owners->services.keys.count; i++) {
        string_id service = (string_id)owners->services.keys.items[i];
        SCOPED(buffer) name = {0};
        SCOPED(view) view = {0};
        text_put_safe(&name, profile_text(profile, service));
        const struct series series = {profile_text(profile, type->name), buffer_text(&name)};
        if (name.failed || !view_init(&view, profile, type, owners, i))
            return fail_memory(err);
        if (!encode_parts(&view.profile, &options, &series, bodies, err))
            return false;
    }
    return true;
}

bool push_encode(const struct profile *recorded, unsigned include, struct services *services,
                 struct bodies *bodies, struct error *err)
{
    AUTO(profile) *profile = profile_for_sharing(recorded, include, err);
    if (!profile)
        return false;
    SCOPED(owners) owners = {0};
    if (include & INCLUDE_ARGUMENTS)
        owners.command_key = profile_intern_string(profile, "command");
    const struct heap_question whole = {{INT64_MIN, INT64_MAX}};
    if (!heap_history_settle(profile, &whole))
        return fail_memory(err);
    struct type types[MOST_TYPES];
    size_t count = list_types(profile, types);
    profile->wall_start_ns += MAX(profile->duration_ns - OLDEST_START_NS, 0);
    bool ok = services_begin_interval(services, recorded, err) &&
              owners_init(&owners, profile, bodies->labels, services, err);
    services_end_interval(services);
    if (!ok || !profile_check(profile, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!encode_type(profile, &types[i], &owners, bodies, err))
            return false;
    return bodies_flush(bodies, err);
}
