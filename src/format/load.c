#include "format/load.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/text.h"
#include "format/interval_part.h"
#include "format/intervals.h"
#include "profile/events.h"
#include "query/filter/select.h"
#include "query/filter/time_range.h"
#include "store/cairn_file.h"
#include "symbolize/resymbolize.h"

enum { LARGE_FILE_BYTES = 2 * MIB };

struct loader {
    const struct read_options *options;
    struct profile_sum whole;
    VECTOR(struct interval_file) intervals;
    size_t operand;
};

static void loader_fini(struct loader *loader)
{
    profile_sum_fini(&loader->whole);
    vector_fini(&loader->intervals);
}

/* Notes a file that no output may replace. */
static void note_input(struct loader *loader, const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX)
        file_set_add(loader->options->inputs, path);
}

/* Intervals share their binaries, so they are symbolized again together. */
static bool load_intervals(struct loader *loader, struct error *err)
{
    const struct read_options *options = loader->options;
    struct profile_sum *whole = &loader->whole;
    if (!intervals_load(whole, loader->intervals.items, loader->intervals.count, options, err))
        return false;
    if (options->range)
        *options->range = whole->folding.range;
    return profile_resymbolize(whole->merged.profile, &options->search, options->monitor, err);
}

/* What may be folded before the selection is known in a profile's own terms. A range and slices
 * depend on all the inputs, and tasks that will be dropped should not make a timeline coarse. */
static enum detail early_detail(const struct read_options *options)
{
    bool has_tasks = options->processes.count || options->threads.count;
    bool awaits_range =
        (options->from || options->to) && !(options->range && options->range->is_set);
    return awaits_range || detail_has(options->detail, DETAIL_SLICES) ||
                   (has_tasks && detail_has(options->detail, DETAIL_TIMELINE))
               ? DETAIL_SAMPLES
               : options->detail;
}

static struct read_options with_defaults(const struct read_options *options)
{
    struct read_options filled = *options;
    if (!filled.expansion_limit)
        filled.expansion_limit = DEFAULT_EXPANSION_BYTES;
    return filled;
}

/* A pattern such as cpu_atom/cycles/P asks for one kind of core. */
static bool chooses_pmu(const struct read_options *options)
{
    for (size_t i = 0; i < options->event_count; i++)
        if (strchr(options->events[i], '/'))
            return true;
    return false;
}

static bool finalize(struct profile *profile, const struct read_options *options, struct error *err)
{
    if (!chooses_pmu(options))
        events_join_core_kinds(profile);
    if (!profile_check(profile, err))
        return false;
    events_show_sampled(profile);
    return profile_finalize(profile, err);
}

struct profile *profile_load_input(struct input *input, const struct read_options *options,
                                   struct error *err)
{
    struct read_options filled = with_defaults(options);
    filled.detail = early_detail(options);
    const struct format *format = format_of_input(input, &filled, err);
    AUTO(profile) *profile = format ? profile_new(err) : NULL;
    if (!profile || !format->read(profile, input, &filled, err) ||
        !finalize(profile, options, err) ||
        !profile_resymbolize(profile, &options->search, options->monitor, err))
        return NULL;
    return TAKE(profile);
}

static bool has_chosen_event(const struct profile *part, const struct read_options *options)
{
    for (size_t i = 0; i < options->event_count; i++)
        if (profile_has_event(part, options->events[i]))
            return true;
    return false;
}

/* Takes over `opened`, which is NULL after a failure. */
static bool add_file(struct loader *loader, struct input *opened, struct error *err)
{
    const struct read_options *options = loader->options;
    struct merged *whole = &loader->whole.merged;
    AUTO(input) *input = opened;
    AUTO(profile) *part = input ? profile_load_input(input, options, err) : NULL;
    if (!part ||
        (!options->event_count && !merged_check_input(whole, part, input_name(input), err)))
        return false;
    if (options->event_count && whole->profile) {
        bool has_event = has_chosen_event(part, options);
        if (has_event != has_chosen_event(whole->profile, options))
            monitor_warn(options->monitor, "--event leaves out %s%s, for want of such an event",
                         has_event ? "all that comes before " : "", input_name(input));
    }
    return profile_sum_take(&loader->whole, TAKE(part), err);
}

static int is_profile_entry(const struct dirent *entry)
{
    bool may_be_file =
        entry->d_type == DT_REG || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
    return may_be_file && entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".cairn");
}

/* `perf record --threads` and `--kcore` write such a folder. */
static bool add_other_folder(struct loader *loader, const char *folder, struct error *err)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/data", folder);
    if (path.failed)
        return fail_memory(err);
    if (access(buffer_text(&path), F_OK) != 0)
        return fail(err, "%s: a folder with no .cairn file; name a profile", folder);
    note_input(loader, folder, "data");
    return add_file(loader, input_open_in_folder(folder, "data", err), err);
}

struct listing {
    struct dirent **entries;
    int count;
};

