#include "profile/heap_events.h"

#include <math.h>

#include "base/text.h"

#define LABEL_PERIOD "heap_period"
#define LABEL_HANDED_ON "heap_handed_on"

static const struct {
    const char *name, *unit;
} EVENTS[HEAP_EVENT_COUNT] = {
    [ALLOC_OBJECTS] = {"alloc_objects", UNIT_COUNT},
    [ALLOC_SPACE] = {"alloc_space", UNIT_BYTES},
    [INUSE_OBJECTS] = {"inuse_objects", UNIT_COUNT},
    [INUSE_SPACE] = {"inuse_space", UNIT_BYTES},
    [PEAK_SPACE] = {"peak_space", UNIT_BYTES},
    [TEMPORARY_OBJECTS] = {"temporary_objects", UNIT_COUNT},
};

const char *heap_event_name(enum heap_event event)
{
    return EVENTS[event].name;
}

struct heap_events heap_events_add(struct profile *profile)
{
    struct heap_events events;
    for (enum heap_event i = 0; i < HEAP_EVENT_COUNT; i++)
        events.ids[i] = profile_intern_event(
            profile, (struct event){profile_intern_string(profile, EVENTS[i].name),
                                    profile_intern_string(profile, EVENTS[i].unit)});
    return events;
}

static bool is_event(const struct profile *profile, size_t id, enum heap_event wanted)
{
    const struct event *event = &profile->events.items[id];
    return event->scale == 1 &&
           text_equal(profile_text(profile, event->name), EVENTS[wanted].name) &&
           text_equal(profile_text(profile, event->unit), EVENTS[wanted].unit);
}

struct heap_events heap_events_find(const struct profile *profile)
{
    struct heap_events events;
    for (enum heap_event i = 0; i < HEAP_EVENT_COUNT; i++) {
        events.ids[i] = NO_EVENT;
        for (size_t id = 0; id < profile->events.count; id++)
            if (is_event(profile, id, i))
                events.ids[i] = (event_id)id;
    }
    return events;
}

enum heap_event heap_event_of(const struct heap_events *events, event_id id)
{
    enum heap_event event = 0;
    while (event < HEAP_EVENT_COUNT && events->ids[event] != id)
        event++;
    return event;
}

bool heap_row_is_change(const struct heap_events *events, const struct samples *samples, size_t row)
{
    event_id id = samples->event[row];
    return (id == events->ids[INUSE_SPACE] || id == events->ids[INUSE_OBJECTS]) &&
           samples_duration_ns(samples, row) > 0;
}

label_id heap_labels_intern(struct profile *profile, struct heap_labels labels)
{
    struct sample_label set[] = {
        {profile_intern_string(profile, LABEL_PERIOD), profile_intern_string(profile, UNIT_BYTES),
         labels.period, .kind = LABEL_NUMBER},
        {labels.is_handed_on ? profile_intern_string(profile, LABEL_HANDED_ON) : 0, .number = 1,
         .kind = LABEL_NUMBER},
    };
    return profile_intern_labels(profile, set, 1 + labels.is_handed_on);
}

struct heap_labels heap_labels_of(const struct profile *profile, size_t row)
{
    struct heap_labels labels = {.period = -1};
    for (label_id id = samples_labels(&profile->samples, row); id;) {
        const struct sample_label *label = &profile->labels.items[id];
        const char *key = profile_text(profile, label->key);
        if (text_equal(key, LABEL_PERIOD))
            labels.period = label->number;
        labels.is_handed_on |= text_equal(key, LABEL_HANDED_ON);
        id = label->next;
    }
    return labels;
}

/* N samples that stand for W objects had the chance N / W each. */
double heap_row_variance(const struct profile *profile, size_t row)
{
    const struct samples *samples = &profile->samples;
    int64_t period = heap_labels_of(profile, row).period;
    double weight = fabs((double)samples->weight[row]);
    if (period <= 0)
        return (double)period;
    if (text_equal(profile_text(profile, profile->events.items[samples->event[row]].unit),
                   UNIT_BYTES))
        return weight * (double)period;
    return samples->count[row] ? fmax(weight * (weight / samples->count[row] - 1), 0) : 0;
}
