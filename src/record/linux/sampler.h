/* The perf events of a recording: for each thing that is watched, two on every CPU. */
#pragma once

#include "record/linux/rings.h"

enum event_role {
    FOR_TASKS,
    FOR_SAMPLES,
    FOR_PIECES, /* the BPF program writes through it, once the ring's owner has ended */
};

struct open_event {
    int fd, cpu;
    enum event_role role;
    bool may_repeat; /* another event may watch the same thread */
};

/* The kernel's own totals. Before Linux 6.0 it has none of lost records, and once the clock has
 * been paused none of events. */
struct sampler_counts {
    uint64_t events, lost_samples, lost_task_records;
};

/* All zeros before sampler_init(). */
struct sampler {
    struct event_plan plan;
    struct rings rings;
    struct perf_layout sample_layout, task_layout;
    VECTOR(struct open_event) events;
    bool may_repeat;   /* some event may */
    bool watches_cpus; /* a cgroup or everything */
    int cgroup_fd;     /* with `watches_cpus`: the sampler's own copy, or -1 for everything */
    struct sampler_counts retired; /* of the events that ended with their CPU */

    /* Set before anything is watched, it runs at each sample in the copier's place. Borrowed. */
    const int *tick_program_fd;
    uint8_t thinning; /* at present the clock runs for one part in so many of the time */
    bool was_paused;
};

bool sampler_init(struct sampler *sampler, const struct linux_options *options, struct error *err);
void sampler_fini(struct sampler *sampler);

enum watch_kind {
    WATCH_THREAD,      /* and what it starts from now on */
    WATCH_LATE_THREAD, /* likewise, one that may have inherited events already */
    WATCH_FROM_EXEC,   /* likewise, and enabled by its exec */
    WATCH_CGROUP,
    WATCH_EVERYTHING,
};

/* `subject` is a thread's id or a cgroup's descriptor. A failure sets errno and adds nothing. */
bool sampler_watch(struct sampler *sampler, enum watch_kind kind, int subject);

/* Replaces the events that a CPU took with it when it went offline. */
bool sampler_revive_cpu(struct sampler *sampler, struct cpu_rings *cpu);

void sampler_enable(const struct sampler *sampler);
void sampler_disable(const struct sampler *sampler);

/* Only the samples stop and start. */
void sampler_pause_clock(struct sampler *sampler);
void sampler_resume_clock(const struct sampler *sampler);

struct sampler_counts sampler_read_counts(const struct sampler *sampler);
