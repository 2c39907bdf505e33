/* Reads a .cairn file from its header to its end, and says what is wrong where it has none. */
#include <errno.h>
#include <inttypes.h>

#include "base/numbers.h"
#include "profile/depth_limit.h"
#include "store/cairn_file.h"
#include "store/row_reader.h"

bool profile_file_recognize(struct cursor head)
{
    return cursor_starts_with(head, FILE_MAGIC, FILE_MAGIC_BYTES);
}

bool profile_file_is_interval(struct cursor head)
{
    bool recognized = profile_file_recognize(head);
    cursor_skip(&head, FILE_HEADER_BYTES);
    return recognized && cursor_u32(&head) == CHUNK_INTERVAL;
}

static bool read_file_header(struct input *input, struct error *err)
{
    struct cursor head = input_peek(input, FILE_HEADER_BYTES);
    bool recognized = profile_file_recognize(head);
    cursor_skip(&head, FILE_MAGIC_BYTES);
    uint32_t version = cursor_u32(&head);
    if (!recognized || head.failed)
        return fail(err, "%s: its header is cut or damaged; get a fresh copy", input_name(input));
    if (version != FILE_VERSION)
        return fail(err,
                    "%s: format version %" PRIu32 " is damaged, or newer than this program's %d; "
                    "get a fresh copy, or upgrade Cairn",
                    input_name(input), version, FILE_VERSION);
    return input_skip(input, FILE_HEADER_BYTES);
}

static bool refuse_damaged(const struct input *input, uint64_t offset, size_t samples_before,
                           struct error *err)
{
    if (!samples_before)
        return fail(err, "%s: damaged in the chunk at byte %" PRIu64 "; get a fresh copy",
                    input_name(input), offset);
    return fail(err,
                "%s: damaged in the chunk at byte %" PRIu64 "; get a fresh copy, or save the %zu "
                "samples before it with `%shead -c %" PRIu64 "`",
                input_name(input), offset, samples_before,
                input_is_compressed(input) ? "zcat | " : "", offset);
}

static bool accept_truncated(const struct input *input, size_t samples,
                             const struct monitor *monitor, struct error *err)
{
    if (!input_check(input, err))
        return false;
    if (!samples) {
        error_set(err, ERROR_FAILURE,
                  "%s: cut short before its first sample; get a fresh copy, or record again",
                  input_name(input));
        if (err)
            err->system_code = ENODATA;
        return false;
    }
    monitor_warn(monitor,
                 "%s: cut short, or still being written; using the %zu samples that it has",
                 input_name(input), samples);
    return true;
}

static bool check_end(struct input *input, struct error *err)
{
    struct cursor rest = input_peek(input, 1);
    if (cursor_left(&rest))
        return fail(err,
                    "%s: more data follows the profile's end at byte %" PRIu64
                    "; to merge profiles, name each as a file of its own",
                    input_name(input), input_offset(input));
    return input_check(input, err);
}

static enum chunk_status read_chunk(struct chunk_reader *chunks, struct row_reader *rows,
                                    uint32_t *kind)
{
    struct cursor content;
    enum chunk_status status = chunk_read(chunks, kind, &content);
    if (status != CHUNK_READ)
        return status;
    row_reader_take(rows, *kind, content);
    return rows->damaged && !rows->profile->failure ? CHUNK_DAMAGED : CHUNK_READ;
}

static bool read_chunks(struct row_reader *rows, struct input *input,
                        const struct file_reading *reading, struct error *err)
{
    struct profile *profile = rows->profile;
    const struct monitor *monitor = reading->monitor;
    rows->folding = (struct folding){reading->detail, reading->range};
    SCOPED(chunk_reader) chunks = {.input = input};
    for (uint32_t kind = 0; kind != CHUNK_END;) {
        uint64_t done, total, offset = input_offset(input);
        size_t samples_before = rows->samples;
        enum chunk_status status = read_chunk(&chunks, rows, &kind);
        if (status == CHUNK_NO_MEMORY)
            return fail_memory(err);
        if (status == CHUNK_DAMAGED)
            return refuse_damaged(input, offset, samples_before, err);
        input_progress(input, &done, &total);
        if (!profile_check(profile, err) || !monitor_step(monitor, "reading", done, total, err))
            return false;
        if (status == CHUNK_TRUNCATED)
            return accept_truncated(input, samples_before, monitor, err);
        if (rows->expanded_bytes > reading->expansion_limit)
            return fail_expansion(input, reading->expansion_limit, err);
    }
    return check_end(input, err);
}

bool profile_file_is_empty(struct input *input)
{
    const uint64_t largest_empty_bytes = 64 * MIB;
    AUTO(profile) *profile = profile_new(NULL);
    if (!profile || !read_file_header(input, NULL))
        return false;
    SCOPED(row_reader) rows;
    row_reader_init(&rows, profile);
    SCOPED(chunk_reader) chunks = {.input = input};
    for (uint32_t kind = 0; kind != CHUNK_END;) {
        enum chunk_status status = read_chunk(&chunks, &rows, &kind);
        if (status != CHUNK_READ)
            return status == CHUNK_TRUNCATED && input_check(input, NULL);
        if (profile->failure || samples_any(&profile->samples) ||
            input_offset(input) + rows.expanded_bytes > largest_empty_bytes)
            return false;
    }
    return check_end(input, NULL);
}

static struct wall_range extent_of(const struct row_reader *rows)
{
    int64_t start_ns = rows->profile->wall_start_ns;
    return (struct wall_range){start_ns > 0 && rows->profile->has_times,
                               add_saturating(start_ns, rows->first_start_ns),
                               add_saturating(start_ns, rows->last_end_ns)};
}

bool profile_file_read_with(struct profile *profile, struct input *input,
                            struct file_reading *reading, struct error *err)
{
    SCOPED(row_reader) rows;
    row_reader_init(&rows, profile);
    if (!read_file_header(input, err) || !read_chunks(&rows, input, reading, err))
        return false;
    reading->extent = extent_of(&rows);
    if (reading->detail != DETAIL_SAMPLES && profile->has_times) /* that row may be gone */
        profile->duration_ns = MAX(profile->duration_ns, rows.last_start_ns);
    uint64_t limit = reading->expansion_limit;
    return profile_limit_depth(profile, (limit - MIN(rows.expanded_bytes, limit)) / BYTES_PER_ROW)
               ? profile_check(profile, err)
               : fail_expansion(input, limit, err);
}

bool profile_file_read(struct profile *profile, struct input *input, uint64_t expansion_limit,
                       const struct monitor *monitor, struct error *err)
{
    struct file_reading reading = {expansion_limit, DETAIL_SAMPLES, monitor};
    return profile_file_read_with(profile, input, &reading, err);
}
