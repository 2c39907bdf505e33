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
#include "profile/pseudo_frames.h"
#include "symbolize/frames/location_batch.h"

#define REFRESH_INTERVAL_NS (20 * NS_PER_MS)
/* Files are stamped by a coarser clock than samples. */
#define STAMP_SLACK_NS NS_PER_SECOND

/* A program that forks and exits without end would keep all its ancestors' names. */
enum { MOST_ANCESTORS = 8 };

struct sighting {
    location_id location;
    int64_t time_ns; /* of its first sample */
};

struct jit_process {
    struct jit *jit;
    size_t users;               /* its process, and the children that inherited from it */
    struct jit_process *parent; /* or NULL */
    unsigned ancestors;
    int64_t forked_ns;

    int32_t pid;
    struct proc_owner owner;
    bool owner_is_assumed; /* to be that of an ancestor */
    int root_fd;           /* -1 for Cairn's own */
    int64_t wall_start_ns;
    bool map_refused;
    bool refreshed;
    int64_t refreshed_ns;
    struct map variants; /* by what find_code() gives */
    VECTOR(struct sighting) sightings;
    size_t named; /* so many of the first have been tried */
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

struct jit_process *jit_process_new(struct jit_discovery *context, const struct lineage *lineage,
                                    int64_t wall_start_ns)
{
    AUTO_FREE struct jit_process *code = malloc(sizeof *code);
    struct jit *jit = code ? jit_new(NULL) : NULL;
    if (!jit)
        return NULL;
    *code = (struct jit_process){jit,
                                 .users = 1,
                                 .pid = lineage->pids[0],
                                 .owner = {geteuid(), lineage->pids[0]},
                                 .root_fd = -1,
                                 .wall_start_ns = wall_start_ns};
    if (context->options->live)
        learn_from_proc(code, &context->owners, lineage);
    else if (context->options->search.sysroot)
        code->root_fd = open(context->options->search.sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (code->root_fd >= 0 && proc_root_is_own(code->root_fd))
        fd_close(&code->root_fd);
    return TAKE(code);
}

void jit_process_free(struct jit_process *code)
{
    while (code && !--code->users) {
        struct jit_process *parent = code->parent;
        jit_free(code->jit);
        fd_close(&code->root_fd);
        jit_process_forget_locations(code);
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

void jit_process_add_dump(struct jit_process *code, const struct jit_discovery *context,
                          const struct dso *file)
{
    int fd = context->options->live ? fcntl(file->held.fd, F_DUPFD_CLOEXEC, 0)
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

static void attach_perf_map(struct jit_process *code, const struct pipeline_options *options)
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

static void refresh(struct jit_process *code, const struct jit_discovery *context)
{
    const struct pipeline_options *options = context->options;
    if (code->refreshed && !options->live)
        return;
    code->refreshed = true;
    code->refreshed_ns = context->now_ns;
    if (!code->map_refused && !jit_is_attached(code->jit, JIT_PERF_MAP))
        attach_perf_map(code, options);
    struct error err;
    if (!jit_refresh(code->jit, options->live ? context->now_ns : 0, &err))
        monitor_warn(options->monitor, "%s", err.message);
}

void jit_process_inherit(struct jit_process *child, struct jit_process *parent,
                         const struct jit_discovery *context)
{
    if (parent->ancestors == MOST_ANCESTORS)
        return;
    refresh(parent, context); /* so that the lines that follow count from now */
    parent->users++;
    child->parent = parent;
    child->ancestors = parent->ancestors + 1;
    child->forked_ns = context->now_ns;
}

/* A key that differs for each piece of code; 0 if none is known there. */
static uint64_t find_code(const struct jit_process *code, const struct location *location,
                          int64_t time_ns, struct jit_code *found)
{
    uint64_t runtime_addr = location_lookup_address(location);
    if (jit_find(code->jit, runtime_addr, time_ns, found))
        return found->serial;
    for (; code->parent; code = code->parent)
        if (jit_find(code->parent->jit, runtime_addr, code->forked_ns - 1, found) &&
            found->time_ns < code->forked_ns)
            return id_pair(code->ancestors, found->serial);
    return 0;
}

static module_id jit_module(struct profile *profile)
{
    struct module module = {
        .path = profile_intern_string(profile, "[jit]"), .kind = CODE_JIT, .arch = profile->arch};
    return profile_intern_module(profile, module);
}

location_id jit_process_locate(struct jit_process *code, struct jit_discovery *context,
                               struct location location)
{
    struct profile *profile = context->profile;
    if (!code->refreshed || context->now_ns - code->refreshed_ns > REFRESH_INTERVAL_NS)
        refresh(code, context);
    struct jit_code found;
    struct map_entry *variant =
        map_put(&code->variants, find_code(code, &location, context->now_ns, &found));
    if (variant && !variant->number)
        variant->number = ++context->variants;

    location.kind = CODE_JIT;
    location.module = jit_module(profile);
    location.variant = variant ? (uint32_t)variant->number : 0;
    size_t count_before = profile->locations.count;
    location_id id = profile_intern_location(profile, location);
    if (!variant || (id == count_before &&
                     !vector_push(&code->sightings, (struct sighting){id, context->now_ns})))
        profile->failure = PROFILE_NO_MEMORY;
    return id;
}

static void name_sighting(struct jit_process *code, struct profile *profile,
                          struct sighting sighting)
{
    struct location location = profile->locations.items[sighting.location];
    struct jit_code found;
    bool known = find_code(code, &location, sighting.time_ns, &found);
    profile->locations.items[sighting.location].frame =
        known ? symbolize_jit_code(profile, location.module, &found)
              : profile_plain_frame(profile, location.module, "[jit]");

    struct module *module = &profile->modules.items[location.module];
    if (known)
        module->flags |= MODULE_HAS_SYMBOLS;
    module->problem = module->flags & MODULE_HAS_SYMBOLS
                          ? 0
                          : profile_intern_string(profile, "no perf map or jitdump names it; ask "
                                                           "the runtime for one, as with `node "
                                                           "--perf-basic-prof`");
}

void jit_process_name(struct jit_process *code, const struct jit_discovery *context, bool finally)
{
    size_t first = finally ? 0 : code->named;
    if (first < code->sightings.count)
        refresh(code, context);
    for (size_t i = first; i < code->sightings.count; i++)
        name_sighting(code, context->profile, code->sightings.items[i]);
    code->named = code->sightings.count;
}

void jit_process_forget_locations(struct jit_process *code)
{
    map_fini(&code->variants);
    vector_fini(&code->sightings);
    code->named = 0;
}
