#include "record/gdb/rtos/kernel_data.h"

uint64_t kernel_member(const struct rtos *rtos, struct target_ram *ram, uint64_t address,
                       unsigned member)
{
    struct member_place place = rtos->members[member];
    return target_ram_number(ram, address + place.offset, place.size);
}

uint64_t kernel_pointer_of_core(const struct rtos *rtos, unsigned symbol, unsigned core)
{
    struct address_span pointers = rtos->symbols[symbol];
    uint64_t address = pointers.start + (uint64_t)core * arch_pointer_size(rtos->image->arch);
    return span_contains(pointers, address) ? address : 0;
}

bool kernel_count(const struct rtos *rtos, struct target_ram *ram, unsigned symbol, uint32_t *count)
{
    struct address_span variable = rtos->symbols[symbol];
    if (variable.end - variable.start < sizeof *count)
        return false;
    *count = target_ram_number(ram, variable.start, sizeof *count);
    return true;
}

void kernel_read_name(struct target_ram *ram, uint64_t address, size_t size, struct rtos_task *task)
{
    size = MIN(size, sizeof task->name - 1);
    if (memory_map_read_constant(ram->image, address, task->name, size))
        return;
    for (size_t i = 0; i < size; i++)
        if (!target_ram_read(ram, address + i, &task->name[i], 1) || !task->name[i])
            return;
}

bool task_list_add(struct task_list *list, struct listed_task task)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].address == task.address)
            return false;
    if (list->count == MOST_TASKS)
        return false;
    list->items[list->count++] = task;
    return true;
}
