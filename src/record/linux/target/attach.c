#include "record/linux/target/attach.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "os/clock.h"
#include "record/linux/target/cgroup.h"
#include "record/linux/target/synthesize.h"
#include "record/linux/target/workload.h"

/* A thread is missed only if an unwatched one starts it, again and again, within these rounds. */
enum { MOST_ROUNDS = 8 };

static bool fail_exited(pid_t pid, struct error *err)
{
    return fail(err, "process %d has exited; check the PID", pid);
}

/* The list's length if it is not there. */
static size_t place_in(const struct id_list *list, pid_t pid)
{
    size_t place = 0;
    while (place < list->ids.count && list->ids.items[place] != pid)
        place++;
    return place;
}

/* Sets errno too. */
static bool add_process(struct target *target, pid_t pid, struct error *err)
{
    if (!vector_reserve(&target->pidfds, target->pidfds.count + 1) ||
        !vector_reserve(&target->processes.ids, target->processes.ids.count + 1))
        return fail_memory(err);
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 && errno == ESRCH)
        return fail_exited(pid, err);
    if (fd < 0 && errno == ENOSYS)
        return fail(err, "cannot watch process %d: this kernel is too old; use Linux 5.3", pid);
    if (fd < 0)
        return fail_errno(err, "cannot watch process %d", pid);
    return vector_push(&target->pidfds, fd) && vector_push(&target->processes.ids, pid);
}

static void begin(struct target *target, const struct evlist *evlist)
{
    target->start_ns = clock_monotonic_ns();
    evlist_enable(evlist);
}

/* For the filter. What a marked process starts is sampled, so its side-band events come first. */
static bool mark_processes(const struct target *target, const struct evlist *evlist,
                           struct error *err)
{
    for (size_t i = 0; evlist->scope == SAMPLE_FILTERED && i < target->pidfds.count; i++)
        if (!sample_program_mark(evlist->rings.program, target->pidfds.items[i]) && errno != ENOENT)
            return fail_errno(err, "cannot mark process %d", target->processes.ids.items[i]);
    return true;
}

static bool begin_with_processes(struct target *target, struct evlist *evlist, struct error *err)
{
    if (evlist->scope == SAMPLE_FILTERED && !evlist_watch_cpus(evlist, -1))
        return evsel_fail_open(evlist->evsels, evlist->evsels->name, err);
    begin(target, evlist);
    return true;
}

static bool find_child(struct target *target, const struct workload *workload, struct error *err)
{
    char *const *arguments = workload_arguments(workload);
    for (size_t i = 0; arguments[i]; i++)
        buffer_put(&target->description, arguments[i], strlen(arguments[i]) + 1);
    synthesize_join_arguments(&target->description);
    target->command_pid = workload_pid(workload);
    return add_process(target, target->command_pid, err);
}

static bool watch_child(struct target *target, struct evlist *evlist,
                        const struct workload *workload, struct error *err)
{
    evlist_expect(evlist, 1, 1);
    if (!evlist_watch_thread(evlist, WATCH_FROM_EXEC, target->command_pid))
        return evsel_fail_open(evlist->evsels, workload_arguments(workload)[0], err);
    return mark_processes(target, evlist, err) && begin_with_processes(target, evlist, err);
}

static bool add_given_process(struct target *target, pid_t given, struct error *err)
{
    errno = 0;
    pid_t pid = proc_process_of(given);
    if (!pid && is_resource_error(errno))
        return fail_errno(err, "cannot read about process %d", given);
    if (!pid)
        return fail(err, "there is no process %d; check the PID", given);
    if (id_list_has(&target->processes, pid))
        return true;
    SCOPED(buffer) command = {0};
    buffer_printf(&target->description, "%sprocess %d", target->description.size ? ", " : "", pid);
    if (proc_read_command_line(&command, pid))
        buffer_printf(&target->description, " (%s)", buffer_text(&command));
    return add_process(target, pid, err);
}

