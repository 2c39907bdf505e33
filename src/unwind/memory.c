#include "unwind/memory.h"

#include "base/cursor.h"
#include "base/numbers.h"

uint64_t stack_memory_run_end(const struct stack_memory *stack, uint64_t address)
{
    uint64_t offset = address - stack->start;
    if (stack->read || offset >= stack->size)
        return address;
    uint64_t end = stack->size;
    for (size_t i = 0; i < stack->hole_count; i++) {
        struct stack_hole hole = stack->holes[i];
        if (offset < (uint64_t)hole.offset + hole.size) {
            end = MIN(end, MAX(offset, hole.offset));
            break;
        }
    }
    return stack->start + end;
}

bool stack_memory_read(const struct stack_memory *stack, uint64_t address, unsigned size,
                       uint64_t *value)
{
    uint64_t raw = 0;
    if (size > sizeof raw || size == 0)
        return false;
    if (stack_memory_run_end(stack, address) - address >= size)
        memcpy(&raw, stack->bytes + (address - stack->start), size);
    else if (!stack->read || !stack->read(stack->context, address, &raw, size))
        return false;
    *value = le64toh(raw);
    return true;
}
