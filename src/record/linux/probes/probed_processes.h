/*
 * Keeps uprobes in the target's processes and in no other. The kernel attaches a probe to one
 * process or to all, so each new process is attached as soon as its first record is read. Until
 * then it has the breakpoints that it has inherited, whose hits the breakpoint hook takes, but none
 * in the files that it maps anew. A process that joins the target's cgroup has no record: a
 * tracepoint tells of moves, and the members are listed again and again.
 */
#pragma once

#include "record/linux/probes/probe_program.h"
#include "record/linux/ring/batch.h"
#include "record/linux/target/attach.h"

/* Set `program` and `target`, which are borrowed, add the first processes, and set `armed_ns`. From
 * then on only the reader thread adds. */
struct probed_processes {
    const struct probe_program *program;
    const struct target *target;
    struct map by_pid;
    int64_t armed_ns;  /* when those that were there at the start all had their probes */
    size_t kept_count; /* of processes, after the last detaching */
    bool has_detached;
    struct id_list members; /* of the cgroup, from a listing that is yet to be followed */
    int64_t next_listing_ns;

    /* Any thread may read these. The longest times from a record to its process's attachment: */
    _Atomic int64_t after_fork_ns;
    _Atomic int64_t without_breakpoints_ns; /* of those that may have lacked breakpoints */
    _Atomic int failure;                    /* an errno of one that could not be probed */
    _Atomic bool has_lost_records;          /* so a fork may have gone unnoticed */
    _Atomic bool has_joined;   /* some process has, that was not forked in the target */
    _Atomic bool has_unlisted; /* the cgroup may have had members whose IDs are not known */
};

/* Sets errno. A process that has ended is no failure. */
bool probed_processes_add(struct probed_processes *processes, pid_t pid);
void probed_processes_fini(struct probed_processes *processes);

/* Without a program these two do nothing. Call the first before the rings are read, so that the
 * forks of those that it lists are among the items from `first` on, on which the second acts. */
void probed_processes_list_cgroup(struct probed_processes *processes, bool is_last);
void probed_processes_follow(struct probed_processes *processes, const struct perf_layout *layout,
                             struct batch *batch, size_t first);

/* The longest that a new process may have run with its hits unseen. */
int64_t probed_processes_unseen_ns(const struct probed_processes *processes);
