#include "record/linux/events/evsel.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/syscall.h>

#include "os/clock.h"
#include "os/procfs.h"
#include "record/linux/events/event_parse.h"
#include "record/linux/events/pmu.h"
#include "unwind/registers.h"

/* The sample_id fields, which are in the same places in the records of every event. */
#define SAMPLE_ID (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* What their default seccomp profiles ask for. Some of Podman's need both capabilities. */
#define CONTAINER_ADVICE \
    "run Docker with --cap-add PERFMON, or Podman with --cap-add PERFMON,SYS_ADMIN"

enum {
    LONGEST_CALLCHAIN = 8000, /* that fits in a record */
    RATE_GUESS_HZ = 10000,
    SHORTEST_CLOCK_PERIOD_NS = 10000, /* the kernel stretches a shorter one without saying so */
    FORMAT_LOST = 1 << 4,             /* newer than the system's header may be */
};

const char *const STACK_METHOD_NAMES[] = {"auto", "bpf", "perf", "fp", NULL};

int event_open(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags)
{
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

bool is_refusal(int code)
{
    return code == EACCES || code == EPERM;
}

static bool fail_forbidden(const char *what, struct error *err)
{
    long paranoia = kernel_setting("perf_event_paranoid", 2);
    if (paranoia > 2)
        return fail(err,
                    "cannot sample %s: kernel.perf_event_paranoid is %ld; use sudo or the "
                    "capability SYS_ADMIN, or allow it with `sudo sysctl "
                    "kernel.perf_event_paranoid=2`",
                    what, paranoia);
    return fail(err,
                "cannot sample %s: perf events are forbidden here, though "
                "kernel.perf_event_paranoid is %ld; " CONTAINER_ADVICE,
                what, paranoia);
}

/* A kernel has this setting exactly if it has perf events. */
static bool fail_not_implemented(const char *what, struct error *err)
{
    if (access("/proc/sys/kernel/perf_event_paranoid", F_OK) == 0)
        return fail(
            err,
            "cannot sample %s: a seccomp filter hides this kernel's perf events; " CONTAINER_ADVICE,
            what);
    return fail(err, "cannot sample %s: this kernel has no perf events; use one that has", what);
}

bool evsel_fail_open(const struct evsel *evsel, const char *what, struct error *err)
{
    if (is_refusal(errno))
        return fail(err, "cannot sample %s: permission denied; use sudo", what);
    if (errno == ENOSYS)
        return fail_not_implemented(what, err);
    if (evsel->attr.type != PERF_TYPE_SOFTWARE &&
        (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV || errno == EINVAL))
        return fail(err,
                    "cannot sample %s: this processor or virtual machine has no such counter; "
                    "use " DEFAULT_EVENT,
                    evsel->name);
    return fail_errno(err, "cannot sample %s", what);
}

static bool can_open(const struct perf_event_attr *attr, int pid, int cpu)
{
    int fd = event_open(attr, pid, cpu, 0);
    return fd >= 0 && close(fd) == 0;
}

struct perf_event_attr evsel_placeholder(const struct evsel *evsel)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = evsel->attr.read_format,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* Each request that an older kernel or a lack of privilege may refuse is tried on its own. */
static bool probe_kernel(struct evsel *evsel, struct error *err)
{
    struct perf_event_attr plain = evsel_placeholder(evsel);
    if (!can_open(&plain, 0, -1))
        return is_refusal(errno) ? fail_forbidden(evsel->name, err)
                                 : evsel_fail_open(evsel, evsel->name, err);
    struct perf_event_attr losses = plain, build_ids = plain, kernel = plain;
    plain.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    losses.read_format = plain.read_format | FORMAT_LOST;
    build_ids.build_id = 1;
    kernel.exclude_kernel = 0;

    evsel->attr = can_open(&losses, 0, -1) ? losses : plain;
    evsel->has_build_ids = can_open(&build_ids, 0, -1);
    evsel->attr.exclude_kernel = !can_open(&kernel, 0, -1);
    evsel->may_watch_cpus = can_open(&plain, -1, MAX(sched_getcpu(), 0));
    return true;
}

static bool set_period(struct evsel *evsel, const struct event_request *request, struct error *err)
{
    struct perf_event_attr *attr = &evsel->attr;
    bool is_clock = event_is_clock(attr);
    uint64_t most_hz = (uint64_t)kernel_setting("perf_event_max_sample_rate", 100000);
    evsel->rate_hz = request->rate_hz ? request->rate_hz : MIN(DEFAULT_RATE_HZ, most_hz);
    if (request->period)
        evsel->rate_hz = is_clock ? NS_PER_SECOND / request->period : MIN(RATE_GUESS_HZ, most_hz);
    if (is_clock && evsel->rate_hz > NS_PER_SECOND / SHORTEST_CLOCK_PERIOD_NS)
        return fail_usage(err,
                          "%" PRIu64 " Hz is more than the kernel's timer gives; use at most %d",
                          evsel->rate_hz, (int)(NS_PER_SECOND / SHORTEST_CLOCK_PERIOD_NS));
    if (evsel->rate_hz > most_hz)
        return fail(err,
                    "%" PRIu64 " Hz is above kernel.perf_event_max_sample_rate, which is %" PRIu64
                    "; use a lower rate, or raise that setting",
                    evsel->rate_hz, most_hz);
    /* Near the limit, a shortened period would be throttled. */
    evsel->is_dithered = is_clock && !request->period && evsel->rate_hz < most_hz * 9 / 10;
    if (request->period || is_clock) {
        attr->sample_period = request->period ? request->period : NS_PER_SECOND / evsel->rate_hz;
    } else {
        attr->freq = 1;
        attr->sample_freq = evsel->rate_hz;
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    }
    return true;
}

/* Copies what is counted, and in which modes. */
static void copy_event(struct perf_event_attr *to, const struct perf_event_attr *from)
{
    to->type = from->type;
    to->config = from->config;
    to->config1 = from->config1;
    to->config2 = from->config2;
    to->exclude_user = from->exclude_user;
    to->exclude_kernel = from->exclude_kernel;
    to->exclude_hv = from->exclude_hv;
    to->exclude_guest = from->exclude_guest;
    to->exclude_host = from->exclude_host;
}

struct perf_event_attr evsel_counter(const struct evsel *evsel)
{
    struct perf_event_attr attr = evsel_placeholder(evsel);
    copy_event(&attr, &evsel->attr);
    return attr;
}

struct perf_event_attr evsel_side_band(const struct evsel *evsel, bool counts)
{
    struct perf_event_attr attr = counts ? evsel_counter(evsel) : evsel_placeholder(evsel);
    attr.sample_type = SAMPLE_ID;
    attr.sample_id_all = attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
    attr.build_id = evsel->has_build_ids;
    return attr;
}

static void take_named(struct evsel *evsel, const struct perf_event_attr *named)
{
    struct perf_event_attr *attr = &evsel->attr;
    evsel->is_narrowed = named->exclude_user || named->exclude_kernel;
    bool kernel_is_denied = attr->exclude_kernel;
    copy_event(attr, named);
    attr->exclude_kernel |= kernel_is_denied;
    /* Not every counter can leave a mode out. */
    attr->exclude_hv |= attr->type == PERF_TYPE_SOFTWARE || attr->exclude_kernel;
    attr->exclude_idle = named->exclude_idle;
    attr->pinned = named->pinned;
    attr->precise_ip = named->precise_ip;
}

static bool opens_on_own_thread(const struct perf_event_attr *attr)
{
    return can_open(attr, 0, -1);
}

bool evsel_negotiate(struct perf_event_attr *attr,
                     bool (*opens)(const struct perf_event_attr *attr))
{
    enum { BEST_PRECISION = 3 };
    if (attr->type == PERF_TYPE_SOFTWARE)
        return opens(attr);
    const struct perf_event_attr asked = *attr;
    for (int precision = asked.precise_ip ? asked.precise_ip : BEST_PRECISION;
         precision >= (int)asked.precise_ip; precision--) {
        attr->precise_ip = (unsigned)precision;
        for (int tries = 0; tries < (asked.exclude_guest || asked.exclude_host ? 1 : 2); tries++) {
            attr->exclude_guest = asked.exclude_guest || (!asked.exclude_host && !tries);
            if (opens(attr))
                return true;
        }
    }
    return false;
}

bool evsel_is_counted(const struct evsel *evsel)
{
    return evsel->attr.freq && evsel->attr.type == PERF_TYPE_SOFTWARE;
}

bool evsel_init(struct evsel *evsel, const struct event_request *request, struct error *err)
{
    *evsel = (struct evsel){.name = request->name ? request->name : DEFAULT_EVENT, .scale = 1};
    struct perf_event_attr named = {0}, *attr = &evsel->attr;
    if (!event_from_name(&named, evsel->name, PMU_FOLDER, err) || !probe_kernel(evsel, err))
        return false;
    if (attr->exclude_kernel && (event_is_in_kernel(&named) || named.exclude_user))
        return fail(err,
                    "cannot sample %s: they happen in the kernel, which is closed to this "
                    "user; use sudo",
                    evsel->name);
    take_named(evsel, &named);
    attr->sample_type = SAMPLE_ID | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
    attr->sample_id_all = 1;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    attr->exclude_idle |= event_is_clock(attr);
    return set_period(evsel, request, err) &&
           (evsel_negotiate(attr, opens_on_own_thread) || evsel_fail_open(evsel, evsel->name, err));
}

void evsel_configure(struct evsel *evsel, enum stack_method method, size_t copy_bytes,
                     bool is_filtered)
{
    struct perf_event_attr *attr = &evsel->attr;
    if (method == METHOD_FP) {
        attr->sample_max_stack =
            MIN(kernel_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH), LONGEST_CALLCHAIN);
    } else {
        attr->exclude_callchain_user = method != METHOD_PERF; /* see unwind/chain.h */
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = unwind_perf_mask(arch_of_host());
        attr->sample_stack_user = method == METHOD_PERF ? copy_bytes : 0;
    }
    if (is_filtered && attr->freq)
        attr->sample_type |= PERF_SAMPLE_RAW; /* the trigger's period */
    evsel->layout = perf_layout_of(attr);
}

/* Its THROTTLE records have the same sample_id as the samples' own event, less the task. */
struct perf_event_attr evsel_trigger(const struct evsel *evsel)
{
    struct perf_event_attr attr = evsel->attr;
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    attr.sample_regs_user = attr.sample_stack_user = attr.sample_max_stack = 0;
    if (evsel_is_counted(evsel)) {
        attr.freq = 0;
        attr.sample_period = 1;
    }
    return attr;
}

struct perf_event_attr evsel_sample_writer(const struct evsel *evsel)
{
    struct perf_event_attr attr = evsel->attr;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_BPF_OUTPUT;
    attr.config1 = attr.config2 = attr.precise_ip = attr.pinned = attr.exclude_guest =
        attr.exclude_host = 0;
    attr.freq = attr.disabled = attr.exclude_idle = attr.exclude_user = 0;
    attr.sample_period = 1;
    return attr;
}
