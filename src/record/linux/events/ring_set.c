#include "record/linux/events/ring_set.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "os/procfs.h"

#define LATEST_WAKEUP MIB

static struct perf_event_attr capture_writer(const struct evsel *evsel)
{
    struct perf_event_attr attr = evsel_placeholder(evsel);
    attr.config = PERF_COUNT_SW_BPF_OUTPUT;
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_RAW;
    attr.sample_period = 1;
    attr.disabled = 0;
    return attr;
}

/* A ring's owner is no event of the target, which may exit while others still write. */
static bool open_cpu(struct cpu_rings *cpu, const struct ring_set *rings, const struct evsel *evsel)
{
    struct perf_event_attr side_band = evsel_placeholder(evsel);
    side_band.watermark = 1;
    side_band.wakeup_watermark = 1; /* a short process's files must be opened while it lives */
    bool for_bpf = rings->method == METHOD_BPF && !cpu->was_offline;
    struct perf_event_attr samples = for_bpf ? capture_writer(evsel) : side_band;
    samples.watermark = 1;
    samples.wakeup_watermark = MIN(rings->sizes.samples / 8, LATEST_WAKEUP);
    return ring_init(&cpu->samples, &samples, for_bpf ? -1 : 0, cpu->cpu, rings->sizes.samples) &&
           ring_init(&cpu->side_band, &side_band, 0, cpu->cpu, rings->sizes.side_band);
}

static void close_all(struct ring_set *rings)
{
    for (size_t i = 0; i < rings->cpus.count; i++) {
        ring_fini(&rings->cpus.items[i].samples);
        ring_fini(&rings->cpus.items[i].side_band);
    }
}

static bool open_all(struct ring_set *rings, const struct evsel *evsel)
{
    close_all(rings);
    for (size_t i = 0; i < rings->cpus.count; i++)
        if (!open_cpu(&rings->cpus.items[i], rings, evsel))
            return false;
    return true;
}

/* They come last. False if there are none. */
static bool give_up_offline_cpus(struct ring_set *rings)
{
    size_t count = rings->cpus.count;
    while (rings->cpus.items[count - 1].was_offline)
        count--;
    if (count == rings->cpus.count)
        return false;
    close_all(rings);
    rings->cpus.count = count;
    return true;
}

/* What perf_mmap() lets a user without CAP_IPC_LOCK have, if no other process holds any of it. */
static size_t lockable_bytes(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur > SIZE_MAX / 2)
        return SIZE_MAX;
    long per_cpu_kib = kernel_setting("perf_event_mlock_kb", 516);
    return limit.rlim_cur + (size_t)(per_cpu_kib * sysconf(_SC_NPROCESSORS_ONLN)) * KIB;
}

/* What may be locked depends on what the user's other processes hold, so only trying tells. */
static bool open_largest(struct ring_set *rings, const struct evsel *evsel,
                         enum stack_method method, struct error *err)
{
    struct ring_demand demand = {method, rings->pace.total_hz, .page_bytes = (size_t)getpagesize(),
                                 .lockable_bytes = SIZE_MAX};
    rings->method = method;
    for (rings->shrunk = false;;) {
        demand.cpu_count = rings->cpus.count;
        rings->sizes = ring_sizes_choose(demand);
        if (!rings->sizes.locked)
            return fail(err, "cannot lock any memory for samples; raise `ulimit -l`, or end this "
                             "user's other recordings");
        if (open_all(rings, evsel))
            return true;
        if (give_up_offline_cpus(rings))
            continue;
        if (errno != EPERM && errno != ENOMEM)
            return fail_errno(err, "cannot make the buffers for samples");
        size_t allowed = errno == EPERM ? lockable_bytes() : SIZE_MAX;
        demand.lockable_bytes = MIN(rings->sizes.locked - 1, allowed);
        rings->shrunk = true;
    }
}

static bool open_with_bpf(struct ring_set *rings, const struct evsel *evsel, bool filters,
                          struct error *err)
{
    if (!sample_program_is_possible(err) || !open_largest(rings, evsel, METHOD_BPF, err))
        return false;
    AUTO(sample_program) *program =
        sample_program_load(rings->sizes.copy, &rings->pace, filters, err);
    for (size_t i = 0; program && i < rings->cpus.count; i++) {
        const struct cpu_rings *cpu = &rings->cpus.items[i];
        if (!cpu->was_offline && !sample_program_set_ring(program, cpu->cpu, cpu->samples.fd))
            return fail_errno(err, "the BPF program cannot write on CPU %d", cpu->cpu);
    }
    rings->program = TAKE(program);
    return rings->program;
}

