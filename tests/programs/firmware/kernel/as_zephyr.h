/* A saved stack pointer points at what the processor stacked, and r7 is kept in the thread. With
 * -DBARE the threads have no list, no names and no bounds for their stacks, as is Zephyr's default.
 */
struct k_thread {
    struct {
        uint8_t thread_state;
    } base;
    struct {
        word v4, *psp;
    } callee_saved;
#ifndef BARE
    struct k_thread *next_thread;
    char name[32];
    struct {
        word *start, size;
    } stack_info;
#endif
};

struct _cpu {
    word nested;
    struct k_thread *volatile current;
};

struct z_kernel {
    struct _cpu cpus[1];
#ifndef BARE
    struct k_thread *threads;
#endif
};

enum { PENDING = 1 << 1, QUEUED = 1 << 7 };

KEEP void z_thread_entry(void (*entry)(void))
{
    for (;;)
        entry();
}

KEEP void idle(void)
{
    for (;;)
        rest();
}

#define STACK(entry) NEW_STACK(0xaaaaaaaa, STACK_WORDS, z_thread_entry, 0, entry)
_Alignas(16) word stacks[TASK_COUNT][STACK_WORDS] = {STACK(heavy_task), STACK(light_task),
                                                     STACK(waiter_task), STACK(idle)};

#ifdef BARE
#define OPTIONAL(...)
#else
#define OPTIONAL(...) __VA_ARGS__
#endif
#define TASK(number, name, next)                                     \
    {                                                                \
        {QUEUED}, {0, &stacks[number][STACK_WORDS - 8]},             \
            OPTIONAL(next, name, {stacks[number], sizeof stacks[0]}) \
    }
struct k_thread z_idle_threads[1] = {TASK(IDLE, "idle", 0)};
struct k_thread _k_thread_obj_waiter = TASK(WAITER, "waiter", z_idle_threads);
struct k_thread _k_thread_obj_light = TASK(LIGHT, "light", &_k_thread_obj_waiter);
struct k_thread _k_thread_obj_heavy = TASK(HEAVY, "heavy", &_k_thread_obj_light);
static struct k_thread *const TASKS[] = {&_k_thread_obj_heavy, &_k_thread_obj_light,
                                         &_k_thread_obj_waiter, z_idle_threads};

struct z_kernel _kernel = {{{0, &_k_thread_obj_heavy}}, OPTIONAL(&_k_thread_obj_heavy)};
volatile uint32_t cycle_count, overflow_cyc;

DEFINE_SWITCH(z_arm_pendsv);

static bool is_ready(int task)
{
    return TASKS[task]->base.thread_state == QUEUED;
}

static void set_ready(int task, bool ready)
{
    TASKS[task]->base.thread_state = ready ? QUEUED : PENDING;
}

static void save_context(int task, word *context)
{
    TASKS[task]->callee_saved.v4 = context[3];
    TASKS[task]->callee_saved.psp = context + 8;
}

static word *choose(int task)
{
    _kernel.cpus[0].current = TASKS[task];
    return _kernel.cpus[0].current->callee_saved.psp - 8;
}

static uint32_t count_tick(void)
{
    static uint32_t ticks;
    cycle_count += CYCLES_A_TICK;
    return ++ticks;
}
