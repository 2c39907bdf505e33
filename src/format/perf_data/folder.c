/*
 * The folder of perf record --threads. `data` has the header and what perf made up at the start.
 * Each of perf's threads wrote the records of its CPUs to a file data.N, with no header and no
 * rounds, and with -z as a zstd stream of its own.
 */
#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "format/perf_data/perf_reader.h"
#include "os/dir.h"

static bool is_part(const char *name)
{
    return text_starts_with(name, "data.") && text_is_number(name + strlen("data."));
}

/* `path` is that of `data`. Counting them shows up a gap in their numbers. */
static bool count_parts(const char *path, size_t *count, struct error *err)
{
    SCOPED(buffer) folder = {0};
    buffer_printf(&folder, "%.*s.", (int)(text_base_name(path) - path), path);
    if (folder.failed)
        return fail_memory(err);
    SCOPED(dir_listing) listing;
    if (!dir_listing_init(&listing, AT_FDCWD, buffer_text(&folder)))
        return fail_errno(err, "cannot list the folder of %s", path);
    for (const struct dirent *entry; (entry = dir_listing_next(&listing));)
        *count += is_part(entry->d_name);
    return true;
}

/* A fault in one file takes nothing from the others. `origin` is where it starts in the spool. */
static void end_file(struct perf_reader *reader, const char *path, uint64_t origin)
{
    if (reader->early_end)
        monitor_warn(reader->options->monitor, "%s: %s at byte %" PRIu64 "; the rest is left out",
                     path, early_end_name(reader->early_end), reader->end_offset - origin);
    reader->early_end = END_NONE;
    buffer_clear(&reader->unpacked);
    if (reader->zstd)
        ZSTD_DCtx_reset(reader->zstd, ZSTD_reset_session_only);
}

static bool scan_part(struct perf_reader *reader, size_t number, struct error *err)
{
    SCOPED(buffer) name = {0};
    buffer_printf(&name, "%s.%zu", input_name(reader->input), number);
    const char *path = buffer_text(&name);
    if (name.failed)
        return fail_memory(err);
    file_set_add(reader->options->inputs, path);
    uint64_t start = spool_size(&reader->file);
    if (!spool_append_file(&reader->file, path, err) ||
        !perf_scan_file(reader, start, spool_size(&reader->file), err))
        return false;
    end_file(reader, path, start);
    return true;
}

bool perf_scan_folder(struct perf_reader *reader, uint64_t start, uint64_t end, struct error *err)
{
    const char *path = input_name(reader->input);
    size_t count = 0;
    if (input_seekable_fd(reader->input) >= 0 && text_equal(text_base_name(path), "data") &&
        !count_parts(path, &count, err))
        return false;
    if (!count)
        return fail(err,
                    "%s: a part of a folder from perf record --threads, whose samples are in the "
                    "files data.N; name the folder, as perf left it",
                    path);
    reader->queue.holds_all = true;
    if (!perf_scan_file(reader, start, end, err))
        return false;
    end_file(reader, path, 0);
    for (size_t number = 0; number < count; number++)
        if (!scan_part(reader, number, err))
            return false;
    return true;
}
