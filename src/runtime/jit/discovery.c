#include "runtime/jit/discovery.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/text.h"
#include "os/regular_file.h"
#include "process/proc_access.h"
#include "runtime/jit/jit_rules.h"

#define REFRESH_INTERVAL_NS (20 * NS_PER_MS)
/* Files are stamped by a coarser clock than samples. */
#define STAMP_SLACK_NS NS_PER_SECOND

/* A program that forks and exits without end would keep all its ancestors' names. */
enum { MOST_ANCESTORS = 8 };

struct jit_process {
    const struct jit_discovery *discovery;
    struct jit *jit;
    struct jit_rules rules;
    size_t users;               /* its process, and the children that inherited from it */
    struct jit_process *parent; /* or NULL */
    unsigned ancestors;
    int64_t forked_ns;

    int32_t pid;
    struct proc_owner owner;
    bool owner_is_assumed; /* to be that of an ancestor */
    int root_fd;           /* -1 for Cairn's own */
    int64_t wall_start_ns; /* or 0; an older map belongs to an earlier process with its PID */
    bool map_refused;
    bool refreshed;
    int64_t refreshed_ns;
};

static void learn_owner(struct jit_process *code, struct seen_owners *seen,
                        const struct lineage *lineage)
{
    struct proc_owner owner;
    if (proc_read_owner(lineage->pids[0], &owner) ||
        seen_owners_find(seen, lineage->pids[0], &owner)) {
        code->owner = owner;
        return;
    }
    code->owner_is_assumed = true;
    for (size_t i = 1; i < lineage->count; i++) {
        if (proc_read_owner(lineage->pids[i], &owner)) {
            code->owner.uid = owner.uid;
            return;
        }
    }
}

static void learn_from_proc(struct jit_process *code, struct seen_owners *seen,
                            const struct lineage *lineage)
{
    if (!code->wall_start_ns)
        code->wall_start_ns = proc_wall_start_ns(lineage->pids[0]);
    learn_owner(code, seen, lineage);
    for (size_t i = 0; i < lineage->count && code->root_fd < 0; i++)
        code->root_fd = proc_root(lineage->pids[i]);
}

static int64_t wall_start_of(const struct process_table *table, const struct live_process *process)
{
    int64_t offset_ns = table->observer.host(table->observer.context).wall_minus_clock_ns;
    return offset_ns && process->start_ns ? MAX(add_saturating(process->start_ns, offset_ns), 0)
                                          : 0;
}

struct jit_process *jit_process_of(struct jit_discovery *discovery, struct live_process *process)
{
    if (process->jit)
        return process->jit;
    AUTO_FREE struct jit_process *code = malloc(sizeof *code);
    struct jit *jit = code ? jit_new(NULL) : NULL;
    discovery->table->failed |= !jit;
    if (!jit)
        return NULL;
    *code = (struct jit_process){discovery,
                                 jit,
                                 .users = 1,
                                 .pid = process->pid,
                                 .owner = {geteuid(), process->pid},
                                 .root_fd = -1,
                                 .wall_start_ns = wall_start_of(discovery->table, process)};
    struct lineage lineage = process_table_lineage(discovery->table, process);
    if (discovery->source->live)
        learn_from_proc(code, &discovery->owners, &lineage);
    else if (discovery->source->search.sysroot)
        code->root_fd = open(discovery->source->search.sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (code->root_fd >= 0 && proc_root_is_own(code->root_fd))
        fd_close(&code->root_fd);
    return process->jit = TAKE(code);
}

void jit_process_free(struct jit_process *code)
{
    while (code && !--code->users) {
        struct jit_process *parent = code->parent;
        jit_free(code->jit);
        jit_rules_fini(&code->rules);
        fd_close(&code->root_fd);
        free(code);
        code = parent;
    }
}

bool is_jitdump_path(const char *path)
{
    const char *name = text_base_name(path);
    return text_starts_with(name, "jit-") && isdigit((unsigned char)name[strlen("jit-")]) &&
           text_ends_with(name, ".dump");
}

void jit_process_add_dump(struct jit_discovery *discovery, struct live_process *process,
                          const struct mmap_event *event)
{
    const struct dso *file = dso_cache_hold(&discovery->table->files, process->pid, event);
    struct jit_process *code = jit_process_of(discovery, process);
    discovery->table->failed |= !file;
    if (!file || !code)
        return;
    int fd = discovery->source->live ? fcntl(file->held.fd, F_DUPFD_CLOEXEC, 0)
                                     : regular_file_open(code->root_fd, file->path);
    if (fd >= 0)
        jit_attach(code->jit, JIT_DUMP, fd, file->path);
    code->refreshed = false;
}

/* Anybody can write to /tmp. A link is refused too: it could lead to the owner's other files. */
static bool is_owners_own(const struct jit_process *code, bool live, const char *path,
                          const struct stat *status)
{
    struct stat link;
    const char *relative = code->root_fd < 0 ? path : path + 1;
    if (fstatat(code->root_fd, relative, &link, AT_SYMLINK_NOFOLLOW) != 0 ||
        link.st_ino != status->st_ino || status->st_nlink != 1)
        return false;
    /* A file does not say whose process it recorded, so the reader's and root's maps serve. */
    return status->st_uid == code->owner.uid || (!live && status->st_uid == 0);
}

static void attach_perf_map(struct jit_process *code, const struct source_options *options)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%" PRId32 ".map", code->owner.own_pid);
    AUTO_FD fd = regular_file_open(code->root_fd, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 ||
        status.st_mtim.tv_sec < (code->wall_start_ns - STAMP_SLACK_NS) / NS_PER_SECOND)
        return;
    struct proc_owner present; /* a server's workers change their user after the fork */
    if (options->live && status.st_uid != code->owner.uid && proc_read_owner(code->pid, &present))
        code->owner.uid = present.uid;
    code->map_refused = !is_owners_own(code, options->live, path, &status);
    if (code->map_refused && code->owner_is_assumed)
        monitor_warn(options->monitor,
                     "%s: not used, since its process ended before Cairn could see whose it was; "
                     "let it run for longer",
                     path);
    else if (code->map_refused)
        monitor_warn(options->monitor,
                     "%s: not used, since it is a link or does not belong to the process's owner; "
                     "remove it and record again",
                     path);
    else
        jit_attach(code->jit, JIT_PERF_MAP, fd_take(&fd), path);
}

