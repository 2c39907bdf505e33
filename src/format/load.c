#include "format/load.h"

#include <dirent.h>
#include <errno.h>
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

/* All zeros is none. */
struct interval_files {
    VECTOR(struct interval_file) list;
};

/* Files this near the range are read too: the time in a name is rounded, a wait may start before
 * its file, and "5m ago" is evaluated again later. */
#define SLACK_NS NS_PER_SECOND

struct reading {
    struct merged *whole;
    const struct read_options *options;
    struct monitor quiet; /* about the progress within each file */
    size_t read, unreadable;
};

static void interval_files_fini(struct interval_files *files)
{
    vector_fini(&files->list);
}

/* A file that was found in a folder, where others may have put a link to a FIFO or a device. */
static struct input *folder_member_open(const char *path, struct error *err)
{
    int fd = regular_file_open(-1, path);
    if (fd < 0 && errno == EINVAL)
        return as_null(fail(err, "%s is no regular file; remove it from the folder", path));
    return input_from_fd(fd, path, err);
}

static const char *path_of(const struct interval_file *file, struct buffer *path)
{
    buffer_printf(path, "%s/%s", file->folder, interval_name_of(file->span).text);
    return buffer_text(path);
}

/* No output may replace an interval, even one outside the range of time. */
static void add_to_inputs(const struct interval_files *files, struct file_set *inputs)
{
    for (size_t i = 0; inputs && i < files->list.count; i++) {
        SCOPED(buffer) path = {0};
        file_set_add(inputs, path_of(&files->list.items[i], &path));
        inputs->failed |= path.failed;
    }
}

static struct profile *read_interval(struct reading *reading, const struct interval_file *file,
                                     struct error *err)
{
    SCOPED(buffer) path = {0};
    if (!*path_of(file, &path))
        return as_null(fail_memory(err));
    AUTO(input) *input = folder_member_open(buffer_text(&path), err);
    AUTO(profile) *profile = input ? profile_new(err) : NULL;
    uint64_t limit = reading->options->expansion_limit;
    bool ok = profile &&
              profile_file_read(profile, input, limit ? limit : DEFAULT_EXPANSION_BYTES,
                                &reading->quiet, err) &&
              profile_finalize(profile, err);
    return ok ? TAKE(profile) : NULL;
}

static bool add_interval(struct reading *reading, const struct interval_file *file,
                         struct error *err)
{
    struct error why = {0};
    AUTO(profile) *part = read_interval(reading, file, &why);
    reading->read += part != NULL;
    if (part)
        return (reading->options->event_count ||
                merged_check_input(reading->whole, part, file->folder, err)) &&
               merged_take(reading->whole, TAKE(part), err);
    if (why.kind != ERROR_FAILURE)
        return fail_as(err, &why);
    bool was_deleted_or_is_new = why.system_code == ENOENT || why.system_code == ENODATA;
    if (!was_deleted_or_is_new && !reading->unreadable++)
        monitor_warn(reading->options->monitor, "left out: %s", why.message);
    return true;
}

/* --from and --to count from the start of the whole recording, or back from its end. So the first
 * and the last readable file are always read. The others lie from `*first` up to `*end`. */
static bool add_outermost(struct reading *reading, const struct interval_file **first,
                          const struct interval_file **end, struct error *err)
{
    while (*first < *end && reading->read < 1)
        if (!add_interval(reading, (*first)++, err))
            return false;
    while (*first < *end && reading->read < 2)
        if (!add_interval(reading, --*end, err))
            return false;
    return true;
}

static bool overlaps(struct interval_span span, struct time_range range, int64_t wall_start_ns)
{
    int64_t start_ns = add_saturating(span.wall_start_ns, -wall_start_ns);
    return add_saturating(start_ns, -SLACK_NS) < range.to_ns &&
           add_saturating(add_saturating(start_ns, span.length_ns), SLACK_NS) > range.from_ns;
}

static bool add_intervals(struct reading *reading, const struct interval_files *files,
                          struct error *err)
{
    const struct read_options *options = reading->options;
    const struct interval_file *first = files->list.items, *end = first + files->list.count;
    if ((options->from || options->to) && !add_outermost(reading, &first, &end, err))
        return false;
    const struct profile *whole = merged_profile(reading->whole);
    struct time_range range = {INT64_MIN, INT64_MAX};
    if (whole && !time_range_parse(whole, options->from, options->to, &range, err))
        return false;
    int64_t wall_start_ns = whole ? whole->wall_start_ns : 0;
    for (const struct interval_file *file = first; file < end; file++)
        if (overlaps(file->span, range, wall_start_ns) &&
            (!monitor_step(options->monitor, "reading", (uint64_t)(file - first),
                           (uint64_t)(end - first), err) ||
             !add_interval(reading, file, err)))
            return false;
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    const struct interval_file *a = left, *b = right;
    return COMPARE(a->span.wall_start_ns, b->span.wall_start_ns);
}

/* Adds them to `whole`, whose start and end come out the same whatever the range in `options`. A
 * recorder may be writing and deleting them, and one that is damaged is left out with a warning. */
static bool interval_files_read(struct interval_files *files, struct merged *whole,
                                const struct read_options *options, struct error *err)
{
    struct reading reading = {whole, options};
    if (options->monitor)
        reading.quiet = *options->monitor;
    reading.quiet.progress = NULL;
    vector_sort(&files->list, compare_starts);
    add_to_inputs(files, options->inputs);
    if (!add_intervals(&reading, files, err))
        return false;
    if (reading.unreadable > 1)
        monitor_warn(options->monitor, "left out: %zu more of the intervals",
                     reading.unreadable - 1);
    const char *hint = reading.unreadable ? "check its files" : "let the recording run a second";
    return whole->profile ||
           fail(err, "%s: no interval has a sample to read; %s", files->list.items->folder, hint);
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

/* Intervals are listed here and read later. Other profiles in their folder are left out, since
 * they may be exports of the same samples. */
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
