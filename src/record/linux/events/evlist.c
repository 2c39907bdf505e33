#include "record/linux/events/evlist.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "record/linux/events/event_parse.h"

bool evlist_init(struct evlist *evlist, const struct linux_options *options, struct error *err)
{
    struct evsel *evsel = &evlist->evsel;
    struct ring_set *rings = &evlist->rings;
    bool has_processes = options->workload || options->pid_count;
    if (!evsel_init(evsel, options, err) ||
        !ring_set_init(rings, evsel, options->method, has_processes && !options->follows_threads,
                       err))
        return false;
    evsel_set_method(evsel, rings->method, rings->sample_bytes);
    if (rings->filters)
        evsel_set_filtered(evsel);
    evlist->scope = !has_processes   ? SAMPLE_CPUS
                    : rings->filters ? SAMPLE_FILTERED
                                     : SAMPLE_THREADS;
    /* A thread's count at its end is a record for each CPU, and those must not fill a ring. */
    evsel->side_band.inherit_stat = evlist->scope == SAMPLE_THREADS &&
                                    event_is_clock(&evsel->samples) && rings->cpus.count <= 16;
    evlist->cgroup_fd = -1;
    evlist->duty_divisor = 1;
    evlist->sample_layout = perf_layout_of(&evsel->samples);
    evlist->side_band_layout = perf_layout_of(&evsel->side_band);
    return true;
}

/* Is false. */
static bool close_events_from(struct evlist *evlist, size_t first)
{
    int code = errno;
    while (evlist->events.count > first)
        close(evlist->events.items[--evlist->events.count].fd);
    errno = code;
    return false;
}

void evlist_fini(struct evlist *evlist)
{
    close_events_from(evlist, 0);
    vector_fini(&evlist->events);
    if (evlist->scope == SAMPLE_CPUS)
        fd_close(&evlist->cgroup_fd);
    ring_set_fini(&evlist->rings);
}

static bool attach_program(const struct evlist *evlist, int fd)
{
    if (evlist->tick_program_fd)
        return ioctl(fd, PERF_EVENT_IOC_SET_BPF, *evlist->tick_program_fd) == 0;
    return !evlist->rings.program || sample_program_attach(evlist->rings.program, fd);
}

/* Takes `event.fd`, which may be -1. */
static bool keep_event(struct evlist *evlist, struct open_event event)
{
    AUTO_FD fd = event.fd;
    return fd >= 0 && vector_push(&evlist->events, event) && fd_take(&fd) >= 0;
}