void jit_process_refresh(struct jit_process *code, bool at_once)
{
    const struct source_options *source = code->discovery->source;
    int64_t now_ns = code->discovery->table->now_ns;
    if (code->refreshed &&
        (!source->live || (!at_once && now_ns - code->refreshed_ns <= REFRESH_INTERVAL_NS)))
        return;
    code->refreshed = true;
    code->refreshed_ns = now_ns;
    jit_rules_fini(&code->rules);
    if (!code->map_refused && !jit_is_attached(code->jit, JIT_PERF_MAP))
        attach_perf_map(code, source);
    struct error err;
    if (!jit_refresh(code->jit, source->live ? now_ns : 0, &err))
        monitor_warn(source->monitor, "%s", err.message);
}

/* Only while it is being written does a perf map show which of its lines came before the fork. */
void jit_process_inherit(struct jit_discovery *discovery, struct live_process *child)
{
    const struct live_process *creator = process_table_find(discovery->table, child->parent_pid);
    struct jit_process *parent = creator && discovery->source->live ? creator->jit : NULL;
    struct jit_process *code = parent ? jit_process_of(discovery, child) : NULL;
    if (!code || parent->ancestors == MOST_ANCESTORS)
        return;
    jit_process_refresh(parent, true); /* so that the lines that follow count from now */
    parent->users++;
    code->parent = parent;
    code->ancestors = parent->ancestors + 1;
    code->forked_ns = discovery->table->now_ns;
}

uint64_t jit_process_find(const struct jit_process *code, uint64_t runtime_addr, int64_t time_ns,
                          struct jit_code *found)
{
    if (jit_find(code->jit, runtime_addr, time_ns, found))
        return found->serial;
    for (; code->parent; code = code->parent)
        if (jit_find(code->parent->jit, runtime_addr, code->forked_ns - 1, found) &&
            found->time_ns < code->forked_ns)
            return id_pair(code->ancestors, found->serial);
    return 0;
}

bool jit_process_has_dump(const struct jit_process *code)
{
    while (code && !jit_is_attached(code->jit, JIT_DUMP))
        code = code->parent;
    return code;
}

const struct unwind_row *jit_process_row(struct jit_process *code, const struct frame_state *frame,
                                         int64_t time_ns)
{
    struct jit_code found;
    jit_process_refresh(code, false);
    if (jit_process_find(code, frame->regs.values[UNWIND_PC] - frame->is_return, time_ns, &found))
        return found.eh_frame ? jit_recorded_row(&code->rules, &found, frame) : NULL;
    return code->discovery->source->live ? jit_inferred_row(&code->rules, code->pid, frame) : NULL;
}
