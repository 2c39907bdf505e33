/* How code that may not print gives warnings and progress, and learns that it should stop. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"

/* Any member may be NULL, and so may a pointer to the whole. Callbacks may come on any thread. */
struct monitor {
    void (*warn)(void *context, const char *message);
    void (*say)(void *context, const char *message); /* news that is no warning */
    /* `total` is 0 when it is not known. A `task` of NULL says that the work is over. */
    void (*progress)(void *context, const char *task, uint64_t done, uint64_t total);
    const atomic_bool *cancelled;
    void *context;
};

/* One line, in the form of an error's message. */
void monitor_warn(const struct monitor *monitor, const char *format, ...) PRINTF_LIKE(2);
void monitor_say(const struct monitor *monitor, const char *format, ...) PRINTF_LIKE(2);

/* Reports progress. False, with ERROR_CANCELLED, once the caller has asked to stop. */
bool monitor_step(const struct monitor *monitor, const char *task, uint64_t done, uint64_t total,
                  struct error *err);

void monitor_finish(const struct monitor *monitor);
