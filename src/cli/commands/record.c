/* cairn record: samples a command, running processes or firmware into a .cairn file. */
#include "base/numbers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/record/launch.h"
#include "cli/record/progress.h"
#include "cli/record/push.h"
#include "store/destination.h"

struct destination {
    const char *path; /* NULL once complete, if the intervals are only pushed */
    int64_t every_ns;
    struct keep keep;
    bool quiet;
};

/* Up to this many, an M may well be meant as months. */
enum { MOST_MONTHS = 36, DAYS_PER_MONTH = 30 };

/* A bare number could be either. A small m is minutes, and a capital is mebibytes. */
static bool option_keep(const char *text, void *target, struct error *err)
{
    struct keep *keep = target;
    bool has_unit = text[strspn(text, "0123456789.")];
    bool is_age = !text_ends_with(text, "M") && quantity_parse_duration(text, &keep->age_ns);
    uint64_t bytes;
    if (text_ends_with(text, "M") && quantity_parse_size(text, &bytes) && bytes &&
        bytes <= MOST_MONTHS * MIB)
        return fail_usage(err, "'%s' is ambiguous; write %siB for a size, or %gd for months", text,
                          text, (double)bytes / MIB * DAYS_PER_MONTH);
    if (has_unit &&
        (is_age ? keep->age_ns > 0 : quantity_parse_size(text, &keep->bytes) && keep->bytes > 0))
        return true;
    return fail_usage(err, "'%s' is no age or size; write one such as 30m, 7d, 500M or 2G", text);
}

static bool complete_destination(struct destination *to, bool pushes, struct error *err)
{
    if (pushes && !to->every_ns)
        to->every_ns = PUSH_EVERY_NS;
    if ((to->keep.age_ns || to->keep.bytes) && !(to->every_ns && to->path))
        return fail_usage(err, "--keep is for a folder of intervals; add --every SECONDS -o DIR");
    if (to->every_ns && (to->path ? text_equal(to->path, "-") : !pushes))
        return fail_usage(err, "%s writes a file for each interval; add -o DIR",
                          pushes ? "with -o, --push" : "--every");
    if (to->every_ns && to->every_ns < SHORTEST_INTERVAL_NS)
        return fail_usage(err, "--every: the interval is too short; give at least 0.1 seconds");
    to->path = to->path || pushes ? to->path : DEFAULT_PROFILE;
    return true;
}

static bool check_inputs(const struct destination *to, const struct record_request *request,
                         struct error *err)
{
    SCOPED(file_set) inputs = {0};
    file_set_add(&inputs, request->search.elf);
    file_set_add(&inputs, request->command ? "-" : NULL);
    if (request->command && strchr(request->command[0], '/'))
        file_set_add(&inputs, request->command[0]);
    /* A shell's `*` may name the earlier recording, which is kept anyway. */
    for (size_t i = 1; request->command && request->command[i]; i++)
        if (!strstr(request->command[i], ".cairn"))
            file_set_add(&inputs, request->command[i]);
    return to->every_ns || destination_check_inputs(to->path, &inputs, err);
}

static bool record(struct launch *launch, struct cli *cli, const struct destination *to,
                   struct push *push, struct error *err)
{
    struct progress progress;
    struct recording_options options = launch_recording_options(launch, cli);
    options.path = to->path;
    options.every_ns = to->every_ns;
    options.keep = to->keep;
    options.take_interval = push_is_wanted(push) ? push_take_interval : NULL;
    options.interval_context = push;
    options.observe = to->quiet ? NULL : progress_show;
    options.context = &progress;
    AUTO(recording) *recording = recording_new(&options, err);
    if (!recording || !push_start(push, launch->request, recording, to->path, err))
        return false;
    progress_init(&progress, cli->console, launch->child && !to->quiet);
    launch->progress = &progress;
    struct record_job job = launch_job(launch);
    bool recorded = engine_record(recording, &job, err);
    launch->progress = NULL;
    if (job.is_finished && recording_has_started(recording) && !to->quiet)
        progress_summarize(cli->console, recording, to->path);
    push_finish(push, cli->console, to->quiet || !recorded);
    return recorded;
}

static bool run(struct cli *cli, struct error *err)
{
    struct destination to = {0};
    const struct option_spec options[] = {
        {"output", 'o', "FILE", option_text, &to.path,
         "in place of " DEFAULT_PROFILE "; an earlier one is kept as FILE.old"},
        {"every", 0, "SECONDS", option_duration, &to.every_ns,
         "close a profile this often; -o then names a folder"},
        {"keep", 0, "AGE|SIZE", option_keep, &to.keep,
         "delete that folder's oldest intervals past an age (7d) or a size (2G); may be given "
         "twice"},
        {"quiet", 'q', NULL, option_flag, &to.quiet, "no progress and no summary"},
        {0},
    };
    SCOPED(record_request) request = {.writes_file = true};
    SCOPED(push) push = {0};
    const struct push_specs pushing = push_specs(&push);
    const struct option_group group = {"Many machines", pushing.options};
    if (!record_request_parse(&request, cli, options, group, err) ||
        !complete_destination(&to, push_is_wanted(&push), err))
        return false;
    const struct workload_streams streams = {
        .output = to.path && text_equal(to.path, "-") ? STDERR_FILENO : 0};
    SCOPED(launch) launch = {&request};
    bool ok = push_prepare(&push, err) && launch_init(&launch, &request, streams, err) &&
              check_inputs(&to, &request, err) && record(&launch, cli, &to, &push, err);
    return launch_conclude(&launch, cli, ok ? NULL : err, to.quiet);
}

const struct command command_record = {
    .name = "record",
    .rank = 10,
    .operands = "[-- COMMAND...]",
    .summary = "Sample a command, running processes or firmware",
    .details =
        "Recording ends when the target exits, after -d, or at Ctrl-C. With COMMAND the exit\n"
        "status is the command's own, or 125 if Cairn failed. Under sudo, stacks of any depth,\n"
        "kernel frames and the shortest processes are sampled too, and COMMAND runs as you.\n\n"
        "  cairn record -- make -j8\n"
        "  cairn record -- python3 train.py\n"
        "  cairn record --heap -- ./server\n"
        "  sudo cairn record --wall --span handle -- ./server\n"
        "  sudo cairn record -d 30 -p \"$(pidof redis-server)\"\n"
        "  sudo cairn record -a -F 99 --every 10 --keep 7d -o /var/lib/cairn\n"
        "  sudo cairn record -a -F 99 --push http://pyroscope:4040 --label region=north\n"
        "  cairn record -d 10 --gdb localhost:3333 --elf firmware.elf\n",
    .runs_program = true,
    .run = run,
};
