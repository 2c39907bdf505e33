#include "record/linux/offcpu/bpf_source.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/numbers.h"
#include "record/linux/bpf/loader.h"

static const _Alignas(8) uint8_t OBJECT[] = {
#include "offcpu.inc"
};

static const struct bpf_image IMAGE = {"cairn_waits", OBJECT, sizeof OBJECT,
                                       "kprobes or Linux 6.16"};

/* In the order of attaching, after the arrival: nothing may begin whose end is not seen. */
static const char *const HOOKS[] = {"after_timer",
                                    "after_interrupt",
                                    "after_soft_interrupt",
                                    "on_timer",
                                    "on_interrupt",
                                    "on_soft_interrupt",
                                    "on_wakeup",
                                    "on_waking",
                                    "on_switch",
                                    "on_new_thread",
                                    "sweep"};

enum { LINK_ARRIVAL, LINK_SWEEP = COUNT_OF(HOOKS), LINK_COUNT };

struct offcpu_bpf {
    const struct sample_program *beside;
    struct bpf_object *object;
    struct bpf_link *links[LINK_COUNT];
    int config_fd, waiters_fd, starts_fd, tick_fd; /* the object's */
    int cpu_count;                                 /* of a map's values for each CPU */
};

static struct bpf_program *program(const struct offcpu_bpf *tracer, const char *name)
{
    return bpf_object__find_program_by_name(tracer->object, name);
}

/* Compilers rename the function when they drop one of its parameters. */
static struct bpf_link *probe_arrival(const struct bpf_program *handler)
{
    struct bpf_link *link = bpf_program__attach_kprobe(handler, false, "finish_task_switch.isra.0");
    return link ? link : bpf_program__attach_kprobe(handler, false, "finish_task_switch");
}

static bool attach(struct offcpu_bpf *tracer, const struct bpf_program *arrival, bool by_probe)
{
    tracer->links[LINK_ARRIVAL] = by_probe ? probe_arrival(arrival) : bpf_program__attach(arrival);
    for (size_t i = 1; i < LINK_COUNT && tracer->links[i - 1]; i++)
        tracer->links[i] = bpf_program__attach(program(tracer, HOOKS[i - 1]));
    return tracer->links[LINK_COUNT - 1];
}

static bool load(struct bpf_object *object, void *context)
{
    struct offcpu_bpf *tracer = context;
    tracer->object = object;
    bool by_probe = libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) <= 0;
    struct bpf_program *traced = program(tracer, "on_arrival");
    struct bpf_program *probed = program(tracer, "on_probed_arrival");
    bpf_program__set_autoload(by_probe ? traced : probed, false);
    if (!sample_program_load_beside(tracer->beside, tracer->object))
        return false;
    tracer->config_fd = bpf_object__find_map_fd_by_name(tracer->object, ".data.config");
    tracer->waiters_fd = bpf_object__find_map_fd_by_name(tracer->object, "waiters");
    tracer->starts_fd = bpf_object__find_map_fd_by_name(tracer->object, "clock_starts");
    tracer->cpu_count = libbpf_num_possible_cpus();
    tracer->tick_fd = bpf_program__fd(program(tracer, "on_tick"));
    return tracer->cpu_count > 0 && attach(tracer, by_probe ? probed : traced, by_probe);
}

struct offcpu_bpf *offcpu_bpf_load(const struct sample_program *beside, struct error *err)
{
    AUTO(offcpu_bpf) *tracer = calloc(1, sizeof *tracer);
    if (!tracer)
        return as_null(fail_memory(err));
    tracer->beside = beside;
    tracer->object = bpf_load(&IMAGE, load, tracer, err);
    return tracer->object ? TAKE(tracer) : NULL;
}

void offcpu_bpf_free(struct offcpu_bpf *tracer)
{
    if (!tracer)
        return;
    for (size_t i = LINK_COUNT; i; i--)
        bpf_link__destroy(tracer->links[i - 1]);
    bpf_object__close(tracer->object);
    free(tracer);
}

const int *offcpu_bpf_tick_program(const struct offcpu_bpf *tracer)
{
    return &tracer->tick_fd;
}

void offcpu_bpf_count_clock_starts(const struct offcpu_bpf *tracer, struct cpu_counts *counts)
{
    if (!vector_resize(&counts->by_cpu, (size_t)tracer->cpu_count) ||
        bpf_map_lookup_elem(tracer->starts_fd, &(uint32_t){0}, counts->by_cpu.items) != 0)
        counts->by_cpu.count = 0;
}

bool offcpu_bpf_mark(const struct offcpu_bpf *tracer, int pidfd)
{
    return bpf_map_update_elem(tracer->waiters_fd, &pidfd, &(struct waiter){0}, BPF_ANY) == 0;
}

bool offcpu_bpf_pass(const struct offcpu_bpf *tracer, const struct offcpu_config *config,
                     struct buffer *out)
{
    return bpf_map_update_elem(tracer->config_fd, &(uint32_t){0}, config, BPF_ANY) == 0 &&
           bpf_iterate(tracer->links[LINK_SWEEP], out);
}
