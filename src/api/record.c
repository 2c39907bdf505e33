/* Records a command or a running process, into memory. */
#include "api/api.h"
#include "engine/record_job.h"
#include "os/clock.h"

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
                              const struct cairn_record_options *options, struct workload *child)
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
                                   .wall = options->flags & CAIRN_RECORD_WALL};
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
    return options->duration_ns >= 0 || fail_usage(err, "the duration is negative; use 0 for none");
}

struct cairn_profile *cairn_record(struct cairn_context *context,
                                   const struct cairn_record_options *options)
{
    struct error *err = &context->error;
    struct cairn_record_options own = {0};
    if (!api_begin(context, "recording") || !api_read_struct(&own, sizeof own, options, err) ||
        !api_check_flags(own.flags, CAIRN_RECORD_WALL, err) || !check(&own, err))
        return api_end_with(context, NULL);
    struct workload_options command = {.arguments = (char *const *)own.command};
    AUTO(workload) *child = own.command ? workload_new(&command, err) : NULL;
    if (own.command && !child)
        return api_end_with(context, NULL);
    return api_end_with(context, api_profile_new(context, record(context, &own, child), NULL));
}
