/* Captures the current thread's Python frames, if user space has left a plan for its process:
 * see runtime/cpython/cpython_runtime.c. */
#pragma once

#include "capture_buffer.bpf.h"
#include "os/kernel_tasks.h"

enum { DESCRIBED_BITS = 15, THREAD_HINTS = 4096 };

/* Back-off: after a search that finds no thread state, one sample is skipped for every so many
 * steps that it took. */
#define STEPS_A_SKIP 64

/* Code is described anew after about 4 s, in case its sample was lost. */
#define DESCRIPTION_AGE_BITS 32

/* In the storage of a process's main thread. After an exec it leads to nothing, or is replaced. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct cpython_plan);
} python_plans SEC(".maps");

/* Two caches, whose slots anyone may overwrite. */
struct python_caches {
    __u64 described[1 << DESCRIBED_BITS];
    struct thread_hint {
        __u32 thread, skips;
        __u64 state;
    } hints[THREAD_HINTS];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct python_caches);
} python_caches SEC(".maps");

CPYTHON_STEP int cpython_read(void *memory __attribute__((unused)), void *to, __u64 size,
                              __u64 address)
{
    return bpf_probe_read_user(to, size, (const void *)address) == 0;
}

struct python_loop {
    void *context;
    struct capture_buffer *buffer;
    struct python_caches *caches;
};

static __noinline void send_python_memory(const struct python_loop *turn, __u64 address, __u64 size)
{
    struct capture_buffer *buffer = turn->buffer;
    size = BOUNDED(size, MOST_CHUNK_BYTES);
    buffer->memory.header = (struct chunk_header){CPYTHON_MEMORY, sizeof(__u64) + size};
    buffer->memory.chunk.address = address;
    if (bpf_probe_read_user(buffer->memory.chunk.bytes, size, (const void *)address) == 0)
        buffer->python.ring_is_full |=
            bpf_perf_event_output(turn->context, &rings, BPF_F_CURRENT_CPU, &buffer->memory,
                                  offsetof(typeof(buffer->memory), chunk.bytes) + size) == -ENOSPC;
}

/* One turn of bpf_loop(), for the code object at hand: itself, its name, its file and its lines. */
static long send_code_part(__u32 part, void *state)
{
    const struct python_loop *turn = state;
    struct cpython_walk *walk = &turn->buffer->python.walk;
    const struct cpython_layout *layout = &walk->plan.layout;
    __u64 address = walk->code_address;
    struct cpython_text text = {.size = cpython_code_bytes(layout)};
    if (part == 1 || part == 2) {
        address = cpython_field(&walk->code, part == 1 ? layout->code.name : layout->code.file);
        cpython_read_string_start(walk, 0, address);
        text = cpython_text_of(layout, &walk->string);
    } else if (part == 3) {
        address = cpython_field(&walk->code, layout->code.lines);
        text = cpython_bytes_at(layout, 0, address);
    }
    send_python_memory(turn, address, text.start + text.size + text.width);
    return 0;
}

static __always_inline void describe_if_new(struct python_loop *turn,
                                            const struct cpython_frame *frame)
{
    struct python_capture *python = &turn->buffer->python;
    __u64 key = mix_word(mix_word(python->process, frame->code),
                         (__u64)frame->stamp.of_header << 32 | frame->stamp.of_text);
    __u64 *slot = &turn->caches->described[key >> (64 - DESCRIBED_BITS)];
    __u64 mark = key + ((python->now_ns + (__u32)key) >> DESCRIPTION_AGE_BITS);
    if (*slot == mark)
        return;
    bpf_loop(4, send_code_part, turn, 0);
    *slot = python->ring_is_full ? 0 : mark;
}

static __always_inline void send_python_frames(void *context, struct python_capture *python)
{
    __u64 size = BOUNDED(python->count * sizeof *python->chunk.frames, sizeof python->chunk.frames);
    python->chunk.header = (struct chunk_header){CPYTHON_FRAMES, size};
    python->count = 0;
    python->ring_is_full |=
        bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, &python->chunk,
                              sizeof python->chunk.header + size) == -ENOSPC;
}

