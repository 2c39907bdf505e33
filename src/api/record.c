/* Records a command or a running process, into memory. */
#include "api/api.h"
#include "os/clock.h"
#include "record/linux/recorder.h"

/* Cancelling ends the sampling; naming what was sampled then goes on undisturbed. */
static void observe(void *opaque, const struct recording *recording)
{
    struct cairn_context *context = opaque;
    if (!monitor_step(&context->monitor, "recording", recording_totals(recording)->walks.samples, 0,
                      NULL))
        stop_request(recording_stop(recording));
}

static void report_command(const struct cairn_record_options *options, struct workload *child,
                           bool outlives)
{
    int status = outlives ? -1 : workload_wait(child);
    if (options->command_pid)
        *options->command_pid = workload_pid(child);
    if (options->command_status)
        *options->command_status = status;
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
    AUTO(recording) *recording = recording_new(&general, err);
    if (!recording)
        return NULL;
    bool recorded = linux_record(recording, &target, err);
    if (child && recording_has_started(recording))
        report_command(options, child,
                       !recorded || recording_is_over(recording, clock_monotonic_ns()));
    if (stop_is_requested(recording_stop(recording)))
        atomic_store(&context->cancelled, false);
    return recorded && recording_finish(recording, err) ? recording_take_profile(recording) : NULL;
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
