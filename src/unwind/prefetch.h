/*
 * Where the last walk of a stack found its return addresses. A copy is cold in the processor's
 * cache, and each frame's place follows from the one before, so a walk would wait for memory once a
 * frame. But outer frames seldom move, and their places can be asked for ahead.
 */
#pragma once

#include "base/hash.h"
#include "base/limits.h"
#include "base/numbers.h"
#include "unwind/frame/memory.h"

enum { TRAIL_SLOTS = 256, TRAIL_COUNT = 32, CACHE_LINE_BYTES = 64 };
enum { LINES_AHEAD = 6, SLOTS_A_STEP = 4 };

struct trail {
    size_t count;                  /* may pass TRAIL_SLOTS: the outermost are kept */
    uint32_t slots[TRAIL_SLOTS];   /* the low halves of their addresses */
    uint64_t sp;                   /* of the new walk */
    size_t last_count, prefetched; /* of the last walk's */
    struct stack_window window;    /* around the one that was prefetched last */
};

/* Threads' stacks lie megabytes apart. Sharing a trail costs only time. */
static inline struct trail *trail_of(struct trail trails[TRAIL_COUNT], uint64_t sp)
{
    return &trails[hash_mix(0, sp / MIB) % TRAIL_COUNT];
}

static inline void trail_add(struct trail *trail, uint64_t slot_address)
{
    trail->slots[trail->count++ % TRAIL_SLOTS] = slot_address;
}

/* Frames that have changed are mostly small, and follow each other. Any address is harmless. */
static inline void prefetch_frames(uintptr_t host_addr)
{
    for (unsigned line = 1; line <= LINES_AHEAD; line++)
        __builtin_prefetch((const void *)(host_addr + line * CACHE_LINE_BYTES));
}

/* Prefetches the innermost frames. The new walk then writes over the last one's slots. */
static inline void trail_begin(struct trail *trail, const struct stack_memory *stack, uint64_t sp)
{
    trail->sp = sp;
    trail->window = stack_memory_window(stack, sp);
    for (size_t offset = 0; offset < MIN(trail->window.size, KIB); offset += CACHE_LINE_BYTES)
        __builtin_prefetch(trail->window.bytes + offset);
    trail->last_count = MIN(trail->count, TRAIL_SLOTS);
    trail->count = trail->prefetched = 0;
}

/* Call it at each step. All at once would fill the processor's queue and stall it; this way they
 * arrive while the walk waits for the inner frames, which nothing foretells. */
static inline void trail_prefetch_more(struct trail *trail, const struct stack_memory *stack)
{
    struct stack_window *window = &trail->window;
    size_t end = MIN(trail->prefetched + SLOTS_A_STEP, trail->last_count);
    for (size_t i = trail->prefetched; i < end; i++) {
        uint32_t offset = trail->slots[i] - (uint32_t)trail->sp;
        uint64_t address = trail->sp + offset;
        if (address - window->start >= window->size && offset < LIMIT_STACK_BYTES)
            *window = stack_memory_window(stack, address);
        if (address - window->start < window->size)
            __builtin_prefetch(window->bytes + (address - window->start));
    }
    trail->prefetched = end;
}
