/* One sampled event and its perf attributes: what was asked for, as far as the kernel allows. */
#pragma once

#include "base/error.h"
#include "perf_event/attr.h"
#include "record/linux/events/linux_options.h"

/* A dithered clock that follows threads has a period that is shorter by one part in so many. */
enum { DITHER_SPEEDUP = 64 };

struct evsel {
    const char *name;
    uint64_t rate_hz; /* only a guess if a period was asked for */
    struct perf_event_attr attr;
    struct perf_layout layout; /* of its samples, once evsel_configure() has been called */
    bool is_dithered;          /* a clock that was given a rate: see dither.h */
    bool is_narrowed;          /* by modifiers, so that a clock does not count all CPU time */
    _Atomic double scale;      /* of its samples' weights: see multiplexing.h */
    _Atomic uint64_t counted;  /* by the latest batch, if evlist_weighs_by_count() */
    bool has_build_ids;        /* the kernel can put them into MMAP2 records */
    bool may_watch_cpus;       /* as opposed to only the user's own processes */
};

/* Tries the event on the calling thread, so most refusals come here. */
bool evsel_init(struct evsel *evsel, const struct event_request *request, struct error *err);

/* With a filter, it is a software event whose every occurrence is counted. */
bool evsel_is_counted(const struct evsel *evsel);

/* Tries ever less precision where none was named, each with and without guests, as PMUs differ in
 * what they accept. `opens` sets errno. */
bool evsel_negotiate(struct perf_event_attr *attr,
                     bool (*opens)(const struct perf_event_attr *attr));

/* Says how samples get their stacks; `copy_bytes` is for METHOD_PERF. */
void evsel_configure(struct evsel *evsel, enum stack_method method, size_t copy_bytes,
                     bool is_filtered);

/* A filtered event is opened as these two: see bpf/target_filter.bpf.h. */
struct perf_event_attr evsel_trigger(const struct evsel *evsel);
struct perf_event_attr evsel_sample_writer(const struct evsel *evsel);

/* The event for side-band records. If it `counts`, it is of the sampled kind, and gives that
 * event's total. */
struct perf_event_attr evsel_side_band(const struct evsel *evsel, bool counts);

/* A disabled event of the sampled kind, which takes no samples. */
struct perf_event_attr evsel_counter(const struct evsel *evsel);

/* A disabled software event that counts nothing, on the recording's clock. */
struct perf_event_attr evsel_placeholder(const struct evsel *evsel);

/* perf_event_open(), close-on-exec. */
int event_open(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);

/* Whether an errno means that this user may not. */
bool is_refusal(int code);

/* After event_open() has failed: "cannot sample WHAT", with errno's cause and a hint. */
bool evsel_fail_open(const struct evsel *evsel, const char *what, struct error *err);
