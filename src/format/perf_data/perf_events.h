/* The events of a perf.data, and which of them a record belongs to. */
#pragma once

#include "base/map.h"
#include "perf_event/record.h"
#include "pipeline/tracepoint_fields.h"
#include "profile/profile.h"

struct perf_event {
    struct perf_layout layout;
    string_id name;                   /* 0 until the file names it */
    struct tracepoint_fields *fields; /* or NULL */
    bool in_profile;
    event_id id; /* once it is in the profile */
};

/* All zeros is empty. */
struct perf_events {
    VECTOR(struct perf_event) all;
    struct map by_id; /* the kernel's id of each counter, to its index */
};

void perf_events_fini(struct perf_events *events);

/* `ids` are those of its counters, 64 bits each. */
bool perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids,
                     struct error *err);

/* NULL for an id that no event has. An only event has them all, and the first has id 0, which perf
 * gives to the records that it makes up. */
struct perf_event *perf_events_find(const struct perf_events *events, uint64_t id);

/* NULL for a sample of no known event. Other records then go by the first. */
struct perf_event *perf_events_owner(const struct perf_events *events, struct perf_record record);

/* Gives the tracepoints of that `config` their fields, and a name, which old files lack. */
void perf_events_describe_tracepoint(struct perf_events *events, uint64_t config, string_id name,
                                     struct cursor format);

/* Adds to the profile, in the file's order, `needed` and all others that can have samples. */
void perf_events_publish(struct perf_events *events, struct perf_event *needed,
                         struct profile *profile);
