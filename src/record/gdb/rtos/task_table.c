#include "record/gdb/rtos/task_table.h"

#include "base/text.h"

void task_table_fini(struct task_table *table)
{
    map_fini(&table->tids);
}

static bool is_same_task(const struct rtos_task *a, const struct rtos_task *b)
{
    return a->stack.start == b->stack.start && text_equal(a->name, b->name);
}

static struct known_task *known_at(struct task_table *table, uint64_t address)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->tasks[i].block.address == address)
            return &table->tasks[i];
    return NULL;
}

/* Tasks that have gone are not noticed, so in a full table each in turn gives up its place. */
static struct known_task *place_for(struct task_table *table, uint64_t address)
{
    struct known_task *known = known_at(table, address);
    if (known)
        return known;
    table->count += table->count < MOST_TASKS;
    return &table->tasks[table->added++ % MOST_TASKS];
}

struct known_task *task_table_read(struct task_table *table, uint64_t address)
{
    struct rtos_task block;
    if (!rtos_read_task(table->rtos, table->ram, address, &block))
        return NULL;
    struct known_task *task = place_for(table, address);
    if (task->block.address != address || !is_same_task(&task->block, &block)) {
        table->has_replaced |= task->block.address != 0;
        *task = (struct known_task){block, .accounted_ns = table->now_ns};
    }
    task->block.saved_sp = block.saved_sp;
    return task;
}

struct known_task *task_table_current(struct task_table *table, unsigned core)
{
    const struct rtos *rtos = table->rtos;
    uint64_t pointer = rtos->has_layout ? rtos->kind->current_pointer(rtos, core) : 0;
    return pointer ? task_table_read(table, target_ram_word(table->ram, pointer)) : NULL;
}

struct known_task *task_table_scheduler(struct task_table *table)
{
    if (!table->rtos->has_layout || !table->rtos->kind->idles_in_scheduler)
        return NULL;
    table->scheduler.block = (struct rtos_task){.name = "idle", .is_idle = true};
    return &table->scheduler;
}

struct known_task *task_table_find(struct task_table *table, uint64_t address)
{
    if (!address)
        return task_table_scheduler(table);
    struct known_task *known = known_at(table, address);
    return known && !table->has_replaced ? known : task_table_read(table, address);
}

void task_table_list(struct task_table *table, struct task_list *list)
{
    list->count = 0;
    table->rtos->kind->list_tasks(table->rtos, table->ram, list);
}

struct known_task *task_table_by_root(struct task_table *table, uint64_t root_cfa)
{
    for (size_t i = 0; root_cfa && i < table->count; i++)
        if (table->tasks[i].root_cfa == root_cfa)
            return &table->tasks[i];
    return NULL;
}

void task_table_set_root(struct task_table *table, struct known_task *task, uint64_t root_cfa,
                         uint64_t root_addr)
{
    struct known_task *earlier = task_table_by_root(table, root_cfa);
    if (!root_cfa || root_cfa == task->root_cfa)
        return;
    if (earlier) {
        earlier->root_cfa = 0;
        table->has_replaced = true;
    }
    task->root_cfa = root_cfa;
    task->block.is_idle |= rtos_is_idle_entry(table->rtos, root_addr);
}

/* A task that is made again in the same place and with the same name goes on as one thread. */
int32_t task_table_tid(struct task_table *table, struct known_task *task)
{
    if (task->tid)
        return task->tid;
    const char *name = task->block.name;
    struct map_entry *entry =
        map_put(&table->tids, hash_mix(hash_bytes(name, strlen(name)), task->block.address));
    task->tid = entry && entry->number ? (int32_t)entry->number : ++table->last_tid;
    if (entry)
        entry->number = task->tid;
    pipeline_rename(table->pipeline, (struct task){0, FIRMWARE_PID, task->tid}, name);
    return task->tid;
}

/* FreeRTOS need not keep a stack's end. It starts a task at the last word, rounded down. */
struct address_span task_stack_bounds(const struct task_table *table, const struct known_task *task)
{
    struct address_span stack = task->block.stack;
    if (!stack.end && task->root_cfa > stack.start)
        stack.end = task->root_cfa + stack_alignment(table->rtos->image->arch);
    return stack;
}
