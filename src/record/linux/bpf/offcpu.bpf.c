/*
 * Follows the target's threads through the scheduler. A user stack stands still while its thread is
 * off the CPU, so it is copied when the thread comes back: by then the wait's length is known, and
 * most short waits need no copy.
 */
#include "capture.bpf.h"
#include "target_filter.bpf.h"

#include "os/kernel_tasks.h"
#include "record/linux/bpf/offcpu_event.h"
#include "task_identity.bpf.h"
#include "wait_object.bpf.h"

#define NS_PER_SECOND 1000000000LL
#define WHOLE_PERIOD (1LL << 30)
#define LONGEST_PERIOD_NS NS_PER_SECOND
#define PACE_WINDOW_NS (NS_PER_SECOND / 4)
#define LEAST_REPORTS_IN_WINDOW 128

/* Many threads that wake often would each want a stack in every period, so the period doubles
 * whenever a CPU has used up its reports. */
struct pace {
    __s64 window_ns;
    __u32 reports, doublings;
};

struct cpu_state {
    struct pace pace;
    __u32 interrupt, soft_interrupt; /* enum wake_cause, while one is being handled */
    __u64 arriving;                  /* the task whose report waits for its stack */
    struct chunk_header head;
    struct wait_report report;
    struct chunk_header wakeup_head;
    struct wakeup_report wakeup;
};

struct offcpu_config config SEC(".data.config") = {.period_ns = LONGEST_PERIOD_NS};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct waiter);
} waiters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct cpu_state);
} cpus SEC(".maps");

/* How often a clock that follows the target has been started, or would have been. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} clock_starts SEC(".maps");

struct wait_report swept; /* too large for the stack; one sweep runs at a time */

static __always_inline struct cpu_state *this_cpu(void)
{
    __u32 only = 0;
    return bpf_map_lookup_elem(&cpus, &only);
}

static __always_inline struct waiter *find_waiter(struct task_struct *task)
{
    return bpf_task_storage_get(&waiters, task, 0, 0);
}

/* NULL unless the task is of the target. With SCOPE_MARKED, it is if `kin`, its parent or its
 * leader, is. */
