/*
 * What every live source shares: the profile, its pipeline, the file, the totals and the end.
 *
 *     the caller:  recording_new(), the source's own function, recording_finish()
 *     the source:  recording_open_pipeline(), recording_start(),
 *                  then pipeline_add_sample() and recording_tick() until recording_is_over()
 *
 * With `every_ns` it is a series of profiles: before a source gives the pipeline anything at or
 * after recording_rotation_ns(), it calls recording_rotate().
 *
 * Times are on CLOCK_MONOTONIC. One thread at a time uses a recording.
 */
#pragma once

#include "os/file_owner.h"
#include "pipeline/pipeline.h"
#include "profile/profile.h"
#include "profile/quality.h"
#include "profile/thread_states.h"
#include "record/stop.h"
#include "store/retention.h"

struct recording;

/* Everything is borrowed for the life of the recording. Zero is the default. */
struct recording_options {
    const char *path;               /* "-" is standard output; NULL keeps the samples in memory */
    const struct file_owner *owner; /* of the file */
    int64_t duration_ns;            /* after the delay */
    int64_t delay_ns;
    bool starts_paused;
    struct stop *stop; /* ends it early; the recording makes its own if there is none */
    struct code_search search;
    bool symbols_only; /* no inlined frames and no source lines, so no debug information is read */
    const struct monitor *monitor;

    int64_t every_ns; /* closes a profile this often; `path` is then a folder, or NULL */
    struct keep keep; /* of that folder */
    /* Called on the source's thread with each interval that is closed, and by recording_finish()
     * with the last, even if it could not be stored. The callee owns the profile, which is
     * symbolized and finalized, and has all its samples. */
    void (*take_interval)(void *interval_context, struct profile *profile);
    void *interval_context;

    /* Called a few times a second on the source's thread, for showing progress. */
    void (*observe)(void *context, const struct recording *recording);
    void *context;
};

/* Of all samples up to the last tick, stored or not. */
struct recording_totals {
    struct walk_counts walks;
    struct loss_totals losses;
    struct state_times times;
    int64_t weight;             /* of the first event */
    int64_t not_sampled_weight; /* the part of that without samples */
    int64_t heap_bytes;         /* allocated; the rest leaves the heap's events out */
    int64_t duration_ns;
    uint64_t file_bytes;
    uint64_t files; /* that have been published under their names */
};

/* Fails at once if the file cannot be written, and leaves an earlier one alone. */
struct recording *recording_new(const struct recording_options *options, struct error *err);
void recording_free(struct recording *recording);
DEFINE_AUTO(recording);

/* Call it once. The recording owns the pipeline. `live` is as in struct pipeline_options. */
struct pipeline *recording_open_pipeline(struct recording *recording, enum arch arch, bool live,
                                         struct error *err);

/* Call it once sampling has really begun: the file takes its name, and an earlier one becomes
 * PATH.old. An earlier one with samples stays until this has one too. `start_ns` is the profile's
 * time 0. */
bool recording_start(struct recording *recording, int64_t start_ns, struct error *err);

/* Call it at least five times a second; it is cheap when nothing is due. It symbolizes and stores
 * what is new, and drops the stored samples. After a failure the file keeps what it has. */
bool recording_tick(struct recording *recording, int64_t now_ns, struct error *err);

/* Tells the pipeline of the pauses that were requested. Call it before each batch of samples. */
void recording_take_pauses(struct recording *recording);

/* Where the present interval ends; INT64_MAX if it is the last. Valid from the start on, and may
 * come forward at a tick. */
int64_t recording_rotation_ns(const struct recording *recording);

/* Closes the present profile at that time, and starts another with the same events, and with the
 * properties that were set before recording_start(). A file that cannot be written is a warning. */
bool recording_rotate(struct recording *recording, struct error *err);

/* Has each rotation call this once the pipeline has moved on to `next`, and while the closed
 * profile still exists. */
void recording_on_rotation(struct recording *recording,
                           void (*carry_over)(void *context, struct profile *next), void *context);

/* Sets a note in the present profile. The first of each topic is a warning too. */
void recording_note(struct recording *recording, const char *topic, const char *text);
PRINTF_LIKE(3)
void recording_notef(struct recording *recording, const char *topic, const char *format, ...);

/* When the duration runs out; INT64_MAX if there is none. Valid from the start on. */
int64_t recording_deadline_ns(const struct recording *recording);

/* True once the duration has run out or a stop has been requested. */
bool recording_is_over(const struct recording *recording, int64_t now_ns);

/* Symbolizes with lines, stores the rest and marks the file as whole. Call it after a source has
 * failed too, to keep what it got. It does nothing for a recording that never started. */
bool recording_finish(struct recording *recording, struct error *err);

int64_t recording_every_ns(const struct recording *recording);
bool recording_has_warned(const struct recording *recording);
bool recording_has_paused(const struct recording *recording);
bool recording_has_started(const struct recording *recording);
const struct recording_totals *recording_totals(const struct recording *recording);
/* Of the present interval, up to its latest sample. */
const struct recording_totals *recording_interval_totals(struct recording *recording);
/* The folder of the intervals, which the recording has locked; -1 if there is none. */
int recording_folder_fd(const struct recording *recording);
struct stop *recording_stop(const struct recording *recording);
const struct code_search *recording_search(const struct recording *recording);
const struct monitor *recording_monitor(const struct recording *recording);

/* For the source's events and properties. With a file, it holds only the latest samples. A
 * rotation replaces it. */
struct profile *recording_profile(const struct recording *recording);

/* After recording_finish(), gives the profile away. Only recording_free() may follow. */
struct profile *recording_take_profile(struct recording *recording);
