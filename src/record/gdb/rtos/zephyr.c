/* Zephyr keeps its threads' names, their stacks' bounds and a list of them only if it is configured
 * to. A switch leaves the callee-saved registers in the thread's structure. */
#include "record/gdb/rtos/kernel_data.h"
#include "unwind/arch/machines.h"

enum { KERNEL, IDLE_THREADS, CYCLES, WRAPPED_CYCLES };
enum { STATE_DUMMY = 1 << 0, STATE_DEAD = 1 << 3, STATE_QUEUED = 1 << 7 };

enum {
    THREAD,
    STATE,
    CPUS,
    CPU,
    CURRENT,
    FIRST_THREAD,
    NEXT_THREAD,
    NAME,
    STACK_START,
    STACK_SIZE,
    ARM_SP,
    ARM_R7,
    RISCV_SP,
    RISCV_RA,
    RISCV_S0,
    TRAP_FRAME,
    OLD_TRAP_FRAME = TRAP_FRAME + 4,
};

/* What an interrupt stacks on RISC-V. */
#define TRAP_FRAME_MEMBERS(tag)            \
    {tag, ""}, {tag, "mepc"}, {tag, "ra"}, \
    {                                      \
        tag, "s0"                          \
    }

static const struct member_name MEMBERS[] = {
    [THREAD] = {"k_thread", ""},
    [STATE] = {"k_thread", "base.thread_state"},
    [CPUS] = {"z_kernel", "cpus"},
    [CPU] = {"_cpu", ""},
    [CURRENT] = {"_cpu", "current"},
    [FIRST_THREAD] = {"z_kernel", "threads"},
    [NEXT_THREAD] = {"k_thread", "next_thread"},
    [NAME] = {"k_thread", "name"},
    [STACK_START] = {"k_thread", "stack_info.start"},
    [STACK_SIZE] = {"k_thread", "stack_info.size"},
    [ARM_SP] = {"k_thread", "callee_saved.psp"},
    [ARM_R7] = {"k_thread", "callee_saved.v4"},
    [RISCV_SP] = {"k_thread", "callee_saved.sp"},
    [RISCV_RA] = {"k_thread", "callee_saved.ra"},
    [RISCV_S0] = {"k_thread", "callee_saved.s0"},
    [TRAP_FRAME] = TRAP_FRAME_MEMBERS("arch_esf"),
    [OLD_TRAP_FRAME] = TRAP_FRAME_MEMBERS("__esf"), /* before release 3.7 */
};

static uint64_t current_pointer(const struct rtos *rtos, unsigned core)
{
    const struct member_place *members = rtos->members;
    uint64_t offset = (uint64_t)core * members[CPU].size;
    if (offset >= members[CPUS].size)
        return 0;
    return rtos->symbols[KERNEL].start + members[CPUS].offset + offset + members[CURRENT].offset;
}

static bool read_task(const struct rtos *rtos, struct target_ram *ram, struct rtos_task *task)
{
    if (kernel_member(rtos, ram, task->address, STATE) & STATE_DUMMY)
        return false;
    bool is_arm = rtos->image->arch == ARCH_ARM;
    task->saved_sp = kernel_member(rtos, ram, task->address, is_arm ? ARM_SP : RISCV_SP);
    task->is_idle = span_contains(rtos->symbols[IDLE_THREADS], task->address);
    kernel_read_name(ram, task->address + rtos->members[NAME].offset, rtos->members[NAME].size,
                     task);
    task->stack.start = kernel_member(rtos, ram, task->address, STACK_START);
    task->stack.end = task->stack.start + kernel_member(rtos, ram, task->address, STACK_SIZE);
    /* No member marks a thread as one. */
    return memory_map_is_ram(rtos->image, task->saved_sp - 1);
}

static bool add_thread(const struct rtos *rtos, struct target_ram *ram, uint64_t thread,
                       bool is_doubtful, struct task_list *list)
{
    uint64_t state = kernel_member(rtos, ram, thread, STATE);
    bool is_ready = !(state & ~STATE_QUEUED);
    return state & STATE_DEAD ||
           task_list_add(list, (struct listed_task){thread, is_ready, is_doubtful});
}