static __always_inline struct waiter *track_task(struct task_struct *task, struct task_struct *kin)
{
    if (!task->pid || task->flags & PF_EXITING)
        return 0;
    if (config.scope == SCOPE_MARKED) {
        struct waiter *marked = find_waiter(kin);
        if (!marked || kin == task)
            return marked;
    } else if (config.scope == SCOPE_CGROUP && !is_in_cgroup(task, config.cgroup_id)) {
        return 0;
    }
    return bpf_task_storage_get(&waiters, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* The task must be off the CPU. */
static __always_inline void locate(struct wait_place *place, struct task_struct *task)
{
    long size = bpf_get_task_stack(task, place->kernel_frames, sizeof place->kernel_frames, 0);
    place->kernel_frame_count = size > 0 ? size / sizeof(__u64) : 0;
    save_registers(place, task);
}

static __always_inline void split_at_wakeup(struct wait_time *time, __s64 start_ns, __s64 woken_ns,
                                            __s64 end_ns)
{
    if (end_ns < start_ns)
        end_ns = start_ns;
    __s64 wakeup_ns = !woken_ns || woken_ns > end_ns ? end_ns
                      : woken_ns < start_ns          ? start_ns
                                                     : woken_ns;
    time->parts[WAIT_BLOCKED] =
        (struct wait_span){start_ns, wakeup_ns - start_ns, wakeup_ns - start_ns};
    time->parts[WAIT_RUNNABLE] =
        (struct wait_span){wakeup_ns, end_ns - wakeup_ns, end_ns - wakeup_ns};
}

static __always_inline __s64 draw_instant(void)
{
    return 1 + (bpf_get_prandom_u32() & (WHOLE_PERIOD - 1));
}

/* A span of a period or more has its own duration as its weight. See struct duration_sampler for
 * shorter ones. */
static __always_inline void weigh(struct wait_span *span, struct duration_sampler *sampler,
                                  __s64 period_ns)
{
    if (span->duration_ns >= period_ns)
        return;
    span->weight_ns = 0;
    if (!sampler->next_sample_at)
        sampler->next_sample_at = draw_instant();
    sampler->accumulated += (__u64)span->duration_ns * WHOLE_PERIOD / (__u64)period_ns;
    for (int turn = 0; turn < 2 && sampler->accumulated >= sampler->next_sample_at; turn++) {
        span->weight_ns += period_ns;
        sampler->accumulated -= WHOLE_PERIOD;
        sampler->next_sample_at = draw_instant();
    }
}

static __always_inline __s64 current_period_ns(struct pace *pace, __s64 now_ns)
{
    __u64 allowed = (__u64)PACE_WINDOW_NS * 2 / (__u64)config.period_ns;
    if (allowed < LEAST_REPORTS_IN_WINDOW)
        allowed = LEAST_REPORTS_IN_WINDOW;
    __u64 windows = (__u64)(now_ns - pace->window_ns) / PACE_WINDOW_NS;
    if (pace->reports >= allowed || windows) {
        if (pace->reports >= allowed)
            pace->doublings += config.period_ns << pace->doublings < LONGEST_PERIOD_NS;
        else if (pace->reports < allowed / 2)
            pace->doublings -= lesser(windows, pace->doublings);
        pace->window_ns = now_ns;
        pace->reports = 0;
    }
    return lesser(config.period_ns << pace->doublings, LONGEST_PERIOD_NS);
}

static __always_inline void begin_wait(struct waiter *waiter, int is_runnable, __s64 now_ns)
{
    waiter->ran_ns += waiter->arrived_ns ? now_ns - waiter->arrived_ns : 0;
    waiter->arrived_ns = 0;
    waiter->woken_ns = is_runnable ? now_ns : 0;
    waiter->blocked_weight_ns = -1;
    waiter->cause = WAKE_BY_THREAD;
    waiter->left_ns = waiter->since_ns = now_ns;
}

static __always_inline void end_wait(struct waiter *waiter, struct task_struct *task, __s64 now_ns)
{
    __s64 since_ns = __sync_lock_test_and_set(&waiter->since_ns, 0);
    struct cpu_state *cpu = this_cpu();
    waiter->arrived_ns = now_ns;
    if (!since_ns || !cpu)
        return;
    struct wait_time *time = &cpu->report.time;
    split_at_wakeup(time, since_ns, waiter->woken_ns, now_ns);
    __s64 period_ns = current_period_ns(&cpu->pace, now_ns);
    if (waiter->snapshot_ns != waiter->left_ns) {
        if (waiter->blocked_weight_ns < 0)
            weigh(&time->parts[WAIT_BLOCKED], &waiter->samplers[WAIT_BLOCKED], period_ns);
        else
            time->parts[WAIT_BLOCKED].weight_ns = waiter->blocked_weight_ns;
        weigh(&time->parts[WAIT_RUNNABLE], &waiter->samplers[WAIT_RUNNABLE], period_ns);
    }
    time->cause = waiter->cause;
    if (!time->parts[WAIT_BLOCKED].weight_ns && !time->parts[WAIT_RUNNABLE].weight_ns)
        return;
    if (config.scope == SCOPE_CGROUP && !is_in_cgroup(task, config.cgroup_id))
        return; /* it was moved out while it waited */
    identify(&time->pid, &time->tid, task);
    if (!time->tid)
        return;
    locate(&cpu->report.place, task);
    cpu->pace.reports++;
    cpu->arriving = (__u64)task;
}

static __always_inline void count_clock_start(void)
{
    __u32 only = 0;
    __u64 *count = bpf_map_lookup_elem(&clock_starts, &only);
    if (count)
        ++*count;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
    struct waiter *leaving = track_task(previous, previous), *coming = find_waiter(next);
    /* No condition may test both pointers: clang would OR them, which the verifier forbids. */
    __s64 now_ns = 0;
    if (leaving) {
        now_ns = bpf_ktime_get_ns();
        int is_preempted = (__u8)arguments[0];
        begin_wait(leaving, is_preempted || previous->__state == TASK_RUNNING, now_ns);
    }
    if (!coming)
        return 0;
    int is_from_outside = !now_ns;
    end_wait(coming, next, is_from_outside ? bpf_ktime_get_ns() : now_ns);
    if (config.scope == SCOPE_MARKED ? !settings.filters
                                     : config.scope == SCOPE_CGROUP && is_from_outside)
        count_clock_start();
    return 0;
}

static __always_inline void send_wakeup(void *context, struct cpu_state *cpu,
                                        struct task_struct *woken, __s64 now_ns, __s64 weight_ns)
{
    struct capture_buffer *buffer = this_cpus_buffer();
    if (!buffer || buffer->is_reporting)
        return;
    struct wakeup_report *report = &cpu->wakeup;
    struct task_struct *waker = bpf_get_current_task_btf();
    *(volatile __u64 *)&buffer->is_reporting = 1;
    report->woken_ns = now_ns;
    report->weight_ns = weight_ns;
    report->has_exited = waker->mm ? 0 : waker->flags & PF_EXITING;
    identify(&report->pid, &report->tid, waker);
    identify(&(__s32){0}, &report->woken_tid, woken);
    save_registers(&report->place, waker);
    if (capture_user_stack(context, FOR_EVENT, 0)) {
        cpu->wakeup_head = (struct chunk_header){CHUNK_WAKEUP, sizeof *report};
        report->time_ns = bpf_ktime_get_ns();
        bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, &cpu->wakeup_head,
                              sizeof cpu->wakeup_head + sizeof *report);
    }
    *(volatile __u64 *)&buffer->is_reporting = 0;
}

/* A wakeup from an interrupt is not charged to the thread that happened to be running. Nothing is
 * read of a waker outside the target. */
static __always_inline enum wake_cause cause_of_waking(struct cpu_state *cpu,
                                                       struct task_struct *woken)
{
    __u32 cause = cpu->interrupt ? cpu->interrupt : cpu->soft_interrupt;
    struct task_struct *waker = bpf_get_current_task_btf();
    if (!cause && find_waiter(waker) &&
        (config.scope != SCOPE_CGROUP || is_in_cgroup(waker, config.cgroup_id)))
        return WAKE_BY_THREAD;
    if (cause != WAKE_BY_TIMER && BPF_CORE_READ_BITFIELD_PROBED(woken, in_iowait))
        return WAKE_BY_DISK;
    return cause ? cause : WAKE_FROM_OUTSIDE;
}

/* It runs in the waker. Whether the blocked time gets a report is drawn here, so that the waker's
 * stack is taken for just those waits. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
    struct task_struct *woken = (void *)arguments[0];
    struct waiter *waiter = find_waiter(woken);
    if (!waiter || !waiter->since_ns || waiter->woken_ns)
        return 0;
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    __s64 now_ns = waiter->woken_ns = bpf_ktime_get_ns();
    __s64 blocked_ns = now_ns > waiter->left_ns ? now_ns - waiter->left_ns : 0;
    struct wait_span blocked = {0, blocked_ns, blocked_ns};
    if (waiter->snapshot_ns != waiter->left_ns)
        weigh(&blocked, &waiter->samplers[WAIT_BLOCKED], current_period_ns(&cpu->pace, now_ns));
    waiter->blocked_weight_ns = blocked.weight_ns;
    if (blocked.weight_ns && (waiter->cause = cause_of_waking(cpu, woken)) == WAKE_BY_THREAD)
        send_wakeup(arguments, cpu, woken, now_ns, blocked.weight_ns);
    return 0;
}

static __always_inline int note_interrupt(int is_soft, enum wake_cause cause)
{
    struct cpu_state *cpu = this_cpu();
    if (cpu && is_soft)
        cpu->soft_interrupt = cause;
    else if (cpu)
        cpu->interrupt = cause;
    return 0;
}

SEC("raw_tp/hrtimer_expire_entry")
int on_timer(void *context __attribute__((unused)))
{
    return note_interrupt(0, WAKE_BY_TIMER);
}

SEC("raw_tp/hrtimer_expire_exit")
int after_timer(void *context __attribute__((unused)))
{
    return note_interrupt(0, WAKE_BY_THREAD);
}

SEC("raw_tp/irq_handler_entry")
int on_interrupt(void *context __attribute__((unused)))
{
    return note_interrupt(0, WAKE_BY_INTERRUPT);
}

SEC("raw_tp/irq_handler_exit")
int after_interrupt(void *context __attribute__((unused)))
{
    return note_interrupt(0, WAKE_BY_THREAD);
}

SEC("raw_tp/softirq_entry")
int on_soft_interrupt(__u64 *arguments)
{
    enum { TIMER = 1, NET_TX, NET_RX, BLOCK };
    __u32 kind = arguments[0];
    return note_interrupt(1, kind == TIMER                      ? WAKE_BY_TIMER
                             : kind == NET_TX || kind == NET_RX ? WAKE_BY_NETWORK
                             : kind == BLOCK                    ? WAKE_BY_DISK
                                                                : WAKE_BY_INTERRUPT);
}

SEC("raw_tp/softirq_exit")
int after_soft_interrupt(void *context __attribute__((unused)))
{
    return note_interrupt(1, WAKE_BY_THREAD);
}

/* For a thread that was woken before it had left the CPU. */
SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64 *arguments)
{
    struct waiter *waiter = find_waiter((void *)arguments[0]);
    if (waiter && !waiter->woken_ns)
        waiter->woken_ns = bpf_ktime_get_ns();
    return 0;
}

