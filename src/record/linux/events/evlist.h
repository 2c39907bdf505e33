/* The perf events of a recording. */
#pragma once

#include "record/linux/events/ring_set.h"

/* What the sampling events are opened on. Side-band events are always on the target alone. */
enum evlist_scope {
    SAMPLE_THREADS,  /* each thread, so that every new one starts a period of its own */
    SAMPLE_FILTERED, /* each CPU, where a BPF program keeps the marked threads */
    SAMPLE_CPUS,     /* each CPU, for a cgroup or for everything */
};

enum event_role {
    FOR_SIDE_BAND,
    FOR_SAMPLES,
    FOR_OUTPUT, /* the BPF program writes through it */
};

struct open_event {
    int fd, cpu;
    enum event_role role;
    bool follows_thread; /* otherwise it ends when its CPU goes offline */
    bool awaits_exec;
    bool may_repeat; /* another event may watch the same thread */
};

/* The kernel's own totals. Before Linux 6.0 it has none of lost records. */
struct evlist_counts {
    uint64_t events, lost_samples, lost_task_records;
};

/* All zeros before evlist_init(). */
struct evlist {
    struct evsel evsel;
    struct ring_set rings;
    struct perf_layout sample_layout, side_band_layout;
    enum evlist_scope scope;
    VECTOR(struct open_event) events;
    bool may_repeat;              /* some event may */
    int cgroup_fd;                /* with SAMPLE_CPUS: the sampler's own, or -1 for everything */
    struct evlist_counts retired; /* of the events that have been closed */

    /* Set before anything is watched, it runs at each sample in place of rings.program. Borrowed.
     */
    const int *tick_program_fd;
    uint8_t duty_divisor; /* at present the clock runs for one part in so many of the time */
};

bool evlist_init(struct evlist *evlist, const struct linux_options *options, struct error *err);
void evlist_fini(struct evlist *evlist);

enum watch_kind {
    WATCH_THREAD,      /* and what it starts from now on */
    WATCH_LATE_THREAD, /* likewise, one that may have inherited events already */
    WATCH_FROM_EXEC,   /* likewise, and enabled by its exec */
};

/* After a failure, each of these has set errno and added nothing. */
bool evlist_watch_thread(struct evlist *evlist, enum watch_kind kind, pid_t tid);
/* Unless the scope is SAMPLE_THREADS, call it once. `cgroup_fd` may be -1. */
bool evlist_watch_cpus(struct evlist *evlist, int cgroup_fd);
/* For a thread whose events the kernel has ended, while the others are enabled. */
bool evlist_watch_again(struct evlist *evlist, pid_t tid);

/* Whether the kernel has ended the event, and all that were inherited from it. */
bool open_event_has_ended(const struct open_event *event);

/* Replaces the events that a CPU took with it when it went offline. */
bool evlist_revive_cpu(struct evlist *evlist, struct cpu_rings *cpu);

/* All but the events that wait for an exec. */
void evlist_enable(const struct evlist *evlist);
void evlist_disable(const struct evlist *evlist);

/* Only the samples stop and start. */
void evlist_pause_clock(const struct evlist *evlist);
void evlist_resume_clock(const struct evlist *evlist);

struct evlist_counts evlist_read_counts(const struct evlist *evlist);
