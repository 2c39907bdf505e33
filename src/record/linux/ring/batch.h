/* Records of the rings, on their way from the reader thread to the main one. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "perf_event/record.h"
#include "record/linux/bpf/offcpu_event.h"
#include "record/linux/bpf/protocol.h"
#include "record/linux/ring/zero_copy.h"
#include "unwind/frame/memory.h"
#include "unwind/runtime_data.h"

enum item_kind {
    ITEM_SAMPLE_RECORD,
    ITEM_SIDE_BAND,
    ITEM_WAIT,   /* a struct wait_report in place of a record */
    ITEM_WAKEUP, /* this and the next two as in enum chunk_type */
    ITEM_PROBED,
    ITEM_HIT,
    ITEM_LOST_SAMPLES,
    ITEM_LOST_SIDE_BAND,
    ITEM_DETACHED,    /* an EXIT record for a task that lives on without its events */
    ITEM_MAPPING,     /* one that was read from /proc */
    ITEM_CPU_READING, /* a struct cpu_reading */
    ITEM_HEAP_RUN,    /* see heap/heap_run.h */
    ITEM_NOTHING,
};

/* The CPU time that the target has used since the recording began. */
struct cpu_reading {
    /* Each of the two totals may fall short. */
    int64_t by_clocks_ns; /* of the processes below, and of those that they have reaped */
    int64_t by_events_ns; /* read only if some process has been reaped since the last reading */
    bool is_last;
    size_t count;
    struct process_time {
        int32_t pid;
        int64_t cpu_ns;
    } processes[]; /* all that have not been reaped */
};

/* What a BPF program took of a stack: frames, or a copy, or neither. */
struct capture {
    struct capture_summary summary;          /* all zeros without BPF */
    uint32_t frames_offset, frame_count;     /* in the batch's bytes */
    uint32_t segments_offset, segment_count; /* likewise */
    uint32_t runtime_offset, runtime_size;   /* likewise */
    uint64_t address;                        /* of the stack's copy, which may have holes */
    uint32_t size;
    const struct ring_pin *pin; /* NULL if the copy's bytes are the batch's own */
};

struct batch_item {
    int64_t time_ns;
    uint32_t offset; /* of the record, which is aligned */
    uint16_t size;   /* of the record, which may be trimmed */
    uint16_t cpu;
    uint8_t kind;         /* enum item_kind */
    uint8_t duty_divisor; /* the evlist's, when a sample was taken */
    uint8_t evsel;        /* of a sample record */
    uint64_t lost;        /* 0 if side-band records only may have been lost */
    struct capture capture;
};

/* Every item of a batch is later than those of the batch before. All zeros is empty. */
struct batch {
    struct buffer bytes;
    VECTOR(struct batch_item) items;
    size_t pinned_bytes; /* of its stacks that are still in the rings */
    int64_t until_ns;    /* nothing earlier is still in the rings */
    bool is_urgent;      /* it has a mapping that must be examined while its process lives */
    bool failed;         /* memory ran out */
};

void batch_fini(struct batch *batch);

/* Empties it. The memory is kept, unless a burst has left far more than is needed. */
void batch_clear(struct batch *batch);

/* Gives the offset of the copy, which is aligned. It is there only if the batch has not failed. */
uint32_t batch_append(struct batch *batch, const void *bytes, size_t size);

void batch_add_item(struct batch *batch, struct batch_item item);
void batch_add_mapping(struct batch *batch, struct task task, const struct mmap_event *mapping);
/* Adds an empty reading at `until_ns`, with room for so many processes; NULL if the batch has
 * failed. */
struct cpu_reading *batch_add_reading(struct batch *batch, size_t process_count);

/* Into time order. */
void batch_sort(struct batch *batch);
/* Sorts only the run of side-band items that starts at `first`, and gives its end. */
size_t batch_sort_side_band(struct batch *batch, size_t first);

/* The accessors below return pointers into the batch. */

static inline struct perf_record batch_record(const struct batch *batch,
                                              const struct batch_item *item)
{
    return perf_record_trimmed(batch->bytes.bytes + item->offset, item->size, false);
}

struct mmap_event batch_mapping(const struct batch *batch, const struct batch_item *item,
                                struct task *task);

static inline const struct cpu_reading *batch_reading(const struct batch *batch,
                                                      const struct batch_item *item)
{
    return (const void *)(batch->bytes.bytes + item->offset);
}

/* Of the type that the item's kind says. */
static inline void *batch_report(const struct batch *batch, const struct batch_item *item)
{
    return batch->bytes.bytes + item->offset;
}

static inline const struct frames_chunk *batch_walk(const struct batch *batch,
                                                    const struct capture *capture)
{
    return (const void *)(batch->bytes.bytes + capture->frames_offset);
}

static inline struct runtime_data batch_runtime_data(const struct batch *batch,
                                                     const struct capture *capture)
{
    return (struct runtime_data){batch->bytes.bytes + capture->runtime_offset,
                                 capture->runtime_size};
}

/* After reading a pinned copy, check ring_pin_has_moved(). The copy of a wait is never pinned. */
struct stack_memory batch_stack_memory(const struct batch *batch, const struct capture *capture);
