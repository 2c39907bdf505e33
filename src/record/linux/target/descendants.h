/* The processes below a running one. The recorder itself is never among them. */
#pragma once

#include "os/procfs.h"

/* False where the kernel does not list a thread's children. */
bool descendants_can_be_listed(void);

/* Appends the descendants of the processes in the list, parents first. Sets errno. */
bool descendants_append(struct id_list *processes);

/* The children that a target had before its recording began, which are not sampled. Their CPU time
 * is kept track of, to tell a user who attached to the wrong process. All zeros is none. */
struct earlier_children {
    VECTOR(struct earlier_child {
        pid_t pid;
        int64_t cpu_ns; /* with its descendants */
    })
    rows;
    const struct id_list *parents; /* borrowed */
    int64_t reaped_ns; /* what the parents' reaped children had used at the last update */
    int64_t next_update_ns;
    struct children_time {
        int64_t seen_ns;
        /* Between a child's last update and its end. Only its parent's total tells of that, so it
         * may hold the time of newer children, which are sampled. */
        int64_t last_ns;
    } used; /* since the start; the caller may reset it */
};

bool earlier_children_init(struct earlier_children *children, const struct id_list *target);
void earlier_children_fini(struct earlier_children *children);

/* Brings `used` up to date. The second does so only as often as that is cheap. */
void earlier_children_update(struct earlier_children *children);
void earlier_children_tick(struct earlier_children *children, int64_t now_ns);
