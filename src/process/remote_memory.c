#include "process/remote_memory.h"

#include <errno.h>
#include <string.h>

#include "base/numbers.h"
#include "process/proc_access.h"

/* It divides any page, so a block is all there or all missing. */
#define BLOCK_BYTES (4 * KIB)
#define MOST_CACHED_BYTES (2 * MIB)

void remote_memory_fini(struct remote_memory *memory)
{
    map_fini(&memory->offsets);
    buffer_fini(&memory->blocks);
}

void remote_memory_invalidate(struct remote_memory *memory)
{
    map_fini(&memory->offsets);
    buffer_clear(&memory->blocks);
}

/* NULL if it cannot be read. */
static const struct map_entry *fetch_block(struct remote_memory *memory, uint64_t start)
{
    if (memory->blocks.size >= MOST_CACHED_BYTES)
        remote_memory_invalidate(memory);
    uint8_t *room = start ? buffer_reserve(&memory->blocks, BLOCK_BYTES) : NULL;
    errno = 0;
    if (!room || !proc_read_memory(memory->pid, start, room, BLOCK_BYTES)) {
        memory->was_denied |= errno == EPERM;
        return NULL;
    }
    struct map_entry *entry = map_put(&memory->offsets, start);
    if (entry)
        entry->number = memory->blocks.size;
    memory->blocks.size += BLOCK_BYTES;
    return entry;
}

size_t remote_memory_read(struct remote_memory *memory, uint64_t address, void *to, size_t size)
{
    size_t done = 0;
    while (done < size) {
        uint64_t offset = (address + done) % BLOCK_BYTES, start = address + done - offset;
        const struct map_entry *block = map_find(&memory->offsets, start);
        if (!block && !(block = fetch_block(memory, start)))
            break;
        size_t step = MIN(size - done, BLOCK_BYTES - offset);
        memcpy((uint8_t *)to + done, memory->blocks.bytes + block->number + offset, step);
        done += step;
    }
    return done;
}