/* From 3.11 on most frames lie right above their callers, which are read along with them. */
static __always_inline void read_frame(struct python_capture *python)
{
    enum { MOST_BELOW = PYTHON_WINDOW_BYTES - CPYTHON_FRAME_BYTES };
    struct cpython_walk *walk = &python->walk;
    __u64 address = walk->frame_address;
    if (walk->plan.layout.minor < 11) {
        cpython_read(0, &walk->object, cpython_frame_bytes(&walk->plan.layout), address);
        return;
    }
    if (address - python->window_start >= python->window_limit) {
        __u64 below = BOUNDED(address & (settings.page_bytes - 1), MOST_BELOW);
        python->window_start = address - below;
        python->window_limit = below + 1;
        cpython_read(0, python->window, below + CPYTHON_FRAME_BYTES, address - below);
    }
    __u64 offset = BOUNDED(address - python->window_start, MOST_BELOW);
    __builtin_memcpy(&walk->object, &python->window[offset / sizeof(__u64)], CPYTHON_FRAME_BYTES);
}

static __always_inline struct cpython_frame *next_frame(struct python_capture *python)
{
    return &python->chunk.frames[BOUNDED(python->count, PYTHON_FRAMES_A_CHUNK - 1)];
}

VERIFIED_ONCE int take_python_frame(struct python_capture *python)
{
    if (python) {
        read_frame(python);
        cpython_take_frame(&python->walk, 0, next_frame(python));
    }
    return 0;
}

/* One turn of bpf_loop(): 1 ends it. */
static long take_python_step(__u32 step __attribute__((unused)), void *state)
{
    struct python_loop *turn = state;
    struct python_capture *python = &turn->buffer->python;
    if (!python->walk.frame_address)
        return !cpython_search(&python->walk, 0);
    take_python_frame(python);
    const struct cpython_frame *frame = next_frame(python);
    if (frame->code)
        describe_if_new(turn, frame);
    if (++python->count == PYTHON_FRAMES_A_CHUNK)
        send_python_frames(turn->context, python);
    return python->ring_is_full != 0;
}

/* A fork has its parent's until it gets its own. */
static __always_inline const struct cpython_plan *find_plan(struct task_struct *task)
{
    struct task_struct *leader = task->group_leader;
    const struct cpython_plan *plan = bpf_task_storage_get(&python_plans, leader, 0, 0);
    if (plan)
        return plan;
    if (!(leader->flags & PF_FORKNOEXEC))
        return 0;
    return bpf_task_storage_get(&python_plans, leader->real_parent->group_leader, 0, 0);
}

/* False if the ring is full. */
static __noinline int capture_python(void *context, struct capture_buffer *buffer, __u64 now_ns)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct cpython_plan *plan = find_plan(task);
    if (!plan)
        return 1;
    __u64 ids = bpf_get_current_pid_tgid();
    struct python_loop turn = {context, buffer, bpf_map_lookup_elem(&python_caches, &(__u32){0})};
    if (!turn.caches)
        return 1;
    struct thread_hint *hint = &turn.caches->hints[ids % THREAD_HINTS];
    if (hint->thread != (__u32)ids)
        *hint = (struct thread_hint){.thread = (__u32)ids};
    if (hint->skips) {
        hint->skips--;
        return 1;
    }
    struct python_capture *python = &buffer->python;
    python->walk.plan = *plan;
    python->process = mix_word(mix_word(0, ids >> 32), task->mm->start_stack);
    python->now_ns = now_ns;
    python->count = python->ring_is_full = python->window_limit = 0;
    cpython_begin(&python->walk, 0, task->thread.THREAD_POINTER);
    cpython_try_hint(&python->walk, 0, hint->state);
    __u32 steps = bpf_loop(CPYTHON_MOST_STEPS, take_python_step, &turn, 0);
    if (python->walk.thread)
        hint->state = python->walk.thread;
    else
        hint->skips = steps / STEPS_A_SKIP;
    if (python->count)
        send_python_frames(context, python);
    return !python->ring_is_full;
}
