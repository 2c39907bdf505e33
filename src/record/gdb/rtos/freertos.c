/* FreeRTOS keeps no list of all tasks: each is in the list of its state. */
#include "record/gdb/rtos/kernel_data.h"

enum { READY_LISTS, DELAYED_1, DELAYED_2, SUSPENDED, CURRENT, CURRENT_BY_CORE, TICKS };

enum {
    SAVED_SP,
    OWNER,
    STACK_START,
    NAME,
    LIST,
    LIST_END,
    FIRST_ITEM,
    NEXT_ITEM,
    ITEM_OWNER,
    STACK_TOP
};

static const struct member_name MEMBERS[] = {
    [SAVED_SP] = {"tskTaskControlBlock", "pxTopOfStack"},
    [OWNER] = {"tskTaskControlBlock", "xStateListItem.pvOwner"},
    [STACK_START] = {"tskTaskControlBlock", "pxStack"},
    [NAME] = {"tskTaskControlBlock", "pcTaskName"},
    [LIST] = {"xLIST", ""},
    [LIST_END] = {"xLIST", "xListEnd"},
    [FIRST_ITEM] = {"xLIST", "xListEnd.pxNext"},
    [NEXT_ITEM] = {"xLIST_ITEM", "pxNext"},
    [ITEM_OWNER] = {"xLIST_ITEM", "pvOwner"},
    [STACK_TOP] = {"tskTaskControlBlock", "pxEndOfStack"},
};

static uint64_t current_pointer(const struct rtos *rtos, unsigned core)
{
    return kernel_pointer_of_core(rtos, rtos->symbols[CURRENT].end ? CURRENT : CURRENT_BY_CORE,
                                  core);
}

static bool read_task(const struct rtos *rtos, struct target_ram *ram, struct rtos_task *task)
{
    task->saved_sp = kernel_member(rtos, ram, task->address, SAVED_SP);
    if (kernel_member(rtos, ram, task->address, OWNER) != task->address)
        return false;
    task->stack.start = kernel_member(rtos, ram, task->address, STACK_START);
    /* It is the last word, rounded down to the stack's alignment. */
    uint64_t top = kernel_member(rtos, ram, task->address, STACK_TOP);
    task->stack.end = top ? top + stack_alignment(rtos->image->arch) : 0;
    kernel_read_name(ram, task->address + rtos->members[NAME].offset, rtos->members[NAME].size,
                     task);
    return true;
}

/* A list is a ring, through an end marker that lies in its head. */
static void add_list(const struct rtos *rtos, struct target_ram *ram, uint64_t head, bool is_ready,
                     struct task_list *list)
{
    uint64_t end = head + rtos->members[LIST_END].offset;
    for (uint64_t item = kernel_member(rtos, ram, head, FIRST_ITEM); item && item != end;
         item = kernel_member(rtos, ram, item, NEXT_ITEM))
        if (!task_list_add(
                list, (struct listed_task){kernel_member(rtos, ram, item, ITEM_OWNER), is_ready}))
            return;
}

static void list_tasks(const struct rtos *rtos, struct target_ram *ram, struct task_list *list)
{
    enum { MOST_PRIORITIES = 1024 };
    uint64_t size = rtos->members[LIST].size;
    for (unsigned symbol = READY_LISTS; symbol <= SUSPENDED; symbol++) {
        struct address_span heads = rtos->symbols[symbol];
        for (uint64_t i = 0; i < MIN((heads.end - heads.start) / size, MOST_PRIORITIES); i++)
            add_list(rtos, ram, heads.start + i * size, symbol == READY_LISTS, list);
    }
}

static bool read_past(const struct rtos *rtos, struct target_ram *ram, struct systick_past *past)
{
    return kernel_count(rtos, ram, TICKS, &past->periods);
}

const struct rtos_kind RTOS_FREERTOS = {
    .name = "FreeRTOS",
    .symbols = {[READY_LISTS] = "pxReadyTasksLists",
                [DELAYED_1] = "xDelayedTaskList1",
                [DELAYED_2] = "xDelayedTaskList2",
                [SUSPENDED] = "xSuspendedTaskList",
                [CURRENT] = "pxCurrentTCB",
                [CURRENT_BY_CORE] = "pxCurrentTCBs",
                [TICKS] = "xTickCount"},
    .members = MEMBERS,
    .member_count = COUNT_OF(MEMBERS),
    .needed_members = STACK_TOP,
    .cortex_m =
        {
            .switch_routines = {"xPortPendSVHandler", "PendSV_Handler", "isr_pendsv"},
            .contexts =
                {
                    CORTEX_M_CONTEXT(8, 3, false),  /* Cortex-M3: r4 to r11 */
                    CORTEX_M_CONTEXT(9, 3, false),  /* M4F and M7: EXC_RETURN behind them */
                    CORTEX_M_CONTEXT(25, 3, true),  /* and s16 to s31 */
                    CORTEX_M_CONTEXT(9, 4, false),  /* M0: EXC_RETURN before them */
                    CORTEX_M_CONTEXT(10, 5, false), /* Armv8-M: PSPLIM before that */
                    CORTEX_M_CONTEXT(26, 5, true),
                },
        },
    .cortex_ra =
        {
            .contexts =
                {
                    CORTEX_RA_CONTEXT(2, 1),  /* two words of the port's, and CPSR last */
                    CORTEX_RA_CONTEXT(35, 1), /* FPSCR and d0 to d15 between those two */
                    CORTEX_RA_CONTEXT(67, 1), /* and d16 to d31 */
                },
        },
    .riscv =
        {
            .switch_routines = {"freertos_risc_v_trap_handler", "freertos_risc_v_exception_handler",
                                "freertos_risc_v_interrupt_handler",
                                "freertos_risc_v_mtimer_interrupt_handler"},
            .contexts =
                {
                    {0, 1, 5, NO_SLOT, 31}, /* mstatus last */
                    {0, 2, 6, NO_SLOT, 31}, /* mstatus second, from release 11.2 on */
                    {0, 1, 5, NO_SLOT, 30}, /* up to 10.4 */
                },
            .starts_by_return = true,
        },
    .launcher = "prvTaskExitError",
    .idle_entries = {"prvIdleTask", "prvPassiveIdleTask"},
    .paint = 0xa5,
    .current_pointer = current_pointer,
    .read_task = read_task,
    .list_tasks = list_tasks,
    .read_past = read_past,
};
