#include "record/gdb/rtos/rtos.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

static void find_all(const struct image_symbols *symbols, const char *const *names,
                     struct address_span *spans)
{
    for (; *names; names++)
        *spans++ = image_symbols_find(symbols, *names);
}

static bool find_layout(struct rtos *rtos)
{
    const struct rtos_kind *kind = rtos->kind;
    struct_layout_find(rtos->image->file, kind->members, rtos->members, kind->member_count);
    for (size_t i = 0; i < kind->needed_members; i++)
        if (!rtos->members[i].size)
            return false;
    if (kind->find_contexts)
        kind->find_contexts(rtos);
    return true;
}

struct rtos rtos_find(const struct memory_map *image, bool wants_tasks)
{
    static const struct rtos_kind *const KINDS[] = {&RTOS_FREERTOS, &RTOS_THREADX, &RTOS_ZEPHYR};
    struct rtos rtos = {image};
    for (size_t i = 0; !rtos.kind && i < COUNT_OF(KINDS); i++)
        if (image_symbols_find(&image->symbols, KINDS[i]->symbols[0]).end)
            rtos.kind = KINDS[i];
    if (!rtos.kind)
        return rtos;
    rtos.port = image->has_arm_state      ? rtos.kind->cortex_ra
                : image->arch == ARCH_ARM ? rtos.kind->cortex_m
                                          : rtos.kind->riscv;
    find_all(&image->symbols, rtos.kind->symbols, rtos.symbols);
    find_all(&image->symbols, rtos.port.switch_routines, rtos.switch_routines);
    find_all(&image->symbols, rtos.kind->idle_entries, rtos.idle_entries);
    rtos.launcher = image_symbols_find(&image->symbols, rtos.kind->launcher);
    rtos.has_layout = wants_tasks && find_layout(&rtos);
    return rtos;
}

static bool any_contains(const struct address_span *spans, size_t count, uint64_t address)
{
    for (size_t i = 0; i < count; i++)
        if (span_contains(spans[i], address))
            return true;
    return false;
}

bool rtos_is_switching_at(const struct rtos *rtos, uint64_t address)
{
    return any_contains(rtos->switch_routines, COUNT_OF(rtos->switch_routines), address);
}

bool rtos_is_idle_entry(const struct rtos *rtos, uint64_t address)
{
    return any_contains(rtos->idle_entries, COUNT_OF(rtos->idle_entries), address);
}

static void name_by_address(const struct memory_map *image, struct rtos_task *task)
{
    static const char ZEPHYR_PREFIX[] = "_k_thread_obj_"; /* from K_THREAD_DEFINE() */
    const struct image_symbol *symbol =
        image_symbols_at(&image->symbols, task->address, STT_OBJECT);
    if (symbol)
        snprintf(task->name, sizeof task->name, "%s",
                 symbol->name +
                     (text_starts_with(symbol->name, ZEPHYR_PREFIX) ? strlen(ZEPHYR_PREFIX) : 0));
    else
        snprintf(task->name, sizeof task->name, "task 0x%" PRIx64, task->address);
}

bool rtos_read_task(const struct rtos *rtos, struct target_ram *ram, uint64_t address,
                    struct rtos_task *task)
{
    *task = (struct rtos_task){address};
    if (!address || !rtos->kind->read_task(rtos, ram, task) || !task->saved_sp)
        return false;
    if (task->stack.end <= task->stack.start)
        task->stack.end = 0;
    if (!*task->name)
        name_by_address(rtos->image, task);
    return true;
}
