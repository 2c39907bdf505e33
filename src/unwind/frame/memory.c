#include "unwind/frame/memory.h"

#include <endian.h>
#include <string.h>

#include "base/numbers.h"

struct stack_window stack_memory_window(const struct stack_memory *stack, uint64_t address)
{
    if (stack->read)
        return (struct stack_window){0};
    if (address - stack->start < stack->size)
        return (struct stack_window){stack->bytes, stack->start, stack->size};
    for (size_t i = 0; i < stack->segment_count; i++) {
        struct stack_segment segment = stack->segments[i];
        if (address - segment.start < segment.size)
            return (struct stack_window){stack->bytes + segment.offset, segment.start,
                                         segment.size};
    }
    return (struct stack_window){0};
}

static bool gather(const struct stack_memory *stack, uint64_t address, uint8_t *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        struct stack_window window = stack_memory_window(stack, address + done);
        if (!window.size)
            return false;
        uint64_t offset = address + done - window.start;
        part = MIN(size - done, window.size - offset);
        memcpy(to + done, window.bytes + offset, part);
    }
    return true;
}

bool stack_memory_read(const struct stack_memory *stack, uint64_t address, unsigned size,
                       uint64_t *value)
{
    uint64_t raw = 0;
    if (size > sizeof raw || size == 0)
        return false;
    if (!(stack->read ? stack->read(stack->context, address, &raw, size)
                      : gather(stack, address, (uint8_t *)&raw, size)))
        return false;
    *value = le64toh(raw);
    return true;
}
