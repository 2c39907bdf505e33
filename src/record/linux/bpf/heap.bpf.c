/* Runs on entry to an allocator's functions and on their return, and writes the records that the
 * preloaded library would: see preload/heap_protocol.h. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "heap_probe.h"
#include "vmlinux_min.h"

enum {
    RING_BYTES = 32 << 20,
    MOST_LIVE_BLOCKS = 1 << 21,
    PIECE_BYTES = 512,
    MOST_STACK_BYTES = 256 << 10,
    FOREIGN_STACK_BYTES = 64 << 10,
    PROT_WRITE = 2,
    MAP_FIXED = 0x10,
    MAP_ANONYMOUS = 0x20,
};

/* Indexes into the kernel's pt_regs, besides those of vmlinux_min.h. */
#ifdef CAIRN_TARGET_ARM64
enum { THIRD_ARGUMENT = 2, FOURTH_ARGUMENT = 3, RESULT = 0, RETURN_POPS = 0 };
#define SAVED_REGISTERS(r) \
    r[19], r[20], r[21], r[22], r[23], r[24], r[25], r[26], r[27], r[28], r[29], r[30]
#else
enum { THIRD_ARGUMENT = 12, FOURTH_ARGUMENT = 11, RESULT = 10, RETURN_POPS = 8 };
#define SAVED_REGISTERS(r) r[4], r[5], r[3], r[2], r[1], r[0]
#endif

/* A thread's outermost call into the allocator. Those within it are the allocator's own. */
struct call {
    __u64 sp; /* on entry; 0 once it has returned */
    __u64 size;
    __u64 block_address, block_bytes; /* its first two arguments */
    __u64 latest;                     /* the last block that it allocated */
    __u32 kind;                       /* enum probed_call */
    __u32 counts;
};

struct whole_sample {
    struct heap_sample sample;
    struct heap_copy copy;
};

struct block_key {
    __u64 pid, address;
};

const char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define TASK_MAP(name, value_type)               \
    struct {                                     \
        __uint(type, BPF_MAP_TYPE_TASK_STORAGE); \
        __uint(map_flags, BPF_F_NO_PREALLOC);    \
        __type(key, int);                        \
        __type(value, value_type);               \
    } name SEC(".maps")

TASK_MAP(targets, __u32); /* for a main thread: its PID, as the recorder knows it */
TASK_MAP(calls, struct call);

enum mark { MARK_LIVE, MARK_RESIZING };

/* The sampled blocks, and the starts of anonymous mappings. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MOST_LIVE_BLOCKS);
    __type(key, struct block_key);
    __type(value, __u8); /* enum mark */
} marked SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} records SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct probe_state);
} states SEC(".maps");

struct hit {
    struct task_struct *task;
    struct probe_state *state;
    struct call *call;
    __u64 pid;
    __u64 caller_pc, caller_sp; /* once the call has returned */
};