SEC("tp_btf/sched_wakeup_new")
int on_new_thread(__u64 *arguments)
{
    struct waiter *waiter = track_task((void *)arguments[0], bpf_get_current_task_btf());
    if (waiter)
        begin_wait(waiter, 1, bpf_ktime_get_ns());
    return 0;
}

static __always_inline void find_object(struct wait_report *report, struct task_struct *task,
                                        int is_current)
{
    report->object.kind = OBJECT_NONE;
    if (report->place.has_registers)
        describe_object(&report->object, task, report->place.registers, is_current);
}

/* Runs once the switch is complete: at sched_switch, the current address space was still the
 * previous thread's. */
static __always_inline int send_report(void *context)
{
    struct cpu_state *cpu = this_cpu();
    if (!cpu || !cpu->arriving)
        return 0;
    int has_arrived = cpu->arriving == bpf_get_current_task();
    cpu->arriving = 0;
    struct capture_buffer *buffer = this_cpus_buffer();
    if (!has_arrived || !buffer)
        return 0;
    *(volatile __u64 *)&buffer->is_reporting = 1;
    find_object(&cpu->report, bpf_get_current_task_btf(), 1);
    if (capture_user_stack(context, FOR_WAIT, 0)) {
        if (buffer->last.summary.true_pc)
            cpu->report.place.registers[PROGRAM_COUNTER_WORD] = buffer->last.summary.true_pc;
        cpu->head = (struct chunk_header){CHUNK_WAIT, sizeof cpu->report};
        cpu->report.time_ns = bpf_ktime_get_ns();
        bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, &cpu->head,
                              sizeof cpu->head + sizeof cpu->report);
    }
    *(volatile __u64 *)&buffer->is_reporting = 0;
    return 0;
}

