#include "binary/source_file.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/shortage.h"
#include "base/text.h"
#include "binary/regular_file.h"

#define LARGEST_SOURCE_BYTES (16 * MIB)

static bool is_named_like_source(const char *path)
{
    static const char *const ENDINGS[] = {".c",   ".h",   ".cc",  ".cpp", ".cxx", ".hh", ".hpp",
                                          ".hxx", ".inc", ".inl", ".ipp", ".tcc", ".s",  ".S",
                                          ".asm", ".rs",  ".go",  ".zig", ".f",   ".f90"};
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
        if (text_ends_with(path, ENDINGS[i]))
            return true;
    return false;
}

/* Cuts up the path, which has no links. */
static bool is_public(char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !(status.st_mode & S_IROTH))
        return false;
    for (char *slash; (slash = strrchr(path, '/')) && slash != path;) {
        *slash = '\0';
        if (stat(path, &status) != 0 || !(status.st_mode & S_IXOTH))
            return false;
    }
    return true;
}

/* Anybody's program can call /etc/shadow its source, and root may pass the listing on. */
static int unless_secret(int opened)
{
    AUTO_FD fd = opened;
    if (fd < 0 || geteuid() != 0)
        return fd_take(&fd);
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    bool is_known = readlink(link, path, sizeof path - 1) > 0;
    if (is_known && (is_named_like_source(path) || is_public(path)))
        return fd_take(&fd);
    errno = EACCES;
    return -1;
}

static bool is_absent(int fd)
{
    return fd < 0 && !is_shortage(errno);
}

/* The user vouches for what is in the folder, but not for where its links or the path lead. */
static int open_under(const char *folder, const char *path)
{
    int fd = regular_file_open_under(folder, path);
    if (!is_absent(fd))
        return fd;
    SCOPED(buffer) joined = {0};
    buffer_printf(&joined, "%s/%s", folder, path);
    const char *text = buffer_text(&joined);
    errno = ENOMEM;
    return joined.failed ? -1 : unless_secret(regular_file_open(-1, text));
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
    const char *sysroot = search ? search->sysroot : NULL;
    int fd = sysroot ? unless_secret(regular_file_open_under(sysroot, path)) : -1;
    if (is_absent(fd))
        fd = unless_secret(regular_file_open(-1, path));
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
