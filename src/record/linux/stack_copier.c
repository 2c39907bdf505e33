#include "record/linux/stack_copier.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/numbers.h"
#include "record/linux/stack_piece.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
enum { REACH_GROWTH = 4 };

static const _Alignas(8) uint8_t OBJECT[] = {
#include "stack_copy.inc"
};

struct stack_copier {
    struct stack_copy_settings settings;
    struct bpf_object *object;
    int program_fd, rings_fd, reaches_fd; /* the object's */
};

static bool has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective & UINT32_C(1) << capability % 32;
}

bool stack_copier_is_possible(struct error *err)
{
    if (!has_capability(CAP_SYS_ADMIN) &&
        !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON))) {
        error_set(err, ERROR_FAILURE, "BPF needs root, or CAP_BPF and CAP_PERFMON");
        err->system_code = EPERM;
        return false;
    }
    if (access(KERNEL_TYPES, R_OK) != 0)
        return fail(err, "BPF needs the kernel's types, and there is no " KERNEL_TYPES);
    return true;
}

static bool load_object(const struct stack_copier *copier, struct bpf_object *object)
{
    struct bpf_map *constants = bpf_object__find_map_by_name(object, ".rodata");
    return constants &&
           bpf_map__set_initial_value(constants, &copier->settings, sizeof copier->settings) == 0 &&
           bpf_object__load(object) == 0;
}

bool stack_copier_load_beside(const struct stack_copier *copier, struct bpf_object *object)
{
    static const char *const SHARED[] = {"rings", "buffers", "reaches"};
    for (size_t i = 0; i < COUNT_OF(SHARED); i++)
        if (bpf_map__reuse_fd(bpf_object__find_map_by_name(object, SHARED[i]),
                              bpf_object__find_map_fd_by_name(copier->object, SHARED[i])) != 0)
            return false;
    return load_object(copier, object);
}

bool bpf_load_quietly(bool (*load)(void *context), void *context, const char *refusal,
                      struct error *err)
{
    libbpf_print_fn_t printer = libbpf_set_print(NULL);
    bool loaded = load(context);
    int code = errno;
    libbpf_set_print(printer);
    if (loaded)
        return true;
    errno = code;
    if (is_resource_error(code))
        return fail_errno(err, "cannot load the BPF program");
    char cause[128];
    libbpf_strerror(code, cause, sizeof cause);
    return fail(err, "%s (%s)", refusal, cause);
}

static bool load_copier(void *context)
{
    struct stack_copier *copier = context;
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "cairn");
    struct bpf_object *object = copier->object =
        bpf_object__open_mem(OBJECT, sizeof OBJECT, &options);
    if (!object || !load_object(copier, object))
        return false;
    copier->program_fd = bpf_program__fd(bpf_object__find_program_by_name(object, "copy_stack"));
    copier->rings_fd = bpf_object__find_map_fd_by_name(object, "rings");
    copier->reaches_fd = bpf_object__find_map_fd_by_name(object, "reaches");
    return true;
}

struct stack_copier *stack_copier_load(uint64_t most_bytes, struct error *err)
{
    AUTO(stack_copier) *copier = calloc(1, sizeof *copier);
    if (!copier)
        return as_null(fail_memory(err));
    copier->settings = (struct stack_copy_settings){(uint64_t)getpagesize(), most_bytes};
    const char *refusal = "the kernel refused the BPF program, which needs Linux 5.17";
    return bpf_load_quietly(load_copier, copier, refusal, err) ? TAKE(copier) : NULL;
}

void stack_copier_free(struct stack_copier *copier)
{
    if (!copier)
        return;
    bpf_object__close(copier->object);
    free(copier);
}

bool stack_copier_set_ring(const struct stack_copier *copier, int cpu, int event_fd)
{
    return bpf_map_update_elem(copier->rings_fd, &cpu, &event_fd, BPF_ANY) == 0;
}

bool stack_copier_attach(const struct stack_copier *copier, int event_fd)
{
    return ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, copier->program_fd) == 0;
}

void stack_copier_reach_further(const struct stack_copier *copier, uint32_t thread, uint64_t size)
{
    uint64_t reach = size * REACH_GROWTH;
    bpf_map_update_elem(copier->reaches_fd, &thread, &reach, BPF_ANY);
}
