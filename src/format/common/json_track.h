/*
 * One thread's samples of one event, as the Firefox Profiler and speedscope hold them. Neither
 * format names events or counts samples, so Cairn's exports say so in a member "cairn" of each
 * track, which the viewers ignore.
 */
#pragma once

#include "format/common/json_import.h"
#include "io/json.h"
#include "query/timeline.h"

/* Writing. The caller follows it with the number of samples in each row, if
 * json_track_has_counts(), and then with json_track_end(). False when memory runs out. */
bool json_track_begin(struct json *json, const struct profile *profile, const struct track *track,
                      bool by_count);
void json_track_end(struct json *json);

static inline bool json_track_has_counts(const struct profile *profile)
{
    return !profile_property(profile, PROPERTY_NOTE, NOTE_SAMPLE_COUNTS);
}

/* Reading. What the format itself says of a track. */
struct track_heading {
    const char *name, *process_name;
    int64_t pid, tid;
    const char *event; /* NULL names it by its unit */
    const char *unit;  /* as speedscope spells it */
    bool by_cairn;
};

struct json_track {
    struct sample sample;            /* with the thread and the event */
    int64_t ns_per_unit;             /* 0 unless it measures time */
    const struct json_value *counts; /* NULL unless Cairn wrote the file */
};

struct json_track json_track_read(struct json_import *import, const struct json_value *object,
                                  struct track_heading heading);

/* A weight or a position in the track's unit, in that of its event. */
amount json_track_amount(const struct json_track *track, const struct json_value *value);

/* The samples in a row: as Cairn wrote them, or else `known`; or where that is -1, a guess. */
uint32_t json_track_count(struct json_import *import, const struct json_track *track, size_t row,
                          int64_t known);
