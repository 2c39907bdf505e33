#include "format/load.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/text.h"
#include "format/interval_files.h"
#include "profile/events.h"
#include "query/filter/select.h"
#include "symbolize/resymbolize.h"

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
    struct read_options filled = *options;
    if (!filled.expansion_limit)
        filled.expansion_limit = DEFAULT_EXPANSION_BYTES;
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
static bool add_file(struct merged *whole, struct input *opened, const struct read_options *options,
                     struct error *err)
{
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
    return merged_take(whole, TAKE(part), err);
}

static int is_profile_entry(const struct dirent *entry)
{
    bool may_be_file =
        entry->d_type == DT_REG || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
    return may_be_file && entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".cairn");
}

/* `perf record --threads` writes such a folder, whose `data` is refused by name. */
static bool add_other_folder(struct merged *whole, const char *folder,
                             const struct read_options *options, struct error *err)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/data.0", folder);
    if (access(buffer_text(&path), F_OK) != 0)
        return fail(err, "%s: a folder with no .cairn file; name a profile", folder);
    path.size -= strlen(".0");
    file_set_add(options->inputs, buffer_text(&path));
    return add_file(whole, folder_member_open(buffer_text(&path), err), options, err);
}

struct listing {
    struct dirent **entries;
    int count;
};

static void listing_fini(struct listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
}

static bool add_listed(struct merged *whole, const char *folder, const struct listing *listing,
                       const struct read_options *options, struct error *err)
{
    for (int i = 0; i < listing->count; i++) {
        SCOPED(buffer) path = {0};
        buffer_printf(&path, "%s/%s", folder, listing->entries[i]->d_name);
        if (path.failed)
            return fail_memory(err);
        file_set_add(options->inputs, buffer_text(&path));
        if (!add_file(whole, folder_member_open(buffer_text(&path), err), options, err))
            return false;
    }
    return listing->count || add_other_folder(whole, folder, options, err);
}

/* Intervals are only listed. Any other profile beside them may well be a copy of some. */
static bool add_folder(struct merged *whole, struct interval_files *intervals, const char *folder,
                       const struct read_options *options, struct error *err)
{
    SCOPED(listing) listing = {0};
    listing.count = scandir(folder, &listing.entries, is_profile_entry, versionsort);
    if (listing.count < 0)
        return fail_errno(err, "cannot list %s", folder);
    const char *other = NULL;
    size_t others = 0;
    for (int i = 0; i < listing.count; i++) {
        struct interval_file file = {folder};
        if (!interval_name_parse(listing.entries[i]->d_name, &file.span))
            other = others++ ? other : listing.entries[i]->d_name;
        else if (!vector_push(&intervals->list, file))
            return fail_memory(err);
    }
    if (others == (size_t)listing.count)
        return add_listed(whole, folder, &listing, options, err);
    if (others)
        monitor_warn(options->monitor,
                     "%s: only its intervals are read, not %s%s; name a file to add it", folder,
                     other, others > 1 ? " and the like" : "");
    return true;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct profile *profile_load(const char *const *paths, size_t count,
                             const struct read_options *options, struct error *err)
{
    SCOPED(merged) whole = {0};
    SCOPED(interval_files) intervals = {0};
    file_set_add(options->inputs, options->search.elf);
    for (size_t i = 0; i < count; i++) {
        file_set_add(options->inputs, paths[i]);
        if (!(path_is_folder(paths[i]) ? add_folder(&whole, &intervals, paths[i], options, err)
                                       : add_file(&whole, input_open(paths[i], err), options, err)))
            return NULL;
    }
    /* Intervals share their binaries, so they are symbolized again together. */
    if (intervals.list.count &&
        (!interval_files_read(&intervals, &whole, options, err) ||
         !profile_resymbolize(whole.profile, &options->search, options->monitor, err)))
        return NULL;
    return finalize(merged_profile(&whole), options, err) ? TAKE(whole.profile) : NULL;
}
