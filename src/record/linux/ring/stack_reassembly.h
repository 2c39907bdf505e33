/* Puts a capture together from the chunks that a BPF program wrote into a ring. */
#pragma once

#include "record/linux/bpf/probe_event.h"
#include "record/linux/ring/batch.h"

/* What ends a capture in place of a sample. Each kind begins with its time. */
struct ring_report {
    enum chunk_type type;
    size_t size;
    union {
        int64_t time_ns;
        struct wait_report wait;
        struct wakeup_report wakeup;
        struct probed_sample probed;
        struct probe_hit hit;
    } as;
};

/* All zeros before the first chunk. */
struct reassembly {
    struct capture capture;
    VECTOR(struct stack_segment) segments; /* their places are in the ring */
    struct frames_chunk frames;
    struct buffer runtime_data;
    struct ring_report report;
    bool has_summary;
    bool failed; /* memory ran out */
};

void reassembly_fini(struct reassembly *reassembly);
void reassembly_discard(struct reassembly *reassembly);

bool record_holds_chunks(const struct ring *ring, struct perf_record record);

/* Takes the record at `position`. NULL unless it has a report, which lasts until the next.
 */
const struct ring_report *reassembly_add(struct reassembly *reassembly, const struct ring *ring,
                                         uint64_t position, struct perf_record record);

/* Each ends the capture, which may be empty, and adds it to the batch. The second leaves its memory
 * in the ring, which has been read up to `position`, if that can be pinned. */
struct capture reassembly_copy(struct reassembly *reassembly, struct batch *batch,
                               const struct ring *ring);
struct capture reassembly_pin(struct reassembly *reassembly, struct batch *batch,
                              struct ring_pin *pin, uint64_t position);