/* Only one of these two is loaded. */
SEC("raw_tp/sched_exit_tp")
int on_arrival(void *context)
{
    return send_report(context);
}

SEC("kprobe")
int on_probed_arrival(void *context)
{
    return send_report(context);
}

/* 0 for an exiting thread, which user space has forgotten. */
static __always_inline __s64 running_time_ns(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct waiter *waiter = find_waiter(task);
    if (!waiter || task->flags & PF_EXITING)
        return 0;
    __s64 now_ns = bpf_ktime_get_ns();
    if (!waiter->arrived_ns)
        waiter->arrived_ns = now_ns;
    return waiter->ran_ns + now_ns - waiter->arrived_ns;
}

/* In place of on_sample(). A sample that interrupts the copying of a wait's stack is of the
 * profiler's own work, and its chunks would mix with those. */
SEC("perf_event")
int on_tick(struct overflow *overflow)
{
    if (!is_in_target())
        return 0;
    struct capture_buffer *buffer = this_cpus_buffer();
    if (!buffer || buffer->is_reporting)
        return 0;
    struct due_count due = count_overflow(overflow);
    if (!due.weight)
        return 0;
    return capture_user_stack(overflow, purpose_of(overflow), running_time_ns())
               ? keep_sample(overflow, due)
               : drop_sample(overflow);
}

static __always_inline void snapshot_wait(struct seq_file *out, struct waiter *waiter,
                                          struct task_struct *task)
{
    if (!waiter->since_ns && !__sync_val_compare_and_swap(&waiter->since_ns, 0, config.until_ns)) {
        waiter->left_ns = config.until_ns;
        waiter->blocked_weight_ns = -1;
        waiter->woken_ns = task->__state == TASK_RUNNING ? config.until_ns : 0;
    }
    __s64 left_ns = waiter->left_ns;
    if (left_ns > config.begun_by_ns || left_ns == waiter->snapshot_ns)
        return;
    waiter->snapshot_ns = left_ns;
    identify(&swept.time.pid, &swept.time.tid, task);
    locate(&swept.place, task);
    find_object(&swept, task, 0);
    bpf_seq_write(out, &swept, sizeof swept);
}

static __always_inline void commit_wait(struct seq_file *out, struct waiter *waiter,
                                        struct task_struct *task)
{
    __s64 since_ns = *(volatile __s64 *)&waiter->since_ns;
    __s64 until_ns = since_ns > config.until_ns ? since_ns : config.until_ns;
    split_at_wakeup(&swept.time, since_ns, waiter->woken_ns, until_ns);
    swept.time.cause = waiter->cause;
    if (!since_ns || waiter->snapshot_ns != waiter->left_ns ||
        __sync_val_compare_and_swap(&waiter->since_ns, since_ns, until_ns) != since_ns)
        return;
    identify(&swept.time.pid, &swept.time.tid, task);
    bpf_seq_write(out, &swept.time, sizeof swept.time);
}

/* The member is an int in some kernels and a byte in others. */
static __always_inline int is_on_cpu(struct task_struct *task)
{
    __u8 low_byte = 0;
    bpf_core_read(&low_byte, sizeof low_byte, &task->on_cpu);
    return low_byte;
}

/* It runs in the reader's own thread. */
SEC("iter/task")
int sweep(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    if (!reader_namespace)
        learn_reader_namespace();
    struct waiter *waiter = track_task(task, task->group_leader);
    if (!waiter || is_on_cpu(task))
        return 0;
    if (config.pass == PASS_SNAPSHOT)
        snapshot_wait(context->meta->seq, waiter, task);
    else
        commit_wait(context->meta->seq, waiter, task);
    return 0;
}
