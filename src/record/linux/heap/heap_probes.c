#include "record/linux/heap/heap_probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "os/procfs.h"
#include "os/thread.h"
#include "record/linux/bpf/loader.h"
#include "record/linux/bpf/sample_program.h"
#include "record/linux/events/evsel.h"

#define UPROBE_TYPE "/sys/bus/event_source/devices/uprobe/type"

enum { CONFIG_ON_RETURN = 1, KERNEL_MINOR_BITS = 20 };

static const _Alignas(8) uint8_t OBJECT[] = {
#include "heap.inc"
};

static const struct bpf_image IMAGE = {"cairn_heap", OBJECT, sizeof OBJECT, "Linux 5.19"};

struct heap_probes {
    struct bpf_object *object;
    struct ring_buffer *ring;
    uint32_t event_type;
    VECTOR(int) links;   /* each holds its event */
    struct batch *batch; /* while the ring is read */
    struct reported_losses reported;
};

static int map_fd(const struct heap_probes *probes, const char *name)
{
    return bpf_object__find_map_fd_by_name(probes->object, name);
}

static bool load(struct bpf_object *object, void *context)
{
    (void)context;
    return bpf_object__load(object) == 0;
}

/* A negative answer ends the reading, after this record. */
static int take_record(void *context, void *bytes, size_t size)
{
    struct batch *batch = ((struct heap_probes *)context)->batch;
    batch_append(batch, bytes, size);
    return ((const struct heap_record *)bytes)->time_ns < batch->until_ns ? 0 : -1;
}

static bool set_state(const struct heap_probes *probes, uint64_t period)
{
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    const struct probe_state state = {
        {period},
        .namespace_device = major(namespace.st_dev) << KERNEL_MINOR_BITS | minor(namespace.st_dev),
        .namespace_inode = namespace.st_ino};
    return bpf_map_update_elem(map_fd(probes, "states"), &(uint32_t){0}, &state, BPF_ANY) == 0;
}

struct heap_probes *heap_probes_new(uint64_t period, struct error *err)
{
    SCOPED(buffer) type = {0};
    if (!sample_program_is_possible(err))
        return NULL;
    if (!kernel_file_read(&type, AT_FDCWD, UPROBE_TYPE))
        return as_null(
            fail_errno(err, "probes need CONFIG_UPROBE_EVENTS, and cannot read " UPROBE_TYPE));
    AUTO(heap_probes) *probes = calloc(1, sizeof *probes);
    if (!probes)
        return as_null(fail_memory(err));
    probes->event_type = (uint32_t)strtoul(buffer_text(&type), NULL, 10);
    if (!(probes->object = bpf_load(&IMAGE, load, NULL, err)))
        return NULL;
    if (!set_state(probes, period) ||
        !(probes->ring = ring_buffer__new(map_fd(probes, "records"), take_record, probes, NULL)))
        return as_null(fail_errno(err, "cannot share memory with BPF"));
    return TAKE(probes);
}

void heap_probes_free(struct heap_probes *probes)
{
    if (!probes)
        return;
    for (size_t i = 0; i < probes->links.count; i++)
        fd_close_in_background(probes->links.items[i]);
    vector_fini(&probes->links);
    ring_buffer__free(probes->ring);
    bpf_object__close(probes->object);
    free(probes);
}

static bool add_probe(struct heap_probes *probes, pid_t pid, const char *path,
                      struct allocator_function function, bool on_return)
{
    const struct perf_event_attr attr = {.size = sizeof attr,
                                         .type = probes->event_type,
                                         .config = on_return ? CONFIG_ON_RETURN : 0,
                                         .uprobe_path = (uintptr_t)path,
                                         .probe_offset = function.file_offset};
    AUTO_FD event = event_open(&attr, pid, -1, 0);
    const char *name = on_return                           ? "on_return"
                       : function.call == CALL_NEW_RETURNS ? "before_return"
                                                           : "on_entry";
    const struct bpf_program *program = bpf_object__find_program_by_name(probes->object, name);
    AUTO_FD link =
        event < 0 ? -1 : sample_program_link(bpf_program__fd(program), event, function.call);
    return link >= 0 && vector_reserve(&probes->links, probes->links.count + 1) &&
           vector_push(&probes->links, fd_take(&link));
}

bool heap_probes_add(struct heap_probes *probes, pid_t pid, int file_fd,
                     const struct allocator_functions *functions)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file_fd);
    for (size_t i = 0; i < functions->list.count; i++) {
        struct allocator_function function = functions->list.items[i];
        if ((function.call < CALL_FREE && !add_probe(probes, pid, path, function, true)) ||
            !add_probe(probes, pid, path, function, false))
            return false;
    }
    return true;
}

bool heap_probes_enable(const struct heap_probes *probes, pid_t pid, int pidfd)
{
    return bpf_map_update_elem(map_fd(probes, "targets"), &pidfd, &pid, BPF_ANY) == 0;
}

size_t heap_probes_read(struct heap_probes *probes, struct batch *batch, int64_t since_ns)
{
    if (!probes)
        return 0;
    uint32_t offset = heap_run_begin(batch);
    probes->batch = batch;
    ring_buffer__consume(probes->ring);
    struct probe_state state = {.lost = probes->reported.totals};
    bpf_map_lookup_elem(map_fd(probes, "states"), &(uint32_t){0}, &state);
    return heap_run_end(batch, offset, (struct heap_run){since_ns, .lost = state.lost},
                        &probes->reported);
}
