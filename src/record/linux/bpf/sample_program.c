#include "record/linux/bpf/sample_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/numbers.h"
#include "record/linux/bpf/loader.h"
#include "record/linux/bpf/protocol.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define RULE_TABLE_BYTES (sizeof(struct rule_bucket) << RULE_BUCKET_BITS)

/* Copying this much takes about 2% of a core. No stack that fits perf's method is downsampled. */
#define AFFORDABLE_BYTES_A_SECOND (128 * MIB)
#define LEAST_AFFORDABLE_BYTES (64 * KIB)

static const _Alignas(8) uint8_t OBJECT[] = {
#include "sample_program.inc"
};

static const struct bpf_image IMAGE = {"cairn", OBJECT, sizeof OBJECT, "Linux 5.17"};

struct sample_program {
    struct sample_settings settings;
    struct bpf_object *object;
    struct rule_bucket *rules;    /* mapped */
    struct bpf_link *on_new_task; /* if it filters */
};

static bool has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective & UINT32_C(1) << capability % 32;
}

bool sample_program_is_possible(struct error *err)
{
    if (!has_capability(CAP_SYS_ADMIN) &&
        !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON))) {
        error_set(err, ERROR_FAILURE, "BPF needs root, or CAP_BPF and CAP_PERFMON");
        if (err)
            err->system_code = EPERM;
        return false;
    }
    if (access(KERNEL_TYPES, R_OK) != 0)
        return fail(err, "BPF needs the kernel's types, and there is no " KERNEL_TYPES);
    return true;
}

static int map_fd(const struct sample_program *program, const char *name)
{
    return bpf_object__find_map_fd_by_name(program->object, name);
}

static bool load_with_settings(const struct sample_program *program, struct bpf_object *object)
{
    struct bpf_map *constants = bpf_object__find_map_by_name(object, ".rodata");
    return constants &&
           bpf_map__set_initial_value(constants, &program->settings, sizeof program->settings) ==
               0 &&
           bpf_object__load(object) == 0;
}

bool sample_program_load_beside(const struct sample_program *program, struct bpf_object *object)
{
    static const char *const SHARED[] = {
        "rings",          "buffers",       "copy_sizes", "published_rules", "marks",
        "sample_writers", "lost_captures", "go_slots",   "python_plans",    "python_caches"};
    for (size_t i = 0; i < COUNT_OF(SHARED); i++)
        if (bpf_map__reuse_fd(bpf_object__find_map_by_name(object, SHARED[i]),
                              map_fd(program, SHARED[i])) != 0)
            return false;
    return load_with_settings(program, object);
}

static bool load(struct bpf_object *object, void *context)
{
    struct sample_program *program = context;
    bool filters = program->settings.filters;
    struct bpf_program *on_new_task = bpf_object__find_program_by_name(object, "on_new_task");
    bpf_program__set_autoload(on_new_task, filters);
    bpf_program__set_autoload(bpf_object__find_program_by_name(object, "mark_threads"), filters);
    uint32_t cpu_count = (uint32_t)libbpf_num_possible_cpus();
    return bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "buffers"), cpu_count) ==
               0 &&
           bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "sample_writers"),
                                    writer_slot(cpu_count, 0)) == 0 &&
           load_with_settings(program, object) &&
           (!filters || (program->on_new_task = bpf_program__attach(on_new_task)));
}

struct sample_program *sample_program_load(uint64_t most_bytes, const struct sample_pace *pace,
                                           bool filters, struct error *err)
{
    AUTO(sample_program) *program = calloc(1, sizeof *program);
    if (!program)
        return as_null(fail_memory(err));
    program->settings = (struct sample_settings){
        (uint64_t)getpagesize(),
        most_bytes,
        filters,
        MAX(AFFORDABLE_BYTES_A_SECOND / MAX(pace->total_hz, 1), LEAST_AFFORDABLE_BYTES),
        MAX(NS_PER_SECOND / pace->counted_hz, 1),
        pace->fixed_stride,
        filters ? pace->counted_evsels : 0};
    program->object = bpf_load(&IMAGE, load, program, err);
    if (!program->object)
        return NULL;
    void *rules = mmap(NULL, RULE_TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                       map_fd(program, "published_rules"), 0);
    if (rules == MAP_FAILED)
        return as_null(fail_errno(err, "cannot share unwind rules with BPF"));
    program->rules = rules;
    return TAKE(program);
}

void sample_program_free(struct sample_program *program)
{
    if (!program)
        return;
    if (program->rules)
        munmap(program->rules, RULE_TABLE_BYTES);
    bpf_link__destroy(program->on_new_task);
    bpf_object__close(program->object);
    free(program);
}

bool sample_program_set_ring(const struct sample_program *program, int cpu, int event_fd)
{
    return bpf_map_update_elem(map_fd(program, "rings"), &cpu, &event_fd, BPF_ANY) == 0;
}

bool sample_program_set_writer(const struct sample_program *program, int cpu, unsigned evsel,
                               int event_fd)
{
    uint32_t slot = writer_slot((uint32_t)cpu, evsel);
    return bpf_map_update_elem(map_fd(program, "sample_writers"), &slot, &event_fd, BPF_ANY) == 0;
}

int sample_program_fd(const struct sample_program *program)
{
    return bpf_program__fd(bpf_object__find_program_by_name(program->object, "on_sample"));
}

int sample_program_link(int program_fd, int event_fd, uint64_t cookie)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
    int fd = bpf_link_create(program_fd, event_fd, BPF_PERF_EVENT, &options);
    return MAX(fd, -1);
}

uint64_t sample_program_lost_captures(const struct sample_program *program, uint32_t evsel)
{
    uint64_t lost = 0;
    bpf_map_lookup_elem(map_fd(program, "lost_captures"), &evsel, &lost);
    return lost;
}

bool sample_program_mark(const struct sample_program *program, int pidfd)
{
    return bpf_map_update_elem(map_fd(program, "marks"), &pidfd, &(uint32_t){0}, BPF_ANY) == 0;
}

bool sample_program_mark_threads(const struct sample_program *program)
{
    struct bpf_link *iterator =
        bpf_program__attach(bpf_object__find_program_by_name(program->object, "mark_threads"));
    SCOPED(buffer) nothing = {0};
    bool marked = iterator && bpf_iterate(iterator, &nothing);
    bpf_link__destroy(iterator);
    return marked;
}

bool sample_program_set_plan(const struct sample_program *program, int32_t pid,
                             struct runtime_data plan)
{
    const struct bpf_map *plans = bpf_object__find_map_by_name(program->object, "python_plans");
    AUTO_FD pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    return program->settings.most_bytes && pidfd >= 0 &&
           bpf_map__update_elem(plans, &pidfd, sizeof pidfd, plan.bytes, plan.size, BPF_ANY) == 0;
}

struct rule_bucket *sample_program_rules(const struct sample_program *program)
{
    return program->rules;
}

void sample_program_learn_copy_size(const struct sample_program *program, uint32_t thread,
                                    uint64_t size, bool is_first)
{
    bpf_map_update_elem(map_fd(program, "copy_sizes"), &thread, &size,
                        is_first ? BPF_NOEXIST : BPF_ANY);
}
