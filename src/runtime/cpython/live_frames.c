#include "runtime/cpython/live_frames.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/numbers.h"

/* The kernel shows no other process's thread pointer without stopping it. But glibc registers each
 * thread's list of robust mutexes, whose head lies in the same struct. */
uint64_t thread_anchor(struct python_memory *memory, int32_t tid)
{
    void *head;
    size_t size;
    if (syscall(SYS_get_robust_list, tid, &head, &size) == 0)
        return (uintptr_t)head;
    memory->process.was_denied |= errno == EPERM;
    return 0;
}

/* Frames change within microseconds, so they are all read into the cache before any code object
 * is. */
static void prefetch_frames(const struct cpython_walk *walk, struct python_memory *memory)
{
    uint64_t address = walk->frame_address;
    for (size_t i = 0; address && i < CPYTHON_MOST_STEPS; i++)
        address = cpython_word(memory, address + walk->plan.layout.frame.previous);
}

/* Of the walk's code object. From 3.11 on, set `walk->bytecode` first. */
static struct live_bytecode bytecode_of(const struct cpython_walk *walk,
                                        struct python_memory *memory)
{
    const struct cpython_layout *layout = &walk->plan.layout;
    if (layout->minor >= 11)
        return (struct live_bytecode){
            walk->bytecode, 2 * (uint32_t)cpython_field(&walk->code, layout->object.header)};
    uint64_t object = cpython_field(&walk->code, layout->code.bytecode);
    struct cpython_text bytes = cpython_bytes_at(layout, memory, object);
    return (struct live_bytecode){object + bytes.start, (uint32_t)bytes.size};
}

static struct live_frame next_frame(struct cpython_walk *walk, struct python_memory *memory)
{
    struct live_frame live = {.address = walk->frame_address};
    cpython_read(memory, &walk->object, cpython_frame_bytes(&walk->plan.layout), live.address);
    cpython_take_frame(walk, memory, &live.frame);
    if (live.frame.code)
        live.bytecode = bytecode_of(walk, memory);
    return live;
}

bool live_frames_read(struct live_frames *frames, const struct python_codes *codes, uint64_t anchor,
                      uint64_t *state)
{
    struct python_memory *memory = codes->live;
    struct cpython_walk walk = {*codes->plan};
    frames->list.count = 0;
    remote_memory_invalidate(&memory->process);
    cpython_begin(&walk, memory, anchor);
    cpython_try_hint(&walk, memory, *state);
    for (size_t step = 0; anchor && step < CPYTHON_MOST_STEPS; step++) {
        if (!walk.frame_address) {
            *state = walk.thread;
            if (!cpython_search(&walk, memory))
                return true;
            continue;
        }
        if (!frames->list.count)
            prefetch_frames(&walk, memory);
        const struct live_frame live = next_frame(&walk, memory);
        if (live.frame.flags & CPYTHON_TORN || !vector_push(&frames->list, live))
            break;
    }
    return false;
}

/* The nearest object before the address that has the type of code; or 0. */
static uint64_t find_code_before(const struct python_codes *codes, uint64_t address)
{
    enum { WORD = sizeof(uint64_t), STEP_BYTES = 1024, MOST_STEPS = 8 };
    uint64_t words[STEP_BYTES / WORD], start = address - address % STEP_BYTES;
    for (int step = 0;
         step < MOST_STEPS && python_memory_read(codes->live, start, words, STEP_BYTES);
         step++, start -= STEP_BYTES)
        for (size_t i = COUNT_OF(words); i--;)
            if (words[i] == codes->plan->code_type && start + i * WORD < address)
                return start + (i + 1) * WORD - codes->plan->layout.object.header;
    return 0;
}

bool live_code_find(const struct python_codes *codes, uint64_t pointer, struct live_frame *found)
{
    const struct cpython_layout *layout = &codes->plan->layout;
    struct cpython_walk walk = {*codes->plan};
    uint64_t address = layout->minor >= 11 ? find_code_before(codes, pointer) : pointer;
    if (!address || !cpython_read_code(&walk, codes->live, address))
        return false;
    walk.bytecode = address + layout->code.bytecode;
    *found =
        (struct live_frame){{address, walk.stamp}, .bytecode = bytecode_of(&walk, codes->live)};
    return true;
}
