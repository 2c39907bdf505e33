#include "binary/source_file.h"

#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/shortage.h"
#include "binary/regular_file.h"

#define LARGEST_SOURCE_BYTES (16 * MIB)

static int open_under(const char *folder, const char *path)
{
    SCOPED(buffer) joined = {0};
    buffer_printf(&joined, "%s/%s", folder, path);
    const char *text = buffer_text(&joined);
    errno = ENOMEM;
    return joined.failed ? -1 : regular_file_open(-1, text);
}

static bool is_absent(int fd)
{
    return fd < 0 && !is_shortage(errno);
}

static int open_by_ending(const char *folder, const char *path)
{
    int fd = -1;
    for (const char *ending = path; is_absent(fd) && ending && *ending;
         ending = strchr(ending + 1, '/'))
        fd = open_under(folder, ending);
    return fd;
}

static int open_source(const char *path, const struct code_search *search)
{
    int fd = search && search->sysroot ? open_under(search->sysroot, path) : -1;
    if (is_absent(fd))
        fd = regular_file_open(-1, path);
    for (size_t i = 0; is_absent(fd) && search && i < search->debug_dir_count; i++)
        fd = open_by_ending(search->debug_dirs[i], path);
    return fd;
}

/* Each line ending becomes a NUL. */
static bool split_lines(struct source_file *file)
{
    char *text = (char *)file->text.bytes;
    for (size_t start = 0, end; start < file->text.size; start = end + 1) {
        end = (size_t)(strchrnul(text + start, '\n') - text);
        text[end > start && text[end - 1] == '\r' ? end - 1 : end] = '\0';
        if (!vector_push(&file->lines, (uint32_t)start))
            return false;
    }
    return true;
}

bool source_file_init(struct source_file *file, const char *path, int64_t built_ns,
                      const struct code_search *search, struct error *err)
{
    *file = (struct source_file){0};
    errno = 0;
    AUTO_FD fd = open_source(path, search);
    if (fd < 0 && !is_absent(fd))
        return fail_errno(err, "cannot open %s", path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || (uint64_t)status.st_size > LARGEST_SOURCE_BYTES)
        return true;
    uint8_t *bytes = buffer_reserve(&file->text, (size_t)status.st_size + 1);
    if (!bytes)
        return fail_memory(err);
    file->text.size = regular_file_read(fd, 0, bytes, (size_t)status.st_size);
    bytes[file->text.size] = '\0';
    if (memchr(bytes, '\0', file->text.size))
        return true;

    /* By whole seconds, which is all that archives and packages keep. */
    bool newer = built_ns && status.st_mtim.tv_sec > built_ns / NS_PER_SECOND;
    file->state = newer ? SOURCE_NEWER : SOURCE_FOUND;
    return split_lines(file) || fail_memory(err);
}

void source_file_fini(struct source_file *file)
{
    buffer_fini(&file->text);
    vector_fini(&file->lines);
}

const char *source_file_line(const struct source_file *file, uint32_t line)
{
    if (line == 0 || line > file->lines.count)
        return NULL;
    return (const char *)file->text.bytes + file->lines.items[line - 1];
}
