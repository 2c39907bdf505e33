#include "record/gdb/stack_reader.h"

#include <inttypes.h>

#include "base/numbers.h"

/* A request costs far more than a word, so each block is twice the last. A frame's saved registers
 * are asked for in any order, so a block starts a little below the word that is wanted. */
enum { FIRST_BLOCK = 128, BYTES_BELOW = 32, WORD_BYTES = 4 };

static bool refuse(struct stack_reader *reader, uint64_t address)
{
    if (!reader->told_of_refusal)
        monitor_warn(reader->monitor,
                     "a stack leads to 0x%" PRIx64 ", which %s does not show to be RAM, so it is "
                     "cut there; if it is RAM, add --ram START END",
                     address, reader->image->path);
    reader->told_of_refusal = true;
    return false;
}

static bool fetch(struct stack_reader *reader, uint64_t start, uint64_t end)
{
    bool ok = rsp_client_read_memory(reader->client, start, reader->block, end - start);
    reader->held = (struct address_span){start, ok ? end : start};
    return ok;
}

static bool fetch_around(struct stack_reader *reader, uint64_t address, size_t size)
{
    uint64_t ram_end = memory_map_ram_end(reader->image, address);
    if (ram_end - address < size)
        return refuse(reader, address);
    uint64_t start = (address - MIN(address, BYTES_BELOW)) & ~(uint64_t)(WORD_BYTES - 1);
    if (memory_map_ram_end(reader->image, start) < ram_end)
        start = address;
    size_t block_size = MIN(FIRST_BLOCK << MIN(reader->blocks_read, 8), LARGEST_STACK_BLOCK);
    reader->blocks_read++;
    uint64_t end = MIN(start + block_size, ram_end);
    return (address + size <= end && fetch(reader, start, end)) ||
           (size <= sizeof reader->block && fetch(reader, address, address + size));
}

static bool read_stack(void *context, uint64_t address, void *to, size_t size)
{
    struct stack_reader *reader = context;
    bool is_held = address >= reader->held.start && address < reader->held.end &&
                   size <= reader->held.end - address;
    if (!is_held && !fetch_around(reader, address, size))
        return false;
    memcpy(to, reader->block + (address - reader->held.start), size);
    return true;
}

struct stack_memory stack_reader_begin(struct stack_reader *reader)
{
    reader->blocks_read = 0;
    reader->held = (struct address_span){0};
    return (struct stack_memory){.read = read_stack, .context = reader};
}
