/* From a BPF program's capture to frames: checks a walk that BPF made, or walks its copy. Either
 * way it tells BPF what would make the next capture cheaper. */
#pragma once

#include "record/linux/bpf/sample_program.h"
#include "record/linux/ring/batch.h"
#include "unwind/raw_sample.h"

/* Both are borrowed, and `program` may be NULL. */
struct capture_source {
    const struct sample_program *program;
    const struct batch *batch;
};

/* Has a worker take the sample's frames from the capture, if that has a stack. */
void capture_attach(struct raw_sample *sample, const struct capture_source *source,
                    const struct capture *capture);
