#include "format/load.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "os/regular_file.h"
#include "profile/events.h"
#include "profile/merge.h"
#include "query/filter/select.h"
#include "query/filter/time_range.h"
#include "store/cairn_file.h"
#include "store/interval_name.h"
#include "symbolize/resymbolize.h"

/* A file of a continuous recording. Only those in the range of time need be read. */
struct interval_file {
    const char *folder; /* borrowed */
    struct interval_span span;
};

/* Files this near the range are read too: the time in a name is rounded, a wait may start before
 * its file, and "5m ago" is evaluated again later. */
#define SLACK_NS NS_PER_SECOND

struct loader {
    const struct read_options *options;
    struct merged whole;
    VECTOR(struct interval_file) intervals;
    size_t read, unreadable; /* of those */
};

static void loader_fini(struct loader *loader)
{
    merged_fini(&loader->whole);
    vector_fini(&loader->intervals);
}

/* Others may have put a link to a FIFO or a device in the folder. */
static bool refuse_irregular(const char *path, struct error *err)
{
    return fail(err, "%s is no regular file; remove it from the folder", path);
}

static struct input *open_in_folder(const char *folder, const char *name, struct error *err)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    if (path.failed)
        return as_null(fail_memory(err));
    int fd = regular_file_open(-1, buffer_text(&path));
    if (fd < 0 && errno == EINVAL)
        return as_null(refuse_irregular(buffer_text(&path), err));
    return input_from_fd(fd, buffer_text(&path), err);
}

/* Notes a file that no output may replace. */
static void note_input(struct loader *loader, const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX)
        file_set_add(loader->options->inputs, path);
}

static struct profile *read_interval(const struct read_options *options,
                                     const struct interval_file *file, struct error *err)
{
    struct monitor quiet = options->monitor ? *options->monitor : (struct monitor){0};
    quiet.progress = NULL; /* progress is counted in files */
    AUTO(input) *input = open_in_folder(file->folder, interval_name_of(file->span).text, err);
    AUTO(profile) *profile = input ? profile_new(err) : NULL;
    uint64_t limit = options->expansion_limit ? options->expansion_limit : DEFAULT_EXPANSION_BYTES;
    bool ok = profile && profile_file_read(profile, input, limit, &quiet, err) &&
              profile_finalize(profile, err);
    return ok ? TAKE(profile) : NULL;
}

static bool add_interval(struct loader *loader, const struct interval_file *file, struct error *err)
{
    struct error why = {0};
    AUTO(profile) *part = read_interval(loader->options, file, &why);
    loader->read += part != NULL;
    if (part)
        return (loader->options->event_count ||
                merged_check_input(&loader->whole, part, file->folder, err)) &&
               merged_take(&loader->whole, TAKE(part), err);
    if (why.kind != ERROR_FAILURE)
        return fail_as(err, &why);
    bool was_deleted_or_is_new = why.system_code == ENOENT || why.system_code == ENODATA;
    if (!was_deleted_or_is_new && !loader->unreadable++)
        monitor_warn(loader->options->monitor, "left out: %s", why.message);
    return true;
}

/* --from and --to count from the start of the whole recording, or back from its end. So the first
 * and the last readable file are always read. The others lie from `*first` up to `*end`. */
static bool add_outermost(struct loader *loader, const struct interval_file **first,
                          const struct interval_file **end, struct error *err)
{
    while (*first < *end && loader->read < 1)
        if (!add_interval(loader, (*first)++, err))
            return false;
    while (*first < *end && loader->read < 2)
        if (!add_interval(loader, --*end, err))
            return false;
    return true;
}

static bool overlaps(struct interval_span span, struct time_range range, int64_t wall_start_ns)
{
    int64_t start_ns = add_saturating(span.wall_start_ns, -wall_start_ns);
    return add_saturating(start_ns, -SLACK_NS) < range.to_ns &&
           add_saturating(add_saturating(start_ns, span.length_ns), SLACK_NS) > range.from_ns;
}

static bool add_intervals(struct loader *loader, struct error *err)
{
    const struct read_options *options = loader->options;
    const struct interval_file *first = loader->intervals.items,
                               *end = first + loader->intervals.count;
    if ((options->from || options->to) && !add_outermost(loader, &first, &end, err))
        return false;
    const struct profile *whole = merged_profile(&loader->whole);
    struct time_range range = {INT64_MIN, INT64_MAX};
    if (whole && !time_range_parse(whole, options->from, options->to, &range, err))
        return false;
    int64_t wall_start_ns = whole ? whole->wall_start_ns : 0;
    for (const struct interval_file *file = first; file < end; file++)
        if (overlaps(file->span, range, wall_start_ns) &&
            (!monitor_step(options->monitor, "reading", (uint64_t)(file - first),
                           (uint64_t)(end - first), err) ||
             !add_interval(loader, file, err)))
            return false;
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    const struct interval_file *a = left, *b = right;
    return COMPARE(a->span.wall_start_ns, b->span.wall_start_ns);
}

/* The start and end of the whole come out the same whatever the range. A recorder may be writing
 * and deleting the files, and one that is damaged is left out with a warning. They share their
 * binaries, so they are symbolized again together. */
static bool load_intervals(struct loader *loader, struct error *err)
{
    const struct read_options *options = loader->options;
    vector_sort(&loader->intervals, compare_starts);
    if (!add_intervals(loader, err))
        return false;
    if (loader->unreadable > 1)
        monitor_warn(options->monitor, "left out: %zu more of the intervals",
                     loader->unreadable - 1);
    if (!loader->whole.profile)
        return fail(err, "%s: no interval has a sample to read; %s",
                    loader->intervals.items->folder,
                    loader->unreadable ? "check its files" : "let the recording run a second");
    return profile_resymbolize(loader->whole.profile, &options->search, options->monitor, err);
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
static bool add_file(struct loader *loader, struct input *opened, struct error *err)
{
    const struct read_options *options = loader->options;
    struct merged *whole = &loader->whole;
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

/* `perf record --threads` and `--kcore` write such a folder. */
static bool add_other_folder(struct loader *loader, const char *folder, struct error *err)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/data", folder);
    if (access(buffer_text(&path), F_OK) != 0)
        return fail(err, "%s: a folder with no .cairn file; name a profile", folder);
    note_input(loader, folder, "data");
    return add_file(loader, open_in_folder(folder, "data", err), err);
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
        if (!add_file(loader, open_in_folder(folder, listing->entries[i]->d_name, err), err))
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
        struct interval_file file = {folder};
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
        return refuse_irregular(text, err);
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

struct profile *profile_load(const char *const *paths, size_t count,
                             const struct read_options *options, struct error *err)
{
    SCOPED(loader) loader = {options};
    file_set_add(options->inputs, options->search.elf);
    for (size_t i = 0; i < count; i++) {
        file_set_add(options->inputs, paths[i]);
        if (!(path_is_folder(paths[i]) ? add_folder(&loader, paths[i], err)
                                       : add_file(&loader, input_open(paths[i], err), err)))
            return NULL;
    }
    if (loader.intervals.count && !load_intervals(&loader, err))
        return NULL;
    return finalize(merged_profile(&loader.whole), options, err) ? TAKE(loader.whole.profile)
                                                                 : NULL;
}
