#include "record/gdb/rtos/stack_use.h"

/* A stack's first bytes may hold a canary. More than this is not read of any stack. */
enum { CANARY_BYTES = 8, LEAST_PAINT_BYTES = 8, MOST_PAINT_BYTES = 64 * 1024 };

void stack_use_note(const struct task_table *table, struct known_task *task, uint64_t sp)
{
    if (span_contains(task_stack_bounds(table, task), sp) &&
        (!task->lowest_used || sp < task->lowest_used))
        task->lowest_used = sp;
}

static void measure(struct task_table *table, struct known_task *task)
{
    struct address_span stack = task_stack_bounds(table, task);
    if (!stack.start || !stack.end)
        return;
    uint64_t start = stack.start + CANARY_BYTES, end = MIN(stack.end, start + MOST_PAINT_BYTES);
    uint64_t address = start;
    uint8_t byte;
    while (address < end && target_ram_read(table->ram, address, &byte, 1) &&
           byte == table->rtos->kind->paint)
        address++;
    if (address - start >= LEAST_PAINT_BYTES && address < end) {
        stack_use_note(table, task, address & ~UINT64_C(3));
        task->is_measured = true;
    } else if (task->is_measured && address < end) { /* the paint is all used up */
        stack_use_note(table, task, stack.start);
    }
}

void stack_use_measure(struct task_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        /* The memory of a task that has gone may be another's by now. */
        struct known_task *task = &table->tasks[i];
        if (task_table_read(table, task->block.address) == task)
            measure(table, task);
    }
}

void stack_use_report(struct task_table *table, struct profile *profile)
{
    for (size_t i = 0; i < table->count; i++) {
        struct known_task *task = &table->tasks[i];
        struct address_span stack = task_stack_bounds(table, task);
        if (!stack.start || !span_contains(stack, task->lowest_used))
            continue;
        thread_id id = pipeline_thread_row(
            table->pipeline, (struct task){0, FIRMWARE_PID, task_table_tid(table, task)});
        if (id)
            stack_use_join(&profile->threads.items[id].stack,
                           (struct stack_use){stack.end - stack.start,
                                              stack.end - task->lowest_used, task->is_measured});
    }
}
