#include "record/gdb/image/target_ram.h"

#include "base/numbers.h"

/* A request costs far more than a word, so a block that goes on from another is twice its size. A
 * frame's saved registers are asked for in any order, so a block starts a little below the word
 * that is wanted. */
enum { FIRST_BLOCK = 128, BYTES_BELOW = 32, WORD_BYTES = 4 };

static const struct ram_block *fetch(struct target_ram *ram, uint64_t start, uint64_t end)
{
    struct ram_block *block = &ram->blocks[ram->fetched++ % RAM_BLOCKS];
    bool ok = ram->fetch(ram->context, start, block->bytes, end - start);
    block->span = (struct address_span){start, ok ? end : start};
    return ok ? block : NULL;
}

static uint64_t next_block_size(const struct target_ram *ram, uint64_t address)
{
    if (!ram->fetched)
        return FIRST_BLOCK;
    struct address_span last = ram->blocks[(ram->fetched - 1) % RAM_BLOCKS].span;
    bool goes_on = address >= last.start && address - last.start < 2 * (uint64_t)LARGEST_RAM_BLOCK;
    return MIN(MAX(goes_on ? 2 * (last.end - last.start) : 0, FIRST_BLOCK), LARGEST_RAM_BLOCK);
}

static const struct ram_block *fetch_around(struct target_ram *ram, uint64_t address, size_t size)
{
    uint64_t ram_end = memory_map_ram_end(ram->image, address);
    if (ram_end - address < size || size > LARGEST_RAM_BLOCK)
        return NULL;
    uint64_t start = (address - MIN(address, BYTES_BELOW)) & ~(uint64_t)(WORD_BYTES - 1);
    if (memory_map_ram_end(ram->image, start) < ram_end)
        start = address;
    uint64_t end = start + MIN(next_block_size(ram, address), ram_end - start);
    const struct ram_block *block = address + size <= end ? fetch(ram, start, end) : NULL;
    return block ? block : fetch(ram, address, address + size);
}

bool target_ram_read(struct target_ram *ram, uint64_t address, void *to, size_t size)
{
    const struct ram_block *block = NULL;
    for (unsigned i = 0; !block && i < MIN(ram->fetched, RAM_BLOCKS); i++) {
        struct address_span held = ram->blocks[i].span;
        if (span_contains(held, address) && size <= held.end - address)
            block = &ram->blocks[i];
    }
    if (!block && !(block = fetch_around(ram, address, size)))
        return false;
    memcpy(to, block->bytes + (address - block->span.start), size);
    return true;
}

static bool read_stack(void *ram, uint64_t address, void *to, size_t size)
{
    return target_ram_read(ram, address, to, size);
}

struct stack_memory target_ram_as_stack(struct target_ram *ram)
{
    return (struct stack_memory){.read = read_stack, .context = ram};
}

uint64_t target_ram_number(struct target_ram *ram, uint64_t address, unsigned size)
{
    const struct stack_memory memory = target_ram_as_stack(ram);
    uint64_t value;
    return stack_memory_read(&memory, address, size, &value) ? value : 0;
}

uint64_t target_ram_word(struct target_ram *ram, uint64_t address)
{
    return target_ram_number(ram, address, arch_pointer_size(ram->image->arch));
}

void target_ram_prefetch(struct target_ram *ram, struct address_span span)
{
    uint64_t end = MIN(span.end, memory_map_ram_end(ram->image, span.start));
    for (uint64_t start = span.start, size; start < end; start += size) {
        size = MIN(end - start, LARGEST_RAM_BLOCK);
        fetch(ram, start, start + size);
    }
}
