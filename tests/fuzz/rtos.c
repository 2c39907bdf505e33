/*
 * The readers of a kernel's tasks, with a target whose RAM is what the input makes of it. Its parts
 * are: the core's registers, as 32-bit words; changes to RAM, as an offset and a word each; and the
 * firmware, whose initialised data is the rest of RAM.
 */
#include "fuzz/targets.h"
#include "record/gdb/rtos/stack_use.h"
#include "record/gdb/rtos/task_walk.h"
#include "record/gdb/timing/next_store.h"
#include "support/c/unit.h"

struct target {
    const struct memory_map *image;
    struct cursor changes;
};

static bool fetch(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct target *target = context;
    require(memory_map_ram_end(target->image, address) - address >= size);
    uint64_t offset, room = elf_file_locate(target->image->file, address, &offset);
    memset(bytes, 0, size);
    if (room)
        elf_file_read(target->image->file, offset, bytes, MIN(size, room));
    for (struct cursor in = target->changes; cursor_left(&in) >= 6;) {
        uint64_t place = target->image->ram.items[0].start + cursor_u16(&in) - address;
        const uint8_t *word = cursor_bytes(&in, 4);
        if (place < size)
            memcpy(bytes + place, word, MIN(4, size - place));
    }
    return true;
}

static struct unwind_regs registers_from(struct cursor in, enum arch arch)
{
    struct unwind_regs regs = {arch};
    for (unsigned number = 0; number < UNWIND_REGISTER_COUNT && cursor_left(&in); number++)
        unwind_regs_set(&regs, number, cursor_u32(&in));
    return regs;
}

static void walk_all(struct task_walker *walker, const struct unwind_regs *regs)
{
    struct task_table *tasks = walker->tasks;
    AUTO_FREE struct task_list *list = calloc(1, sizeof *list);
    require(list);
    task_table_list(tasks, list);
    for (size_t i = 0; i < list->count; i++) {
        struct known_task *task = task_table_read(tasks, list->items[i].address);
        if (task)
            task_walk_saved(walker, task);
    }
    for (unsigned core = 0; core < 2; core++)
        require(task_walk_core(walker, core, regs).frames.count ||
                !unwind_regs_has(regs, UNWIND_PC));
    tasks->rtos->kind->read_past(tasks->rtos, tasks->ram, &(struct systick_past){0});
    stack_use_measure(tasks);
}

void fuzz_rtos(struct cursor in)
{
    struct cursor registers = fuzz_next_part(&in), changes = fuzz_next_part(&in);
    fuzz_put_file("/firmware", in);
    AUTO(memory_map) *image = memory_map_open("/firmware", NULL);
    AUTO(recording) *recording = recording_new(&(struct recording_options){0}, NULL);
    struct pipeline *pipeline =
        image && recording ? firmware_open_pipeline(recording, "/firmware", image->arch, "", NULL)
                           : NULL;
    if (!pipeline)
        return;
    const struct rtos rtos = rtos_find(image, true);
    const struct unwind_regs regs = registers_from(registers, image->arch);
    next_store_may_reach(image, &regs, 0);
    memory_map_sleeps_before(image, unwind_regs_pc(&regs));
    if (!rtos.has_layout)
        return;
    struct target_ram ram = {image, fetch, &(struct target){image, changes}};
    SCOPED(task_table) tasks = {&rtos, &ram, pipeline, FIRMWARE_PID};
    SCOPED(task_walker) walker = {&tasks};
    walk_all(&walker, &regs);
    stack_use_report(&tasks, recording_profile(recording));
    for (size_t id = 1; id < recording_profile(recording)->threads.count; id++) {
        struct stack_use use = recording_profile(recording)->threads.items[id].stack;
        require(use.used <= use.size);
    }
}
