#include "engine/export.h"

#include "base/text.h"
#include "format/load.h"
#include "query/overview.h"
#include "store/destination.h"

static bool warn_of_unshown(const struct profile *profile, const struct format *format,
                            const struct monitor *monitor, struct error *err)
{
    SCOPED(overview) overview = {0};
    if (!overview_init(&overview, profile, err))
        return false;
    for (const char *const *extra = format->extra_events; extra && *extra; extra++)
        for (size_t id = 0; id < profile->events.count; id++)
            if (text_equal(profile_text(profile, profile->events.items[id].name), *extra))
                overview.by_event[id] = (struct cost){0};
    SCOPED(buffer) unshown = {0};
    if (overview_spell_unshown(profile, &overview, &unshown) && !unshown.failed)
        monitor_warn(monitor, "this format holds one event; %s", buffer_text(&unshown));
    return !unshown.failed || fail_memory(err);
}

static bool write_profile(const struct profile *profile, const struct format *format,
                          struct output *out, const struct write_options *options,
                          struct error *err)
{
    return (!format->one_event || warn_of_unshown(profile, format, options->monitor, err)) &&
           format_write(format, profile, out, options, err);
}

bool engine_export(const struct profile *profile, const struct format *format, const char *path,
                   const struct file_set *inputs, const struct write_options *options,
                   struct error *err)
{
    if (inputs && !(destination_check_inputs(path, inputs, err) &&
                    destination_check_profile(path, profile, err)))
        return false;
    AUTO(output) *out = format_create_output(path, format->is_private, err);
    bool written = out && write_profile(profile, format, out, options, err) &&
                   monitor_step(options->monitor, "exporting", 1, 1, err);
    monitor_finish(options->monitor);
    return written && output_commit(out, err);
}

static bool selects(const struct selection *selection)
{
    return selection->events.count || selection->processes.count || selection->threads.count ||
           selection->focus.count || selection->ignore.count || selection->hide.count ||
           selection->from || selection->to || selection->no_kernel || selection->no_native ||
           selection->no_idle || selection->where.count || selection->spans.count ||
           selection->slower_than_ns;
}

static bool convert_one(const char *path, const struct open_options *reading,
                        const struct format *format, struct output *out,
                        const struct write_options *options, struct error *err)
{
    const struct read_options read = engine_read_options(reading);
    AUTO(input) *input = input_open(path, err);
    const struct format *found = input ? format_of_input(input, &read, err) : NULL;
    if (!found || !engine_guard_input(reading, path, err))
        return false;
    if (found == format)
        return format->stream(input, out, &read, err);
    AUTO(profile) *profile = profile_load_input(input, &read, err);
    return profile && engine_prepare(profile, reading, err) &&
           write_profile(profile, format, out, options, err);
}

/* A file's peak is found anew when it is read, which takes all of the history. */
bool engine_exports_heap_history(const struct format *format, bool is_whole)
{
    return format == &format_html || (format->is_private && is_whole);
}

bool engine_convert(struct word_list paths, struct open_options reading,
                    const struct format *format, struct output *out,
                    const struct write_options *options, struct error *err)
{
    bool is_whole = !selects(&reading.selection);
    reading.detail = format->detail;
    reading.full_names |= format->whole_names && is_whole;
    reading.selection.keeps_heap_history = engine_exports_heap_history(format, is_whole);
    if (format->stream && paths.count == 1 && is_whole && !path_is_folder(*paths.words))
        return convert_one(*paths.words, &reading, format, out, options, err);
    AUTO(profile) *profile = engine_open(paths.words, paths.count, &reading, err);
    return profile && write_profile(profile, format, out, options, err);
}

bool engine_write_private_page(const struct profile *profile, const char *path,
                               const struct write_options *options, struct error *err)
{
    AUTO(output) *out = format_create_output(path, true, err);
    return out && html_write(profile, out, options, err) && output_commit(out, err);
}

bool engine_write_diff_page(const struct html_diff *diff, const char *path,
                            const struct write_options *options, struct error *err)
{
    AUTO(output) *out = format_create_output(path, false, err);
    return out && html_write_diff(diff, out, options, err) && output_commit(out, err);
}
