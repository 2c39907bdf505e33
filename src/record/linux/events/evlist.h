/* The perf events of a recording: each evsel on each thread or CPU, and the side-band events.
 * Evsels are told apart by their place in the list. */
#pragma once

#include "base/map.h"
#include "record/linux/events/multiplexing.h"
#include "record/linux/events/pmu.h"
#include "record/linux/events/ring_set.h"

/* What the sampling events are opened on. Side-band events are always on the target alone. */
enum evlist_scope {
    SAMPLE_THREADS,  /* each thread, so that every new one starts a period of its own */
    SAMPLE_FILTERED, /* each CPU, where a BPF program keeps the marked threads */
    SAMPLE_CPUS,     /* each CPU, for a cgroup or for everything */
};

/* In the order in which they are enabled. */
enum event_role {
    FOR_SIDE_BAND,
    FOR_COUNT,    /* a filtered event's total, since its trigger counts other tasks too */
    FOR_OUTPUT,   /* the BPF program writes filtered samples through it */
    FOR_CAPTURES, /* and stacks through this one, once hotplug has ended a ring's owner */
    FOR_SAMPLES,
};

struct open_event {
    int fd, cpu;
    enum event_role role;
    uint8_t evsel;
    bool follows_thread; /* otherwise it ends when its CPU goes offline */
    bool awaits_exec;
    bool may_repeat; /* another event may watch the same thread */
    int link_fd;     /* of the BPF program, if that has a cookie; or -1 */
};

/* The kernel's own totals. Before Linux 6.0 it has none of lost records. */
struct evlist_counts {
    struct evsel_counts {
        uint64_t events, lost_samples;
        struct counter_times times; /* of its sampling events */
    } evsels[MOST_EVENTS];
    uint64_t lost_samples; /* of those, and of no known evsel */
    uint64_t lost_side_band;
    uint64_t lost_heap_samples; /* not the kernel's, but among a profile's losses too */
};

/* All zeros before evlist_init(). */
struct evlist {
    struct evsel evsels[MOST_EVENTS];
    size_t evsel_count;
    struct map evsels_by_id; /* by the kernel's id of an event; the first's are left out */

    /* The side-band events also count the first evsel, unless its sampling events can. */
    bool side_band_counts;
    struct perf_event_attr side_band;
    struct perf_layout side_band_layout;

    struct core_pmus core_pmus;
    struct ring_set rings;
    enum evlist_scope scope;
    VECTOR(struct open_event) events;
    bool may_repeat;              /* true of some event */
    int cgroup_fd;                /* with SAMPLE_CPUS: the evlist's own, or -1 for everything */
    struct evlist_counts retired; /* of the events that have been closed */

    /* See evlist_expect(). */
    size_t thread_count, wanted_descriptors;
    bool lacks_descriptors, has_skipped_cpus;

    /* Borrowed. If set before anything is watched, it runs in place of rings.program. */
    const int *tick_program_fd;
    uint8_t duty_divisor; /* at present the clock runs for one part in so many of the time */
};

bool evlist_init(struct evlist *evlist, const struct linux_options *options, struct error *err);
void evlist_fini(struct evlist *evlist);

/*
 * Call it before so many threads of so many processes are watched. Each thread takes events on each
 * CPU. The kernel offers no way around that: only an inherited event follows what a thread starts,
 * it can write only into a ring of one CPU, and no filter stands in front of side-band records.
 *
 * If the descriptors do not suffice, a thread is watched only on the CPUs of its present affinity.
 */
void evlist_expect(struct evlist *evlist, size_t thread_count, size_t process_count);

/* Appends what all CPUs would take, and the limit on descriptors that allows it. */
void evlist_put_descriptor_hint(const struct evlist *evlist, struct buffer *text);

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

/* The evsel that a record of a ring of samples is of. Only for the thread that reads the rings. */
uint8_t evlist_evsel_of(const struct evlist *evlist, struct perf_record record);

/* Whether the kernel has ended the event, and all that were inherited from it. */
bool open_event_has_ended(const struct open_event *event);

/* Replaces the events that a CPU took with it when it went offline. */
bool evlist_revive_cpu(struct evlist *evlist, struct cpu_rings *cpu);

/* All but the events that wait for an exec. */
void evlist_enable(const struct evlist *evlist);
void evlist_disable(const struct evlist *evlist);

/* Only the first evsel's samples stop and start. */
void evlist_pause_clock(const struct evlist *evlist);
void evlist_resume_clock(const struct evlist *evlist);
/* Unless the scope is SAMPLE_THREADS. It changes no sample's weight. */
void evlist_set_clock_period(const struct evlist *evlist, uint64_t period_ns);

/* A software event's own periods add up to more than it has counted, as the kernel adapts them. */
bool evlist_weighs_by_count(const struct evlist *evlist, size_t evsel);

/* Before each batch is handed over: sets the evsels' `scale` and `counted`, if any needs them. */
void evlist_update_scales(struct evlist *evlist);

struct evlist_counts evlist_read_counts(const struct evlist *evlist);
struct evlist_counts evlist_counts_since(struct evlist_counts now,
                                         const struct evlist_counts *earlier);
