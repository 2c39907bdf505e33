/* Sends the current thread's memory as chunks. */
#pragma once

#include "capture_buffer.bpf.h"

struct copy_turn {
    void *context;
    struct capture_buffer *buffer;
};

/* One turn of bpf_loop(): 1 ends it. */
static long send_chunk(__u32 step __attribute__((unused)), void *state)
{
    const struct copy_turn *turn = state;
    struct capture_buffer *buffer = turn->buffer;
    struct copy *copy = &buffer->copy;
    int by_pages = copy->next < copy->by_pages_until;
    __u64 left_in_page = settings.page_bytes - (copy->next & (settings.page_bytes - 1));
    __u64 size = BOUNDED(lesser(copy->end - copy->next, by_pages ? left_in_page : MOST_CHUNK_BYTES),
                         MOST_CHUNK_BYTES);
    if (bpf_probe_read_user(buffer->memory.chunk.bytes, size, (const void *)copy->next) == 0) {
        buffer->memory.chunk.address = copy->next;
        buffer->memory.header.size = sizeof(__u64) + size;
        long failure =
            bpf_perf_event_output(turn->context, &rings, BPF_F_CURRENT_CPU, &buffer->memory,
                                  offsetof(typeof(buffer->memory), chunk.bytes) + size);
        copy->ring_is_full = failure == -ENOSPC; /* after any other, the sample is truncated */
        if (failure)
            return 1;
    } else if (!by_pages) {
        copy->by_pages_until = copy->next + size;
        return 0;
    }
    copy->next += size;
    return copy->next >= copy->end;
}

/* Sends the pages of a range that can be read. False if the ring is full. */
static __always_inline int send_memory(void *context, struct capture_buffer *buffer,
                                       enum chunk_type type, __u64 start, __u64 end)
{
    struct copy_turn turn = {context, buffer};
    buffer->copy = (struct copy){start & -CACHE_LINE_BYTES, end};
    buffer->memory.header.type = type;
    bpf_loop(settings.most_bytes / 1024, send_chunk, &turn, 0);
    return !buffer->copy.ring_is_full;
}
