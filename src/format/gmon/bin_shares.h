/* Shares a histogram's bins among the functions that they overlap. */
#pragma once

#include "format/addresses/counter.h"

/* Set the first two members; the rest start as zeros. */
struct gmon_sharing {
    struct address_counter *counter;
    const struct symbols *symbols;
    uint64_t samples;
    uint64_t doubtful_samples; /* in wide bins that hold several functions */
    uint64_t widest_doubtful_bytes;
};

/* Adds `count` to the counter, by the overlap and in whole samples. `start` is even. */
void gmon_share_bin(struct gmon_sharing *sharing, uint64_t start, uint64_t size, uint64_t count);

/* Warns if the bins were too wide to tell the functions apart. */
void gmon_sharing_warn(const struct gmon_sharing *sharing);
