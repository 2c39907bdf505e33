#include "format/interval_files.h"

#include <errno.h>

#include "base/limits.h"
#include "base/numbers.h"
#include "os/regular_file.h"
#include "query/filter/time_range.h"
#include "store/cairn_file.h"

/* A name's time is rounded, a wait may start before its file, and "5m ago" moves on. */
#define SLACK_NS NS_PER_SECOND

struct reading {
    struct merged *whole;
    const struct read_options *options;
    struct monitor quiet; /* about the progress within each file */
    size_t read, unreadable;
};

void interval_files_fini(struct interval_files *files)
{
    vector_fini(&files->list);
}

struct input *folder_member_open(const char *path, struct error *err)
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

/* Those outside the range of time too: they are parts of one recording. */
static void add_to_inputs(const struct interval_files *files, struct file_set *inputs)
{
    for (size_t i = 0; inputs && i < files->list.count; i++) {
        SCOPED(buffer) path = {0};
        file_set_add(inputs, path_of(&files->list.items[i], &path));
        inputs->failed |= path.failed;
    }
}

static struct profile *read_file(struct reading *reading, const struct interval_file *file,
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

static bool add_file(struct reading *reading, const struct interval_file *file, struct error *err)
{
    struct error why = {0};
    AUTO(profile) *part = read_file(reading, file, &why);
    reading->read += part != NULL;
    if (part)
        return (reading->options->event_count ||
                merged_check_input(reading->whole, part, file->folder, err)) &&
               merged_take(reading->whole, TAKE(part), err);
    if (why.kind != ERROR_FAILURE) {
        if (err)
            *err = why;
        return false;
    }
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
        if (!add_file(reading, (*first)++, err))
            return false;
    while (*first < *end && reading->read < 2)
        if (!add_file(reading, --*end, err))
            return false;
    return true;
}

static bool overlaps(struct interval_span span, struct time_range range, int64_t wall_start_ns)
{
    int64_t start_ns = add_saturating(span.wall_start_ns, -wall_start_ns);
    return add_saturating(start_ns, -SLACK_NS) < range.to_ns &&
           add_saturating(add_saturating(start_ns, span.length_ns), SLACK_NS) > range.from_ns;
}

static bool add_files(struct reading *reading, const struct interval_files *files,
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
             !add_file(reading, file, err)))
            return false;
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    const struct interval_file *a = left, *b = right;
    return COMPARE(a->span.wall_start_ns, b->span.wall_start_ns);
}

bool interval_files_read(struct interval_files *files, struct merged *whole,
                         const struct read_options *options, struct error *err)
{
    struct reading reading = {whole, options};
    if (options->monitor)
        reading.quiet = *options->monitor;
    reading.quiet.progress = NULL;
    vector_sort(&files->list, compare_starts);
    add_to_inputs(files, options->inputs);
    if (!add_files(&reading, files, err))
        return false;
    if (reading.unreadable > 1)
        monitor_warn(options->monitor, "left out: %zu more of the intervals",
                     reading.unreadable - 1);
    const char *hint = reading.unreadable ? "check its files" : "let the recording run a second";
    return whole->profile ||
           fail(err, "%s: no interval has a sample to read; %s", files->list.items->folder, hint);
}
