#include "unwind/memory.h"

#include "base/bsearch.h"
#include "base/cursor.h"
#include "base/numbers.h"

struct stack_window stack_memory_window(const struct stack_memory *stack, uint64_t address)
{
    uint64_t offset = address - stack->start;
    if (stack->read || offset >= stack->size)
        return (struct stack_window){0};
    if (!stack->run_count)
        return (struct stack_window){stack->bytes, stack->start, stack->size};
    size_t begun = COUNT_LEADING(i, stack->run_count, stack->runs[i].offset <= offset);
    struct stack_run run = begun ? stack->runs[begun - 1] : (struct stack_run){0};
    if (offset - run.offset >= run.size)
        return (struct stack_window){0};
    return (struct stack_window){stack->bytes + run.place, stack->start + run.offset,
                                 MIN(run.size, stack->size - run.offset)};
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
