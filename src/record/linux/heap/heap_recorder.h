/*
 * The heap's part of a recording.
 *
 *     the library's rings ─┐ reader thread          pipeline's thread
 *     the probes' ring    ─┴─► heap_feed ─► batch ─► heap_tracker ─► live_blocks ─► row_writer
 */
#pragma once

#include "record/linux/heap/heap_feed.h"
#include "record/linux/heap/heap_tracker.h"
#include "record/linux/heap/probe_targets.h"
#include "record/recording.h"

/* All zeros is a recording without the heap, for which the functions do nothing. */
struct heap_recorder {
    struct recording *recording;
    struct preload_folder *preload; /* borrowed; NULL without a command */
    struct probe_targets targets;
    struct heap_tracker *tracker;
    struct heap_feed *feed;
    struct buffer command_note; /* why the command itself is not traced, or not wholly */
};

/* Call it before a command is released, and after the sampled events have been added. */
bool heap_recorder_init(struct heap_recorder *heap, struct recording *recording,
                        struct pipeline *pipeline, const struct linux_options *options,
                        const struct target *target, struct error *err);
/* The reader thread has ended. */
void heap_recorder_fini(struct heap_recorder *heap);

/* At the end of each interval: writes its last rows, and notes what it lacks. Gives the number of
 * its samples that were lost. */
uint64_t heap_recorder_conclude(struct heap_recorder *heap, int64_t end_ns, bool is_last);
