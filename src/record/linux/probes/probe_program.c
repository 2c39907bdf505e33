#include "record/linux/probes/probe_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "elf/file/elf_file.h"
#include "record/linux/bpf/loader.h"
#include "record/linux/events/evsel.h"
#include "record/linux/events/pmu.h"

/* Newer than the system's headers may be. */
enum { ATTACH_UPROBE_MULTI = 48, SEMAPHORE_SHIFT = 32 };

struct multi_link_attr {
    uint32_t program_fd, target_fd, attach_type, flags;
    uint64_t path, offsets, semaphore_offsets, cookies;
    uint32_t count, probe_flags, pid, unused;
};

static const _Alignas(8) uint8_t OBJECT[] = {
#include "probes.inc"
};

static const struct bpf_image IMAGE = {"cairn_probes", OBJECT, sizeof OBJECT, "Linux 5.17"};

struct probe_program {
    const struct sample_program *beside;
    struct bpf_object *object;
    bool has_multi_links;
};

/* One link for all of a file's probes is far quicker to set and to remove. Before Linux 6.10 such a
 * link saw only a process's main thread. */
static bool has_multi_links(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "6.10") >= 0;
}

static int program_fd(const struct probe_program *program, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(program->object, name));
}

static bool load(struct bpf_object *object, void *context)
{
    const struct probe_program *program = context;
    if (program->has_multi_links)
        bpf_program__set_expected_attach_type(bpf_object__find_program_by_name(object, "on_uprobe"),
                                              (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
    return sample_program_load_beside(program->beside, object);
}

struct probe_program *probe_program_load(const struct sample_program *beside,
                                         struct probe_config config, struct error *err)
{
    struct probe_program *program = malloc(sizeof *program);
    if (!program)
        return as_null(fail_memory(err));
    *program = (struct probe_program){beside, NULL, has_multi_links()};
    LIBBPF_OPTS(bpf_test_run_opts, once);
    if ((program->object = bpf_load(&IMAGE, load, program, err)) &&
        ((bpf_map_update_elem(bpf_object__find_map_fd_by_name(program->object, ".data.config"),
                              &(uint32_t){0}, &config, BPF_ANY) == 0 &&
          bpf_prog_test_run_opts(program_fd(program, "learn_reader"), &once) == 0) ||
         fail_errno(err, "cannot set up the BPF program")))
        return program;
    probe_program_free(program);
    return NULL;
}

void probe_program_free(struct probe_program *program)
{
    if (program)
        bpf_object__close(program->object);
    free(program);
}

static bool keep_link(struct id_list *links, int opened)
{
    AUTO_FD link = opened;
    return link >= 0 && vector_push(&links->ids, link) && fd_take(&link) >= 0;
}

/* The event is never enabled: the program runs all the same. The link holds it. */
static bool link_event(struct perf_event_attr attr, pid_t pid, int program,
                       union probe_cookie cookie, struct id_list *links)
{
    attr.size = sizeof attr;
    attr.disabled = 1;
    AUTO_FD event = event_open(&attr, pid, pid < 0 ? MAX(sched_getcpu(), 0) : -1, 0);
    return event >= 0 && keep_link(links, sample_program_link(program, event, cookie.bits));
}

bool probe_program_attach_tracepoint(const struct probe_program *program, uint64_t id,
                                     union probe_cookie cookie, struct id_list *links)
{
    return link_event((struct perf_event_attr){PERF_TYPE_TRACEPOINT, .config = id}, -1,
                      program_fd(program, "on_tracepoint"), cookie, links);
}

static bool link_each(int program, const char *path, const struct probe_site *sites, size_t count,
                      pid_t pid, struct id_list *links)
{
    struct perf_event_attr attr = {.uprobe_path = (uintptr_t)path};
    bool ok = pmu_read_type(PMU_FOLDER, "uprobe", &attr.type);
    for (size_t i = 0; ok && i < count; i++) {
        attr.config = sites[i].semaphore_offset << SEMAPHORE_SHIFT;
        attr.probe_offset = sites[i].file_offset;
        ok = link_event(attr, pid, program, sites[i].cookie, links);
    }
    return ok;
}

static bool link_all(int program, const char *path, const struct probe_site *sites, size_t count,
                     pid_t pid, struct id_list *links)
{
    AUTO_FREE uint64_t *words = array_new(3 * count, sizeof *words);
    if (!words)
        return false;
    for (size_t i = 0; i < count; i++) {
        words[i] = sites[i].file_offset;
        words[count + i] = sites[i].semaphore_offset;
        words[2 * count + i] = sites[i].cookie.bits;
    }
    const struct multi_link_attr attr = {.program_fd = (uint32_t)program,
                                         .attach_type = ATTACH_UPROBE_MULTI,
                                         .path = (uintptr_t)path,
                                         .offsets = (uintptr_t)words,
                                         .semaphore_offsets = (uintptr_t)(words + count),
                                         .cookies = (uintptr_t)(words + 2 * count),
                                         .count = (uint32_t)count,
                                         .pid = (uint32_t)MAX(pid, 0)};
    return keep_link(links, (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof attr));
}

bool probe_program_attach_sites(const struct probe_program *program,
                                const struct probe_sites *sites, pid_t pid, struct id_list *links)
{
    const struct probe_site *all = sites->list.items;
    for (size_t first = 0, end = 0; first < sites->list.count; first = end) {
        while (end < sites->list.count && all[end].binary == all[first].binary)
            end++;
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", binary_file(all[first].binary)->fd);
        if (!(program->has_multi_links ? link_all : link_each)(
                program_fd(program, "on_uprobe"), path, all + first, end - first, pid, links))
            return false;
    }
    return true;
}

uint64_t probe_program_count(const struct probe_program *program, uint32_t event)
{
    size_t cpus = (size_t)MAX(libbpf_num_possible_cpus(), 0);
    AUTO_FREE struct probe_count *counts = array_new(cpus, sizeof *counts);
    uint64_t total = 0;
    if (counts && bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(program->object, "counts"),
                                      &event, counts) == 0)
        for (size_t i = 0; i < cpus; i++)
            total += counts[i].total;
    return total;
}
