/* The kernel's sample records. */
#pragma once

#include "perf_event/record.h"
#include "unwind/raw_sample.h"

enum { LONGEST_CALLCHAIN = LONGEST_PERF_RECORD / sizeof(uint64_t) };

/* One decoded sample. It is large and points into itself: keep one, and decode into it again. */
struct perf_sample {
    /* Complete but for `event`. It borrows from the record. */
    struct raw_sample sample;
    uint64_t id;          /* of the event; 0 if samples carry none */
    struct cursor counts; /* for perf_sample_next_count() */
    struct cursor raw;    /* a tracepoint's fields */
    /* The chain ends in a user marker, and a later CALLCHAIN_DEFERRED with this cookie goes on. */
    bool deferred;
    uint64_t cookie;

    struct unwind_regs regs;
    struct stack_memory stack;
    uint64_t chain[LONGEST_CALLCHAIN]; /* for one that cannot be borrowed as it is */
};

/* `arch` is the recording kernel's. The stack copy is not read. False if the record is damaged. */
bool perf_sample_decode(struct perf_sample *out, const struct perf_layout *layout, enum arch arch,
                        struct perf_record record);

/* A counter's running total, as read with a sample: its own, or one of each member of its group. */
struct perf_count {
    uint64_t id; /* 0 if reads carry none */
    uint64_t total;
};

/* False after the last. */
bool perf_sample_next_count(struct perf_sample *sample, const struct perf_layout *layout,
                            struct perf_count *count);

/* The user part of a chain that came after its samples. */
struct perf_deferred_chain {
    uint64_t cookie;
    struct cursor addresses; /* 64 bits each, innermost first */
};

/* Takes a CALLCHAIN_DEFERRED. False if it is damaged. */
bool perf_deferred_chain_decode(struct perf_deferred_chain *out, struct perf_record record);

/* Where a sample's stack copy lies in its record. */
struct perf_stack_span {
    uint16_t offset, size;
};

/* Reads no byte from the copy's start on. The size is 0 if the record has no copy or is damaged. */
struct perf_stack_span perf_sample_stack_span(const struct perf_layout *layout,
                                              struct perf_record record);

/* The kernel gives a stack copy its full size, however little of it is valid. This is how many of a
 * record's first bytes are worth keeping, for perf_record_trimmed(). */
uint16_t perf_record_used_size(const struct perf_layout *layout, struct perf_record record);
