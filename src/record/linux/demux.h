/* Decodes batches of live records, and routes each to the pipeline and to the trackers that need
 * it. */
#pragma once

#include "record/linux/events/evlist.h"
#include "record/linux/heap/heap_tracker.h"
#include "record/linux/offcpu/offcpu.h"
#include "record/linux/probes/probes.h"
#include "record/linux/ring/batch.h"
#include "record/linux/target/not_sampled.h"

struct demux;

/* All are borrowed, and `offcpu` and `not_sampled` may be NULL. The evsels are the profile's events
 * from `event` on. */
struct demux *demux_new(const struct evlist *evlist, struct pipeline *pipeline, event_id event,
                        struct offcpu *offcpu, struct not_sampled *not_sampled,
                        struct probes *probes, struct error *err);
void demux_free(struct demux *demux);
DEFINE_AUTO(demux);

struct known_processes *demux_known_processes(struct demux *demux);

/* The tracker is borrowed, and may be NULL. */
void demux_follow_heap(struct demux *demux, struct heap_tracker *heap);

/* A process that is running already. Call it once its records have begun to flow. */
void demux_add_process(struct demux *demux, pid_t pid);

/* Until it calls exec, this process runs Cairn's own code, and its samples are left out. */
void demux_await_exec(struct demux *demux, pid_t pid);

bool demux_batch(struct demux *demux, const struct batch *batch, struct error *err);

/* After the last batch. */
void demux_finish(struct demux *demux);

/* What the recording has missed so far. */
struct demux_gaps {
    uint64_t lost_side_band;
    bool mappings_were_denied; /* those of some running process, to this user */
    pid_t detached_pid;        /* its exec made the kernel end its events; or 0 */
};

struct demux_gaps demux_gaps(const struct demux *demux);

/* Enters as "[not sampled]" what the kernel has counted beyond the samples, but for the clocks. */
void demux_reconcile_counts(struct demux *demux, const struct evlist_counts *totals,
                            struct task end);
