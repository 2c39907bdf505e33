/*
 * Finds the stacks of the current thread, if it is one of Go's. It needs nothing from user space,
 * so a program's first sample is as whole as its last: a thread is Go's if its `g` leads to an `m`
 * whose g0 leads back, and one of their stacks holds the stack pointer.
 */
#pragma once

#include "stack_ranges.bpf.h"

/* In words. Go 1.25 took one out of `gobuf`, before the link register and before m.curg. */
enum { G_LOW, G_HIGH, G_M = 6, G_SP, G_PC, G_LINK = 11, G_WORDS = 13 };
enum { M_G0, M_CURG = 23, M_WORDS = 25 };

/* With no more than this of g0's stack in use, no C code has called back. */
#define IDLE_G0_BYTES 160

/* The `g` is in thread-local storage: in the first slot, unless C code has variables there too. */
#define STORAGE_SLOTS 64

/* By process: the slot, where it is not the first. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, __u32);
    __type(value, __u64);
} go_slots SEC(".maps");

struct go_reading {
    __u64 g[G_WORDS], g0[G_WORDS], m[M_WORDS];
};

/* A failed read costs a page fault, and leaves zeros. */
static __always_inline int read_words(__u64 *to, __u32 count, __u64 address)
{
    return address % sizeof(__u64) == 0 && address >= settings.page_bytes && !(address >> 56) &&
           bpf_probe_read_user(to, count * sizeof(__u64), (const void *)address) == 0;
}

static __always_inline int stack_holds(const __u64 *g, __u64 sp)
{
    return sp > g[G_LOW] && sp <= g[G_HIGH];
}

static __always_inline int read_g(struct go_reading *go, __u64 address, __u64 sp, __u64 own_sp)
{
    return read_words(go->g, G_WORDS, address) && read_words(go->m, M_WORDS, go->g[G_M]) &&
           read_words(go->g0, G_WORDS, go->m[M_G0]) && go->g0[G_M] == go->g[G_M] &&
           (stack_holds(go->g, own_sp) || stack_holds(go->g, sp) || stack_holds(go->g0, sp));
}

static __always_inline __u64 read_slot(__u64 storage, __u64 slot)
{
    __u64 word = 0;
    read_words(&word, 1, storage + FIRST_STORAGE_OFFSET + slot * STORAGE_STEP);
    return word;
}

struct slot_search {
    __u64 storage, g;
};

/* One turn of bpf_loop(): 1 ends it. */
static long note_slot(__u32 turn, void *state)
{
    const struct slot_search *search = state;
    __u32 process = bpf_get_current_pid_tgid() >> 32;
    __u64 slot = turn;
    if (read_slot(search->storage, slot) != search->g)
        return 0;
    bpf_map_update_elem(&go_slots, &process, &slot, BPF_ANY);
    return 1;
}

/* Go code also keeps the `g` in a register. Gives its address, or 0. */
static __always_inline __u64 find_g(struct go_reading *go, struct task_struct *task,
                                    struct pt_regs *regs, __u64 sp)
{
    __u32 process = bpf_get_current_pid_tgid() >> 32;
    __u64 *slot = bpf_map_lookup_elem(&go_slots, &process);
    struct slot_search search = {task->thread.THREAD_POINTER};
    __u64 stored = read_slot(search.storage, slot ? *slot : 0);
    if (read_g(go, stored, sp, regs->sp))
        return stored;
    search.g = regs->GO_G_REGISTER;
    if (!read_g(go, search.g, sp, regs->sp))
        return 0;
    if (search.storage)
        bpf_loop(STORAGE_SLOTS, note_slot, &search, 0);
    return search.g;
}

/* Leaves the thread's goroutine in `go->g`, and gives its saved link register. */
static __always_inline int read_goroutine(struct go_reading *go, __u64 *link)
{
    __u64 m = go->g0[G_M];
    if (read_words(go->g, G_WORDS, go->m[M_CURG]) && go->g[G_M] == m) {
        *link = go->g[G_LINK];
        return 1;
    }
    int is_read = read_words(go->g, G_WORDS, go->m[M_CURG + 1]) && go->g[G_M] == m;
    *link = go->g[G_LINK + 1];
    return is_read;
}

/* `sp` is the stack pointer outside any signal handler. False if the thread is not Go's. */
VERIFIED_ONCE int add_go_stacks(struct capture_buffer *buffer, __u64 sp)
{
    if (!buffer)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct go_reading *go = (void *)buffer->memory.chunk.bytes;
    struct go_thread *thread = &buffer->go_thread;
    __u64 g = find_g(go, task, (struct pt_regs *)bpf_task_pt_regs(task), sp), link = 0;
    if (!g)
        return 0;
    *thread = (struct go_thread){.g0_sp = go->g0[G_SP]};
    if (read_goroutine(go, &link))
        *thread = (struct go_thread){go->g[G_LOW], go->g[G_HIGH], go->g[G_SP],
                                     go->g[G_PC],  link,          go->g0[G_SP]};
    int is_on_goroutine = sp - thread->low < thread->high - thread->low;
    if (!is_on_goroutine && !stack_holds(go->g0, sp))
        return 0;

    /* The clocks leave for g0 without a trace, and the `g` stays the goroutine's. */
    __u64 from = g == go->m[M_G0] && thread->sp ? thread->sp : thread->low;
    set_range(buffer, RANGE_OTHER, is_on_goroutine ? sp : from, thread->high);

    /* Go does not know all of a stack that C has made. */
    __u64 g0_sp = is_on_goroutine ? thread->g0_sp : sp, g0_high = go->g0[G_HIGH];
    if (!is_on_goroutine || g0_high - g0_sp > IDLE_G0_BYTES) {
        __u64 likely_end = likely_stack_end(task, g0_sp);
        set_range(buffer, RANGE_THREAD, g0_sp, likely_end ? likely_end : g0_high);
    }
    return 1;
}