static bool add_descendants(struct target *target, struct error *err)
{
    SCOPED(id_list) all = {0};
    size_t known = target->processes.ids.count;
    if (!descendants_can_be_listed())
        return fail(err, "cannot list a process's children: this kernel lacks "
                         "CONFIG_PROC_CHILDREN; give their PIDs to -p");
    if (!vector_resize(&all.ids, known))
        return fail_memory(err);
    memcpy(all.ids.items, target->processes.ids.items, known * sizeof *all.ids.items);
    if (!descendants_append(&all))
        return fail_errno(err, "cannot list the children of %d", all.ids.items[0]);
    for (size_t i = known; i < all.ids.count; i++) {
        struct error failure;
        pid_t pid = all.ids.items[i];
        if (!id_list_has(&target->denied, pid) && !add_process(target, pid, &failure) &&
            errno != ESRCH)
            return fail_as(err, &failure);
    }
    return true;
}

/* Where /proc hides a process, its main thread stands for it, so that the refusal shows. */
static bool list_threads(struct id_list *threads, const struct target *target, struct error *err)
{
    for (size_t i = 0; i < target->processes.ids.count; i++) {
        pid_t pid = target->processes.ids.items[i];
        if (!proc_list_threads(threads, pid) &&
            (is_resource_error(errno) || !vector_push(&threads->ids, pid)))
            return fail_errno(err, "cannot list the threads of %d", pid);
    }
    return true;
}

/* After a thread's events could not be opened. Only a descendant that is denied can be left out. */
static bool leave_out_thread(struct target *target, const struct evlist *evlist, pid_t tid,
                             struct error *err)
{
    int code = errno;
    pid_t pid = proc_process_of(tid);
    pid = pid ? pid : tid;
    size_t place = place_in(&target->processes, pid);
    if (!is_refusal(code) || place < target->given_count) {
        char what[32];
        snprintf(what, sizeof what, "process %d", pid);
        errno = code;
        return evsel_fail_open(evlist->evsels, what, err);
    }
    if (place == target->processes.ids.count)
        return true;
    close(target->pidfds.items[place]);
    target->pidfds.items[place] = target->pidfds.items[--target->pidfds.count];
    target->processes.ids.items[place] = target->processes.ids.items[--target->processes.ids.count];
    return vector_push(&target->denied.ids, pid) || fail_memory(err);
}

/* A thread that execs ends the main one and takes its ID, so an ID's events can be dead. An entry
 * of `seen` is the place of its thread's first event, counted from 1; or 0. */
static bool is_watched(const struct evlist *evlist, const struct map_entry *entry)
{
    return entry->number && !open_event_has_ended(&evlist->events.items[entry->number - 1]);
}

/* The threads are listed before any is watched, so none inherits an event of the same round. */
static bool watch_new_threads(struct target *target, struct evlist *evlist, struct map *seen,
                              struct error *err)
{
    enum watch_kind kind = seen->count ? WATCH_LATE_THREAD : WATCH_THREAD;
    SCOPED(id_list) threads = {0};
    if (!list_threads(&threads, target, err))
        return false;
    evlist_expect(evlist, threads.ids.count, target->processes.ids.count);
    for (size_t i = 0; i < threads.ids.count; i++) {
        pid_t tid = threads.ids.items[i];
        struct map_entry *entry = map_put(seen, (uint64_t)tid);
        if (!entry)
            return fail_memory(err);
        if (is_watched(evlist, entry))
            continue;
        size_t first = evlist->events.count;
        if (evlist_watch_thread(evlist, kind, tid))
            entry->number = first + 1;
        else if (errno != ESRCH && !leave_out_thread(target, evlist, tid, err))
            return false;
    }
    return true;
}

static bool find_processes(struct target *target, const struct linux_options *options,
                           struct error *err)
{
    for (size_t i = 0; i < options->pid_count; i++)
        if (!add_given_process(target, options->pids[i], err))
            return false;
    target->given_count = target->processes.ids.count;
    if (options->children)
        buffer_put_text(&target->description, ", with descendants");
    return !options->children || add_descendants(target, err);
}

