/* The profile's rows for processes and threads, and its clock. A thread gets its row with its first
 * sample. Failures stick in the profile. */
#pragma once

#include "process/process_table.h"
#include "profile/profile.h"

/* Set the first two members, and leave the rest zero. */
struct task_rows {
    struct profile *profile;
    const struct process_table *table;
    bool has_origin;
    int64_t origin_ns; /* the profile's time 0, on the source's clock */
    struct map ids;    /* by the serial of a process or thread */
};

/* Forgets all rows. */
void task_rows_fini(struct task_rows *rows);

/* From the source's clock to the profile's. */
static inline int64_t task_rows_time(const struct task_rows *rows, int64_t time_ns)
{
    return rows->has_origin ? (int64_t)((uint64_t)time_ns - (uint64_t)rows->origin_ns) : 0;
}

/* A `thread` of NULL gives a row that stands for any thread of the process. */
thread_id task_rows_thread(struct task_rows *rows, const struct live_process *process,
                           const struct live_thread *thread);

/* Brings the rows that they have up to date. `thread` may be NULL. */
void task_rows_update(struct task_rows *rows, const struct live_process *process,
                      const struct live_thread *thread);
