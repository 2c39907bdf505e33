/* From a BPF program's capture to frames: checks a walk that BPF made, or walks its copy. Either
 * way it tells BPF what would make the next capture cheaper. */
#pragma once

#include "pipeline/pipeline.h"
#include "record/linux/bpf/sample_program.h"
#include "record/linux/ring/batch.h"
#include "unwind/walk.h"

/* Set the first two, which are borrowed; `program` may be NULL. It is large. */
struct capture_unwinder {
    struct pipeline *pipeline;
    const struct sample_program *program;
    struct unwind_frames frames;
    struct unwind_frame items[MOST_WALKED_FRAMES];
    struct short_rule rules[MOST_WALKED_FRAMES];
};

/* `sample` has the task and its registers. The frames are borrowed until the next call, and are
 * NULL if the capture has no stack. */
const struct unwind_frames *capture_unwind(struct capture_unwinder *unwinder,
                                           const struct batch *batch, const struct capture *capture,
                                           const struct raw_sample *sample);
