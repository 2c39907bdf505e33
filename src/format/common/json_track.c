#include "format/common/json_track.h"

#include "base/text.h"
#include "profile/events.h"

bool json_track_begin(struct json *json, const struct profile *profile, const struct track *track,
                      bool by_count)
{
    const struct thread *thread = &profile->threads.items[track->thread];
    const struct process *process = &profile->processes.items[thread->process];
    SCOPED(buffer) shown = {0};
    json_object(json, "cairn");
    json_string(json, "event",
                track->event->shown ? buffer_text(events_spell_shown(profile, &shown))
                                    : profile_text(profile, track->event->name));
    json_string(json, "unit", by_count ? UNIT_COUNT : profile_text(profile, track->event->unit));
    json_bool(json, "timeless", !profile->has_times);
    json_string(json, "process", profile_text(profile, process->name));
    json_string(json, "thread", profile_text(profile, thread->name));
    json_int(json, "pid", process->pid);
    json_int(json, "tid", thread->tid);
    json_array(json, "counts");
    return !shown.failed;
}

void json_track_end(struct json *json)
{
    json_end_array(json);
    json_end_object(json);
}

static int64_t ns_per_unit(const char *unit)
{
    static const struct {
        const char *unit;
        int64_t ns;
    } UNITS[] = {{UNIT_NANOSECONDS, 1},
                 {"microseconds", NS_PER_US},
                 {"milliseconds", NS_PER_MS},
                 {"seconds", NS_PER_SECOND}};
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (text_equal(unit, UNITS[i].unit))
            return UNITS[i].ns;
    return 0;
}

static struct track_heading own_heading(const struct json_value *own, const char *unit)
{
    return (struct track_heading){
        .name = json_text(json_get(own, "thread")),
        .process_name = json_text(json_get(own, "process")),
        .pid = json_whole(json_get(own, "pid")),
        .tid = json_whole(json_get(own, "tid")),
        .event = json_text(json_get(own, "event")),
        .unit = ns_per_unit(unit) ? unit : json_text(json_get(own, "unit")),
    };
}

/* Release 0.1 tells a further event only by a name "THREAD (EVENT)". NULL if there is none. */
static const char *event_in_name(struct profile *profile, const char *name)
{
    const char *open = strrchr(name, '('), *close = strrchr(name, ')');
    if (!profile->events.count || !open || !close || open == name || open[-1] != ' ' ||
        close < open)
        return NULL;
    return profile_text(profile,
                        profile_intern_text(profile, open + 1, (size_t)(close - open - 1)));
}

static event_id event_of(struct profile *profile, const struct track_heading *heading, bool is_time)
{
    const char *unit = is_time ? UNIT_NANOSECONDS : heading->unit;
    bool is_count = !*unit || text_equal(unit, "none");
    const char *name = heading->event && *heading->event ? heading->event
                       : is_time                         ? "time"
                       : is_count                        ? "samples"
                                                         : unit;
    return import_event(profile, name, is_count ? UNIT_COUNT : unit, (struct event){0});
}

static thread_id thread_of(struct json_import *import, const struct track_heading *heading)
{
    struct profile *profile = import->profile;
    const struct thread thread = {
        .tid = import_task_id(heading->tid),
        .name = profile_intern_string(profile, heading->name),
        .process = thread_table_process(&import->threads, profile, import_task_id(heading->pid),
                                        profile_intern_string(profile, heading->process_name)),
    };
    return thread_table_thread(&import->threads, profile, thread);
}

struct json_track json_track_read(struct json_import *import, const struct json_value *object,
                                  struct track_heading heading)
{
    const struct json_value *own = json_get(object, "cairn");
    struct json_track track = {.ns_per_unit = ns_per_unit(heading.unit),
                               .counts = heading.by_cairn ? json_get(own, "counts") : NULL};
    if (own->type == JSON_OBJECT)
        heading = own_heading(own, heading.unit);
    else if (heading.by_cairn)
        heading.event = event_in_name(import->profile, heading.name);
    if (json_is_true(json_get(own, "timeless")))
        import->profile->has_times = false;
    track.sample.event = event_of(import->profile, &heading, track.ns_per_unit);
    track.sample.thread = thread_of(import, &heading);
    return track;
}

amount json_track_amount(const struct json_track *track, const struct json_value *value)
{
    return track->ns_per_unit > 1 ? amount_rounded(json_amount(value) * track->ns_per_unit)
                                  : json_amount(value);
}

uint32_t json_track_count(struct json_import *import, const struct json_track *track, size_t row,
                          int64_t known)
{
    int64_t count = track->counts ? json_whole(json_item(track->counts, row)) : known;
    bool is_known = count >= 0 && count <= UINT32_MAX;
    import->guessed_counts |= !is_known;
    return is_known ? (uint32_t)count : 1;
}
