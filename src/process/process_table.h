/*
 * The processes and threads of a recording, as side-band records tell of them in time order, with
 * their address spaces. One thread owns the table, which knows nothing of the profile. Times are on
 * the source's clock. When memory runs out `failed` is set, and a function that gives a pointer
 * gives NULL.
 */
#pragma once

#include "process/address_space.h"

/* A thread that may still be sampled. */
struct live_thread {
    uint64_t serial; /* no other thread or process of the table ever has it */
    int32_t tid;
    char *name;
    char *given_name; /* by a language runtime, and shown in place of the kernel's; or NULL */
    int64_t start_ns, exit_ns;
    int64_t seen_ns; /* its exit, or its last sample since */
    bool exited;
    bool is_missing; /* when the table last looked for dead threads */
};

/* One program in one process: an exec starts another, since its name and all its code change. */
struct live_process {
    uint64_t serial;
    size_t users; /* the table, and each sample that waits in a queue */
    int32_t pid, parent_pid;
    char *name, *command_line;
    char *container; /* as container_put_path() spells it; NULL if it was never in one */
    int64_t start_ns, exit_ns;
    struct map threads; /* by tid */
    size_t running;     /* threads that have not exited */
    bool starting;      /* it has called exec, and has not been seen in its new code */
    struct address_space *space;
    uint64_t program_addr;        /* where its first file was mapped */
    VECTOR(struct mapping) moved; /* these are moved_code.c's */
    int64_t moved_ns, moved_check_ns;
    struct jit_process *jit;           /* the observer's, which frees it */
    struct process_runtimes *runtimes; /* likewise */
};

/* The table's owner. */
struct process_observer {
    /* A name, a command line, a container or an exit is new. `thread` may be NULL. */
    void (*changed)(void *context, const struct live_process *process,
                    const struct live_thread *thread);
    /* The process is about to be freed. */
    void (*released)(void *context, struct live_process *process);
    struct source_host (*host)(void *context);
    void *context;
};

struct process_table {
    struct process_observer observer;
    struct dso_cache files;
    struct map processes;       /* by pid */
    VECTOR(struct task) exited; /* in time order, from `first_exited` on */
    size_t first_exited;
    int64_t now_ns; /* of the latest record */
    int64_t next_reaping_ns;
    uint64_t serials; /* of processes, threads and address spaces */
    bool failed;
};

void process_table_init(struct process_table *table, const struct source_options *source,
                        struct process_observer observer);
void process_table_fini(struct process_table *table);

/* NULL if it is not known, or has exited and been forgotten. */
static inline struct live_process *process_table_find(const struct process_table *table,
                                                      int32_t pid)
{
    return map_pointer(&table->processes, (uint32_t)pid);
}

static inline struct live_thread *process_find_thread(const struct live_process *process,
                                                      int32_t tid)
{
    return process ? map_pointer(&process->threads, (uint32_t)tid) : NULL;
}

/* The task's process, which is added if it is unknown. */
struct live_process *process_table_require(struct process_table *table, struct task task);
/* Likewise for the thread of a sample. One that has exited is kept for a while from now on. */
struct live_thread *process_table_sampled(struct process_table *table, struct live_process *process,
                                          struct task task);
/* Undoes one increase of `users`. */
void process_table_release(struct process_table *table, struct live_process *process);

/* Side-band records; pipeline.h says what each means. A fork gives the process if that is new. */
struct live_process *process_table_fork(struct process_table *table, struct task child,
                                        int32_t parent_pid, int32_t parent_tid);
void process_table_exec(struct process_table *table, struct task task, const char *name);
void process_table_rename(struct process_table *table, struct task task, const char *name);
void process_table_set_command_line(struct process_table *table, struct task task,
                                    const char *command_line);
void process_table_set_container(struct process_table *table, struct task task,
                                 const char *container);
void process_table_exit(struct process_table *table, struct task task);

/* Does nothing for a thread that is not known. */
void process_table_give_name(struct process_table *table, struct live_process *process, int32_t tid,
                             const char *name);

/* Ends the live threads whose EXIT record never comes: they had left the cgroup, or it was lost.
 * Call it now and then, with the time up to which all records have been handled. */
void process_table_reap_dead_threads(struct process_table *table, int64_t now_ns);

/* Moves every known start back, by time that the source's clock missed. */
void process_table_backdate(struct process_table *table, int64_t missed_ns);

struct lineage process_table_lineage(const struct process_table *table,
                                     const struct live_process *process);
