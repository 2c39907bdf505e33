#include "engine/open.h"

#include "analysis/missing_symbols.h"
#include "base/limits.h"
#include "format/load.h"
#include "store/destination.h"
#include "symbolize/short_names.h"

struct read_options engine_read_options(const struct open_options *options)
{
    const struct selection *selection = &options->selection;
    return (struct read_options){
        .search = options->search,
        .no_inline = selection->no_inline,
        .from = selection->from,
        .to = selection->to,
        .events = selection->events.words,
        .event_count = selection->events.count,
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

bool engine_prepare(struct profile *profile, const struct open_options *options, struct error *err)
{
    const struct monitor *monitor = options->monitor;
    bool ok =
        (options->full_names || profile_shorten_names(profile, err)) &&
        (options->all_rows
             ? profile_select_beside(profile, &options->selection, options->all_rows, monitor, err)
             : profile_select(profile, &options->selection, monitor, err)) &&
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
    read.inputs = options->inputs ? options->inputs : &inputs;
    AUTO(profile) *profile = profile_load(paths, count, &read, err);
    bool ok =
        profile && guard_inputs(options, read.inputs, err) && engine_prepare(profile, options, err);
    return ok ? TAKE(profile) : NULL;
}
