/* The limits that `ulimit` sets. */
#pragma once

#include <sys/resource.h>

/* As far as the hard limit. A program that is started afterwards inherits that. */
static inline void resource_limit_raise(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
