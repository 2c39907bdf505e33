/*
 * V8, as Node has it, on x86-64. Every JavaScript frame lies on the thread's own stack and keeps a
 * frame pointer, so a sample's copy holds them all, in their true order among the native ones:
 *
 *            interpreted       Sparkplug         Maglev, TurboFan   builtin, RegExp, WebAssembly
 *   fp + 8   return address    return address    return address     return address
 *   fp       caller's fp       caller's fp       caller's fp        caller's fp
 *   fp - 8   context           context           context            the frame's type
 *   fp - 16  closure           closure           closure
 *   fp - 32  bytecode          bytecode
 *   fp - 40  bytecode offset
 *   below    feedback vector   feedback vector
 *
 * Only the innermost code may have no frame: a bytecode handler, a small builtin, a prologue or an
 * epilogue. v8_frames.c tells these apart, and leaves each frame.
 *
 * Builtins lie in V8's file, and stay native frames with its symbols. V8 runs them from a copy near
 * its generated code, which v8_builtins.c leads back to the file. One of them is the interpreter.
 *
 * A name is read from the process, some milliseconds after the sample:
 *
 *   closure, feedback vector ---------------------> SharedFunctionInfo -> ScopeInfo: name, start
 *   address -> InstructionStream -> Code -> deoptimization data -^    \-> Script: file, source
 *
 * Bytecode and optimized code have tables from their offsets to the source, and the latter's also
 * tell what was inlined there (v8_code.c, v8_positions.c, v8_maglev.c). Of the source, only where
 * its lines start is kept (v8_script.c).
 *
 * By then objects may have moved. A closure is often young, and moves at any scavenge, so it serves
 * only as a witness that leads to the frame's own code. All the others are old: only a major
 * collection moves or frees them, and the heap counts those. v8_isolate.c reads the count before it
 * names a sample, and again after it has read anything else:
 *
 *   - If the count was the same before the sample, what is read is as it was at that instant,
 *     and is cached until the count changes.
 *   - If not, the name needs a witness, and a script that was seen before the sample. Otherwise
 *     the frame is [unknown].
 *   - With no reading from before the sample, or none from after it, the name is marked as guessed.
 *
 * Each worker thread has a heap of its own. Offsets come from the v8dbg_* constants that Node
 * exports, and from a table by version (v8_layout.c).
 */
#include <errno.h>

#include "base/lock.h"
#include "base/numbers.h"
#include "os/clock.h"
#include "process/proc_access.h"
#include "runtime/runtime.h"
#include "runtime/v8/v8_frames.h"

#define IDLE_ISOLATE_NS (10 * NS_PER_SECOND)

struct v8_process {
    int32_t pid;
    struct v8_layout layout;
    pthread_mutex_t lock; /* of the rest */
    struct v8_heap heap;
    struct v8_builtins builtins;
    struct sites sites;
    struct map isolates; /* by thread */
};

static bool read_process(void *context, uint64_t runtime_addr, void *to, size_t size)
{
    const struct v8_process *process = context;
    return proc_read_memory(process->pid, runtime_addr, to, size);
}

static bool is_readable(const struct v8_process *process, const struct runtime_target *target)
{
    uint8_t byte;
    if (proc_read_memory(target->pid, process->layout.text.start + target->load_bias, &byte, 1))
        return true;
    if (errno == EPERM)
        monitor_warn(target->monitor,
                     "process %d: JavaScript frames have no names, since its memory may not be "
                     "read; start it under Cairn, or record as root",
                     target->pid);
    return false;
}

static void *attach(const struct runtime_target *target)
{
    AUTO_FREE struct v8_process *process = target->live ? calloc(1, sizeof *process) : NULL;
    if (!process)
        return NULL;
    const struct v8_version *version = &process->layout.version;
    if (!v8_layout_read(&process->layout, target->binary)) {
        if (target->is_first)
            monitor_warn(target->monitor,
                         "JavaScript frames have no names, since this build of V8 %d.%d is "
                         "unknown; Cairn reads those of Node 18, 20, 22 and 24 on x86-64",
                         version->major, version->minor);
        return NULL;
    }
    if (!is_readable(process, target))
        return NULL;
    process->pid = target->pid;
    process->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    process->heap = (struct v8_heap){&process->layout, read_process, process};
    process->builtins = (struct v8_builtins){&process->heap, target->load_bias, target->table};
    return TAKE(process);
}

/* Drops those that have not been used since then, which includes those of threads that have
 * ended. */
static void drop_isolates(struct v8_process *process, int64_t idle_since_ns)
{
    struct map kept = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&process->isolates, entry));) {
        struct v8_isolate *isolate = entry->pointer;
        if (isolate->checked_ns < idle_since_ns || !map_put_pointer(&kept, entry->key, isolate)) {
            v8_isolate_fini(isolate);
            free(isolate);
        }
    }
    map_fini(&process->isolates);
    process->isolates = kept;
}

static void detach(void *state)
{
    struct v8_process *process = state;
    drop_isolates(process, INT64_MAX);
    sites_fini(&process->sites);
    v8_builtins_fini(&process->builtins);
    v8_heap_fini(&process->heap);
    free(process);
}

static struct v8_isolate *isolate_of(struct v8_process *process, int32_t tid)
{
    struct v8_isolate *known = map_pointer(&process->isolates, (uint32_t)tid);
    if (known)
        return known;
    drop_isolates(process, clock_monotonic_ns() - IDLE_ISOLATE_NS);
    AUTO_FREE struct v8_isolate *isolate = malloc(sizeof *isolate);
    if (!isolate || !map_put_pointer(&process->isolates, (uint32_t)tid, isolate))
        return NULL;
    *isolate = (struct v8_isolate){&process->heap, &process->sites};
    return TAKE(isolate);
}

static enum runtime_step step(void *state, const struct raw_sample *sample,
                              struct walk_position *position)
{
    struct v8_process *process = state;
    LOCK_SCOPE(&process->lock);
    struct v8_isolate *isolate = isolate_of(process, sample->task.tid);
    return isolate ? v8_step(&process->builtins, isolate, sample, position) : STEP_DECLINED;
}

static location_id locate(void *state, struct profile *profile, const struct unwind_frame *frame)
{
    struct v8_process *process = state;
    LOCK_SCOPE(&process->lock);
    return sites_locate(&process->sites, profile, LANGUAGE_JAVASCRIPT, frame->position,
                        frame->guessed);
}

static void rotate(void *state)
{
    struct v8_process *process = state;
    LOCK_SCOPE(&process->lock);
    for (struct map_entry *entry = NULL; (entry = map_next(&process->isolates, entry));)
        v8_isolate_forget(entry->pointer);
    if (process->sites.rows.count > MOST_SITES)
        sites_fini(&process->sites);
    sites_rotate(&process->sites);
}

const struct runtime runtime_v8 = {
    .library_prefix = "libnode",
    .most_lag_ns = 10 * NS_PER_MS,
    .recognize = v8_is_in,
    .attach = attach,
    .detach = detach,
    .step = step,
    .locate = locate,
    .rotate = rotate,
};
