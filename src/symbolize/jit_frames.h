/* The locations of JIT code in one profile. All zeros is none. Failures stick in the profile. */
#pragma once

#include "process/process_code.h"
#include "profile/profile.h"

struct jit_frames {
    struct map by_process; /* by its serial */
    uint32_t variants;
};

void jit_frames_fini(struct jit_frames *frames);

/* The process has its `jit`, and `location` its run-time address and flags. */
location_id jit_frames_locate(struct jit_frames *frames, struct profile *profile,
                              const struct process_view *view, struct location location);

/* Symbolizes what is new. With `is_final`, all is done again from the whole files. */
void jit_frames_symbolize(struct jit_frames *frames, struct profile *profile, bool is_final);

/* The same, with `is_final`, for a process that is about to be freed. */
void jit_frames_release(struct jit_frames *frames, struct profile *profile,
                        const struct live_process *process);
