/* cairn top: the hottest functions and processes of any target, live. */
#include <malloc.h>

#include "base/text.h"
#include "cli/print_costs.h"
#include "cli/top/batch_mode.h"
#include "cli/top/screen.h"
#include "os/thread.h"

#define DEFAULT_INTERVAL_NS NS_PER_SECOND
#define DEFAULT_WINDOW_NS (5 * NS_PER_SECOND)

enum { SUMMARY_ROWS = 5, LEAST_MAPPED_BYTES = 128 * 1024 };

static const char *const ORDERS[] = {"self", "total", NULL};

struct settings {
    int64_t interval_ns, window_ns;
    struct option_choice order;
    uint64_t limit;
    bool cumulative, by_thread, inlines, plain, json;
    struct open_options source;
    struct record_request request;
};

/* One run. The terminal is NULL in plain output. */
struct top {
    const struct settings *settings;
    struct cli *cli;
    struct launch launch;
    struct child_output child_output;
    struct terminal *terminal;
    struct feed *feed;
    bool quit;
};

static void settings_fini(struct settings *settings)
{
    open_options_fini(&settings->source);
    record_request_fini(&settings->request);
}

static void top_fini(struct top *top)
{
    terminal_free(top->terminal);
    launch_fini(&top->launch);
    child_output_fini(&top->child_output);
}

/* Here --event says what to sample, the time is the window's, and inlining is on request. */
static struct selection_specs live_selection_specs(struct open_options *source)
{
    static const char *const LEFT_OUT[] = {"event",     "from", "to",
                                           "no-inline", "span", "slower-than"};
    const struct selection_specs all = source_selection_specs(&source->selection);
    struct selection_specs live = {0};
    struct option_spec *next = live.options;
    for (const struct option_spec *option = all.options; option->name; option++) {
        bool applies = true;
        for (size_t i = 0; i < COUNT_OF(LEFT_OUT); i++)
            applies &= !text_equal(option->name, LEFT_OUT[i]);
        if (applies)
            *next++ = *option;
    }
    return live;
}

static bool parse(struct settings *settings, struct cli *cli, struct error *err)
{
    const struct option_spec options[] = {
        {"interval", 'i', "SECONDS", option_duration, &settings->interval_ns,
         "between refreshes (1)"},
        {"window", 'w', "SECONDS", option_duration, &settings->window_ns,
         "how far back the figures reach (5; in plain output, to the last refresh)"},
        {"cumulative", 0, NULL, option_flag, &settings->cumulative, "count from the start"},
        {"sort", 0, "COST", option_choice, &settings->order, "self (the default) or total"},
        {"limit", 'n', "ROWS", option_count, &settings->limit, "in each table; 0 for all"},
        {"by-thread", 'H', NULL, option_flag, &settings->by_thread,
         "threads in place of processes"},
        {"inline", 0, NULL, option_flag, &settings->inlines,
         "show inlined functions, as reports do; it reads debug information"},
        {"full-names", 0, NULL, option_flag, &settings->source.full_names,
         "show C++ and Rust names whole"},
        source_dir_spec(&settings->source),
        {"plain", 0, NULL, option_flag, &settings->plain,
         "print tables one after another, as into a pipe"},
        {"json", 0, NULL, option_flag, &settings->json, "print a line of JSON at each refresh"},
        {0},
    };
    const struct selection_specs selection = live_selection_specs(&settings->source);
    const struct option_group more = {SELECTION_TITLE, selection.options};
    if (!record_request_parse(&settings->request, cli, options, more, err))
        return false;
    return settings->interval_ns >= SHORTEST_INTERVAL_NS ||
           fail_usage(err, "--interval: that is too short; give 0.1 s or more");
}

static bool uses_screen(const struct settings *settings)
{
    return !settings->plain && !settings->json && terminal_is_capable(STDOUT_FILENO);
}

static bool show_screen(struct top *top, struct error *err)
{
    const struct settings *settings = top->settings;
    struct code_search search = settings->request.search;
    search.source_dirs = settings->source.search.source_dirs;
    const struct screen_options options = {
        .terminal = top->terminal,
        .child_output = &top->child_output,
        .cli = top->cli,
        .search = &search,
        .span = settings->cumulative ? SPAN_WHOLE : SPAN_RECENT,
        .order = settings->order.chosen,
        .limit = settings->limit,
    };
    return screen_show(top->feed, &options, &top->quit, err);
}

static bool show_batch(struct top *top, struct error *err)
{
    const struct settings *settings = top->settings;
    const struct batch_options options = {
        .span = settings->window_ns && !settings->cumulative ? SPAN_RECENT : SPAN_WHOLE,
        .starts_afresh = !settings->window_ns && !settings->cumulative,
        .order = settings->order.chosen,
        .limit = settings->limit,
        .json = settings->json,
    };
    return batch_show(top->feed, &options, top->cli->out, top->cli->console, err);
}

