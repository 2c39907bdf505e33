/* Records a command or a running process, into memory. */
#include "api/api.h"
#include "engine/record_job.h"
#include "os/clock.h"
#include "record/linux/heap/preload_folder.h"

/* Cancelling ends the sampling; symbolizing what was sampled then goes on undisturbed. */
static void observe(void *opaque, const struct recording *recording)
{
    struct cairn_context *context = opaque;
    if (!monitor_step(&context->monitor, "recording", recording_totals(recording)->walks.samples, 0,
                      NULL))
        stop_request(recording_stop(recording));
}

struct session {
    struct cairn_context *context;
    const struct cairn_record_options *options;
    struct workload *child; /* NULL without a command */
};

static void end_sampling(void *opaque, const struct recording *recording, bool succeeded)
{
    const struct session *session = opaque;
    if (session->child && recording_has_started(recording)) {
        bool outlives = !succeeded || recording_is_over(recording, clock_monotonic_ns());
        int status = outlives ? -1 : workload_wait(session->child);
        if (session->options->command_pid)
            *session->options->command_pid = workload_pid(session->child);
        if (session->options->command_status)
            *session->options->command_status = status;
    }
    if (stop_is_requested(recording_stop(recording)))
        atomic_store(&session->context->cancelled, false);
}

static struct profile *record(struct cairn_context *context,
                              const struct cairn_record_options *options, struct workload *child,
                              struct preload_folder *preload)
{
    struct error *err = &context->error;
    struct monitor monitor = context->monitor;
    monitor.cancelled = NULL;
    struct recording_options general = {.duration_ns = options->duration_ns,
                                        .monitor = &monitor,
                                        .observe = observe,
                                        .context = context};
    struct linux_options target = {.workload = child,
                                   .pids = child ? NULL : &options->pid,
                                   .pid_count = !child,
                                   .events = {{options->event, options->rate_hz}},
                                   .spans = api_words(options->spans),
                                   .wall = options->flags & CAIRN_RECORD_WALL,
                                   .heap = options->flags & CAIRN_RECORD_HEAP,
                                   .heap_period = options->heap_period,
                                   .preload = preload};
    struct session session = {context, options, child};
    struct record_job job = {target, .sampling_ended = end_sampling, .context = &session};
    AUTO(recording) *recording = recording_new(&general, err);
    return recording && engine_record(recording, &job, err) ? recording_take_profile(recording)
                                                            : NULL;
}

static bool check(const struct cairn_record_options *options, struct error *err)
{
    if (options->command ? options->pid || !options->command[0] : options->pid <= 0)
        return fail_usage(err, "a recording needs one target; set either `command` or `pid`");
    if (options->heap_period && !(options->flags & CAIRN_RECORD_HEAP))
        return fail_usage(err, "`heap_period` is for CAIRN_RECORD_HEAP; set that, or use 0");
    if (options->heap_period > LONGEST_HEAP_PERIOD)
        return fail_usage(err, "`heap_period` is too long; give at most 1 GiB");
    return options->duration_ns >= 0 || fail_usage(err, "the duration is negative; use 0 for none");
}

static struct profile *record_command(struct cairn_context *context,
                                      const struct cairn_record_options *options)
{
    struct error *err = &context->error;
    struct workload_options command = {.arguments = (char *const *)options->command};
    AUTO(preload_folder) *preload = NULL;
    if (options->flags & CAIRN_RECORD_HEAP) {
        if (!(preload = preload_folder_new(options->heap_period, NULL, err)))
            return NULL;
        command.environment = preload_folder_environment(preload);
    }
    AUTO(workload) *child = workload_new(&command, err);
    return child ? record(context, options, child, preload) : NULL;
}

struct cairn_profile *cairn_record(struct cairn_context *context,
                                   const struct cairn_record_options *options)
{
    struct error *err = &context->error;
    struct cairn_record_options own = {0};
    if (!api_begin(context, "recording") || !api_read_struct(&own, sizeof own, options, err) ||
        !api_check_flags(own.flags, CAIRN_RECORD_WALL | CAIRN_RECORD_HEAP, err) ||
        !check(&own, err))
        return api_end_with(context, NULL);
    struct profile *model =
        own.command ? record_command(context, &own) : record(context, &own, NULL, NULL);
    return api_end_with(context, api_profile_new(context, model));
}
