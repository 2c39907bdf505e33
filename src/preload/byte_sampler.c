#include "preload/byte_sampler.h"

#include <math.h>

#include "base/hash.h"
#include "preload/stack_sender.h"

/* So much stack costs about as much again as the rest of a sample. */
enum { STACK_BYTES_AN_EFFORT = 16384 };

__thread uint64_t bytes_until_sample;

static __thread struct {
    uint64_t generation; /* of the channel when the rest was set */
    int32_t tid;
    uint64_t draws;
    uint64_t period, gap; /* of the present countdown */
    void *latest;         /* the block that was sampled just before it */
} thread;

/* -ln(x) for a uniform x in (0, 1]: x is m / 2^k with m in [1, 2), and ln(m) is 2 atanh(z). */
static double draw_exponential(void)
{
    uint64_t bits = hash_mix(hash_mix(thread.generation, (uint64_t)thread.tid), ++thread.draws);
    bits = hash_mix(0, bits) | 1;
    int zeros = __builtin_clzll(bits);
    double m = (double)(bits << zeros) / 0x1p63, z = (m - 1) / (m + 1), series = 0;
    for (int n = 21; n > 0; n -= 2)
        series = series * z * z + 1.0 / n;
    double draw = (zeros + 1) * M_LN2 - 2 * z * series;
    return draw > 0 ? draw : 0;
}

static void start_countdown(uint64_t effort)
{
    thread.period = channel_next_period(effort);
    thread.gap = thread.period > 1 ? (uint64_t)(draw_exponential() * (double)thread.period) : 0;
    bytes_until_sample = thread.gap;
}

/* True if the thread is new, or its process. */
static bool adopt_thread(void)
{
    if (thread.generation == channel_generation())
        return false;
    thread.generation = channel_generation();
    thread.tid = (int32_t)SYSTEM_CALL(gettid, 0);
    start_countdown(0);
    return true;
}

/* Gives the effort. */
static uint64_t send_block(void *block, size_t size, const void *caller)
{
    struct heap_sample sample = {{.kind = HEAP_ALLOCATION, .address = (uintptr_t)block, size},
                                 .period = thread.period,
                                 .tid = thread.tid};
    bool can_follow = mark_block(block);
    if (!can_follow || !stack_sender_send(&sample, caller)) {
        channel_lose_sample(thread.gap - bytes_until_sample + size);
        if (can_follow)
            unmark_block(block);
    }
    return 1 + sample.stack_bytes / STACK_BYTES_AN_EFFORT;
}

void sampler_note_allocation(void *block, size_t size, const void *caller)
{
    if (!channel_is_open()) {
        bytes_until_sample = thread.gap = HEAP_LAST_PERIOD;
        return;
    }
    if (adopt_thread() && sampler_passes(size))
        return;
    thread.latest = block;
    start_countdown(block ? send_block(block, size, caller) : 0);
}

void sampler_note_mapping(void *start, size_t size, const void *caller)
{
    if (!channel_is_open())
        return;
    adopt_thread();
    struct heap_sample sample = {
        {.kind = HEAP_MAPPING, .address = (uintptr_t)start, size}, .period = 1, .tid = thread.tid};
    if (!stack_sender_send(&sample, caller))
        channel_lose_sample(size);
}

static struct heap_record *begin_release(enum heap_record_kind kind, void *start, size_t size)
{
    if (!channel_is_open())
        return NULL;
    struct heap_record *record = channel_reserve(kind, sizeof *record);
    if (!record) {
        channel_lose_free();
        return NULL;
    }
    record->address = (uintptr_t)start;
    record->bytes = size;
    return record;
}

struct heap_record *sampler_begin_free(void *block)
{
    unmark_block(block);
    bool is_temporary = block == thread.latest && bytes_until_sample == thread.gap;
    return begin_release(is_temporary ? HEAP_TEMPORARY_FREE : HEAP_FREE, block, 0);
}

struct heap_record *sampler_begin_unmapping(void *start, size_t size)
{
    return begin_release(HEAP_UNMAPPING, start, size);
}

void sampler_end_release(struct heap_record *record, bool has_happened)
{
    if (!record)
        return;
    if (!has_happened && record->kind != HEAP_UNMAPPING)
        mark_block((void *)record->address);
    if (!has_happened)
        record->kind = HEAP_NOTHING;
    channel_commit(record);
}

/* It connects at once: later it may be in a sandbox, or have no descriptor to spare. */
void sampler_restart_in_child(void)
{
    if (channel_is_open())
        adopt_thread();
}
