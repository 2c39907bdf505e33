#include "record/linux/events/ring_sizes.h"

#include "base/limits.h"

#define SMALLEST_RING (16 * KIB)
#define LARGEST_RING (32 * MIB)
#define ALL_SAMPLE_RINGS (256 * MIB) /* unless each is at its least */
#define SIDE_BAND_RING (256 * KIB)
#define LEAST_SIDE_BAND_RING (32 * KIB) /* the records of some twenty execs */

/* BPF copies a stack into half a ring, since the rest may be unread or pinned. */
#define LEAST_BPF_RING MIB
#define USUAL_BPF_RING (4 * MIB)
#define LEAST_PERF_RING (512 * KIB)
enum { PERF_COPIES_IN_RING = 4 };

/* Room for a quarter of a second of samples, as far as that many CPUs can each have it. */
static size_t wanted_for_samples(const struct ring_demand *demand)
{
    bool is_bpf = demand->method == METHOD_BPF;
    uint64_t sample_bytes = demand->method == METHOD_FP ? KIB : 64 * KIB;
    uint64_t wanted = MAX(demand->rate_hz * sample_bytes / 4, is_bpf ? USUAL_BPF_RING : 0);
    size_t size = is_bpf ? LEAST_BPF_RING : LEAST_PERF_RING;
    while (size < wanted && size < LARGEST_RING && 2 * size * demand->cpu_count <= ALL_SAMPLE_RINGS)
        size *= 2;
    return size;
}

static size_t copy_bytes(enum stack_method method, size_t ring_bytes)
{
    if (method == METHOD_BPF)
        return MIN(LIMIT_STACK_BYTES, ring_bytes / 2);
    return method == METHOD_PERF ? MIN(LARGEST_PERF_COPY, ring_bytes / PERF_COPIES_IN_RING) : 0;
}

/* The side-band ring gives way first, since each of its records wakes the reader. */
struct ring_sizes ring_sizes_choose(struct ring_demand demand)
{
    size_t page = demand.page_bytes;
    for (size_t samples = wanted_for_samples(&demand); samples >= MAX(SMALLEST_RING, page);
         samples /= 2) {
        size_t most = MAX(MIN(samples / 2, SIDE_BAND_RING), page);
        size_t least = MAX(MIN(most, LEAST_SIDE_BAND_RING), page);
        for (size_t side_band = most; side_band >= least; side_band /= 2) {
            size_t locked = demand.cpu_count * (page + samples + page + side_band);
            if (locked <= demand.lockable_bytes)
                return (struct ring_sizes){samples, side_band, copy_bytes(demand.method, samples),
                                           locked};
        }
    }
    return (struct ring_sizes){0};
}
