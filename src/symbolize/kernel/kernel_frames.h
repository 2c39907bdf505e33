/* The kernel's locations in a profile, and the symbols for them. Failures stick in the profile. */
#pragma once

#include <pthread.h>

#include "process/dso_cache.h"
#include "symbolize/kernel/live_kernel.h"

/* Set `source`, and leave the rest zero. */
struct kernel_frames {
    const struct source_options *source;
    struct symbols symbols;
    bool sought;
    struct live_kernel live;
    struct error why_not; /* set if there are no symbols */

    bool reads_ahead;
    pthread_t reader; /* until it is joined, it has `symbols`, `why_not` and this */
    struct live_kernel live_ahead;

    module_id module;
    VECTOR(location_id) pending;
};

void kernel_frames_fini(struct kernel_frames *kernel);

/* From text in the form of /proc/kallsyms. False when memory runs out. */
bool kernel_frames_set_symbols(struct kernel_frames *kernel, const char *text, size_t size);

/* NULL if they cannot be had. The first call reads those of a live kernel. */
const struct symbols *kernel_frames_symbols(struct kernel_frames *kernel);

/* Starts that reading on another thread, if any frame needs it. It takes so long that a runtime
 * could lose the names of the samples that wait meanwhile. */
void kernel_frames_read_ahead(struct kernel_frames *kernel);

/* `location` has its run-time address and flags. */
location_id kernel_frames_locate(struct kernel_frames *kernel, struct profile *profile,
                                 struct location location);

bool kernel_frames_symbolize(struct kernel_frames *kernel, struct profile *profile,
                             struct error *err);
