/* Rate limiting for the warning about a lasting or recurring failure. */
#pragma once

#include <stdbool.h>

#include "os/clock.h"

#define LOG_INTERVAL_NS (3600 * NS_PER_SECOND)

/* All zeros has not warned yet. */
struct log_limiter {
    int64_t next_ns;
};

/* True the first time, and then once an hour. */
static inline bool log_limiter_allows(struct log_limiter *limiter)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns < limiter->next_ns)
        return false;
    limiter->next_ns = now_ns + LOG_INTERVAL_NS;
    return true;
}
