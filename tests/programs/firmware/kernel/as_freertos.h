/* Each task is in the list of its state. The end of a stack is not kept. */
struct xLIST_ITEM {
    word xItemValue;
    struct xLIST_ITEM *pxNext, *pxPrevious;
    void *pvOwner;
};

struct xLIST {
    word uxNumberOfItems;
    struct xLIST_ITEM *pxIndex, xListEnd;
};

struct tskTaskControlBlock {
    word *pxTopOfStack;
    struct xLIST_ITEM xStateListItem;
    word *pxStack;
    char pcTaskName[12];
    bool is_ready;
};

KEEP void prvTaskExitError(void)
{
    for (;;)
        continue;
}

KEEP void prvIdleTask(void)
{
    for (;;)
        rest();
}

/* The last word, rounded down to the stack's alignment. */
#ifdef __riscv
enum { TOP = STACK_WORDS - 4 };
#else
enum { TOP = STACK_WORDS - 2 };
#endif

#define STACK(entry) NEW_STACK(0xa5a5a5a5, TOP, entry, prvTaskExitError, 0)
_Alignas(16) word stacks[TASK_COUNT][STACK_WORDS] = {STACK(heavy_task), STACK(light_task),
                                                     STACK(waiter_task), STACK(prvIdleTask)};

extern struct xLIST pxReadyTasksLists[TASK_COUNT];

#define RING_OF_ONE(item) \
    {                     \
        0, item, item     \
    }
#define TASK(number, name)                                                                \
    {                                                                                     \
        &stacks[number][TOP - CONTEXT_WORDS],                                             \
            {0, &pxReadyTasksLists[number].xListEnd, &pxReadyTasksLists[number].xListEnd, \
             &tasks[number]},                                                             \
            stacks[number], name, true                                                    \
    }
struct tskTaskControlBlock tasks[TASK_COUNT] = {TASK(HEAVY, "heavy"), TASK(LIGHT, "light"),
                                                TASK(WAITER, "waiter"), TASK(IDLE, "IDLE")};

#define LIST(number)                                           \
    {                                                          \
        .xListEnd = RING_OF_ONE(&tasks[number].xStateListItem) \
    }
struct xLIST pxReadyTasksLists[TASK_COUNT] = {LIST(HEAVY), LIST(LIGHT), LIST(WAITER), LIST(IDLE)};
struct xLIST xSuspendedTaskList = {.xListEnd = RING_OF_ONE(&xSuspendedTaskList.xListEnd)};
struct tskTaskControlBlock *volatile pxCurrentTCB = &tasks[HEAVY];
volatile uint32_t xTickCount;

DEFINE_SWITCH(xPortPendSVHandler);

static bool is_ready(int task)
{
    return tasks[task].is_ready;
}

static void set_ready(int task, bool ready)
{
    struct xLIST_ITEM *item = &tasks[task].xStateListItem;
    struct xLIST_ITEM *end =
        ready ? &pxReadyTasksLists[task].xListEnd : &xSuspendedTaskList.xListEnd;
    item->pxPrevious->pxNext = item->pxNext;
    item->pxNext->pxPrevious = item->pxPrevious;
    item->pxNext = end;
    item->pxPrevious = end->pxPrevious;
    end->pxPrevious->pxNext = item;
    end->pxPrevious = item;
    tasks[task].is_ready = ready;
}

static void save_context(int task, word *context)
{
    tasks[task].pxTopOfStack = context;
}

static word *choose(int task)
{
    pxCurrentTCB = &tasks[task];
    return pxCurrentTCB->pxTopOfStack;
}

static uint32_t count_tick(void)
{
    return ++xTickCount;
}
