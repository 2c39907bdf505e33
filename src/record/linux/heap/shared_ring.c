#include "record/linux/heap/shared_ring.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "os/clock.h"

enum { FILE_BYTES = HEAP_HEADER_BYTES + HEAP_RING_BYTES };

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)

bool shared_ring_map(struct shared_ring *ring, int fd)
{
    struct stat status;
    struct statfs system;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &system) != 0 ||
        system.f_type != TMPFS_MAGIC || fstat(fd, &status) != 0 || status.st_size != FILE_BYTES)
        return false;
    void *memory = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ring->header = memory == MAP_FAILED ? NULL : memory;
    return ring->header;
}

void shared_ring_fini(struct shared_ring *ring)
{
    if (!ring->header)
        return;
    __atomic_store_n(&ring->header->is_closed, 1, __ATOMIC_RELAXED);
    munmap(TAKE(ring->header), FILE_BYTES);
}

static const uint8_t *bytes_at(const struct shared_ring *ring, uint64_t position)
{
    return (const uint8_t *)ring->header + HEAP_HEADER_BYTES + position % HEAP_RING_BYTES;
}

/* A record's header may wrap around the ring's end, but none of its words does. */
#define FIELD_AT(ring, position, field)                                   \
    LOAD(*(const __typeof__(((struct heap_record *)0)->field) *)bytes_at( \
        ring, (position) + offsetof(struct heap_record, field)))

static void copy_up_to(struct shared_ring *ring, struct batch *batch, uint64_t end)
{
    while (ring->read < end) {
        size_t size = MIN(end - ring->read, HEAP_RING_BYTES - ring->read % HEAP_RING_BYTES);
        batch_append(batch, bytes_at(ring, ring->read), size);
        ring->read += size;
    }
}

/* Copies the whole records that follow on from what has been read. A time that has yet to come is
 * of another time namespace, and holds nothing up. */
static void copy_whole_records(struct shared_ring *ring, struct batch *batch, uint64_t head)
{
    uint64_t position = ring->read;
    ring->holds_later = false;
    while (position < head && FIELD_AT(ring, position, seal) == heap_seal(position)) {
        uint32_t size = FIELD_AT(ring, position, size);
        int64_t time_ns = FIELD_AT(ring, position, time_ns);
        ring->holds_later = time_ns >= batch->until_ns && time_ns <= clock_monotonic_ns();
        if (ring->holds_later || !heap_record_fits(size, head - position))
            break;
        position += size;
    }
    copy_up_to(ring, batch, position);
}

size_t shared_ring_read(struct shared_ring *ring, struct batch *batch, int64_t since_ns,
                        bool is_over)
{
    const struct heap_ring *header = ring->header;
    uint64_t head = LOAD(header->head);
    head = ring->read + MIN(head - ring->read, HEAP_RING_BYTES);
    uint32_t offset = heap_run_begin(batch);
    copy_whole_records(ring, batch, head);
    while (is_over && ring->read < head && !ring->holds_later) {
        ring->read += sizeof(uint64_t);
        copy_whole_records(ring, batch, head);
    }
    const struct heap_losses lost = {LOAD(header->lost.samples), LOAD(header->lost.bytes),
                                     LOAD(header->lost.frees)};
    return heap_run_end(batch, offset, (struct heap_run){since_ns, .lost = lost, .pid = ring->pid},
                        &ring->reported);
}

void shared_ring_release(struct shared_ring *ring)
{
    __atomic_store_n(&ring->header->tail, ring->read, __ATOMIC_RELEASE);
}

void shared_ring_heartbeat(struct shared_ring *ring)
{
    __atomic_fetch_add(&ring->header->heartbeat, 1, __ATOMIC_RELAXED);
}