/* The kernel sets a probe only in its process, but runs it in any that has a probe there too. */
static __always_inline int is_in_target(struct hit *hit)
{
    hit->task = bpf_get_current_task_btf();
    __u32 *pid = bpf_task_storage_get(&targets, hit->task->group_leader, 0, 0), zero = 0;
    if (!pid)
        return 0;
    hit->pid = *pid;
    hit->state = bpf_map_lookup_elem(&states, &zero);
    if (!hit->state)
        return 0;
    hit->call = bpf_task_storage_get(&calls, hit->task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (hit->call)
        return 1;
    __sync_fetch_and_add(&hit->state->lost.frees, 1); /* the call may have been a free */
    return 0;
}

static __always_inline __u8 *find_mark(const struct hit *hit, __u64 address)
{
    return bpf_map_lookup_elem(&marked, &(struct block_key){hit->pid, address});
}

static __always_inline int unmark(const struct hit *hit, __u64 address)
{
    return find_mark(hit, address) &&
           bpf_map_delete_elem(&marked, &(struct block_key){hit->pid, address}) == 0;
}

static __always_inline int mark(const struct hit *hit, __u64 address)
{
    return bpf_map_update_elem(&marked, &(struct block_key){hit->pid, address}, &(__u8){MARK_LIVE},
                               BPF_ANY) == 0;
}

static __always_inline void send_release(const struct hit *hit, __u32 kind, __u64 address,
                                         __u64 bytes)
{
    struct heap_record record = {hit->pid, sizeof record, kind, bpf_ktime_get_ns(), address, bytes};
    if (bpf_ringbuf_output(&records, &record, sizeof record, BPF_RB_NO_WAKEUP) != 0)
        __sync_fetch_and_add(&hit->state->lost.frees, 1);
}

static __always_inline void free_block(const struct hit *hit, __u64 address)
{
    if (unmark(hit, address))
        send_release(hit, address == hit->call->latest ? HEAP_TEMPORARY_FREE : HEAP_FREE, address,
                     0);
}

static __always_inline void unmap(const struct hit *hit, __u64 address, __u64 bytes)
{
    send_release(hit, HEAP_UNMAPPING, address, bytes);
    unmark(hit, address);
}

static __always_inline int resizes(__u64 kind)
{
    return kind == CALL_REALLOC || kind == CALL_REALLOCARRAY || kind == CALL_MREMAP;
}

/* Only the call's result tells whether the block has gone. False if it is not marked. */
static __always_inline int begin_resizing(const struct hit *hit, __u64 address)
{
    __u8 *mark = find_mark(hit, address);
    if (!mark)
        return 0;
    *mark = MARK_RESIZING;
    return 1;
}

/* Another thread may have been given the address meanwhile, and has then ended the old block. */
static __always_inline void end_resizing(const struct hit *hit, int has_failed)
{
    const struct call *call = hit->call;
    __u8 *mark = find_mark(hit, call->block_address);
    if (mark && *mark != MARK_RESIZING)
        return;
    if (has_failed) {
        if (mark)
            *mark = MARK_LIVE;
    } else if (call->kind == CALL_MREMAP) {
        unmap(hit, call->block_address, call->block_bytes);
    } else {
        free_block(hit, call->block_address);
    }
}

SEC("uprobe")
int on_entry(volatile __u64 *regs)
{
    struct hit hit;
    if (!is_in_target(&hit))
        return 0;
    struct call *call = hit.call;
    __u64 kind = bpf_get_attach_cookie((void *)regs), sp = regs[SAVED_SP];
    __u64 first = regs[FIRST_ARGUMENT], second = regs[SECOND_ARGUMENT],
          third = regs[THIRD_ARGUMENT], fourth = regs[FOURTH_ARGUMENT];
    if (kind == CALL_FREE) /* even within a call: a new-handler is the program's own code */
        free_block(&hit, first);
    if (kind == CALL_NEW_ESCAPES && call->kind == CALL_NEW)
        call->sp = 0;
    if (sp < call->sp)
        return 0;
    int counts = kind != CALL_CONTROL;
    int was_marked = resizes(kind) && begin_resizing(&hit, first);
    if (kind == CALL_MUNMAP || (kind == CALL_MMAP && fourth & MAP_FIXED))
        unmap(&hit, first, second);
    if (kind == CALL_MREMAP)
        counts = was_marked;
    if (kind == CALL_MMAP)
        counts = fourth & MAP_ANONYMOUS && third & PROT_WRITE;
    if (kind >= CALL_FREE && kind != CALL_NEW)
        return 0;
    __u64 size = kind == CALL_MALLOC || kind == CALL_NEW              ? first
                 : kind == CALL_CALLOC                                ? first * second
                 : kind == CALL_REALLOCARRAY                          ? second * third
                 : kind == CALL_POSIX_MEMALIGN || kind == CALL_MREMAP ? third
                                                                      : second;
    *call = (struct call){sp, size, first, second, call->latest, kind, counts};
    return 0;
}

static __always_inline __u32 thread_id(const struct hit *hit)
{
    struct bpf_pidns_info inner;
    __u64 ids = bpf_get_current_pid_tgid();
    if (bpf_get_ns_current_pid_tgid(hit->state->namespace_device, hit->state->namespace_inode,
                                    &inner, sizeof inner) == 0)
        return inner.pid;
    return ids >> 32 == hit->pid ? (__u32)ids : hit->pid;
}

/* A main thread's frames lie below its arguments, and any other's below its thread pointer. */
static __always_inline __u32 stack_bytes(const struct hit *hit, __u64 start)
{
    __u64 bytes = hit->task->mm->start_stack - start;
    if (bytes > 32 * MOST_STACK_BYTES)
        bytes = hit->task->thread.THREAD_POINTER - start;
    if (bytes > 32 * MOST_STACK_BYTES)
        return FOREIGN_STACK_BYTES;
    return bytes < MOST_STACK_BYTES ? (bytes / PIECE_BYTES + 1) * PIECE_BYTES : MOST_STACK_BYTES;
}

/* Piece by piece, since a page that was never touched cannot be read. It becomes zeros. */
static __always_inline int send_with_stack(struct whole_sample *whole)
{
    struct bpf_dynptr room;
    if (bpf_ringbuf_reserve_dynptr(&records, whole->sample.record.size, 0, &room) != 0) {
        bpf_ringbuf_discard_dynptr(&room, BPF_RB_NO_WAKEUP);
        return 0;
    }
    bpf_dynptr_write(&room, 0, whole, sizeof *whole, 0);
    for (__u32 done = 0; done < MOST_STACK_BYTES; done += PIECE_BYTES) {
        void *piece = bpf_dynptr_data(&room, sizeof *whole + done, PIECE_BYTES);
        if (!piece)
            break;
        bpf_probe_read_user(piece, PIECE_BYTES, (const void *)(whole->copy.start + done));
    }
    bpf_ringbuf_submit_dynptr(&room, BPF_RB_NO_WAKEUP);
    return 1;
}

/* BPF cannot block the program, as the library does. So a ring that fills lengthens the period. */
static __always_inline __u64 choose_period(struct heap_settings *settings, __u64 waiting_bytes)
{
    return !settings->period && waiting_bytes > RING_BYTES / 2 ? HEAP_LAST_PERIOD
                                                               : heap_period(settings);
}

static __always_inline void sample_block(const struct hit *hit, volatile __u64 *regs, __u32 kind,
                                         __u64 address)
{
    struct probe_state *state = hit->state;
    __u64 size = hit->call->size, waiting_bytes = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
    __u64 period = kind == HEAP_MAPPING ? 1 : choose_period(&state->settings, waiting_bytes);
    if (size + 1 < period && bpf_get_prandom_u32() >= ((size + 1) << 32) / period)
        return;
    __sync_fetch_and_add(&state->settings.effort, 1);
    __u64 start = hit->caller_sp & -(__u64)PIECE_BYTES;
    __u32 bytes = stack_bytes(hit, start);
    struct whole_sample whole = {
        {{hit->pid, sizeof whole + bytes, kind, bpf_ktime_get_ns(), address, size},
         period,
         .stack_bytes = bytes,
         thread_id(hit),
         HEAP_WHOLE,
         .is_linear = 1},
        {start, {hit->caller_pc, hit->caller_sp, SAVED_REGISTERS(regs)}}};
    if (waiting_bytes < RING_BYTES / 4 * 3 && mark(hit, address) && send_with_stack(&whole))
        return;
    __sync_fetch_and_add(&state->lost.samples, 1);
    __sync_fetch_and_add(&state->lost.bytes, size + 1 < period ? size * period / (size + 1) : size);
}

static __always_inline void end_call(const struct hit *hit, volatile __u64 *regs)
{
    struct call *call = hit->call;
    if (!call->sp || hit->caller_sp - RETURN_POPS < call->sp)
        return;
    call->sp = 0;
    __u64 address = regs[RESULT];
    int is_mapping = call->kind == CALL_MMAP || call->kind == CALL_MREMAP;
    if (call->kind == CALL_POSIX_MEMALIGN &&
        ((int)address ||
         bpf_probe_read_user(&address, sizeof address, (void *)call->block_address)))
        return;
    int has_result = address && address != ~0ULL;
    if (resizes(call->kind))
        end_resizing(hit, !has_result && (call->size || is_mapping));
    if (!call->counts || !has_result)
        return;
    if (!is_mapping && unmark(hit, address)) /* its free was inlined, where no probe could see it */
        send_release(hit, HEAP_FREE, address, 0);
    if (is_mapping && call->size < HEAP_SMALLEST_MAPPING) {
        mark(hit, address);
        return;
    }
    call->latest = address;
    sample_block(hit, regs, is_mapping ? HEAP_MAPPING : HEAP_ALLOCATION, address);
}

SEC("uretprobe")
int on_return(volatile __u64 *regs)
{
    struct hit hit = {.caller_pc = regs[PROGRAM_COUNTER_WORD], .caller_sp = regs[SAVED_SP]};
    if (is_in_target(&hit))
        end_call(&hit, regs);
    return 0;
}

static __always_inline __u64 return_address(volatile __u64 *regs)
{
#ifdef CAIRN_TARGET_ARM64
    return regs[SAVED_LINK];
#else
    __u64 address = 0;
    bpf_probe_read_user(&address, sizeof address, (const void *)regs[SAVED_SP]);
    return address;
#endif
}

/* Other functions may share the instruction, and have their return probes. */
SEC("uprobe")
int before_return(volatile __u64 *regs)
{
    struct hit hit = {.caller_sp = regs[SAVED_SP] + RETURN_POPS};
    if (!is_in_target(&hit) || hit.call->kind != CALL_NEW)
        return 0;
    hit.caller_pc = return_address(regs);
    end_call(&hit, regs);
    return 0;
}
