#include "record/linux/events/evlist.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

bool sampler_init(struct sampler *sampler, const struct linux_options *options, struct error *err)
{
    struct event_plan *plan = &sampler->plan;
    struct rings *rings = &sampler->rings;
    bool has_processes = options->child || options->pid_count;
    if (!event_plan_init(plan, options, err) ||
        !rings_init(rings, plan, options->method, has_processes && !options->follows_threads, err))
        return false;
    event_plan_set_method(plan, rings->method, rings->sample_bytes);
    if (rings->filters)
        event_plan_set_filtered(plan);
    sampler->scope = !has_processes   ? SAMPLE_CPUS
                     : rings->filters ? SAMPLE_FILTERED
                                      : SAMPLE_THREADS;
    sampler->cgroup_fd = -1;
    sampler->duty_divisor = 1;
    sampler->sample_layout = perf_layout_of(&plan->samples);
    sampler->task_layout = perf_layout_of(&plan->tasks);
    return true;
}

/* Is false. */
static bool close_events_from(struct sampler *sampler, size_t first)
{
    int code = errno;
    while (sampler->events.count > first)
        close(sampler->events.items[--sampler->events.count].fd);
    errno = code;
    return false;
}

void sampler_fini(struct sampler *sampler)
{
    close_events_from(sampler, 0);
    vector_fini(&sampler->events);
    if (sampler->scope == SAMPLE_CPUS)
        fd_close(&sampler->cgroup_fd);
    rings_fini(&sampler->rings);
}

static bool attach_program(const struct sampler *sampler, int fd)
{
    if (sampler->tick_program_fd)
        return ioctl(fd, PERF_EVENT_IOC_SET_BPF, *sampler->tick_program_fd) == 0;
    return !sampler->rings.program || sample_program_attach(sampler->rings.program, fd);
}

/* Takes `event.fd`, which may be -1. */
static bool keep_event(struct sampler *sampler, struct open_event event)
{
    AUTO_FD fd = event.fd;
    return fd >= 0 && vector_push(&sampler->events, event) && fd_take(&fd) >= 0;
}

