#include "record/linux/events/ring.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "record/linux/events/evsel.h"

bool ring_init(struct ring *ring, const struct perf_event_attr *owner, int pid, int cpu,
               size_t size)
{
    *ring = (struct ring){.size = size};
    AUTO_FD fd = event_open(owner, pid, cpu, 0);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &ring->owner_id) != 0)
        return false;
    size_t page_size = (size_t)getpagesize();
    void *memory = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    ring->fd = fd_take(&fd);
    ring->control = memory;
    ring->data = (const uint8_t *)memory + page_size;
    return true;
}

void ring_fini(struct ring *ring)
{
    if (!ring->control)
        return;
    munmap(TAKE(ring->control), (size_t)getpagesize() + ring->size);
    fd_close(&ring->fd);
}

struct perf_record ring_record(const struct ring *ring, uint64_t position,
                               uint8_t scratch[static LONGEST_PERF_RECORD])
{
    size_t offset = position & (ring->size - 1), before_end = ring->size - offset;
    struct perf_record record = perf_record_at(ring->data + offset, false);
    if (record.size > before_end) {
        memcpy(scratch, record.bytes, before_end);
        memcpy(scratch + before_end, ring->data, record.size - before_end);
        record.bytes = scratch;
    }
    return record;
}
