#include "record/linux/recorder.h"

#include <errno.h>

#include "os/clock.h"
#include "os/thread.h"
#include "record/linux/caveats.h"
#include "record/linux/demux.h"
#include "record/linux/events/event_parse.h"
#include "record/linux/heap/heap_recorder.h"
#include "record/linux/metadata.h"
#include "record/linux/reader_thread.h"

/* With --wall, oncpu_correction.h takes about this long to bring a thread's weights up to its
 * running time. */
#define WALL_LAG_NS (60 * NS_PER_MS)

struct session {
    struct recording *recording;
    const struct linux_options *options;
    struct evlist evlist;
    struct target target;
    event_id event;               /* the first evsel's; those of the others follow it */
    struct offcpu *offcpu;        /* NULL unless they are wanted */
    struct task_tracker *tracker; /* NULL for a cgroup or the whole machine */
    struct not_sampled not_sampled;
    struct heap_recorder heap;
    struct probes probes;
    struct pipeline *pipeline;
    struct demux *demux;
    struct reader_thread *reader;
    struct evlist_counts earlier_counts; /* in earlier intervals */
};

static void session_fini(struct session *session)
{
    reader_thread_free(session->reader);
    demux_free(session->demux);
    heap_recorder_fini(&session->heap);
    probes_fini(&session->probes);
    offcpu_free(session->offcpu);
    not_sampled_fini(&session->not_sampled);
    task_tracker_free(session->tracker);
    evlist_fini(&session->evlist);
    target_fini(&session->target);
}

/* NULL where the kernel has no count by process to go by. */
static struct not_sampled *account_for_cpu_time(struct session *session, struct pipeline *pipeline)
{
    const struct evlist *evlist = &session->evlist;
    const struct target *target = &session->target;
    if (!session->tracker || !event_is_clock(&evlist->evsels->attr) || evlist->evsels->is_narrowed)
        return NULL;
    session->not_sampled = (struct not_sampled){
        pipeline,
        session->event,
        .period_ns = perf_layout_period(&evlist->evsels->layout),
        .lag_ns = session->offcpu ? WALL_LAG_NS : 0,
        .is_unbiased = evlist->scope == SAMPLE_FILTERED,
        .command_pid = target->command_pid,
    };
    for (size_t i = 0; i < target->processes.ids.count; i++)
        not_sampled_note_start(&session->not_sampled,
                               (struct task){target->start_ns, target->processes.ids.items[i]}, 0);
    return &session->not_sampled;
}

static bool connect_sources(struct session *session, struct error *err)
{
    struct pipeline *pipeline = session->pipeline;
    struct not_sampled *not_sampled = account_for_cpu_time(session, pipeline);
    session->demux = demux_new(&session->evlist, pipeline, session->event, session->offcpu,
                               not_sampled, &session->probes, err);
    if (!session->demux ||
        !offcpu_begin(session->offcpu, session->recording, demux_known_processes(session->demux),
                      not_sampled, session->probes.spans, &session->target, err) ||
        !heap_recorder_init(&session->heap, session->recording, pipeline, session->options,
                            &session->target, err))
        return false;
    demux_follow_heap(session->demux, session->heap.tracker);
    return true;
}

static bool start_reader(struct session *session, struct error *err)
{
    const struct reader_thread_options options = {recording_stop(session->recording),
                                                  session->target.pidfds.items,
                                                  session->target.pidfds.count,
                                                  .low_overhead =
                                                      recording_every_ns(session->recording) > 0,
                                                  .handover_ns = offcpu_tick_ns(session->offcpu),
                                                  .duty = offcpu_duty_cycle(session->offcpu),
                                                  .tracker = session->tracker,
                                                  .probes = &session->probes,
                                                  .heap = session->heap.feed};
    session->reader = reader_thread_start(&session->evlist, session->pipeline, &options, err);
    return session->reader;
}

static bool prepare(struct session *session, struct error *err)
{
    struct recording *recording = session->recording;
    struct evlist *evlist = &session->evlist;
    struct target *target = &session->target;
    struct pipeline *pipeline = session->pipeline =
        recording_open_pipeline(recording, arch_of_host(), true, err);
    if (!pipeline || !evlist_init(evlist, session->options, err) ||
        (session->options->wall && !(session->offcpu = offcpu_new(evlist, err))) ||
        !target_init(target, session->options, err) ||
        !probes_init(&session->probes, recording, pipeline, session->options, evlist, target,
                     err) ||
        !target_watch(target, evlist, session->options, err) ||
        (evlist->scope != SAMPLE_CPUS &&
         !(session->tracker = task_tracker_new(evlist, pipeline, target, err))))
        return false;
    session->event =
        metadata_describe(recording_profile(recording), evlist, target, session->options);
    return probes_start(&session->probes, session->options, target, err) &&
           connect_sources(session, err) && start_reader(session, err);
}

/* Returns false. Whichever step met EMFILE, it was the threads' events that used up the
 * descriptors. */
