/* Runs at tracepoints and uprobes: counts them, samples their stacks, and reports each hit of a
 * span's probe or a mark. A tracepoint or a kernel function runs for every task, so the first step
 * drops the others. */
#include "capture.bpf.h"
#include "count_sampler.bpf.h"
#include "target_filter.bpf.h"

#include "os/kernel_tasks.h"
#include "probe_event.h"
#include "task_identity.bpf.h"

struct probe_config config SEC(".data.config") = {.scope = SCOPE_MARKED};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, MOST_PROBED_EVENTS);
    __type(key, __u32);
    __type(value, struct probe_count);
} counts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, struct site_key);
    __type(value, __u64); /* union probe_cookie */
} sites SEC(".maps");

/* Whether the link of the thread's own process has run. The hook clears it after each hit. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u32);
} handled SEC(".maps");

/* The PIDs of the latest processes that were moved into the target's cgroup. */
struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(max_entries, 4096);
    __type(value, __s32);
} moved SEC(".maps");

struct sample_chunk {
    struct chunk_header header;
    struct probed_sample sample;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct sample_chunk);
} sample_chunks SEC(".maps");

SEC("raw_tp")
int learn_reader(void *context __attribute__((unused)))
{
    learn_reader_namespace();
    return 0;
}

static __always_inline int is_of_target(struct task_struct *task)
{
    return config.scope == SCOPE_MARKED   ? is_marked(task)
           : config.scope == SCOPE_CGROUP ? is_in_cgroup(task, config.cgroup_id)
                                          : 1;
}

/* The arguments are the cgroup, its path and the task, which is there by now. */
SEC("raw_tp/cgroup_attach_task")
int on_move(struct task_struct *const *arguments)
{
    struct task_struct *task = arguments[2];
    if (!is_in_cgroup(task, config.cgroup_id))
        return 0;
    __s32 pid = reader_id(BPF_CORE_READ(task, group_leader, thread_pid));
    bpf_map_push_elem(&moved, &pid, BPF_EXIST);
    return 0;
}

/* The tracepoint's own frames are the first that the helper finds. */
static __always_inline void add_tracepoint(struct probed_sample *sample, void *context)
{
    struct wait_place *place = &sample->place;
    long size = bpf_get_stack(context, place->kernel_frames, sizeof place->kernel_frames, 0);
    place->kernel_frame_count = size > 0 ? size / sizeof(__u64) : 0;
    bpf_probe_read_kernel(sample->fields, BOUNDED(sample->cookie.is.field_bytes, MOST_FIELD_BYTES),
                          context);
}

static __always_inline int send_sample(void *context, struct capture_buffer *buffer,
                                       union probe_cookie cookie, struct due_count count,
                                       int is_tracepoint)
{
    __u32 only = 0;
    struct sample_chunk *chunk = bpf_map_lookup_elem(&sample_chunks, &only);
    if (!chunk)
        return 0;
    struct probed_sample *sample = &chunk->sample;
    struct task_struct *task = bpf_get_current_task_btf();
    sample->cookie = cookie;
    sample->count = count;
    identify(&sample->pid, &sample->tid, task);
    save_registers(&sample->place, task);
    sample->place.kernel_frame_count = 0;
    if (is_tracepoint)
        add_tracepoint(sample, context);
    __u64 captures = buffer->captures;
    if (!capture_user_stack(context, FOR_PROBE, 0))
        return 0;
    sample->has_capture = *(volatile __u64 *)&buffer->captures == captures + 1;
    sample->time_ns = bpf_ktime_get_ns();
    __u64 size =
        sizeof *sample - MOST_FIELD_BYTES + BOUNDED(cookie.is.field_bytes, MOST_FIELD_BYTES);
    chunk->header = (struct chunk_header){CHUNK_PROBED, size};
    return bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, chunk,
                                 sizeof chunk->header + size) == 0;
}

/* One that interrupts or preempts the sending of another is counted with the next. */
static __always_inline void count(void *context, union probe_cookie cookie, int is_tracepoint)
{
    __u32 event = cookie.is.event - 1;
    struct probe_count *count = bpf_map_lookup_elem(&counts, &event);
    if (!count)
        return;
    __sync_fetch_and_add(&count->total, 1);
    struct capture_buffer *buffer = this_cpus_buffer();
    if (!buffer || !count_sampler_picks(&count->sampler) || buffer->is_reporting ||
        __sync_val_compare_and_swap(&buffer->is_probing, 0, 1))
        return;
    struct due_count due = count_sampler_take(&count->sampler);
    if (!send_sample(context, buffer, cookie, due, is_tracepoint))
        count->sampler.due.unsampled += due.weight + due.unsampled;
    *(volatile __u64 *)&buffer->is_probing = 0;
}