/* Opens `event` on a thread, or for a `tid` of -1 on the sampler's cgroup or the whole CPU. */
static bool add_event(struct sampler *sampler, const struct cpu_rings *cpu,
                      struct perf_event_attr attr, pid_t tid, struct open_event event)
{
    bool is_on_cgroup = tid < 0 && sampler->cgroup_fd >= 0;
    attr.inherit = event.follows_thread = tid >= 0;
    attr.enable_on_exec = event.awaits_exec;
    event.cpu = cpu->cpu;
    event.fd = event_open(&attr, is_on_cgroup ? sampler->cgroup_fd : tid, cpu->cpu,
                          is_on_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    const struct ring *ring = event.role == FOR_TASKS ? &cpu->tasks : &cpu->samples;
    if (!keep_event(sampler, event) || ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
        return false;
    if (event.role == FOR_OUTPUT)
        return sample_program_set_writer(sampler->rings.program, cpu->cpu, event.fd);
    return event.role == FOR_TASKS || attach_program(sampler, event.fd);
}

bool sampler_watch_thread(struct sampler *sampler, enum watch_kind kind, pid_t tid)
{
    const struct open_event tasks = {.role = FOR_TASKS,
                                     .awaits_exec = kind == WATCH_FROM_EXEC,
                                     .may_repeat = kind == WATCH_LATE_THREAD};
    struct open_event samples = tasks;
    samples.role = FOR_SAMPLES;
    size_t first = sampler->events.count;
    for (size_t i = 0; i < sampler->rings.cpus.count; i++) {
        const struct cpu_rings *cpu = &sampler->rings.cpus.items[i];
        if (!add_event(sampler, cpu, sampler->plan.tasks, tid, tasks) ||
            (sampler->scope == SAMPLE_THREADS &&
             !add_event(sampler, cpu, sampler->plan.samples, tid, samples)))
            return close_events_from(sampler, first);
    }
    sampler->may_repeat |= tasks.may_repeat;
    return true;
}

static bool watch_cpu(struct sampler *sampler, const struct cpu_rings *cpu)
{
    const struct event_plan *plan = &sampler->plan;
    const struct open_event tasks = {.role = FOR_TASKS}, samples = {.role = FOR_SAMPLES},
                            output = {.role = FOR_OUTPUT};
    if (sampler->scope == SAMPLE_FILTERED)
        return add_event(sampler, cpu, event_plan_sample_writer(plan), -1, output) &&
               add_event(sampler, cpu, event_plan_trigger(plan), -1, samples);
    return add_event(sampler, cpu, plan->tasks, -1, tasks) &&
           add_event(sampler, cpu, plan->samples, -1, samples);
}

bool sampler_watch_cpus(struct sampler *sampler, int cgroup_fd)
{
    if (cgroup_fd >= 0 && (sampler->cgroup_fd = fcntl(cgroup_fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return false;
    size_t first = sampler->events.count;
    for (size_t i = 0; i < sampler->rings.cpus.count; i++) {
        const struct cpu_rings *cpu = &sampler->rings.cpus.items[i];
        if (!cpu->was_offline && !watch_cpu(sampler, cpu))
            return close_events_from(sampler, first);
    }
    return true;
}

struct reading {
    uint64_t events, lost;
};

static struct reading read_event(int fd)
{
    struct reading reading = {0};
    return read(fd, &reading, sizeof reading) > 0 ? reading : (struct reading){0};
}

static void add_counts(struct sampler_counts *counts, const struct sampler *sampler,
                       const struct open_event *event)
{
    struct reading reading = read_event(event->fd);
    *(event->role == FOR_TASKS ? &counts->lost_task_records : &counts->lost_samples) +=
        reading.lost;
    if (event->role == (sampler->plan.tasks_count ? FOR_TASKS : FOR_SAMPLES) && !event->may_repeat)
        counts->events += reading.events;
}

struct sampler_counts sampler_read_counts(const struct sampler *sampler)
{
    struct sampler_counts counts = sampler->retired;
    for (size_t i = 0; i < sampler->events.count; i++)
        add_counts(&counts, sampler, &sampler->events.items[i]);
    /* The owners write the BPF program's pieces. */
    for (size_t i = 0; i < sampler->rings.cpus.count; i++)
        counts.lost_samples += read_event(sampler->rings.cpus.items[i].samples.fd).lost;
    return counts;
}

bool open_event_has_ended(const struct open_event *event)
{
    return poll(&(struct pollfd){.fd = event->fd}, 1, 0) > 0;
}

/* Closes the events that ended with a CPU, or for a `cpu` of -1 with their threads. */
static void retire_events(struct sampler *sampler, int cpu)
{
    size_t kept = 0;
    for (size_t i = 0; i < sampler->events.count; i++) {
        struct open_event event = sampler->events.items[i];
        if (event.follows_thread ? cpu < 0 && open_event_has_ended(&event) : event.cpu == cpu) {
            add_counts(&sampler->retired, sampler, &event);
            close(event.fd);
        } else {
            sampler->events.items[kept++] = event;
        }
    }
    sampler->events.count = kept;
}

static void enable_from(const struct sampler *sampler, size_t first)
{
    for (size_t i = first; i < sampler->events.count; i++)
        ioctl(sampler->events.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

bool sampler_watch_again(struct sampler *sampler, pid_t tid)
{
    retire_events(sampler, -1);
    size_t first = sampler->events.count;
    bool is_watched = sampler_watch_thread(sampler, WATCH_THREAD, tid);
    enable_from(sampler, first);
    return is_watched;
}

static bool replace_piece_writer(struct sampler *sampler, struct cpu_rings *cpu)
{
    int fd = rings_replace_writer(&sampler->rings, cpu, &sampler->plan);
    return keep_event(sampler, (struct open_event){fd, cpu->cpu, FOR_OUTPUT});
}

bool sampler_revive_cpu(struct sampler *sampler, struct cpu_rings *cpu)
{
    retire_events(sampler, cpu->cpu);
    if (sampler->rings.method == METHOD_BPF && !replace_piece_writer(sampler, cpu))
        return false;
    size_t first = sampler->events.count;
    if (sampler->scope != SAMPLE_THREADS && !watch_cpu(sampler, cpu))
        return close_events_from(sampler, first);
    enable_from(sampler, first);
    return true;
}

static void control(const struct sampler *sampler, enum event_role role, unsigned long request)
{
    for (size_t i = 0; i < sampler->events.count; i++)
        if (sampler->events.items[i].role == role)
            ioctl(sampler->events.items[i].fd, request, 0);
}

void sampler_enable(const struct sampler *sampler)
{
    for (enum event_role role = FOR_TASKS; role <= FOR_SAMPLES; role++)
        for (size_t i = 0; i < sampler->events.count; i++)
            if (sampler->events.items[i].role == role && !sampler->events.items[i].awaits_exec)
                ioctl(sampler->events.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

void sampler_disable(const struct sampler *sampler)
{
    control(sampler, FOR_SAMPLES, PERF_EVENT_IOC_DISABLE);
    control(sampler, FOR_TASKS, PERF_EVENT_IOC_DISABLE);
}

void sampler_pause_clock(const struct sampler *sampler)
{
    control(sampler, FOR_SAMPLES, PERF_EVENT_IOC_DISABLE);
}

void sampler_resume_clock(const struct sampler *sampler)
{
    control(sampler, FOR_SAMPLES, PERF_EVENT_IOC_ENABLE);
}