/* Without the kernel's list, any variable of a thread's size may be one. */
static void guess_threads(const struct rtos *rtos, struct target_ram *ram, struct task_list *list)
{
    const struct image_symbols *symbols = &rtos->image->symbols;
    for (size_t i = 0; i < symbols->rows.count; i++) {
        const struct image_symbol *symbol = &symbols->rows.items[i];
        if (symbol->type == STT_OBJECT && symbol->size == rtos->members[THREAD].size)
            add_thread(rtos, ram, symbol->address, true, list);
    }
}

static void list_tasks(const struct rtos *rtos, struct target_ram *ram, struct task_list *list)
{
    if (!rtos->members[FIRST_THREAD].size) {
        guess_threads(rtos, ram, list);
        return;
    }
    uint64_t thread = kernel_member(rtos, ram, rtos->symbols[KERNEL].start, FIRST_THREAD);
    for (unsigned i = 0; thread && i < MOST_TASKS && add_thread(rtos, ram, thread, false, list);
         i++)
        thread = kernel_member(rtos, ram, thread, NEXT_THREAD);
}

static int16_t in_words(const struct rtos *rtos, uint32_t bytes)
{
    return (int16_t)(bytes / arch_pointer_size(rtos->image->arch) % INT16_MAX);
}

static void find_contexts(struct rtos *rtos)
{
    const struct member_place *trap =
        &rtos->members[rtos->members[TRAP_FRAME].size ? TRAP_FRAME : OLD_TRAP_FRAME];
    if (rtos->image->arch != ARCH_ARM)
        rtos->port.contexts[0] = (struct context_layout){
            in_words(rtos, trap[1].offset), in_words(rtos, trap[2].offset),
            in_words(rtos, trap[3].offset), NO_SLOT, in_words(rtos, trap[0].size)};
}

/* On RISC-V every switch is a call, from the thread or from the end of an interrupt. */
static bool load_kept(const struct rtos *rtos, struct target_ram *ram, const struct rtos_task *task,
                      struct unwind_regs *regs)
{
    bool is_arm = rtos->image->arch == ARCH_ARM;
    context_set_frame_pointer(regs,
                              kernel_member(rtos, ram, task->address, is_arm ? ARM_R7 : RISCV_S0));
    if (is_arm)
        return false;
    unwind_regs_set(regs, UNWIND_PC, kernel_member(rtos, ram, task->address, RISCV_RA));
    unwind_regs_set(regs, machine_of(regs->arch)->sp, task->saved_sp);
    return true;
}

/* Its driver gives SysTick periods of any length, and adds up their cycles. */
static bool read_past(const struct rtos *rtos, struct target_ram *ram, struct systick_past *past)
{
    uint32_t wrapped;
    if (!kernel_count(rtos, ram, CYCLES, &past->cycles) ||
        !kernel_count(rtos, ram, WRAPPED_CYCLES, &wrapped))
        return false;
    past->cycles += wrapped;
    past->has_pending = wrapped;
    return true;
}

const struct rtos_kind RTOS_ZEPHYR = {
    .name = "Zephyr",
    .symbols = {[KERNEL] = "_kernel",
                [IDLE_THREADS] = "z_idle_threads",
                [CYCLES] = "cycle_count",
                [WRAPPED_CYCLES] = "overflow_cyc"},
    .members = MEMBERS,
    .member_count = COUNT_OF(MEMBERS),
    .needed_members = FIRST_THREAD,
    .cortex_m = {.switch_routines = {"z_arm_pendsv"},
                 .contexts = {CORTEX_M_CONTEXT(0, NO_SLOT, false),
                              CORTEX_M_CONTEXT(0, NO_SLOT, true)}},
    .cortex_ra = {.contexts = {{6, 5, NO_SLOT, NO_SLOT, 8}}}, /* a Cortex-M's frame, by hand */
    .riscv = {.switch_routines = {"_isr_wrapper", "z_riscv_thread_start", "z_riscv_switch"}},
    .launcher = "z_thread_entry",
    .paint = 0xaa,
    .current_pointer = current_pointer,
    .read_task = read_task,
    .list_tasks = list_tasks,
    .find_contexts = find_contexts,
    .load_kept = load_kept,
    .read_past = read_past,
};
