/* The attributes of a recording's perf events: what was asked for, as far as the kernel allows. */
#pragma once

#include <linux/perf_event.h>

#include "record/linux/recorder.h"

struct event_plan {
    const char *name;
    uint64_t rate_hz; /* only a guess if a period was asked for */
    struct perf_event_attr samples;
    struct perf_event_attr tasks; /* brings forks, names, mappings and exits */
    bool tasks_count;             /* that event, and not the sampling one, gives the total */
    bool may_watch_cpus;          /* as opposed to only the user's own processes */
};

/* Tries the event on the calling thread, so most refusals come here. */
bool event_plan_init(struct event_plan *plan, const struct linux_options *options,
                     struct error *err);

/* The size of perf's copy follows that of the ring. */
void event_plan_set_method(struct event_plan *plan, enum stack_method method, size_t ring_bytes);

/* For a sampling event that is wider than the target: see bpf/target_filter.bpf.h. `samples` then
 * describes the records, which the two events below bring about. */
void event_plan_set_filtered(struct event_plan *plan);
struct perf_event_attr event_plan_trigger(const struct event_plan *plan);
struct perf_event_attr event_plan_sample_writer(const struct event_plan *plan);

/* A disabled event of the sampled kind, which takes no samples. */
struct perf_event_attr event_plan_counter(const struct event_plan *plan);

/* A disabled software event that counts nothing, on the recording's clock. */
struct perf_event_attr event_plan_placeholder(const struct event_plan *plan);

/* perf_event_open(), close-on-exec. */
int event_open(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);

/* After event_open() has failed: "cannot sample WHAT", with errno's cause and the cure. */
bool fail_event_open(const struct event_plan *plan, const char *what, struct error *err);
