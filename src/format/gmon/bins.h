/* The histogram's bins that are not empty, and what one count in them stands for. */
#pragma once

#include "format/gmon/gmon.h"
#include "format/gmon/gmon_module.h"

struct gmon_bin {
    uint64_t address;
    int64_t count;
};

/* All zeros is empty. */
struct gmon_bins {
    VECTOR(struct gmon_bin) rows; /* in address order; the counts add up to less than 2^31 */
    uint64_t samples;
    uint32_t rate; /* counts in one unit */
    char unit[GMON_UNIT_BYTES];
};

/* Fails if the module has no samples. */
bool gmon_bins_init(struct gmon_bins *bins, const struct gmon_module *chosen,
                    const struct groups *groups, struct error *err);
void gmon_bins_fini(struct gmon_bins *bins);