/* With any other result, the kernel would keep the event from every tool on the machine. */
SEC("tracepoint")
int on_tracepoint(void *context)
{
    if (is_of_target(bpf_get_current_task_btf()))
        count(context, (union probe_cookie){.bits = bpf_get_attach_cookie(context)}, 1);
    return 1;
}

static __always_inline void read_mark_text(char *to, __u64 address)
{
    if (address && bpf_probe_read_user_str(to, MARK_TEXT_BYTES, (const void *)address) < 0)
        to[0] = '?';
}

/* Not inlined, so that its stack is not added to that of a capture. */
static __noinline void send_hit(void *context, __u64 bits, struct task_struct *task)
{
    const volatile __u64 *registers = (__u64 *)bpf_task_pt_regs(task);
    const union probe_cookie cookie = {.bits = bits};
    struct {
        struct chunk_header header;
        struct probe_hit hit;
    } chunk = {{CHUNK_HIT, __builtin_offsetof(struct probe_hit, texts)}, {.cookie = cookie}};
    struct probe_hit *hit = &chunk.hit;
    identify(&hit->pid, &hit->tid, task);
    hit->sp = registers[SAVED_SP];
    hit->return_addr = registers[SAVED_LINK] & CODE_ADDRESS_MASK;
    if (RETURN_ADDRESS_IS_PUSHED && cookie.is.roles)
        bpf_probe_read_user(&hit->return_addr, sizeof hit->return_addr, (const void *)hit->sp);
    if (cookie.is.roles & PROBE_IN_GO) {
        __u64 stack_end = 0;
        hit->goroutine = registers[SAVED_GO_G];
        bpf_probe_read_user(&stack_end, sizeof stack_end, (const __u64 *)hit->goroutine + 1);
        hit->sp -= stack_end;
    }
    if (cookie.is.mark) {
        read_mark_text(hit->texts[0], registers[FIRST_ARGUMENT]);
        read_mark_text(hit->texts[1], registers[SECOND_ARGUMENT]);
        chunk.header.size = sizeof *hit;
    }
    hit->time_ns = bpf_ktime_get_ns();
    bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, &chunk,
                          BOUNDED(sizeof chunk.header + chunk.header.size, sizeof chunk));
}

static __always_inline void take_hit(void *context, __u64 bits, struct task_struct *task)
{
    const union probe_cookie cookie = {.bits = bits};
    if (cookie.is.event)
        count(context, cookie, 0);
    if (cookie.is.roles || cookie.is.mark)
        send_hit(context, bits, task);
}

/* Except with multi-links from Linux 6.12, a link runs in every process that shares the memory of
 * its own, as a child of vfork does. There the parent's link takes hits only until the child's has
 * run, which as the newer runs first. */
SEC("uprobe")
int on_uprobe(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!is_of_target(task))
        return 0;
    union probe_cookie cookie = {.bits = bpf_get_attach_cookie(context)};
    __s32 pid, tid;
    identify(&pid, &tid, task);
    __u32 *is_handled = bpf_task_storage_get(&handled, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (cookie.link.pid && cookie.link.pid != pid) {
        if (config.has_breakpoint_hook || !is_handled || *is_handled)
            return 0;
    } else if (is_handled) {
        *is_handled = 1;
    } else if (config.has_breakpoint_hook) {
        return 0; /* which leaves it to the hook */
    }
    cookie.link.pid = 0;
    take_hit(context, cookie.bits, task);
    return 0;
}

/* The breakpoint hook. A child inherits its parent's breakpoints, but on_uprobe runs there only
 * once the recorder has attached it to the child. Until then the hits are taken here, in a function
 * that the kernel calls once for each breakpoint, after the handlers. */
SEC("fentry/arch_uprobe_skip_sstep")
int after_breakpoint(const char *const *arguments)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!is_of_target(task))
        return 0;
    __u32 *is_handled = bpf_task_storage_get(&handled, task, 0, 0);
    if (is_handled && *is_handled) {
        *is_handled = 0;
        return 0;
    }
    const struct uprobe *uprobe =
        (const void *)(*arguments - bpf_core_field_offset(struct uprobe, arch));
    const struct site_key key = {BPF_CORE_READ(uprobe, inode, i_size),
                                 BPF_CORE_READ(uprobe, offset)};
    const __u64 *cookie = bpf_map_lookup_elem(&sites, &key);
    if (cookie)
        take_hit((void *)arguments, *cookie, task);
    return 0;
}
