/* Decides which frames a sample has, and how its walk ended. */
#pragma once

#include "runtime/instances.h"
#include "symbolize/symbolizer.h"
#include "unwind/raw_sample.h"

/* A sample, with its process's address space and its thread as they were at its time. */
struct placed_sample {
    struct raw_sample raw;
    struct process_view view;
    thread_id thread;
    bool thread_has_exited;
    const uint64_t *hashes; /* from stack_hash_user_frames() of `raw.walked`, or NULL */
};

/* All zeros at first. Use one again for each sample. */
struct sample_frames {
    struct unwind_frames user, kernel;
    VECTOR(struct unwind_frame) user_callchain, kernel_callchain, with_tail_callers;
    struct frame_merger merger;
};

void sample_frames_fini(struct sample_frames *frames);

/* `frames` borrows the user stack from `raw.walked`, or without that goes by the callchain. False
 * when memory runs out. */
bool sample_frames_find(struct sample_frames *frames, const struct placed_sample *sample,
                        struct kernel_frames *kernel);

bool sample_frames_pass_through(const struct sample_frames *frames, struct kernel_frames *kernel,
                                bool (*is_sought)(const char *kernel_function));
