#include "store/retention.h"

#include <errno.h>

#include "base/numbers.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/dir.h"
#include "store/cairn_file.h"

/* A smaller folder is read quickly enough without summaries, and has no reserve for them. */
#define LEAST_SIZE_WITH_RESERVE (64 * MIB)

void retention_fini(struct retention *retention)
{
    vector_fini(&retention->files);
}

static bool is_bounded(const struct retention *retention)
{
    return retention->keep.age_ns || retention->keep.bytes;
}

static struct interval_name name_of(struct kept_file file)
{
    return file.summary ? summary_name_of(file.span, file.summary) : interval_name_of(file.span);
}

/* Sets the file's size. Only a summary, or a file whose first chunk marks it as an interval, is
 * ever deleted. */
static bool is_own(const struct retention *retention, struct kept_file *file)
{
    const struct interval_name name = name_of(*file);
    struct stat status;
    if (!dir_has_file(retention->folder_fd, name.text, &status) ||
        (status.st_uid != retention->owner && status.st_uid != geteuid()))
        return false;
    file->bytes = (uint64_t)status.st_size;
    if (file->summary)
        return true;
    uint8_t head[INTERVAL_MARK_BYTES];
    AUTO_FD fd = dir_open_file(retention->folder_fd, name.text);
    return fd >= 0 && pread(fd, head, sizeof head, 0) == sizeof head &&
           profile_file_is_interval(cursor_over(head, sizeof head));
}

static uint64_t *total_of(struct retention *retention, struct kept_file file)
{
    return file.summary ? &retention->summary_bytes : &retention->interval_bytes;
}

static void add_file(struct retention *retention, struct kept_file file)
{
    if (is_own(retention, &file) && vector_push(&retention->files, file))
        *total_of(retention, file) += file.bytes;
}

static struct timespec time_of_change(const struct retention *retention)
{
    struct stat status;
    return fstat(retention->folder_fd, &status) == 0 ? status.st_ctim : (struct timespec){0};
}

/* Files dated in the future are from before the clock was put back, so they are the oldest. */
static int compare_ages(const void *left, const void *right, void *now_ns)
{
    const struct kept_file *first = left, *second = right;
    int64_t a = first->span.wall_start_ns, b = second->span.wall_start_ns;
    int future = COMPARE(b > *(int64_t *)now_ns, a > *(int64_t *)now_ns);
    return future ? future : a != b ? COMPARE(a, b) : COMPARE(second->summary, first->summary);
}

static void list_files(struct retention *retention)
{
    SCOPED(dir_listing) folder;
    if (!dir_listing_init(&folder, retention->folder_fd, "."))
        return;
    retention->listed = time_of_change(retention);
    retention->files.count = retention->first = 0;
    retention->interval_bytes = retention->summary_bytes = 0;
    struct interval_name current = interval_name_of(retention->current);
    for (const struct dirent *entry; (entry = dir_listing_next(&folder));) {
        struct kept_file file = {0};
        file.summary = summary_name_parse(entry->d_name, &file.span);
        if (file.summary || (interval_name_parse(entry->d_name, &file.span) &&
                             !text_equal(entry->d_name, current.text)))
            add_file(retention, file);
    }
    if (retention->files.count)
        qsort_r(retention->files.items, retention->files.count, sizeof(struct kept_file),
                compare_ages, &(int64_t){clock_wall_ns()});
}

void retention_begin_file(struct retention *retention, struct interval_span span)
{
    if (!is_bounded(retention))
        return;
    if (retention->current.length_ns)
        add_file(retention, (struct kept_file){retention->current});
    retention->current = span;
    retention->listed = time_of_change(retention);
}

/* A file that is dated in the future must not hold back those after it for ever. A summary is as
 * old as the interval that follows it. */
static bool is_too_old(const struct retention *retention, int64_t now_ns)
{
    const struct kept_file *file = &retention->files.items[retention->first];
    const struct kept_file *last = &retention->files.items[retention->files.count - 1];
    while (file < last && (file->summary || file->span.wall_start_ns > now_ns))
        file++;
    int64_t end_ns = add_saturating(file->span.wall_start_ns, file->span.length_ns);
    return retention->keep.age_ns && end_ns < now_ns - retention->keep.age_ns;
}

static void delete_file(struct retention *retention, struct kept_file file)
{
    struct interval_name name = name_of(file);
    *total_of(retention, file) -= file.bytes;
    if (is_own(retention, &file) && unlinkat(retention->folder_fd, name.text, 0) != 0 &&
        errno != ENOENT && !retention->has_warned) {
        struct error err;
        error_set_errno(&err, "--keep cannot delete %s/%s", retention->folder_path, name.text);
        monitor_warn(retention->monitor, "%s", err.message);
        retention->has_warned = true;
    }
    retention->listed = time_of_change(retention);
}

static void delete_oldest(struct retention *retention)
{
    delete_file(retention, retention->files.items[retention->first++]);
}

static void trim_intervals(struct retention *retention, uint64_t current_bytes)
{
    uint64_t size = retention->keep.bytes, reserve = size < LEAST_SIZE_WITH_RESERVE ? 0 : size / 16;
    while (retention->first < retention->files.count &&
           retention->interval_bytes + current_bytes > size - reserve)
        delete_oldest(retention);
}

/* The oldest go first, of those that cover at most `longest_ns`. */
static void trim_summaries(struct retention *retention, uint64_t current_bytes, int64_t longest_ns)
{
    uint64_t used = retention->interval_bytes + current_bytes;
    uint64_t room = retention->keep.bytes - MIN(used, retention->keep.bytes);
    if (retention->summary_bytes <= room)
        return;
    size_t kept = retention->first;
    for (size_t i = retention->first; i < retention->files.count; i++) {
        struct kept_file file = retention->files.items[i];
        if (file.summary && file.span.length_ns <= longest_ns && retention->summary_bytes > room)
            delete_file(retention, file);
        else
            retention->files.items[kept++] = file;
    }
    retention->files.count = kept;
}

static void drop_deleted(struct retention *retention)
{
    if (retention->first <= retention->files.count / 2)
        return;
    retention->files.count -= retention->first;
    memmove(retention->files.items, retention->files.items + retention->first,
            retention->files.count * sizeof(struct kept_file));
    retention->first = 0;
}

void retention_trim(struct retention *retention, uint64_t current_bytes)
{
    if (!is_bounded(retention))
        return;
    struct timespec changed = time_of_change(retention);
    if (changed.tv_sec != retention->listed.tv_sec || changed.tv_nsec != retention->listed.tv_nsec)
        list_files(retention);
    while (retention->first < retention->files.count && is_too_old(retention, clock_wall_ns()))
        delete_oldest(retention);
    if (retention->keep.bytes) {
        trim_intervals(retention, current_bytes);
        trim_summaries(retention, current_bytes, 3600 * NS_PER_SECOND); /* days save more reading */
        trim_summaries(retention, current_bytes, INT64_MAX);
    }
    drop_deleted(retention);
}
