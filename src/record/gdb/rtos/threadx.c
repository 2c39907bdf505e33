/* ThreadX keeps all threads in a ring. It has no idle thread: its scheduler waits by itself. */
#include "record/gdb/rtos/kernel_data.h"

enum { CURRENT, CHOSEN, FIRST_CREATED, TICKS };
enum { ID, SAVED_SP, STACK_START, STACK_SIZE, NAME, STATE, NEXT };
enum { THREAD_ID = 0x54485244 }; /* "THRD" */
enum { STATE_READY, STATE_COMPLETED, STATE_TERMINATED };

static const struct member_name MEMBERS[] = {
    [ID] = {"TX_THREAD_STRUCT", "tx_thread_id"},
    [SAVED_SP] = {"TX_THREAD_STRUCT", "tx_thread_stack_ptr"},
    [STACK_START] = {"TX_THREAD_STRUCT", "tx_thread_stack_start"},
    [STACK_SIZE] = {"TX_THREAD_STRUCT", "tx_thread_stack_size"},
    [NAME] = {"TX_THREAD_STRUCT", "tx_thread_name"},
    [STATE] = {"TX_THREAD_STRUCT", "tx_thread_state"},
    [NEXT] = {"TX_THREAD_STRUCT", "tx_thread_created_next"},
};

/* With SMP it is an array. */
static uint64_t current_pointer(const struct rtos *rtos, unsigned core)
{
    return kernel_pointer_of_core(rtos, CURRENT, core);
}

static uint64_t chosen_pointer(const struct rtos *rtos, unsigned core)
{
    return kernel_pointer_of_core(rtos, CHOSEN, core);
}

static bool read_task(const struct rtos *rtos, struct target_ram *ram, struct rtos_task *task)
{
    if (kernel_member(rtos, ram, task->address, ID) != THREAD_ID)
        return false;
    task->saved_sp = kernel_member(rtos, ram, task->address, SAVED_SP);
    task->stack.start = kernel_member(rtos, ram, task->address, STACK_START);
    task->stack.end = task->stack.start + kernel_member(rtos, ram, task->address, STACK_SIZE);
    uint64_t name = kernel_member(rtos, ram, task->address, NAME);
    kernel_read_name(ram, name, name ? TASK_NAME_BYTES : 0, task);
    return true;
}

static void list_tasks(const struct rtos *rtos, struct target_ram *ram, struct task_list *list)
{
    uint64_t first = target_ram_word(ram, rtos->symbols[FIRST_CREATED].start), thread = first;
    for (unsigned i = 0; thread && i < MOST_TASKS; i++) {
        uint64_t state = kernel_member(rtos, ram, thread, STATE);
        bool has_ended = state == STATE_COMPLETED || state == STATE_TERMINATED;
        if (!has_ended && !task_list_add(list, (struct listed_task){thread, state == STATE_READY}))
            return;
        if ((thread = kernel_member(rtos, ram, thread, NEXT)) == first)
            return;
    }
}

static bool read_past(const struct rtos *rtos, struct target_ram *ram, struct systick_past *past)
{
    return kernel_count(rtos, ram, TICKS, &past->periods);
}

const struct rtos_kind RTOS_THREADX = {
    .name = "ThreadX",
    .symbols = {[CURRENT] = "_tx_thread_current_ptr",
                [CHOSEN] = "_tx_thread_execute_ptr",
                [FIRST_CREATED] = "_tx_thread_created_ptr",
                [TICKS] = "_tx_timer_system_clock"},
    .members = MEMBERS,
    .member_count = COUNT_OF(MEMBERS),
    .needed_members = COUNT_OF(MEMBERS),
    .cortex_m =
        {
            .switch_routines = {"PendSV_Handler", "__tx_PendSVHandler"},
            .contexts =
                {
                    CORTEX_M_CONTEXT(9, 4, false),  /* EXC_RETURN, then r4 to r11 */
                    CORTEX_M_CONTEXT(25, 20, true), /* s16 to s31 between them */
                },
        },
    .cortex_ra =
        {
            .switch_routines = {"_tx_thread_schedule", "_tx_thread_system_return"},
            .contexts =
                {
                    CORTEX_RA_CONTEXT(2, 0),                   /* a type and CPSR first */
                    {10, 10, 5, NO_SLOT, 11, .is_call = true}, /* these, r4 to r11, and lr */
                },
        },
    .riscv =
        {
            .switch_routines = {"_tx_thread_schedule", "_tx_thread_context_save",
                                "_tx_thread_context_restore", "_tx_thread_system_return",
                                "trap_entry"},
            .contexts =
                {
                    {30, 28, 12, NO_SLOT, 32},
                    {13, 13, 12, NO_SLOT, 16, .is_call = true},
                },
        },
    .launcher = "_tx_thread_shell_entry",
    .idles_in_scheduler = true,
    .paint = 0xef,
    .current_pointer = current_pointer,
    .chosen_pointer = chosen_pointer,
    .read_task = read_task,
    .list_tasks = list_tasks,
    .read_past = read_past,
};
