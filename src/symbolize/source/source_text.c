#include "symbolize/source/source_text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"
#include "elf/permission.h"
#include "os/regular_file.h"

#define LARGEST_SOURCE_BYTES (16 * MIB)

/* In libiberty, whose Debian package lacks the header. */
void *sha1_buffer(const char *bytes, size_t size, void *digest);

struct source_search {
    struct source_file *file;
    const char *path;
    const struct code_search *places;
    const struct source_vouchers *vouchers;
    struct stat status; /* of the file that was read last */
    int resource_error; /* an errno, or 0 */
};

static bool is_named_like_source(const char *path)
{
    static const char *const ENDINGS[] = {
        ".c", ".h", ".cc",  ".cpp", ".cxx", ".hh",  ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc",
        ".s", ".S", ".asm", ".rs",  ".go",  ".zig", ".f",   ".f90", ".py",  ".js",  ".mjs", ".cjs"};
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
        if (text_ends_with(path, ENDINGS[i]))
            return true;
    return false;
}

/* Root owns the programs of packages and of containers, and any of them can call /etc/shadow its
 * source. */
static bool may_be_secret(const char *real_path)
{
    return geteuid() == 0 && !is_named_like_source(real_path) &&
           !user_could_read(ANY_USER, real_path);
}

/* The user vouches for what is in the folder, but not for where its links lead. */
static bool is_in_source_dir(const struct code_search *places, const char *real_path)
{
    for (size_t i = 0; i < places->source_dirs.count; i++) {
        char folder[PATH_MAX];
        if (realpath(places->source_dirs.words[i], folder) && text_starts_with(real_path, folder) &&
            (real_path[strlen(folder)] == '/' || text_equal(folder, "/")))
            return true;
    }
    return false;
}

static bool read_text(struct source_search *search, int fd)
{
    struct buffer *text = &search->file->text;
    if (fstat(fd, &search->status) != 0 || (uint64_t)search->status.st_size > LARGEST_SOURCE_BYTES)
        return false;
    buffer_clear(text);
    uint8_t *bytes = buffer_reserve(text, (size_t)search->status.st_size + 1);
    if (!bytes) {
        search->resource_error = ENOMEM;
        return false;
    }
    text->size = regular_file_read(fd, 0, bytes, (size_t)search->status.st_size);
    bytes[text->size] = '\0';
    uint32_t digest[CHECKSUM_BYTES / sizeof(uint32_t)];
    sha1_buffer((const char *)bytes, text->size, digest);
    text_from_bytes(search->file->checksum, (const uint8_t *)digest, sizeof digest);
    return !memchr(bytes, '\0', text->size);
}

static bool take_if_vouched_for(struct source_search *search, int fd)
{
    const struct source_vouchers *vouchers = search->vouchers;
    char link[32], real_path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, real_path, sizeof real_path - 1) <= 0)
        return false;
    if (is_in_source_dir(search->places, real_path))
        return read_text(search, fd);
    if (may_be_secret(real_path))
        return false;
    if (vouchers->checksum && read_text(search, fd) &&
        text_equal(vouchers->checksum, search->file->checksum))
        return true;
    return vouchers->by_debug_information(vouchers->context, search->path, real_path) &&
           read_text(search, fd);
}

/* Takes over `opened`, which is -1 after a failure. True ends the search. */
static bool consider(struct source_search *search, int opened)
{
    AUTO_FD fd = opened;
    if (fd < 0 && is_resource_error(errno))
        search->resource_error = errno;
    return (fd >= 0 && take_if_vouched_for(search, fd)) || search->resource_error;
}

static bool search_folders(struct source_search *search, struct word_list folders)
{
    SCOPED(buffer) joined = {0};
    for (size_t i = 0; i < folders.count; i++) {
        for (const char *ending = search->path; ending && *ending;
             ending = strchr(ending + 1, '/')) {
            buffer_clear(&joined);
            buffer_printf(&joined, "%s/%s", folders.words[i], ending);
            const char *path = buffer_text(&joined);
            errno = ENOMEM;
            if (consider(search, joined.failed ? -1 : regular_file_open(-1, path)))
                return true;
        }
    }
    return false;
}

static bool search_everywhere(struct source_search *search)
{
    const struct code_search *places = search->places;
    return (places->sysroot &&
            consider(search, regular_file_open_under(places->sysroot, search->path))) ||
           consider(search, regular_file_open(-1, search->path)) ||
           search_folders(search, places->source_dirs) ||
           search_folders(search, places->debug_dirs);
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
                      const struct code_search *places, const struct source_vouchers *vouchers,
                      struct error *err)
{
    *file = (struct source_file){0};
    struct source_search search = {file, path, places, vouchers};
    if (!search_everywhere(&search))
        return true;
    errno = search.resource_error;
    if (errno)
        return fail_errno(err, "cannot read %s", path);

    /* By whole seconds, which is all that archives and packages keep. */
    bool newer = built_ns && search.status.st_mtim.tv_sec > built_ns / NS_PER_SECOND;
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
