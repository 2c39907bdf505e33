/* Detects the runtimes of a process, and dispatches to them. See runtime.h. */
#pragma once

#include "process/process_code.h"
#include "runtime/runtime.h"

/* One runtime in one process. A list only grows at its head, so a worker may read the list of a
 * sample's moment while the process goes on. */
struct runtime_instance {
    const struct runtime *runtime;
    void *state;
    uint8_t number; /* as in struct unwind_frame */
    struct runtime_instance *next;
    bool is_captured;
};

/* A source that can capture frames by a runtime's plan. All zeros is none. */
struct runtime_capturer {
    bool (*take_plan)(const void *context, int32_t pid, struct runtime_data plan);
    const void *context;
};

/* Side-band records. The first comes after the file has been mapped. False without memory. */
bool runtimes_note_mapping(struct live_process *process, const struct mapping *mapping);
bool runtimes_inherit(struct live_process *child, const struct live_process *parent);
void runtimes_release(struct live_process *process);

/* Attaches those of the files that are new, and sets `view->runtimes`. False without memory. */
bool runtimes_attach(struct process_view *view, const struct monitor *monitor,
                     struct runtime_capturer capturer);

/* The least `most_lag_ns` in a list, or of the runtimes that a file is named after, as "python3"
 * and "libpython3.so" are; 0 for none. */
int64_t runtimes_most_lag_ns(const struct runtime_instance *list);
int64_t runtimes_most_lag_by_name_ns(const char *path);

enum runtime_step runtimes_step(const struct runtime_instance *list,
                                const struct raw_sample *sample, struct walk_position *position);

/* All zeros at first. Use one again for each sample. */
struct frame_merger {
    struct hosted_frames hosted;
    VECTOR(struct unwind_frame) merged;
};

void frame_merger_fini(struct frame_merger *merger);

/* Adds the hosted frames to `frames`, which then borrows from the merger. False without memory. */
bool runtimes_merge_frames(const struct runtime_instance *list, const struct raw_sample *sample,
                           struct frame_merger *merger, struct unwind_frames *frames);

/* For a frame that has a `runtime`. */
location_id runtimes_locate(const struct runtime_instance *list, struct profile *profile,
                            const struct unwind_frame *frame);

void runtimes_rotate(const struct process_table *table);
