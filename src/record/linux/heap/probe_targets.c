#include "record/linux/heap/probe_targets.h"

#include <fcntl.h>

#include "process/proc_access.h"
#include "record/linux/target/synthesize.h"
#include "record/linux/target/workload.h"

struct probing {
    struct probe_targets *targets;
    pid_t pid;
    struct map seen; /* the files, by their paths' hashes */
    bool is_probed, has_failed;
    struct error *err;
};

static void probing_fini(struct probing *probing)
{
    map_fini(&probing->seen);
}

static bool require_probes(struct probe_targets *targets, struct error *err)
{
    return targets->probes || (targets->probes = heap_probes_new(targets->period, err));
}

/* NULL unless it is code of this machine's kind. */
static struct binary *open_binary(const struct probe_targets *targets, int fd, const char *path,
                                  struct error *err)
{
    int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return as_null(fail_errno(err, "cannot open %s", path));
    const struct binary_options options = {targets->search};
    AUTO(binary) *binary = binary_from_fd(copy, path, -1, &options, err);
    return binary && binary_facts(binary)->arch == arch_of_host() ? TAKE(binary) : NULL;
}

static bool probe_file(struct probing *probing, int fd, struct binary *binary)
{
    SCOPED(allocator_functions) functions = {0};
    if (!allocator_functions_init(&functions, binary))
        return fail_memory(probing->err);
    /* A free() that was overlooked would make every block a leak. */
    if (!binary_check(binary, probing->err))
        return false;
    if (!functions.list.count)
        return true;
    probing->is_probed = true;
    for (size_t i = 0; i < functions.list.count; i++)
        if (!instruments_add_uprobe(probing->targets->instruments, binary,
                                    functions.list.items[i].file_offset))
            return fail_memory(probing->err);
    return require_probes(probing->targets, probing->err) &&
           (heap_probes_add(probing->targets->probes, probing->pid, fd, &functions) ||
            errno == ESRCH ||
            fail_errno(probing->err, "cannot put a probe into %s", binary_facts(binary)->path));
}

static void probe_mapping(void *context, struct task task, const struct mmap_event *mapping)
{
    struct probing *probing = context;
    struct map_entry *seen =
        map_put(&probing->seen, hash_bytes(mapping->path, strlen(mapping->path)));
    if (probing->has_failed || *mapping->path != '/' || (seen && seen->number++))
        return;
    AUTO_FD fd = proc_open_by_any_route(task.pid, mapping);
    struct error why = {0};
    AUTO(binary) *binary = open_binary(probing->targets, fd, mapping->path, &why);
    if (binary)
        probing->has_failed = !probe_file(probing, fd, binary);
    else if (is_resource_error(why.system_code))
        probing->has_failed = !fail_as(probing->err, &why);
}

static bool enable(const struct probing *probing, int pidfd)
{
    return !probing->is_probed ||
           heap_probes_enable(probing->targets->probes, probing->pid, pidfd) || errno == ENOENT ||
           fail_errno(probing->err, "cannot mark the process");
}

bool probe_running_process(struct probe_targets *targets, const struct target *target, size_t place,
                           bool *is_probed, struct error *err)
{
    SCOPED(probing) probing = {targets, target->processes.ids.items[place], .err = err};
    if (!require_probes(targets, err))
        return false;
    if (!synthesize_mappings((struct task){0, probing.pid, probing.pid}, probe_mapping, &probing) &&
        is_resource_error(errno))
        return fail_errno(err, "cannot read its mappings");
    *is_probed = probing.is_probed;
    return !probing.has_failed && enable(&probing, target->pidfds.items[place]);
}

bool probe_command(struct probe_targets *targets, const struct target *target, const char *program,
                   enum command_allocator *found, struct error *err)
{
    SCOPED(probing) probing = {targets, target->command_pid, .err = err};
    AUTO_FD fd = workload_open_program(program);
    AUTO(binary) *binary = open_binary(targets, fd, program, NULL);
    *found = ALLOCATOR_SHARED;
    if (!binary)
        return true;
    if (binary_facts(binary)->has_interpreter) {
        *found = binary_has_private_allocator(binary) ? ALLOCATOR_PRIVATE : ALLOCATOR_SHARED;
        return true;
    }
    if (!probe_file(&probing, fd, binary) || !enable(&probing, *target->pidfds.items))
        return false;
    *found = probing.is_probed ? ALLOCATOR_PROBED : ALLOCATOR_SHARED;
    return true;
}