/* Opens `event` on a thread, or for a `tid` of -1 on the sampler's cgroup or the whole CPU. */
static bool add_event(struct evlist *evlist, const struct cpu_rings *cpu,
                      struct perf_event_attr attr, pid_t tid, struct open_event event)
{
    bool is_on_cgroup = tid < 0 && evlist->cgroup_fd >= 0;
    attr.inherit = event.follows_thread = tid >= 0;
    attr.enable_on_exec = event.awaits_exec;
    event.cpu = cpu->cpu;
    event.fd = event_open(&attr, is_on_cgroup ? evlist->cgroup_fd : tid, cpu->cpu,
                          is_on_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    const struct ring *ring = event.role == FOR_SIDE_BAND ? &cpu->side_band : &cpu->samples;
    if (!keep_event(evlist, event) || ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
        return false;
    if (event.role == FOR_OUTPUT)
        return sample_program_set_writer(evlist->rings.program, cpu->cpu, event.fd);
    return event.role == FOR_SIDE_BAND || attach_program(evlist, event.fd);
}

bool evlist_watch_thread(struct evlist *evlist, enum watch_kind kind, pid_t tid)
{
    const struct open_event side_band = {.role = FOR_SIDE_BAND,
                                         .awaits_exec = kind == WATCH_FROM_EXEC,
                                         .may_repeat = kind == WATCH_LATE_THREAD};
    struct open_event samples = side_band;
    samples.role = FOR_SAMPLES;
    size_t first = evlist->events.count;
    for (size_t i = 0; i < evlist->rings.cpus.count; i++) {
        const struct cpu_rings *cpu = &evlist->rings.cpus.items[i];
        if (!add_event(evlist, cpu, evlist->evsel.side_band, tid, side_band) ||
            (evlist->scope == SAMPLE_THREADS &&
             !add_event(evlist, cpu, evlist->evsel.samples, tid, samples)))
            return close_events_from(evlist, first);
    }
    evlist->may_repeat |= side_band.may_repeat;
    return true;
}

static bool watch_cpu(struct evlist *evlist, const struct cpu_rings *cpu)
{
    const struct evsel *evsel = &evlist->evsel;
    const struct open_event side_band = {.role = FOR_SIDE_BAND}, samples = {.role = FOR_SAMPLES},
                            output = {.role = FOR_OUTPUT};
    if (evlist->scope == SAMPLE_FILTERED)
        return add_event(evlist, cpu, evsel_sample_writer(evsel), -1, output) &&
               add_event(evlist, cpu, evsel_trigger(evsel), -1, samples);
    return add_event(evlist, cpu, evsel->side_band, -1, side_band) &&
           add_event(evlist, cpu, evsel->samples, -1, samples);
}

bool evlist_watch_cpus(struct evlist *evlist, int cgroup_fd)
{
    if (cgroup_fd >= 0 && (evlist->cgroup_fd = fcntl(cgroup_fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return false;
    size_t first = evlist->events.count;
    for (size_t i = 0; i < evlist->rings.cpus.count; i++) {
        const struct cpu_rings *cpu = &evlist->rings.cpus.items[i];
        if (!cpu->was_offline && !watch_cpu(evlist, cpu))
            return close_events_from(evlist, first);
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

static void add_counts(struct evlist_counts *counts, const struct evlist *evlist,
                       const struct open_event *event)
{
    struct reading reading = read_event(event->fd);
    *(event->role == FOR_SIDE_BAND ? &counts->lost_task_records : &counts->lost_samples) +=
        reading.lost;
    if (event->role == (evlist->evsel.side_band_counts ? FOR_SIDE_BAND : FOR_SAMPLES) &&
        !event->may_repeat)
        counts->events += reading.events;
}

struct evlist_counts evlist_read_counts(const struct evlist *evlist)
{
    struct evlist_counts counts = evlist->retired;
    for (size_t i = 0; i < evlist->events.count; i++)
        add_counts(&counts, evlist, &evlist->events.items[i]);
    /* The owners write the BPF program's pieces. */
    for (size_t i = 0; i < evlist->rings.cpus.count; i++)
        counts.lost_samples += read_event(evlist->rings.cpus.items[i].samples.fd).lost;
    return counts;
}

bool open_event_has_ended(const struct open_event *event)
{
    return poll(&(struct pollfd){.fd = event->fd}, 1, 0) > 0;
}

/* Closes the events that ended with a CPU, or for a `cpu` of -1 with their threads. */
static void retire_events(struct evlist *evlist, int cpu)
{
    size_t kept = 0;
    for (size_t i = 0; i < evlist->events.count; i++) {
        struct open_event event = evlist->events.items[i];
        if (event.follows_thread ? cpu < 0 && open_event_has_ended(&event) : event.cpu == cpu) {
            add_counts(&evlist->retired, evlist, &event);
            close(event.fd);
        } else {
            evlist->events.items[kept++] = event;
        }
    }
    evlist->events.count = kept;
}

static void enable_from(const struct evlist *evlist, size_t first)
{
    for (size_t i = first; i < evlist->events.count; i++)
        ioctl(evlist->events.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

bool evlist_watch_again(struct evlist *evlist, pid_t tid)
{
    retire_events(evlist, -1);
    size_t first = evlist->events.count;
    bool is_watched = evlist_watch_thread(evlist, WATCH_THREAD, tid);
    enable_from(evlist, first);
    return is_watched;
}

static bool replace_piece_writer(struct evlist *evlist, struct cpu_rings *cpu)
{
    int fd = ring_set_replace_writer(&evlist->rings, cpu, &evlist->evsel);
    return keep_event(evlist, (struct open_event){fd, cpu->cpu, FOR_OUTPUT});
}

bool evlist_revive_cpu(struct evlist *evlist, struct cpu_rings *cpu)
{
    retire_events(evlist, cpu->cpu);
    if (evlist->rings.method == METHOD_BPF && !replace_piece_writer(evlist, cpu))
        return false;
    size_t first = evlist->events.count;
    if (evlist->scope != SAMPLE_THREADS && !watch_cpu(evlist, cpu))
        return close_events_from(evlist, first);
    enable_from(evlist, first);
    return true;
}

static void control(const struct evlist *evlist, enum event_role role, unsigned long request)
{
    for (size_t i = 0; i < evlist->events.count; i++)
        if (evlist->events.items[i].role == role)
            ioctl(evlist->events.items[i].fd, request, 0);
}

void evlist_enable(const struct evlist *evlist)
{
    for (enum event_role role = FOR_SIDE_BAND; role <= FOR_SAMPLES; role++)
        for (size_t i = 0; i < evlist->events.count; i++)
            if (evlist->events.items[i].role == role && !evlist->events.items[i].awaits_exec)
                ioctl(evlist->events.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

void evlist_disable(const struct evlist *evlist)
{
    control(evlist, FOR_SAMPLES, PERF_EVENT_IOC_DISABLE);
    control(evlist, FOR_SIDE_BAND, PERF_EVENT_IOC_DISABLE);
}

void evlist_pause_clock(const struct evlist *evlist)
{
    control(evlist, FOR_SAMPLES, PERF_EVENT_IOC_DISABLE);
}

void evlist_resume_clock(const struct evlist *evlist)
{
    control(evlist, FOR_SAMPLES, PERF_EVENT_IOC_ENABLE);
}
