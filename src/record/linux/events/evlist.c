#include "record/linux/events/evlist.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/quantity.h"
#include "base/text.h"
#include "record/linux/bpf/protocol.h"
#include "record/linux/events/event_parse.h"

enum { MOST_CPUS = 8192 /* that Linux can be built for */, DESCRIPTORS_FOR_BINARIES = 200 };

_Static_assert((int)MOST_EVENTS <= (int)MOST_EVSELS, "the BPF program can tell them all apart");

static bool fail_given_twice(const char *name, struct error *err)
{
    return fail_usage(err, "the event %s is given twice; give it once", name);
}

static bool check_wall_event(const char *name, struct error *err)
{
    struct perf_event_attr attr = {0};
    if (!event_is_probe(name) && !event_from_name(&attr, name, PMU_FOLDER, err))
        return false;
    return (event_is_clock(&attr) && !attr.exclude_user && !attr.exclude_kernel) ||
           fail_usage(
               err, "waiting time cannot be added to %s; name cpu-clock first, or leave out --wall",
               name);
}

static bool check_requests(const struct linux_options *options, struct error *err)
{
    const struct event_request *events = options->events;
    if (options->wall && events->name && !check_wall_event(events->name, err))
        return false;
    for (size_t i = 1; i < MOST_EVENTS && events[i].name; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (events[earlier].name && text_equal(events[earlier].name, events[i].name))
                return fail_given_twice(events[i].name, err);
    return true;
}

static bool add_evsel(struct evlist *evlist, const struct event_request *request, struct error *err)
{
    struct evsel *evsel = &evlist->evsels[evlist->evsel_count++];
    if (!evsel_init(evsel, request, err))
        return false;
    for (const struct evsel *other = evlist->evsels; other < evsel; other++)
        if (memcmp(&other->attr, &evsel->attr, sizeof evsel->attr) == 0)
            return fail_given_twice(evsel->name, err);
    if (evsel->attr.type != PERF_TYPE_SOFTWARE && !evlist->core_pmus.types.count)
        core_pmus_init(&evlist->core_pmus, PMU_FOLDER);
    return true;
}

static bool add_requested(struct evlist *evlist, const struct linux_options *options,
                          struct sample_pace *pace, struct error *err)
{
    const struct event_request *events = options->events;
    *pace = (struct sample_pace){.counted_hz = events->rate_hz ? events->rate_hz : DEFAULT_RATE_HZ,
                                 events->period};
    for (size_t i = 0; i < MOST_EVENTS && (!i || events[i].name); i++) {

        if (events[i].name && event_is_probe(events[i].name)) {
            pace->total_hz += pace->counted_hz;
            continue;
        }
        const struct evsel *evsel = &evlist->evsels[evlist->evsel_count];
        if (!add_evsel(evlist, &events[i], err))
            return false;
        pace->total_hz += evsel->rate_hz;
        pace->counted_hz = evsel_is_counted(evsel) ? evsel->rate_hz : pace->counted_hz;
        pace->counted_evsels |= (uint64_t)evsel_is_counted(evsel) << (evsel - evlist->evsels);
    }
    pace->fixed_stride = pace->counted_evsels ? 0 : pace->fixed_stride;
    return evlist->evsel_count ||
           add_evsel(evlist, &(struct event_request){NO_SAMPLED_EVENT, .period = 1}, err);
}

static bool is_software(const struct evsel *evsel)
{
    return evsel->attr.type == PERF_TYPE_SOFTWARE;
}

/* Whether a second event may count it. One of hardware would take a counter from any other. */
static bool may_count_first(const struct evlist *evlist)
{
    for (size_t i = 1; !is_software(evlist->evsels) && i < evlist->evsel_count; i++)
        if (!is_software(&evlist->evsels[i]))
            return false;
    return true;
}

bool evlist_init(struct evlist *evlist, const struct linux_options *options, struct error *err)
{
    const struct evsel *first = evlist->evsels;
    struct ring_set *rings = &evlist->rings;
    bool has_processes = options->workload || options->pid_count;
    struct sample_pace pace;
    if (!check_requests(options, err) || !add_requested(evlist, options, &pace, err) ||
        !ring_set_init(rings, first, pace, options->method,
                       has_processes && !options->follows_threads, err))
        return false;
    for (size_t i = 0; i < evlist->evsel_count; i++)
        evsel_configure(&evlist->evsels[i], rings->method, rings->sizes.copy, rings->filters);
    evlist->scope = !has_processes   ? SAMPLE_CPUS
                    : rings->filters ? SAMPLE_FILTERED
                                     : SAMPLE_THREADS;
    if (first->is_dithered && evlist->scope == SAMPLE_THREADS) /* its layout keeps the weight */
        evlist->evsels->attr.sample_period -= first->attr.sample_period / DITHER_SPEEDUP;
    evlist->cgroup_fd = -1;
    evlist->duty_divisor = 1;
    evlist->side_band_counts = (rings->filters && may_count_first(evlist)) ||
                               event_is_clock(&first->attr); /* which may pause */
    evlist->side_band = evsel_side_band(first, evlist->side_band_counts);
    evlist->side_band_layout = perf_layout_of(&evlist->side_band);
    return true;
}

static void close_event(struct open_event *event)
{
    fd_close(&event->link_fd);
    fd_close(&event->fd);
}

/* Returns false. */
static bool close_events_from(struct evlist *evlist, size_t first)
{
    int code = errno;
    while (evlist->events.count > first)
        close_event(&evlist->events.items[--evlist->events.count]);
    errno = code;
    return false;
}

void evlist_fini(struct evlist *evlist)
{
    close_events_from(evlist, 0);
    vector_fini(&evlist->events);
    map_fini(&evlist->evsels_by_id);
    core_pmus_fini(&evlist->core_pmus);
    if (evlist->scope == SAMPLE_CPUS)
        fd_close(&evlist->cgroup_fd);
    ring_set_fini(&evlist->rings);
}

/* The program's cookie is the evsel, and 0 needs no link. An inherited event keeps no cookie. */
static bool attach_program(const struct evlist *evlist, struct open_event *event)
{
    if (!evlist->rings.program)
        return true;
    int program_fd = evlist->tick_program_fd ? *evlist->tick_program_fd
                                             : sample_program_fd(evlist->rings.program);
    if (!event->evsel || event->follows_thread)
        return ioctl(event->fd, PERF_EVENT_IOC_SET_BPF, program_fd) == 0;
    event->link_fd = sample_program_link(program_fd, event->fd, event->evsel);
    return event->link_fd >= 0;
}

static bool remember_id(struct evlist *evlist, const struct open_event *event)
{
    if (!event->evsel)
        return true;
    uint64_t id;
    struct map_entry *entry =
        ioctl(event->fd, PERF_EVENT_IOC_ID, &id) == 0 ? map_put(&evlist->evsels_by_id, id) : NULL;
    if (entry)
        entry->number = event->evsel;
    return entry;
}

uint8_t evlist_evsel_of(const struct evlist *evlist, struct perf_record record)
{
    if (!evlist->evsels_by_id.count)
        return 0;
    const struct map_entry *entry =
        map_find(&evlist->evsels_by_id, perf_record_id(&evlist->evsels->layout, record));
    return entry ? (uint8_t)entry->number : 0;
}

/* Takes `event.fd`, which may be -1. */
static bool keep_event(struct evlist *evlist, struct open_event event)
{
    AUTO_FD fd = event.fd;
    event.link_fd = -1;
    return fd >= 0 && vector_push(&evlist->events, event) && fd_take(&fd) >= 0;
}

static struct perf_event_attr attr_for(const struct evlist *evlist, const struct open_event *event)
{
    const struct evsel *evsel = &evlist->evsels[event->evsel];
    switch (event->role) {
    case FOR_SIDE_BAND:
        return evlist->side_band;
    case FOR_COUNT:
        return evsel_counter(evsel);
    case FOR_OUTPUT:
        return evsel_sample_writer(evsel);
    default:
        return evlist->scope == SAMPLE_FILTERED ? evsel_trigger(evsel) : evsel->attr;
    }
}

static bool connect_event(struct evlist *evlist, const struct cpu_rings *cpu,
                          struct open_event *event)
{
    const struct ring *ring = event->role == FOR_SIDE_BAND ? &cpu->side_band : &cpu->samples;
    if (ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 || !remember_id(evlist, event))
        return false;
    if (event->role == FOR_OUTPUT)
        return sample_program_set_writer(evlist->rings.program, cpu->cpu, event->evsel, event->fd);
    return event->role == FOR_SIDE_BAND || attach_program(evlist, event);
}

/* Opens `event` on a thread, or for a `tid` of -1 on the cgroup or the whole CPU. One that writes
 * no records needs no `cpu`. */
static bool add_event(struct evlist *evlist, const struct cpu_rings *cpu, pid_t tid,
                      struct open_event event)
{
    bool is_on_cgroup = tid < 0 && evlist->cgroup_fd >= 0;
    struct perf_event_attr attr = attr_for(evlist, &event);
    bool names_pmu = strchr(evlist->evsels[event.evsel].name, '/');
    if (cpu && !core_pmus_adapt(&evlist->core_pmus, &attr, names_pmu, cpu->cpu))
        return true;
    attr.inherit = event.follows_thread = tid >= 0;
    attr.enable_on_exec = event.awaits_exec;
    event.cpu = cpu ? cpu->cpu : -1;
    event.fd = event_open(&attr, is_on_cgroup ? evlist->cgroup_fd : tid, event.cpu,
                          is_on_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    return keep_event(evlist, event) &&
           (!cpu || connect_event(evlist, cpu, &evlist->events.items[evlist->events.count - 1]));
}

/* An event of that role for each evsel from `like.evsel` on. */
static bool add_evsels(struct evlist *evlist, const struct cpu_rings *cpu, pid_t tid,
                       enum event_role role, struct open_event like)
{
    for (like.role = role; like.evsel < evlist->evsel_count; like.evsel++)
        if ((role != FOR_COUNT || is_software(&evlist->evsels[like.evsel])) &&
            !add_event(evlist, cpu, tid, like))
            return false;
    return true;
}

void evlist_expect(struct evlist *evlist, size_t thread_count, size_t process_count)
{
    size_t cpus = evlist->rings.cpus.count, others = evlist->evsel_count - 1;
    bool filters = evlist->scope == SAMPLE_FILTERED;
    size_t for_a_thread = filters ? cpus + others : cpus * (1 + evlist->evsel_count);
    size_t for_a_cpu = filters ? 3 * others : 0; /* a trigger, its link and a writer */
    evlist->thread_count = thread_count;
    evlist->wanted_descriptors = ring_set_least_descriptors(&evlist->rings) + cpus * for_a_cpu +
                                 thread_count * for_a_thread + process_count;
    evlist->lacks_descriptors = evlist->wanted_descriptors > descriptor_limit();
}

void evlist_put_descriptor_hint(const struct evlist *evlist, struct buffer *text)
{
    size_t threads = evlist->thread_count, cpus = evlist->rings.cpus.count;
    buffer_printf(text,
                  "watching %s thread%s on %zu CPU%s takes more than %zu descriptors; raise "
                  "`ulimit -n` to %zu",
                  quantity_count((int64_t)threads).text, threads == 1 ? "" : "s", cpus,
                  cpus == 1 ? "" : "s", descriptor_limit(),
                  evlist->wanted_descriptors + DESCRIPTORS_FOR_BINARIES);
}

bool evlist_watch_thread(struct evlist *evlist, enum watch_kind kind, pid_t tid)
{
    struct open_event event = {.role = FOR_SIDE_BAND,
                               .awaits_exec = kind == WATCH_FROM_EXEC,
                               .may_repeat = kind == WATCH_LATE_THREAD};
    cpu_set_t affinity[MOST_CPUS / CPU_SETSIZE];
    bool is_bound =
        evlist->lacks_descriptors && sched_getaffinity(tid, sizeof affinity, affinity) == 0;
    size_t first = evlist->events.count;
    for (size_t i = 0; i < evlist->rings.cpus.count; i++) {
        const struct cpu_rings *cpu = &evlist->rings.cpus.items[i];
        if (is_bound && !CPU_ISSET_S((size_t)cpu->cpu, sizeof affinity, affinity))
            evlist->has_skipped_cpus = true;
        else if (!add_event(evlist, cpu, tid, event) ||
                 (evlist->scope == SAMPLE_THREADS &&
                  !add_evsels(evlist, cpu, tid, FOR_SAMPLES, event)))
            return close_events_from(evlist, first);
    }
    event.evsel = 1; /* the side-band events count the first */
    if (evlist->scope == SAMPLE_FILTERED && !add_evsels(evlist, NULL, tid, FOR_COUNT, event))
        return close_events_from(evlist, first);
    evlist->may_repeat |= event.may_repeat;
    return true;
}

static bool watch_cpu(struct evlist *evlist, const struct cpu_rings *cpu)
{
    const struct open_event event = {.role = FOR_SIDE_BAND};
    return (evlist->scope == SAMPLE_FILTERED ? add_evsels(evlist, cpu, -1, FOR_OUTPUT, event)
                                             : add_event(evlist, cpu, -1, event)) &&
           add_evsels(evlist, cpu, -1, FOR_SAMPLES, event);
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
    uint64_t events;
    struct counter_times times;
    uint64_t lost;
};

static struct reading read_event(int fd)
{
    struct reading reading = {0};
    return read(fd, &reading, sizeof reading) > 0 ? reading : (struct reading){0};
}

static bool gives_total(const struct evlist *evlist, const struct open_event *event)
{
    if (!event->evsel && evlist->side_band_counts)
        return event->role == FOR_SIDE_BAND;
    return event->role == (evlist->scope == SAMPLE_FILTERED ? FOR_COUNT : FOR_SAMPLES);
}

static void add_counts(struct evlist_counts *counts, const struct evlist *evlist,
                       const struct open_event *event)
{
    struct reading reading = read_event(event->fd);
    if (gives_total(evlist, event) && !event->may_repeat)
        counts->evsels[event->evsel].events += reading.events;
    if (event->role == FOR_SAMPLES) {
        counts->evsels[event->evsel].times.enabled_ns += reading.times.enabled_ns;
        counts->evsels[event->evsel].times.running_ns += reading.times.running_ns;
    }
    if (event->role == FOR_SIDE_BAND) {
        counts->lost_side_band += reading.lost;
    } else {
        counts->lost_samples += reading.lost;
        counts->evsels[event->evsel].lost_samples += event->role == FOR_CAPTURES ? 0 : reading.lost;
    }
}

static double scale_of(const struct evlist *evlist, const struct evlist_counts *counts,
                       size_t evsel)
{
    size_t sharers = evlist->scope == SAMPLE_THREADS ? evlist->rings.cpus.count : 1;
    return is_software(&evlist->evsels[evsel])
               ? 1
               : multiplexing_scale(counts->evsels[evsel].times, sharers);
}

struct evlist_counts evlist_read_counts(const struct evlist *evlist)
{
    struct evlist_counts counts = evlist->retired;
    for (size_t i = 0; i < evlist->events.count; i++)
        add_counts(&counts, evlist, &evlist->events.items[i]);
    /* The owners write the BPF program's captures. */
    for (size_t i = 0; i < evlist->rings.cpus.count; i++)
        counts.lost_samples += read_event(evlist->rings.cpus.items[i].samples.fd).lost;
    bool has_cookies = evlist->rings.program && evlist->scope != SAMPLE_THREADS;
    for (uint32_t i = 0; has_cookies && i < evlist->evsel_count; i++)
        counts.evsels[i].lost_samples += sample_program_lost_captures(evlist->rings.program, i);
    for (size_t i = 0; i < evlist->evsel_count; i++)
        if (!is_software(&evlist->evsels[i]))
            counts.evsels[i].events =
                (uint64_t)((double)counts.evsels[i].events * scale_of(evlist, &counts, i));
    return counts;
}

bool evlist_weighs_by_count(const struct evlist *evlist, size_t evsel)
{
    return evlist->scope != SAMPLE_FILTERED && evsel_is_counted(&evlist->evsels[evsel]);
}

void evlist_update_scales(struct evlist *evlist)
{
    bool is_needed = false;
    for (size_t i = 0; i < evlist->evsel_count; i++)
        is_needed |= !is_software(&evlist->evsels[i]) || evlist_weighs_by_count(evlist, i);
    if (!is_needed)
        return;
    const struct evlist_counts counts = evlist_read_counts(evlist);
    for (size_t i = 0; i < evlist->evsel_count; i++) {
        evlist->evsels[i].scale = scale_of(evlist, &counts, i);
        evlist->evsels[i].counted = counts.evsels[i].events;
    }
}

struct evlist_counts evlist_counts_since(struct evlist_counts now,
                                         const struct evlist_counts *earlier)
{
    for (size_t i = 0; i < MOST_EVENTS; i++) {
        now.evsels[i].events -= MIN(earlier->evsels[i].events, now.evsels[i].events);
        now.evsels[i].lost_samples -= earlier->evsels[i].lost_samples;
    }
    now.lost_samples -= earlier->lost_samples;
    now.lost_side_band -= earlier->lost_side_band;
    return now;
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
            close_event(&event);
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

static bool replace_capture_writer(struct evlist *evlist, struct cpu_rings *cpu)
{
    int fd = ring_set_replace_writer(&evlist->rings, cpu, evlist->evsels);
    return keep_event(evlist, (struct open_event){fd, cpu->cpu, FOR_CAPTURES});
}

bool evlist_revive_cpu(struct evlist *evlist, struct cpu_rings *cpu)
{
    retire_events(evlist, cpu->cpu);
    if (evlist->rings.method == METHOD_BPF && !replace_capture_writer(evlist, cpu))
        return false;
    size_t first = evlist->events.count;
    if (evlist->scope != SAMPLE_THREADS && !watch_cpu(evlist, cpu))
        return close_events_from(evlist, first);
    enable_from(evlist, first);
    return true;
}

void evlist_enable(const struct evlist *evlist)
{
    for (enum event_role role = FOR_SIDE_BAND; role <= FOR_SAMPLES; role++)
        for (size_t i = 0; i < evlist->events.count; i++)
            if (evlist->events.items[i].role == role && !evlist->events.items[i].awaits_exec)
                ioctl(evlist->events.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* For the events of a role, of the first so many evsels. */
static void control(const struct evlist *evlist, enum event_role role, size_t evsel_count,
                    unsigned long request, const void *argument)
{
    for (size_t i = 0; i < evlist->events.count; i++)
        if (evlist->events.items[i].role == role && evlist->events.items[i].evsel < evsel_count)
            ioctl(evlist->events.items[i].fd, request, argument);
}

void evlist_disable(const struct evlist *evlist)
{
    control(evlist, FOR_SAMPLES, MOST_EVENTS, PERF_EVENT_IOC_DISABLE, NULL);
    control(evlist, FOR_COUNT, MOST_EVENTS, PERF_EVENT_IOC_DISABLE, NULL);
    control(evlist, FOR_SIDE_BAND, MOST_EVENTS, PERF_EVENT_IOC_DISABLE, NULL);
}

void evlist_pause_clock(const struct evlist *evlist)
{
    control(evlist, FOR_SAMPLES, 1, PERF_EVENT_IOC_DISABLE, NULL);
}

void evlist_resume_clock(const struct evlist *evlist)
{
    control(evlist, FOR_SAMPLES, 1, PERF_EVENT_IOC_ENABLE, NULL);
}

void evlist_set_clock_period(const struct evlist *evlist, uint64_t period_ns)
{
    control(evlist, FOR_SAMPLES, 1, PERF_EVENT_IOC_PERIOD, &period_ns);
}