static bool explain_failure(const struct evlist *evlist, struct error *err)
{
    if (!err || err->system_code != EMFILE || !evlist->lacks_descriptors)
        return false;
    SCOPED(buffer) hint = {0};
    evlist_put_descriptor_hint(evlist, &hint);
    return fail(err, "cannot record: %s", buffer_text(&hint));
}

static void read_counts_at_rotations(struct session *session)
{
    reader_thread_count_at(session->reader, recording_rotation_ns(session->recording),
                           recording_every_ns(session->recording));
}

static bool start(struct session *session, struct error *err)
{
    struct workload *workload = session->options->workload;
    /* First, so that once the file is there, a process may exit and still be named. */
    for (size_t i = 0; !workload && i < session->target.processes.ids.count; i++)
        demux_add_process(session->demux, session->target.processes.ids.items[i]);
    if ((workload && !workload_release(workload, err)) ||
        !recording_start(session->recording, session->target.start_ns, err))
        return false;
    reader_thread_set_deadline(session->reader, recording_deadline_ns(session->recording));
    read_counts_at_rotations(session);
    if (workload)
        demux_await_exec(session->demux, workload_pid(workload));
    return true;
}

/* A clock counts whatever mode its samples leave out, and a whole CPU's also while that is idle. */
static bool count_is_the_total(const struct session *session, const struct evsel *evsel)
{
    return !event_is_dummy(&evsel->attr) && !pipeline_has_paused(session->pipeline) &&
           !(event_is_clock(&evsel->attr) && (session->options->everything || evsel->is_narrowed));
}

/* At the end of each interval. */
static void conclude(struct session *session, int64_t end_ns, bool is_last)
{
    const struct evlist *evlist = &session->evlist;
    const struct demux_gaps gaps = demux_gaps(session->demux);
    struct evlist_counts totals = reader_thread_counts(session->reader);
    totals.lost_side_band = gaps.lost_side_band; /* with those that Cairn itself dropped */
    struct evlist_counts counts = evlist_counts_since(totals, &session->earlier_counts);
    counts.lost_heap_samples = heap_recorder_conclude(&session->heap, end_ns, is_last);
    struct event *events = &recording_profile(session->recording)->events.items[session->event];
    for (size_t i = 0; i < evlist->evsel_count; i++)
        if (count_is_the_total(session, &evlist->evsels[i]))
            events[i].counted = (int64_t)counts.evsels[i].events;
    const struct id_list *targets = &session->target.processes;
    if (is_last)
        demux_reconcile_counts(
            session->demux, &totals,
            (struct task){end_ns, targets->ids.count ? targets->ids.items[0] : 0});
    probes_conclude(&session->probes, end_ns, is_last);
    earlier_children_update(&session->target.left_out);
    caveats_note(session->recording, evlist, &session->target, gaps, &counts);
    session->earlier_counts = totals;
    session->target.left_out.used = (struct children_time){0};
}

static bool rotate(struct session *session, struct error *err)
{
    conclude(session, recording_rotation_ns(session->recording), false);
    if (!recording_rotate(session->recording, err))
        return false;
    read_counts_at_rotations(session);
    return true;
}

/* `rest` is a copy of a batch's header, from which each interval takes its part. */
static bool take_batch(struct session *session, struct batch rest, struct error *err)
{
    for (int64_t rotation_ns;
         (rotation_ns = recording_rotation_ns(session->recording)) <= rest.until_ns;) {
        struct batch part = rest;
        part.until_ns = rotation_ns;
        for (part.items.count = 0; rest.items.count && rest.items.items->time_ns < rotation_ns;
             part.items.count++, rest.items.count--)
            rest.items.items++;
        if (!demux_batch(session->demux, &part, err) ||
            !offcpu_end_interval(session->offcpu, &rest, rotation_ns, err) || !rotate(session, err))
            return false;
    }
    return demux_batch(session->demux, &rest, err);
}

static bool finish(struct session *session, int64_t until_ns, struct error *err)
{
    demux_finish(session->demux);
    return offcpu_finish(session->offcpu, reader_thread_ring_reader(session->reader), until_ns,
                         err);
}

static bool take_batches(struct session *session, struct error *err)
{
    /* The reader thread is still on its CPU when it wakes this one. Without SCHED_BATCH, this one
     * could preempt the target on another. */
    SCOPED(batch_policy) policy = batch_policy_begin();
    SCOPED(batch) batch = {0};
    for (bool more = true; more;) {
        more = reader_thread_take(session->reader, &batch);
        recording_take_pauses(session->recording);
        earlier_children_tick(&session->target.left_out, batch.until_ns);
        if (!take_batch(session, batch, err) ||
            !(more ? offcpu_tick(session->offcpu, batch.until_ns, err)
                   : finish(session, batch.until_ns, err)) ||
            !recording_tick(session->recording, batch.until_ns, err))
            return false;
    }
    return true;
}

bool linux_record(struct recording *recording, const struct linux_options *options,
                  struct error *err)
{
    SCOPED(session) session = {.recording = recording, .options = options};
    if (!prepare(&session, err))
        return explain_failure(&session.evlist, err);
    if (!start(&session, err) || !take_batches(&session, err))
        return false;
    conclude(&session, clock_monotonic_ns(), true);
    return true;
}
