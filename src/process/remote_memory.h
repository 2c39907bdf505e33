/* Cached reads of a running process's memory, which is never stopped for them. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

/* Set `pid`, which may be any thread's ID, and leave the rest zero. */
struct remote_memory {
    int32_t pid;
    bool was_denied;
    struct map offsets; /* in `blocks`, by address */
    struct buffer blocks;
};

void remote_memory_fini(struct remote_memory *memory);

/* Each block is read from the process once, until this is called. */
void remote_memory_invalidate(struct remote_memory *memory);

/* Gives how many bytes could be read. */
size_t remote_memory_read(struct remote_memory *memory, uint64_t address, void *to, size_t size);
