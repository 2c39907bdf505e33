/* How large each CPU's two rings are, and how much of a stack a sample may copy into them. */
#pragma once

#include "base/numbers.h"
#include "record/linux/events/linux_options.h"

#define LARGEST_PERF_COPY ((size_t)65528)

struct ring_demand {
    enum stack_method method; /* not METHOD_AUTO */
    uint64_t rate_hz;         /* of all events together */
    size_t cpu_count, page_bytes;
    size_t lockable_bytes; /* for all rings together */
};

/* In bytes. All are 0 if not even the smallest rings can be locked. */
struct ring_sizes {
    size_t samples, side_band; /* powers of two */
    size_t copy;
    size_t locked; /* by all rings together */
};

struct ring_sizes ring_sizes_choose(struct ring_demand demand);
