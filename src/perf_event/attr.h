/* What a perf_event_attr says: which event it is, and how its records are laid out. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/cursor.h"

/* Bits of the attr's flag word, as a little-endian writer numbers them. */
enum perf_flag {
    PERF_INHERITED = 1 << 1,
    PERF_EXCLUDE_USER = 1 << 4,
    PERF_EXCLUDE_KERNEL = 1 << 5,
    PERF_EXCLUDE_HV = 1 << 6,
    PERF_BY_FREQUENCY = 1 << 10,
    PERF_SAMPLE_ID_ALL = 1 << 18,
    PERF_EXCLUDE_HOST = 1 << 19,
    PERF_EXCLUDE_GUEST = 1 << 20,
};

/* Where a record has its time, event id and CPU; 0 for nowhere. */
struct perf_places {
    uint8_t time, id, cpu;
};

struct perf_layout {
    uint32_t type;
    uint64_t config;
    uint64_t period; /* a rate in Hz with PERF_BY_FREQUENCY */
    uint64_t sample_type, read_format, branch_sample_type;
    uint64_t user_regs_mask;
    uint16_t longest_callchain; /* in frames */
    uint32_t breakpoint_type;
    uint64_t breakpoint_address;
    uint32_t flags;  /* enum perf_flag */
    uint8_t precise; /* 0 to 3 */
    bool big_endian;

    struct perf_places in_sample;  /* bytes from the start */
    struct perf_places in_trailer; /* bytes back from the end of any other kernel record */
    uint8_t trailer_size;
};

/* From an attr of any size, in the cursor's byte order. What a short one lacks is zero. */
struct perf_layout perf_layout_read(struct cursor attr);

/* From an attr of this machine. */
struct perf_layout perf_layout_of(const struct perf_event_attr *attr);

/* Appends the name that perf gives an event which nobody named, such as "cycles:u". */
void perf_layout_name(const struct perf_layout *layout, struct buffer *name);

/* Whether it counts nanoseconds. */
bool perf_layout_is_clock(const struct perf_layout *layout);

/* The intended weight of one sample; 0 when the kernel keeps adjusting it. */
int64_t perf_layout_period(const struct perf_layout *layout);
