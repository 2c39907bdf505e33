/* A recording's tracepoints, calls, USDT probes, spans and marks: sets them, and takes their hits.
 */
#pragma once

#include "pipeline/tracepoint_fields.h"
#include "record/linux/capture/capture_unwind.h"
#include "record/linux/probes/probed_processes.h"
#include "record/linux/probes/span_tracker.h"

struct probed_event {
    const char *name;
    event_id event;
    struct tracepoint_fields *fields; /* NULL unless it is a tracepoint */
    uint64_t given;                   /* to the profiles so far */
    uint64_t earlier_count;           /* in earlier intervals */
    uint64_t final_count;             /* when the sampling stopped */
    struct task latest;
};

/* All zeros has none. */
struct probes {
    struct recording *recording;
    struct pipeline *pipeline;
    struct probed_event events[MOST_PROBED_EVENTS];
    size_t event_count;
    struct code_files files;
    struct probe_sites sites;
    struct probe_program *program;
    struct id_list tracepoint_links;
    struct probed_processes processes; /* it has a `program` if new processes need probes */
    struct span_tracker *spans;        /* or NULL */
    bool has_spans;
    int64_t stopped_ns;
};

/* Finds their sites and loads their program. That is slow, so call it before the sampling begins.
 */
bool probes_init(struct probes *probes, struct recording *recording, struct pipeline *pipeline,
                 const struct linux_options *options, const struct evlist *evlist,
                 const struct target *target, struct error *err);
void probes_fini(struct probes *probes);

/* Call it once the sampling has begun, and before a command is released. It adds their events. */
bool probes_start(struct probes *probes, const struct linux_options *options,
                  const struct target *target, struct error *err);
/* For the thread that stops the sampling. Probes go on firing, but that is no longer counted. */
void probes_stop(struct probes *probes, int64_t now_ns);

/* For an ITEM_PROBED. Its capture must stay until the pipeline is flushed. */
void probes_take_sample(struct probes *probes, const struct capture_source *captures,
                        const struct batch_item *item);

/* For one from before a command's exec, which is Cairn's own doing. */
void probes_pass_over(struct probes *probes, const struct probed_sample *probed);

/* At the end of each interval: the totals, and what is left to say. */
void probes_conclude(struct probes *probes, int64_t end_ns, bool is_last);
