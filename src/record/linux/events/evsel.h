/* The attributes of a recording's perf events: what was asked for, as far as the kernel allows. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "record/linux/events/linux_options.h"

struct evsel {
    const char *name;
    uint64_t rate_hz; /* only a guess if a period was asked for */
    struct perf_event_attr samples;
    struct perf_event_attr side_band; /* brings forks, names, mappings and exits */
    bool side_band_counts;            /* that event, and not the sampling one, gives the total */
    bool may_watch_cpus;              /* as opposed to only the user's own processes */
};

/* Tries the event on the calling thread, so most refusals come here. */
bool evsel_init(struct evsel *evsel, const struct linux_options *options, struct error *err);

/* The size of perf's copy follows that of the ring. */
void evsel_set_method(struct evsel *evsel, enum stack_method method, size_t ring_bytes);

/* For a sampling event that is wider than the target: see bpf/target_filter.bpf.h. `samples` then
 * describes the records, which the two events below bring about. */
void evsel_set_filtered(struct evsel *evsel);
struct perf_event_attr evsel_trigger(const struct evsel *evsel);
struct perf_event_attr evsel_sample_writer(const struct evsel *evsel);

/* A disabled event of the sampled kind, which takes no samples. */
struct perf_event_attr evsel_counter(const struct evsel *evsel);

/* A disabled software event that counts nothing, on the recording's clock. */
struct perf_event_attr evsel_placeholder(const struct evsel *evsel);

/* perf_event_open(), close-on-exec. */
int event_open(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);

/* Whether an errno means that this user may not. */
bool is_refusal(int code);

/* After event_open() has failed: "cannot sample WHAT", with errno's cause and the cure. */
bool evsel_fail_open(const struct evsel *evsel, const char *what, struct error *err);