static bool watch_processes(struct target *target, struct evlist *evlist,
                            const struct linux_options *options, struct error *err)
{
    if (!options->children && !earlier_children_init(&target->left_out, &target->processes))
        return fail_errno(err, "cannot list the children of %d", options->pids[0]);
    SCOPED(map) seen = {0};
    size_t before = SIZE_MAX;
    for (int round = 0; round < MOST_ROUNDS && seen.count + evlist->events.count != before;
         round++) {
        before = seen.count + evlist->events.count;
        if ((options->children && !add_descendants(target, err)) ||
            !watch_new_threads(target, evlist, &seen, err) || !mark_processes(target, evlist, err))
            return false;
    }
    if (!evlist->events.count)
        return fail_exited(options->pids[0], err);
    if (evlist->scope == SAMPLE_FILTERED && !sample_program_mark_threads(evlist->rings.program))
        return fail_errno(err, "cannot mark the threads of %d", options->pids[0]);
    return begin_with_processes(target, evlist, err);
}

static bool may_watch_cpus(const struct evlist *evlist, const char *what, struct error *err)
{
    return evlist->evsels->may_watch_cpus ||
           fail(err,
                "cannot sample %s: kernel.perf_event_paranoid is %ld, which allows only a user's "
                "own processes; use sudo",
                what, kernel_setting("perf_event_paranoid", 2));
}

static bool find_cgroup(struct target *target, const char *path, struct error *err)
{
    buffer_printf(&target->description, "cgroup %s", path);
    struct stat folder;
    AUTO_FD fd = cgroup_open(path, err);
    if (fd < 0)
        return false;
    if (fstat(fd, &folder) != 0)
        return fail_errno(err, "cannot read about the cgroup %s", path);
    target->cgroup_id = folder.st_ino;
    target->cgroup_fd = fd_take(&fd);
    cgroup_list_processes(&target->processes, target->cgroup_fd);
    return true;
}

static bool watch_cgroup(struct target *target, struct evlist *evlist, struct error *err)
{
    const char *what = buffer_text(&target->description);
    if (!may_watch_cpus(evlist, what, err))
        return false;
    if (!evlist_watch_cpus(evlist, target->cgroup_fd))
        return errno == ENOENT || errno == EBADF
                   ? fail(err,
                          "cannot sample %s: perf events do not follow its hierarchy; name "
                          "one of perf_event where that is mounted, or else of cgroup2 with some "
                          "controller enabled at its root",
                          what)
                   : evsel_fail_open(evlist->evsels, what, err);
    begin(target, evlist);
    target->processes.ids.count = 0;
    cgroup_list_processes(&target->processes, target->cgroup_fd);
    return true;
}

static bool watch_everything(struct target *target, struct evlist *evlist, struct error *err)
{
    const char *what = "the whole machine";
    buffer_put_text(&target->description, what);
    if (!may_watch_cpus(evlist, what, err))
        return false;
    if (!evlist_watch_cpus(evlist, -1))
        return evsel_fail_open(evlist->evsels, what, err);
    begin(target, evlist);
    return id_list_read_folder(&target->processes, "/proc") || fail_errno(err, "cannot read /proc");
}

bool target_init(struct target *target, const struct linux_options *options, struct error *err)
{
    if (options->workload)
        return find_child(target, options->workload, err);
    if (!proc_is_usable())
        return fail(
            err,
            "cannot read running processes: /proc is not that of this PID namespace; mount it");
    if (options->pid_count)
        return find_processes(target, options, err);
    if (options->cgroup)
        return find_cgroup(target, options->cgroup, err);
    return options->everything || fail_usage(err, "nothing to record; name a target");
}

bool target_watch(struct target *target, struct evlist *evlist, const struct linux_options *options,
                  struct error *err)
{
    if (options->workload)
        return watch_child(target, evlist, options->workload, err);
    if (options->pid_count)
        return watch_processes(target, evlist, options, err);
    return options->cgroup ? watch_cgroup(target, evlist, err)
                           : watch_everything(target, evlist, err);
}

void target_fini(struct target *target)
{
    if (target->cgroup_id)
        close(target->cgroup_fd);
    earlier_children_fini(&target->left_out);
    for (size_t i = 0; i < target->pidfds.count; i++)
        close(target->pidfds.items[i]);
    vector_fini(&target->pidfds);
    id_list_fini(&target->processes);
    id_list_fini(&target->denied);
    buffer_fini(&target->description);
}
