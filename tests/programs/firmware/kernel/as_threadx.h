/* The threads are in a ring, and their names in flash. No thread idles: the switch waits. A saved
 * stack pointer is one word below the context, where EXC_RETURN would be. */
struct TX_THREAD_STRUCT {
    word tx_thread_id;
    word *tx_thread_stack_ptr, *tx_thread_stack_start;
    word tx_thread_stack_size;
    const char *tx_thread_name;
    unsigned tx_thread_state;
    struct TX_THREAD_STRUCT *tx_thread_created_next;
};

enum { READY = 0, ON_SEMAPHORE = 6 };

KEEP void _tx_thread_shell_entry(void (*entry)(void))
{
    for (entry();; rest())
        continue;
}

#define STACK(entry) NEW_STACK(0xefefefef, STACK_WORDS, _tx_thread_shell_entry, -1, entry)
_Alignas(16) word stacks[IDLE][STACK_WORDS] = {STACK(heavy_task), STACK(light_task),
                                               STACK(waiter_task)};

#define TASK(number, name)                                                            \
    {                                                                                 \
        0x54485244, &stacks[number][STACK_WORDS - CONTEXT_WORDS - 1], stacks[number], \
            sizeof stacks[0], name, READY, &tasks[((number) + 1) % IDLE]              \
    }
struct TX_THREAD_STRUCT tasks[IDLE] = {TASK(HEAVY, "heavy"), TASK(LIGHT, "light"),
                                       TASK(WAITER, "waiter")};

struct TX_THREAD_STRUCT *_tx_thread_created_ptr = tasks;
struct TX_THREAD_STRUCT *volatile _tx_thread_current_ptr = tasks, *volatile _tx_thread_execute_ptr =
                                                                      tasks;
volatile uint32_t _tx_timer_system_clock;

DEFINE_SWITCH(PendSV_Handler);

static bool is_ready(int task)
{
    return tasks[task].tx_thread_state == READY;
}

static void set_ready(int task, bool ready)
{
    tasks[task].tx_thread_state = ready ? READY : ON_SEMAPHORE;
}

static void save_context(int task, word *context)
{
    tasks[task].tx_thread_stack_ptr = context - 1;
}

static word *choose(int task)
{
    struct TX_THREAD_STRUCT *next = task == IDLE ? 0 : &tasks[task];
    if (next != _tx_thread_execute_ptr)
        _tx_thread_execute_ptr = next;
    _tx_thread_current_ptr = next;
    return next ? next->tx_thread_stack_ptr + 1 : 0;
}

static uint32_t count_tick(void)
{
    return ++_tx_timer_system_clock;
}
