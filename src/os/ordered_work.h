/* Numbered jobs that run on all cores, and whose results are used in order. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct ordered_work {
    size_t count;
    void *context;
    /* On any thread. NULL when memory runs out. */
    void *(*produce)(void *context, size_t job);
    /* On the caller's thread, in the jobs' order. The result is released afterwards. */
    bool (*consume)(void *context, size_t job, void *result, struct error *err);
    void (*release)(void *result);
};

/* Stops at the first failure. About one result a core exists at a time. */
bool ordered_work_run(const struct ordered_work *work, struct error *err);
