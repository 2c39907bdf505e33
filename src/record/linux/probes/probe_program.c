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
    const struct probe_sites *sites;
    struct bpf_object *object;
    struct bpf_link *breakpoint_hook; /* or NULL */
    bool has_multi_links, wants_hook;
};

static bool is_linux_at_least(const char *release)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, release) >= 0;
}

/* One link for all of a file's probes is far quicker to set and to remove. Before Linux 6.10 such a
 * link saw only a process's main thread. */
static bool has_multi_links(void)
{
    return is_linux_at_least("6.10");
}

static int program_fd(const struct probe_program *program, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(program->object, name));
}

static int map_fd(const struct probe_program *program, const char *name)
{
    return bpf_object__find_map_fd_by_name(program->object, name);
}

/* False if two have one key. */
static bool publish_sites(const struct probe_sites *sites, const struct bpf_map *map)
{
    bool ok = true;
    for (size_t i = 0; ok && i < sites->list.count; i++) {
        const struct probe_site *site = &sites->list.items[i];
        const struct site_key key = {binary_file(site->binary)->size, site->file_offset};
        ok = bpf_map_update_elem(bpf_map__fd(map), &key, &site->cookie, BPF_NOEXIST) == 0;
    }
    return ok;
}

static bool load(struct bpf_object *object, void *context)
{
    struct probe_program *program = context;
    size_t site_count = program->sites->list.count;
    struct bpf_map *sites = bpf_object__find_map_by_name(object, "sites");
    struct bpf_program *hook = bpf_object__find_program_by_name(object, "after_breakpoint");
    bpf_program__set_autoload(hook, program->wants_hook);
    if (program->has_multi_links)
        bpf_program__set_expected_attach_type(bpf_object__find_program_by_name(object, "on_uprobe"),
                                              (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
    if (bpf_map__set_max_entries(sites, (uint32_t)MAX(site_count, 1)) != 0 ||
        !sample_program_load_beside(program->beside, object))
        return false;
    if (program->wants_hook && publish_sites(program->sites, sites))
        program->breakpoint_hook = bpf_program__attach(hook);
    return true;
}

/* From Linux 6.18, x86-64 turns a probe on a long no-op into a call, whose hits the hook misses. */
static bool may_bypass_hook(const struct probe_sites *sites)
{
    bool has_long_nop = false;
    for (size_t i = 0; i < sites->list.count; i++)
        has_long_nop |= sites->list.items[i].is_long_nop;
    return has_long_nop && is_linux_at_least("6.18");
}

/* A probe that is not a multi-link takes an inherited breakpoint out at its first hit, so the hook
 * would be of no use. And some kernels refuse to have their functions traced. */
static bool load_best(struct probe_program *program, struct error *err)
{
    program->wants_hook =
        program->has_multi_links && program->sites->list.count && !may_bypass_hook(program->sites);
    if (program->wants_hook && (program->object = bpf_load(&IMAGE, load, program, NULL)))
        return true;
    program->wants_hook = false;
    return (program->object = bpf_load(&IMAGE, load, program, err));
}

static bool configure(const struct probe_program *program, struct probe_config config)
{
    LIBBPF_OPTS(bpf_test_run_opts, once);
    config.has_breakpoint_hook = program->breakpoint_hook != NULL;
    return bpf_map_update_elem(map_fd(program, ".data.config"), &(uint32_t){0}, &config, 0) == 0 &&
           bpf_prog_test_run_opts(program_fd(program, "learn_reader"), &once) == 0;
}

struct probe_program *probe_program_load(const struct sample_program *beside,
                                         const struct probe_sites *sites,
                                         struct probe_config config, struct error *err)
{
    struct probe_program *program = malloc(sizeof *program);
    if (!program)
        return as_null(fail_memory(err));
    *program = (struct probe_program){beside, sites, .has_multi_links = has_multi_links()};
    if (load_best(program, err) &&
        (configure(program, config) || fail_errno(err, "cannot set up the BPF program")))
        return program;
    probe_program_free(program);
    return NULL;
}

void probe_program_free(struct probe_program *program)
{
    if (!program)
        return;
    bpf_link__destroy(program->breakpoint_hook);
    bpf_object__close(program->object);
    free(program);
}

/* The kernel skips the hook while a thread that was preempted in it is on the same CPU. */
bool probe_program_covers_forks(const struct probe_program *program)
{
    struct bpf_prog_info hook = {0};
    return program->breakpoint_hook &&
           bpf_obj_get_info_by_fd(program_fd(program, "after_breakpoint"), &hook,
                                  &(uint32_t){sizeof hook}) == 0 &&
           hook.recursion_misses == 0;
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

static union probe_cookie cookie_for(const struct probe_site *site, pid_t pid)
{
    union probe_cookie cookie = site->cookie;
    cookie.link.pid = (uint32_t)MAX(pid, 0);
    return cookie;
}

static bool link_each(int program, const char *path, const struct probe_site *sites, size_t count,
                      pid_t pid, struct id_list *links)
{
    struct perf_event_attr attr = {.uprobe_path = (uintptr_t)path};
    bool ok = pmu_read_type(PMU_FOLDER, "uprobe", &attr.type);
    for (size_t i = 0; ok && i < count; i++) {
        attr.config = sites[i].semaphore_offset << SEMAPHORE_SHIFT;
        attr.probe_offset = sites[i].file_offset;
        ok = link_event(attr, pid, program, cookie_for(&sites[i], pid), links);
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
        words[2 * count + i] = cookie_for(&sites[i], pid).bits;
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

bool probe_program_attach_sites(const struct probe_program *program, pid_t pid,
                                struct id_list *links)
{
    const struct probe_sites *sites = program->sites;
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

bool probe_program_attach_moves(const struct probe_program *program, struct id_list *links)
{
    return keep_link(links,
                     bpf_raw_tracepoint_open("cgroup_attach_task", program_fd(program, "on_move")));
}

bool probe_program_take_moved(const struct probe_program *program, struct id_list *pids)
{
    for (int pid; bpf_map_lookup_and_delete_elem(map_fd(program, "moved"), NULL, &pid) == 0;)
        if (!vector_push(&pids->ids, pid))
            return false;
    return true;
}

uint64_t probe_program_count(const struct probe_program *program, uint32_t event)
{
    size_t cpus = (size_t)MAX(libbpf_num_possible_cpus(), 0);
    AUTO_FREE struct probe_count *counts = array_new(cpus, sizeof *counts);
    uint64_t total = 0;
    if (counts && bpf_map_lookup_elem(map_fd(program, "counts"), &event, counts) == 0)
        for (size_t i = 0; i < cpus; i++)
            total += counts[i].total;
    return total;
}