static bool listing_init(struct listing *listing, const char *folder, struct error *err)
{
    listing->count = scandir(folder, &listing->entries, is_profile_entry, versionsort);
    return listing->count >= 0 || fail_errno(err, "cannot list %s", folder);
}

static void listing_fini(struct listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
}

static bool add_listed(struct loader *loader, const char *folder, const struct listing *listing,
                       struct error *err)
{
    for (int i = 0; i < listing->count; i++) {
        note_input(loader, folder, listing->entries[i]->d_name);
        if (!add_file(loader, input_open_in_folder(folder, listing->entries[i]->d_name, err), err))
            return false;
    }
    return listing->count || add_other_folder(loader, folder, err);
}

/* Intervals are listed here and read later. Other profiles in their folder are left out, since
 * they may be exports of the same samples. */
static bool add_folder(struct loader *loader, const char *folder, struct error *err)
{
    SCOPED(listing) listing = {0};
    if (!listing_init(&listing, folder, err))
        return false;
    const char *other = NULL;
    size_t others = 0;
    for (int i = 0; i < listing.count; i++) {
        struct interval_file file = {folder, loader->operand};
        if (!interval_name_parse(listing.entries[i]->d_name, &file.span))
            other = others++ ? other : listing.entries[i]->d_name;
        else if (vector_push(&loader->intervals, file))
            note_input(loader, folder, listing.entries[i]->d_name); /* in the range or not */
        else
            return fail_memory(err);
    }
    if (others == (size_t)listing.count)
        return add_listed(loader, folder, &listing, err);
    if (others)
        monitor_warn(loader->options->monitor,
                     "%s: only its intervals are read, not %s%s; name a file to add it", folder,
                     other, others > 1 ? " and the like" : "");
    return true;
}

static bool list_run(struct string_pool *paths, const char *folder, const char *name,
                     struct error *err)
{
    SCOPED(buffer) path = {0};
    struct stat status;
    string_id id;
    buffer_printf(&path, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
    const char *text = buffer_text(&path);
    if (stat(text, &status) == 0 && !S_ISREG(status.st_mode))
        return fail_irregular(text, err);
    return (!path.failed && string_pool_intern(paths, text, path.size, &id)) || fail_memory(err);
}

bool profile_list_runs(struct string_pool *paths, const char *path, struct error *err)
{
    SCOPED(listing) listing = {0};
    struct interval_span span;
    if (path_is_folder(path) && !listing_init(&listing, path, err))
        return false;
    for (int i = 0; i < listing.count; i++)
        if (interval_name_parse(listing.entries[i]->d_name, &span))
            return true;
    for (int i = 0; i < listing.count; i++)
        if (!list_run(paths, path, listing.entries[i]->d_name, err))
            return false;
    return true;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A range depends on a file's length, which only its end tells. So a large .cairn file is read
 * twice. Whatever fails here is met again, and told, the second time. */
static void find_range_of_file(const char *path, const struct read_options *options)
{
    struct stat status;
    if (!options->range || !(options->from || options->to) || options->detail == DETAIL_SAMPLES ||
        text_equal(path, "-") || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size < LARGE_FILE_BYTES)
        return;
    const struct monitor quiet = {.cancelled =
                                      options->monitor ? options->monitor->cancelled : NULL};
    struct file_reading reading = {options->expansion_limit, DETAIL_SUMS, &quiet};
    AUTO(input) *input = input_open(path, NULL);
    AUTO(profile) *profile = input ? profile_new(NULL) : NULL;
    struct time_range range;
    if (profile && profile_file_read_with(profile, input, &reading, NULL) &&
        time_range_parse(profile, options->from, options->to, &range, NULL))
        *options->range = time_range_on_wall(profile, range);
}

static bool wants_thread(const struct profile *profile, thread_id thread, const void *context)
{
    const struct read_options *options = context;
    return tasks_may_match(profile, thread, options->processes, options->threads);
}

struct profile *profile_load(const char *const *paths, size_t count,
                             const struct read_options *options, struct error *err)
{
    const struct read_options filled = with_defaults(options);
    if (count == 1)
        find_range_of_file(*paths, &filled);
    SCOPED(loader) loader = {&filled, .whole.folding.detail = early_detail(options)};
    if (options->range)
        loader.whole.folding.range = *options->range;
    struct merged *whole = &loader.whole.merged;
    whole->wants_thread = options->processes.count || options->threads.count ? wants_thread : NULL;
    whole->context = options;
    file_set_add(options->inputs, options->search.elf);
    for (size_t i = 0; i < count; i++) {
        loader.operand = i;
        file_set_add(options->inputs, paths[i]);
        if (!(path_is_folder(paths[i]) ? add_folder(&loader, paths[i], err)
                                       : add_file(&loader, input_open(paths[i], err), err)))
            return NULL;
    }
    if (loader.intervals.count && !load_intervals(&loader, err))
        return NULL;
    return finalize(merged_profile(whole), options, err) ? TAKE(whole->profile) : NULL;
}
