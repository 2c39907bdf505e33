#include "engine/open.h"

#include "analysis/missing_symbols.h"
#include "base/limits.h"
#include "format/load.h"
#include "profile/folding.h"
#include "store/destination.h"
#include "symbolize/short_names.h"

struct read_options engine_read_options(const struct open_options *options)
{
    const struct selection *selection = &options->selection;
    /* One thread's waits and spans are understood through the rows of others. */
    bool needs_all_tasks = options->all_rows || selection->slower_than_ns;
    return (struct read_options){
        .search = options->search,
        .no_inline = selection->no_inline,
        .from = selection->from,
        .to = selection->to,
        .events = selection->events.words,
        .event_count = selection->events.count,
        .processes = needs_all_tasks ? (struct word_list){0} : selection->processes,
        .threads = needs_all_tasks ? (struct word_list){0} : selection->threads,
        .detail = selection_detail(selection, options->detail),
        .expansion_limit =
            options->expansion_limit ? options->expansion_limit : DEFAULT_EXPANSION_BYTES,
        .monitor = options->monitor,
    };
}

static bool guard_inputs(const struct open_options *options, const struct file_set *inputs,
                         struct error *err)
{
    return !options->guards_output || (destination_check_inputs(options->output, inputs, err) &&
                                       destination_check_inputs(NULL, inputs, err));
}

bool engine_guard_input(const struct open_options *options, const char *path, struct error *err)
{
    SCOPED(file_set) inputs = {0};
    file_set_add(&inputs, path);
    file_set_add(&inputs, options->search.elf);
    return guard_inputs(options, &inputs, err);
}

/* Reading could not fold all kinds of input, nor under every selection. */
static bool shorten_timeline(struct profile *profile, const struct open_options *options,
                             struct error *err)
{
    enum detail detail = selection_detail(&options->selection, options->detail) | options->detail;
    return !detail_has(detail, DETAIL_TIMELINE) || profile_fold(profile, detail, err);
}

bool engine_prepare(struct profile *profile, const struct open_options *options, struct error *err)
{
    const struct monitor *monitor = options->monitor;
    bool ok =
        (options->full_names || profile_shorten_names(profile, err)) &&
        (options->all_rows
             ? profile_select_beside(profile, &options->selection, options->all_rows, monitor, err)
             : profile_select(profile, &options->selection, monitor, err)) &&
        shorten_timeline(profile, options, err) &&
        (!options->guards_output || destination_check_profile(options->output, profile, err)) &&
        (!options->warns_of_missing_files || missing_symbols_warn_of_file(profile, monitor, err));
    monitor_finish(monitor);
    return ok;
}

struct profile *engine_open(const char *const *paths, size_t count,
                            const struct open_options *options, struct error *err)
{
    struct read_options read = engine_read_options(options);
    SCOPED(file_set) inputs = {0};
    struct open_options settled = *options;
    read.range = &settled.selection.range;
    read.inputs = options->inputs ? options->inputs : &inputs;
    AUTO(profile) *profile = profile_load(paths, count, &read, err);
    bool ok = profile && guard_inputs(options, read.inputs, err) &&
              engine_prepare(profile, &settled, err);
    return ok ? TAKE(profile) : NULL;
}