/* A ring's owner follows this thread, so it can be opened on a CPU that is offline. */
static bool add_offline_cpus(struct ring_set *rings)
{
    SCOPED(id_list) present = {0};
    id_list_read_file(&present, AT_FDCWD, "/sys/devices/system/cpu/present");
    size_t online_count = rings->cpus.count;
    for (size_t i = 0, online = 0; i < present.ids.count; i++) {
        int cpu = present.ids.items[i];
        if (online < online_count && rings->cpus.items[online].cpu == cpu)
            online++;
        else if (!vector_push(&rings->cpus, (struct cpu_rings){cpu, .was_offline = true}))
            return false;
    }
    return true;
}

static bool list_cpus(struct ring_set *rings, struct error *err)
{
    SCOPED(id_list) online = {0};
    bool listed = id_list_read_file(&online, AT_FDCWD, "/sys/devices/system/cpu/online");
    size_t count = listed ? online.ids.count : (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    if (!vector_resize(&rings->cpus, count))
        return fail_memory(err);
    for (size_t i = 0; i < count; i++)
        rings->cpus.items[i].cpu = listed ? online.ids.items[i] : (int)i;
    return !listed || add_offline_cpus(rings) || fail_memory(err);
}

size_t descriptor_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? MIN(limit.rlim_cur, SIZE_MAX) : SIZE_MAX;
}

size_t ring_set_least_descriptors(const struct ring_set *rings)
{
    enum { FOR_A_CPU = 6, FOR_ALL_ELSE = 45 };
    return FOR_A_CPU * rings->cpus.count + FOR_ALL_ELSE;
}

bool ring_set_leave_spare_descriptors(const struct ring_set *rings, struct error *err)
{
    return descriptor_limit() >= ring_set_least_descriptors(rings) ||
           fail(err, "the few descriptors are needed for binaries; raise `ulimit -n`");
}

static bool open_for_method(struct ring_set *rings, const struct evsel *evsel,
                            enum stack_method method, bool filters, struct error *err)
{
    if (method == METHOD_PERF || method == METHOD_FP) {
        if (filters && ring_set_leave_spare_descriptors(rings, &rings->no_filter) &&
            sample_program_is_possible(&rings->no_filter))
            rings->program = sample_program_load(0, &rings->pace, true, &rings->no_filter);
        return open_largest(rings, evsel, method, err);
    }
    if ((method == METHOD_BPF || ring_set_leave_spare_descriptors(rings, &rings->no_bpf)) &&
        open_with_bpf(rings, evsel, filters, &rings->no_bpf))
        return true;
    if (method == METHOD_BPF)
        return fail(err, "cannot use the method bpf: %s; try the method perf",
                    rings->no_bpf.message);
    if (filters)
        rings->no_filter = rings->no_bpf;
    return open_largest(rings, evsel, METHOD_PERF, err);
}

bool ring_set_init(struct ring_set *rings, const struct evsel *evsel, struct sample_pace pace,
                   enum stack_method method, bool wants_filter, struct error *err)
{
    rings->pace = pace;
    if (!list_cpus(rings, err) || !open_for_method(rings, evsel, method, wants_filter, err))
        return false;
    rings->filters = wants_filter && rings->program;
    return true;
}

int ring_set_replace_writer(const struct ring_set *rings, struct cpu_rings *cpu,
                            const struct evsel *evsel)
{
    struct perf_event_attr attr = capture_writer(evsel);
    AUTO_FD fd = event_open(&attr, -1, cpu->cpu, 0);
    bool replaced = fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->samples.fd) == 0 &&
                    ioctl(fd, PERF_EVENT_IOC_ID, &cpu->samples.owner_id) == 0 &&
                    sample_program_set_ring(rings->program, cpu->cpu, fd);
    return replaced ? fd_take(&fd) : -1;
}

void ring_set_fini(struct ring_set *rings)
{
    sample_program_free(TAKE(rings->program));
    close_all(rings);
    vector_fini(&rings->cpus);
}
