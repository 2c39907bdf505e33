/*
 * CPython. Its frames lie on the heap, in a list for each thread, and the native stack shows only
 * the calls of _PyEval_EvalFrameDefault, the eval loop, that run them:
 *
 *   _PyRuntime > interpreter > thread state > frame > frame > ...     innermost first
 *                                               |
 *                                               code object: name, file, table of lines
 *
 * Up to 3.10 each frame has a call of its own. From 3.11 on one call runs many, and C code that
 * calls back into Python makes another. Each such run begins with an entry frame, which has a flag
 * in 3.11 and is a shim from 3.12 on. So the two stacks merge by counting (eval_loop.c):
 *
 *   native   _start > main > eval loop >          sorted > eval loop >       crc32
 *   Python                             <module> > f                  > key >
 *
 * A thread's state is the one that holds its pthread_t, whether or not it has the GIL. A generator
 * or a coroutine is in the list only while it runs, under whoever resumed it.
 *
 * Frames change within microseconds, and come to Cairn in one of three ways:
 *
 *   captured   BPF walks them at the sample's instant (record/linux/bpf/python_stack.bpf.h).
 *   blocked    The thread is off the CPU, so the same walk reads them from the process.
 *   guessed    Without BPF, the sample's stack is matched with later snapshots (guess.h).
 *
 * A code object may be freed at any time, and the next is likely to get its address. So each frame
 * carries a stamp of what its code held, and code is known by address and stamp. BPF sends a new
 * one's name, file and lines along with the sample, since it or its process may soon be gone.
 */
#include "base/numbers.h"
#include "base/text.h"
#include "process/proc_access.h"
#include "runtime/cpython/guess.h"
#include "runtime/cpython/python_build.h"
#include "runtime/cpython/thread_name.h"

/* So that each snapshot of guess.h serves only a few samples. */
#define MOST_LAG_NS (2 * NS_PER_MS)
#define NAME_REFRESH_NS NS_PER_SECOND
#define NAME_RETRY_NS (10 * NS_PER_MS)

enum { MOST_NAMED_THREADS = 1 << 12 };

struct cpython {
    struct python_build build;
    const struct monitor *monitor; /* NULL once a warning of denied access is not due */
    struct python_memory live;
    struct python_codes codes;
    struct guesser guesser;
    struct map next_name_read_ns; /* by tid */

    /* Of the sample at hand. */
    struct python_stack stack;
    struct live_frames frames;
    struct buffer thread_name;
};

static void detach(void *state)
{
    struct cpython *python = state;
    remote_memory_fini(&python->live.process);
    python_codes_fini(&python->codes);
    guesser_fini(&python->guesser);
    map_fini(&python->next_name_read_ns);
    vector_fini(&python->stack.frames);
    vector_fini(&python->frames.list);
    buffer_fini(&python->thread_name);
    free(python);
}

static void *attach(const struct runtime_target *target)
{
    AUTO_FREE struct cpython *python = target->live ? calloc(1, sizeof *python) : NULL;
    if (!python || !python_build_identify(&python->build, target))
        return NULL;
    const struct cpython_plan *plan = &python->build.plan;
    python->monitor = target->is_first ? target->monitor : NULL;
    python->live.process.pid = target->pid;
    python->codes = (struct python_codes){plan, &python->live, proc_foreign_root(target->pid)};
    return TAKE(python);
}

static struct runtime_data capture_plan(void *state)
{
    struct cpython *python = state;
    python->monitor = NULL; /* BPF needs no ptrace access */
    return (struct runtime_data){&python->build.plan, sizeof python->build.plan};
}

static bool read_frames(struct cpython *python, int32_t tid)
{
    return live_frames_read(&python->frames, &python->codes, thread_anchor(&python->live, tid),
                            &(uint64_t){0});
}

static bool read_blocked_stack(struct cpython *python, int32_t tid)
{
    if (!read_frames(python, tid))
        return true;
    for (size_t i = 0; i < python->frames.list.count; i++)
        if (!python_codes_push(&python->codes, &python->frames.list.items[i].frame,
                               (struct runtime_data){0}, &python->stack))
            return false;
    return true;
}

static bool is_bootstrap(const struct python_code *code)
{
    return code && text_ends_with(code->name, "_bootstrap") &&
           text_equal(text_base_name(code->file), "threading.py");
}

static bool read_thread_name(struct cpython *python, int32_t tid)
{
    size_t count = read_frames(python, tid) ? python->frames.list.count : 0;
    const struct live_frame *frames = python->frames.list.items;
    while (count && frames[count - 1].frame.flags & CPYTHON_HIDDEN)
        count--;
    if (!count)
        return false;
    code_key outermost =
        python_codes_require(&python->codes, &frames[count - 1].frame, (struct runtime_data){0});
    return is_bootstrap(python_codes_get(&python->codes, outermost)) &&
           python_read_thread_name(&python->live, &python->build.plan.layout,
                                   frames[count - 1].address, &python->thread_name);
}

/* NULL if it has none, or was asked not long ago. */
static const char *name_thread(struct cpython *python, struct task task)
{
    if (python->next_name_read_ns.count > MOST_NAMED_THREADS)
        map_fini(&python->next_name_read_ns);
    struct map_entry *next = map_put(&python->next_name_read_ns, (uint32_t)task.tid);
    if (!next || task.time_ns < (int64_t)next->number)
        return NULL;
    const char *name = task.tid == task.pid                 ? "MainThread"
                       : read_thread_name(python, task.tid) ? buffer_text(&python->thread_name)
                                                            : NULL;
    next->number = (uint64_t)task.time_ns + (name ? NAME_REFRESH_NS : NAME_RETRY_NS);
    return name;
}

static bool has_python_name(const struct cpython *python, struct task task)
{
    const struct python_stack *stack = &python->stack;
    return stack->frames.count &&
           (task.tid == task.pid ||
            is_bootstrap(python_codes_get(&python->codes,
                                          stack->frames.items[stack->frames.count - 1].code)));
}

static bool find_frames(void *state, const struct raw_sample *sample,
                        const struct unwind_frames *native, struct hosted_frames *found)
{
    struct cpython *python = state;
    python_stack_clear(&python->stack);
    bool ok = sample->runtime_data.size
                  ? python_codes_push_captured(&python->codes, sample->runtime_data, &python->stack)
              : sample->is_blocked
                  ? read_blocked_stack(python, sample->task.tid)
                  : guess_stack(&python->guesser, &python->codes, &python->build.loop, sample,
                                native, &python->stack);
    if (has_python_name(python, sample->task))
        found->thread_name = name_thread(python, sample->task);
    if (python->live.process.was_denied && !python->stack.frames.count)
        monitor_warn(TAKE(python->monitor),
                     "process %d: its memory is closed to this user, so its stacks lack Python's "
                     "frames; record as root, or let Cairn start it",
                     sample->task.pid);
    return ok && eval_loop_host(&python->build.loop, native, &python->stack, found);
}

static location_id locate(void *state, struct profile *profile, const struct unwind_frame *frame)
{
    return python_codes_locate(&((struct cpython *)state)->codes, profile, frame);
}

static void rotate(void *state)
{
    python_codes_rotate(&((struct cpython *)state)->codes);
}

const struct runtime runtime_cpython = {
    .library_prefix = "libpython",
    .most_lag_ns = MOST_LAG_NS,
    .recognize = binary_holds_python,
    .attach = attach,
    .detach = detach,
    .capture_plan = capture_plan,
    .find_frames = find_frames,
    .locate = locate,
    .rotate = rotate,
};
