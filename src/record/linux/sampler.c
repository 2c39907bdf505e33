#include "record/linux/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

bool sampler_init(struct sampler *sampler, const struct linux_options *options, struct error *err)
{
    if (!event_plan_init(&sampler->plan, options, err) ||
        !rings_init(&sampler->rings, &sampler->plan, options->method, err))
        return false;
    event_plan_set_method(&sampler->plan, sampler->rings.method, sampler->rings.sample_bytes);
    sampler->thinning = 1;
    sampler->sample_layout = perf_layout_of(&sampler->plan.samples);
    sampler->task_layout = perf_layout_of(&sampler->plan.tasks);
    return true;
}

static void close_events_from(struct sampler *sampler, size_t first)
{
    int code = errno;
    while (sampler->events.count > first)
        close(sampler->events.items[--sampler->events.count].fd);
    errno = code;
}

void sampler_fini(struct sampler *sampler)
{
    close_events_from(sampler, 0);
    vector_fini(&sampler->events);
    if (sampler->watches_cpus)
        fd_close(&sampler->cgroup_fd);
    rings_fini(&sampler->rings);
}

static bool attach_program(const struct sampler *sampler, int fd)
{
    if (sampler->tick_program_fd)
        return ioctl(fd, PERF_EVENT_IOC_SET_BPF, *sampler->tick_program_fd) == 0;
    return !sampler->rings.copier || stack_copier_attach(sampler->rings.copier, fd);
}

static bool is_bound_to_cpus(enum watch_kind kind)
{
    return kind == WATCH_CGROUP || kind == WATCH_EVERYTHING;
}

static bool add_event(struct sampler *sampler, const struct cpu_rings *cpu, enum event_role role,
                      enum watch_kind kind, int subject)
{
    bool takes_samples = role == FOR_SAMPLES;
    struct perf_event_attr attr = takes_samples ? sampler->plan.samples : sampler->plan.tasks;
    attr.inherit = !is_bound_to_cpus(kind);
    attr.enable_on_exec = kind == WATCH_FROM_EXEC;
    AUTO_FD fd = event_open(&attr, kind == WATCH_EVERYTHING ? -1 : subject, cpu->cpu,
                            kind == WATCH_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
    const struct ring *ring = takes_samples ? &cpu->samples : &cpu->tasks;
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
        (takes_samples && !attach_program(sampler, fd)) ||
        !vector_push(&sampler->events,
                     (struct open_event){fd, cpu->cpu, role, kind == WATCH_LATE_THREAD}))
        return false;
    fd_take(&fd);
    return true;
}

/* Both events, or neither. */
static bool watch_on_cpu(struct sampler *sampler, const struct cpu_rings *cpu, enum watch_kind kind,
                         int subject)
{
    size_t first = sampler->events.count;
    if (add_event(sampler, cpu, FOR_TASKS, kind, subject) &&
        add_event(sampler, cpu, FOR_SAMPLES, kind, subject))
        return true;
    close_events_from(sampler, first);
    return false;
}

static bool note_bound_subject(struct sampler *sampler, enum watch_kind kind, int subject)
{
    sampler->cgroup_fd = kind == WATCH_CGROUP ? fcntl(subject, F_DUPFD_CLOEXEC, 0) : -1;
    return sampler->watches_cpus = kind != WATCH_CGROUP || sampler->cgroup_fd >= 0;
}

bool sampler_watch(struct sampler *sampler, enum watch_kind kind, int subject)
{
    size_t first = sampler->events.count;
    bool ok = true;
    for (size_t i = 0; ok && i < sampler->rings.cpus.count; i++) {
        const struct cpu_rings *cpu = &sampler->rings.cpus.items[i];
        ok = (cpu->was_offline && is_bound_to_cpus(kind)) ||
             watch_on_cpu(sampler, cpu, kind, subject);
    }
    if (!ok || (is_bound_to_cpus(kind) && !note_bound_subject(sampler, kind, subject))) {
        close_events_from(sampler, first);
        return false;
    }
    sampler->may_repeat |= kind == WATCH_LATE_THREAD;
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

static void add_counts(struct sampler_counts *counts, const struct open_event *event)
{
    struct reading reading = read_event(event->fd);
    *(event->role == FOR_TASKS ? &counts->lost_task_records : &counts->lost_samples) +=
        reading.lost;
    if (event->role == FOR_SAMPLES && !event->may_repeat)
        counts->events += reading.events;
}

struct sampler_counts sampler_read_counts(const struct sampler *sampler)
{
    struct sampler_counts counts = sampler->retired;
    for (size_t i = 0; i < sampler->events.count; i++)
        add_counts(&counts, &sampler->events.items[i]);
    /* The owners write the BPF program's pieces. */
    for (size_t i = 0; i < sampler->rings.cpus.count; i++)
        counts.lost_samples += read_event(sampler->rings.cpus.items[i].samples.fd).lost;
    if (sampler->was_paused)
        counts.events = 0;
    return counts;
}

/* Events that follow a thread outlive the CPU's absence. */
static void retire_events(struct sampler *sampler, int cpu)
{
    size_t kept = 0;
    for (size_t i = 0; i < sampler->events.count; i++) {
        struct open_event event = sampler->events.items[i];
        if (event.cpu == cpu && (sampler->watches_cpus || event.role == FOR_PIECES)) {
            add_counts(&sampler->retired, &event);
            close(event.fd);
        } else {
            sampler->events.items[kept++] = event;
        }
    }
    sampler->events.count = kept;
}

static bool replace_writer(struct sampler *sampler, struct cpu_rings *cpu)
{
    AUTO_FD fd = rings_replace_writer(&sampler->rings, cpu, &sampler->plan);
    if (fd < 0 || !vector_push(&sampler->events, (struct open_event){fd, cpu->cpu, FOR_PIECES}))
        return false;
    fd_take(&fd);
    return true;
}

bool sampler_revive_cpu(struct sampler *sampler, struct cpu_rings *cpu)
{
    retire_events(sampler, cpu->cpu);
    if (sampler->rings.copier && !replace_writer(sampler, cpu))
        return false;
    if (!sampler->watches_cpus)
        return true;
    size_t first = sampler->events.count;
    enum watch_kind kind = sampler->cgroup_fd >= 0 ? WATCH_CGROUP : WATCH_EVERYTHING;
    if (!watch_on_cpu(sampler, cpu, kind, sampler->cgroup_fd))
        return false;
    for (size_t i = first; i < sampler->events.count; i++)
        ioctl(sampler->events.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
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
    control(sampler, FOR_TASKS, PERF_EVENT_IOC_ENABLE);
    control(sampler, FOR_SAMPLES, PERF_EVENT_IOC_ENABLE);
}

void sampler_disable(const struct sampler *sampler)
{
    control(sampler, FOR_SAMPLES, PERF_EVENT_IOC_DISABLE);
    control(sampler, FOR_TASKS, PERF_EVENT_IOC_DISABLE);
}

void sampler_pause_clock(struct sampler *sampler)
{
    sampler->was_paused = true;
    control(sampler, FOR_SAMPLES, PERF_EVENT_IOC_DISABLE);
}

void sampler_resume_clock(const struct sampler *sampler)
{
    control(sampler, FOR_SAMPLES, PERF_EVENT_IOC_ENABLE);
}