static void *show(void *context)
{
    struct top *top = context;
    struct error failure = {0};
    if (!(top->terminal ? show_screen : show_batch)(top, &failure))
        feed_fail(top->feed, &failure);
    return NULL;
}

static bool record(struct top *top, struct error *err)
{
    struct cli unheard = *top->cli;
    unheard.monitor = &top->feed->monitor;
    struct recording_options options = launch_recording_options(&top->launch, &unheard);
    options.every_ns = top->settings->interval_ns;
    options.symbols_only = !top->settings->inlines;
    options.take_interval = feed_take_interval;
    options.interval_context = top->feed;
    AUTO(recording) *recording = recording_new(&options, err);
    struct record_job job = launch_job(&top->launch);
    return recording && engine_record(recording, &job, err);
}

/* The screen vanishes, so an end that the user did not choose leaves the result behind. */
static bool print_summary(struct top *top, struct error *err)
{
    const struct settings *settings = top->settings;
    const struct batch_options options = {
        .span = SPAN_WHOLE,
        .order = settings->order.chosen,
        .limit = settings->limit == LIMIT_NOT_GIVEN ? SUMMARY_ROWS : settings->limit,
    };
    bool printed = batch_print(top->feed, &options, top->cli->out, err);
    output_flush(top->cli->out, NULL);
    return printed;
}

static bool record_and_show(struct top *top, struct error *err)
{
    pthread_t thread;
    /* It blocks all signals. They are the recording's, which defers Ctrl-Z while firmware is
     * halted. */
    if (!thread_start(&thread, show, top))
        return fail_errno(err, "cannot start a thread");
    bool ok = record(top, err);
    feed_end(top->feed);
    pthread_join(thread, NULL);
    child_output_hold(&top->child_output, false);
    if (ok && top->feed->failure.kind)
        ok = fail_as(err, &top->feed->failure);
    if (top->terminal && !top->quit && !print_summary(top, ok ? err : NULL))
        ok = false;
    feed_print_messages(top->feed, top->cli->console);
    return ok;
}

static bool prepare(struct top *top, struct error *err)
{
    const struct record_request *request = &top->settings->request;
    if (!uses_screen(top->settings))
        return launch_init(&top->launch, request,
                           (struct workload_streams){.output = STDERR_FILENO}, err);
    top->launch.request = request;
    bool launched = request->command
                        ? child_output_launch(&top->child_output, &top->launch, request, err)
                        : launch_init(&top->launch, request, (struct workload_streams){0}, err);
    return launched && (top->terminal = terminal_new(err));
}

static bool follow(struct top *top, struct error *err)
{
    const struct settings *settings = top->settings;
    const struct feed_options options = {
        .window_ns =
            top->terminal && !settings->window_ns ? DEFAULT_WINDOW_NS : settings->window_ns,
        .reading = &settings->source,
        .by_thread = settings->by_thread,
        .stop = top->launch.stop,
    };
    SCOPED(feed) feed;
    top->feed = &feed;
    bool ok = feed_init(&feed, &options, err) && record_and_show(top, err);
    top->feed = NULL;
    return ok;
}

static bool run(struct cli *cli, struct error *err)
{
    SCOPED(settings) settings = {
        .interval_ns = DEFAULT_INTERVAL_NS, .order = {ORDERS}, .limit = LIMIT_NOT_GIVEN};
    if (!parse(&settings, cli, err))
        return false;
    /* Left to itself glibc raises this, and then keeps the tables that compaction has freed. */
    mallopt(M_MMAP_THRESHOLD, LEAST_MAPPED_BYTES);
    SCOPED(top) top = {&settings, cli, .child_output = {-1}};
    bool ok = prepare(&top, err) && follow(&top, err);
    return launch_conclude(&top.launch, cli, ok ? NULL : err, false);
}

const struct command command_top = {
    .name = "top",
    .rank = 15,
    .operands = "[-- COMMAND...]",
    .summary = "Show the hottest functions and processes, live",
    .details =
        "Enter shows a function's callers, Tab the processes, and ? all the keys. Into a pipe\n"
        "it prints tables. It writes no file and kills nothing. A COMMAND gets no keys, its\n"
        "output is held until o or the end, and the exit status is as for `cairn record`.\n\n"
        "  sudo cairn top -a\n"
        "  cairn top -p \"$(pidof redis-server)\"\n"
        "  cairn top -- make -j8\n"
        "  cairn top --gdb localhost:3333 --elf firmware.elf\n",
    .runs_program = true,
    .run = run,
};
