#include "record/linux/target/descendants.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/map.h"
#include "os/clock.h"
#include "os/procfs.h"
#include "record/linux/target/synthesize.h"

enum { INTERVAL_PER_COST = 500 }; /* so that updates take 0.2% of a core */
enum { MOST_ROUNDS = 4 };

bool descendants_can_be_listed(void)
{
    return access("/proc/thread-self/children", F_OK) == 0;
}

static bool append_children(struct id_list *children, pid_t pid)
{
    SCOPED(id_list) threads = {0};
    if (!proc_list_threads(&threads, pid) && is_resource_error(errno))
        return false;
    for (size_t i = 0; i < threads.ids.count; i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, threads.ids.items[i]);
        if (!id_list_read_file(children, AT_FDCWD, path) && is_resource_error(errno))
            return false;
    }
    return true;
}

/* Appends those children of a process that are not in `known`, and adds them to that. */
static bool append_new_children(struct id_list *processes, struct map *known, pid_t pid)
{
    SCOPED(id_list) children = {0};
    if (!append_children(&children, pid))
        return false;
    for (size_t i = 0; i < children.ids.count; i++) {
        pid_t child = children.ids.items[i];
        if (child != getpid() && !map_find(known, (uint64_t)child) &&
            !(map_put(known, (uint64_t)child) && vector_push(&processes->ids, child)))
            return false;
    }
    return true;
}

static bool add_all(struct map *set, const struct id_list *list)
{
    for (size_t i = 0; i < list->ids.count; i++)
        if (!map_put(set, (uint64_t)list->ids.items[i]))
            return false;
    return true;
}

bool descendants_append(struct id_list *processes)
{
    SCOPED(map) known = {0};
    bool ok = add_all(&known, processes);
    for (size_t i = 0; ok && i < processes->ids.count; i++)
        ok = append_new_children(processes, &known, processes->ids.items[i]);
    return ok;
}

static int64_t family_cpu_ns(pid_t pid)
{
    SCOPED(id_list) family = {0};
    int64_t total_ns = 0;
    if (vector_push(&family.ids, pid))
        descendants_append(&family);
    for (size_t i = 0; i < family.ids.count; i++)
        total_ns += MAX(process_cpu_ns(family.ids.items[i]), 0) +
                    reaped_children_cpu_ns(family.ids.items[i]);
    return total_ns;
}

static int64_t reaped_by_all_ns(const struct id_list *parents)
{
    int64_t total_ns = 0;
    for (size_t i = 0; i < parents->ids.count; i++)
        total_ns += reaped_children_cpu_ns(parents->ids.items[i]);
    return total_ns;
}

bool earlier_children_init(struct earlier_children *children, const struct id_list *target)
{
    *children = (struct earlier_children){.parents = target};
    SCOPED(map) known = {0};
    SCOPED(id_list) found = {0};
    bool ok = add_all(&known, target);
    for (size_t i = 0; ok && i < target->ids.count; i++)
        ok = append_new_children(&found, &known, target->ids.items[i]);
    for (size_t i = 0; ok && i < found.ids.count; i++)
        ok =
            vector_push(&children->rows, (struct earlier_child){found.ids.items[i],
                                                                family_cpu_ns(found.ids.items[i])});
    children->reaped_ns = reaped_by_all_ns(target);
    return ok;
}

void earlier_children_fini(struct earlier_children *children)
{
    vector_fini(&children->rows);
}

/* Drops those that are gone, since their PIDs may come to be others', and gives their time. */
static int64_t read_clocks(struct earlier_children *children)
{
    size_t kept = 0;
    int64_t gone_ns = 0;
    for (size_t i = 0; i < children->rows.count; i++) {
        struct earlier_child child = children->rows.items[i];
        int64_t cpu_ns = family_cpu_ns(child.pid);
        if (process_cpu_ns(child.pid) < 0) {
            gone_ns += child.cpu_ns;
        } else {
            children->used.seen_ns += MAX(cpu_ns - child.cpu_ns, 0);
            children->rows.items[kept++] = (struct earlier_child){child.pid, cpu_ns};
        }
    }
    children->rows.count = kept;
    return gone_ns;
}

/* A child that is reaped just after its clock was read would be both among the living and in its
 * parent's total. So the clocks are read until that total stands still. */
void earlier_children_update(struct earlier_children *children)
{
    size_t count = children->rows.count;
    if (!count)
        return;
    int64_t gone_ns = 0, before_ns = -1, reaped_ns = reaped_by_all_ns(children->parents);
    for (int round = 0; round < MOST_ROUNDS && reaped_ns != before_ns; round++) {
        before_ns = reaped_ns;
        gone_ns += read_clocks(children);
        reaped_ns = reaped_by_all_ns(children->parents);
    }
    if (children->rows.count < count)
        children->used.last_ns += MAX(reaped_ns - children->reaped_ns - gone_ns, 0);
    children->reaped_ns = reaped_ns;
}

void earlier_children_tick(struct earlier_children *children, int64_t now_ns)
{
    if (now_ns < children->next_update_ns)
        return;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    earlier_children_update(children);
    children->next_update_ns =
        now_ns + INTERVAL_PER_COST * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}
