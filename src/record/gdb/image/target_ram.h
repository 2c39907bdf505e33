/*
 * A halted target's RAM, read in few requests. Reading a peripheral can change it, so whatever an
 * address comes from, nothing is read that the memory map does not show to be RAM.
 */
#pragma once

#include "record/gdb/image/memory_map.h"
#include "unwind/frame/memory.h"

enum { LARGEST_RAM_BLOCK = 1024, RAM_BLOCKS = 16 };

/* Set the first three members; the rest start as zeros. */
struct target_ram {
    const struct memory_map *image;
    bool (*fetch)(void *context, uint64_t address, uint8_t *bytes, size_t size);
    void *context;
    unsigned fetched; /* blocks, since the target last ran */
    struct ram_block {
        struct address_span span;
        uint8_t bytes[LARGEST_RAM_BLOCK];
    } blocks[RAM_BLOCKS];
};

/* Call it when the target has run. */
static inline void target_ram_forget(struct target_ram *ram)
{
    ram->fetched = 0;
}

bool target_ram_read(struct target_ram *ram, uint64_t address, void *to, size_t size);

/* A number of up to 8 bytes; 0 if it cannot be read. */
uint64_t target_ram_number(struct target_ram *ram, uint64_t address, unsigned size);
/* Likewise, of the size of a pointer. */
uint64_t target_ram_word(struct target_ram *ram, uint64_t address);

/* Fetches at once a few blocks that are about to be read piece by piece. */
void target_ram_prefetch(struct target_ram *ram, struct address_span span);

/* For a walk. */
struct stack_memory target_ram_as_stack(struct target_ram *ram);
