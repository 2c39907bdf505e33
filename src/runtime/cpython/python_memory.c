#include "runtime/cpython/python_memory.h"

#include "base/numbers.h"
#include "base/text.h"

#define LONGEST_STRING_BYTES (16 * KIB)
#define LONGEST_BYTES MIB

/* The longest run that some chunk has from the address on. */
static struct cursor captured_at(struct runtime_data data, uint64_t address)
{
    struct cursor best = cursor_over(NULL, 0), chunk;
    for (struct cursor in = cursor_over(data.bytes, data.size);
         runtime_data_next(&in, CPYTHON_MEMORY, &chunk);) {
        cursor_skip(&chunk, address - cursor_u64(&chunk));
        if (cursor_left(&chunk) > cursor_left(&best))
            best = chunk;
    }
    return best;
}

static size_t read_captured(struct runtime_data data, uint64_t address, void *to, size_t size)
{
    size_t done = 0;
    for (size_t step = 1; step && done < size; done += step) {
        struct cursor in = captured_at(data, address + done);
        step = MIN(size - done, cursor_left(&in));
        cursor_copy(&in, (uint8_t *)to + done, step);
    }
    return done;
}

size_t python_memory_read(struct python_memory *memory, uint64_t address, void *to, size_t size)
{
    size_t done = memory->process.pid ? remote_memory_read(&memory->process, address, to, size)
                                      : read_captured(memory->captured, address, to, size);
    memset((uint8_t *)to + done, 0, size - done);
    return done;
}

bool python_read_string(struct python_memory *memory, const struct cpython_layout *layout,
                        uint64_t address, struct buffer *to)
{
    enum {
        LAST_CHARACTER = 0x10ffff,
        ESCAPED_BYTES = 0xdc80 /* of a file name that is no UTF-8 */
    };
    struct cpython_object header;
    uint8_t bytes[LONGEST_STRING_BYTES];
    python_memory_read(memory, address, &header, layout->object.ascii_text);
    struct cpython_text text = cpython_text_of(layout, &header);
    size_t size = text.size + text.width; /* with its NUL */
    if (!text.start || text.size > sizeof bytes - text.width ||
        python_memory_read(memory, address + text.start, bytes, size) != size)
        return false;
    buffer_clear(to);
    struct cursor in = cursor_over(bytes, size);
    uint32_t character;
    while ((character = (uint32_t)cursor_uint(&in, (unsigned)text.width)) &&
           character <= LAST_CHARACTER) {
        if (character / 0x80 == ESCAPED_BYTES / 0x80)
            buffer_put_byte(to, (uint8_t)character);
        else
            text_put_character(to, character);
    }
    return !character && !cursor_left(&in) && !in.failed && !to->failed;
}

bool python_read_bytes(struct python_memory *memory, const struct cpython_layout *layout,
                       uint64_t address, struct buffer *to)
{
    struct cpython_text bytes = cpython_bytes_at(layout, memory, address);
    size_t size = bytes.size + bytes.width; /* with its NUL */
    buffer_clear(to);
    uint8_t *room = bytes.size <= LONGEST_BYTES ? buffer_reserve(to, size) : NULL;
    if (!room || python_memory_read(memory, address + bytes.start, room, size) != size)
        return false;
    to->size = bytes.size;
    return true;
}
