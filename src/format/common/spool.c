#include "format/common/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "os/regular_file.h"

#define MEMORY_BYTES (16 * MIB)

void spool_fini(struct spool *spool)
{
    if (spool->owns_fd)
        fd_close(&spool->fd);
    for (size_t i = 0; i < spool->later_files.count; i++)
        fd_close(&spool->later_files.items[i].fd);
    vector_fini(&spool->later_files);
    buffer_fini(&spool->latest);
}

/* Not /tmp, which is often memory. */
static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static bool fail_temporary(struct error *err)
{
    return fail_errno(err, "cannot write a temporary file in %s (TMPDIR names another folder)",
                      temporary_folder());
}

static bool open_temporary(struct spool *spool, struct error *err)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/cairn-XXXXXX%c", temporary_folder(), 0);
    if (path.failed)
        return fail_memory(err);
    spool->fd = mkostemp((char *)path.bytes, O_CLOEXEC);
    spool->owns_fd = spool->fd >= 0;
    return (spool->owns_fd && unlink((char *)path.bytes) == 0) || fail_temporary(err);
}

static bool move_to_disk(struct spool *spool, struct error *err)
{
    if (!spool->owns_fd && !open_temporary(spool, err))
        return false;
    for (size_t done = 0; done < spool->latest.size;) {
        ssize_t put =
            TEMP_FAILURE_RETRY(pwrite(spool->fd, spool->latest.bytes + done,
                                      spool->latest.size - done, spool->size_on_disk + done));
        if (put <= 0)
            return fail_temporary(err);
        done += (size_t)put;
    }
    spool->size_on_disk += spool->latest.size;
    buffer_clear(&spool->latest);
    return true;
}

bool spool_has_room(const struct spool *spool, size_t size)
{
    return spool->latest.size + size <= MEMORY_BYTES;
}

uint8_t *spool_extend(struct spool *spool, size_t size, struct error *err)
{
    if (!spool_has_room(spool, size) && !move_to_disk(spool, err))
        return NULL;
    uint8_t *bytes = buffer_reserve(&spool->latest, size);
    if (!bytes)
        return as_null(fail_memory(err));
    spool->latest.size += size;
    return bytes;
}

void spool_clear(struct spool *spool)
{
    spool->size_on_disk = 0;
    buffer_clear(&spool->latest);
}

static bool copy_input(struct spool *spool, struct input *input, uint64_t expansion_limit,
                       struct error *err)
{
    for (struct cursor block; input_take_block(input, &block, expansion_limit, err);) {
        size_t size = cursor_left(&block);
        if (!size)
            return true;
        uint8_t *to = spool_extend(spool, size, err);
        if (!to)
            return false;
        cursor_copy(&block, to, size);
    }
    return false;
}

bool spool_take_input(struct spool *spool, struct input *input, uint64_t expansion_limit,
                      struct error *err)
{
    struct stat status;
    spool->fd = input_seekable_fd(input);
    if (spool->fd < 0)
        return copy_input(spool, input, expansion_limit, err);
    if (fstat(spool->fd, &status) != 0)
        return fail_errno(err, "cannot read %s", input_name(input));
    spool->size_on_disk = (uint64_t)status.st_size;
    return true;
}

bool spool_append_file(struct spool *spool, const char *path, struct error *err)
{
    struct stat status;
    AUTO_FD fd = regular_file_open(-1, path);
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_errno(err, "cannot open %s", path);
    if (!vector_push(&spool->later_files, (struct spool_file){fd, spool->size_on_disk}))
        return fail_memory(err);
    fd_take(&fd);
    spool->size_on_disk += (uint64_t)status.st_size;
    return true;
}

/* Reads from the one file that holds `offset`. */
static ssize_t read_file_at(const struct spool *spool, uint8_t *to, uint64_t offset, size_t size)
{
    struct spool_file file = {spool->fd, 0};
    for (size_t i = 0; i < spool->later_files.count; i++) {
        struct spool_file next = spool->later_files.items[i];
        if (next.start > offset) {
            size = MIN(size, next.start - offset);
            break;
        }
        file = next;
    }
    return TEMP_FAILURE_RETRY(pread(file.fd, to, size, (off_t)(offset - file.start)));
}

static size_t size_within(uint64_t end, uint64_t offset, size_t size)
{
    return offset < end ? MIN(size, end - offset) : 0;
}

ssize_t spool_read(const struct spool *spool, uint8_t *to, uint64_t offset, size_t size)
{
    size_t done = 0, on_disk = size_within(spool->size_on_disk, offset, size);
    while (done < on_disk) {
        ssize_t got = read_file_at(spool, to + done, offset + done, on_disk - done);
        if (got <= 0)
            return got < 0 ? -1 : (ssize_t)done;
        done += (size_t)got;
    }
    size = size_within(spool_size(spool), offset, size);
    if (size > done)
        memcpy(to + done, spool->latest.bytes + (offset + done - spool->size_on_disk), size - done);
    return (ssize_t)size;
}

void spool_window_fini(struct spool_window *window)
{
    buffer_fini(&window->bytes);
}

static void fill_window(const struct spool *spool, struct spool_window *window, uint64_t offset,
                        size_t size)
{
    window->offset = offset;
    buffer_clear(&window->bytes);
    size = size_within(spool_size(spool), offset, size);
    uint8_t *to = buffer_reserve(&window->bytes, size + SPOOL_WINDOW_SLACK);
    if (!to)
        error_set_memory(&window->failure);
    ssize_t got = !to || window->failure.kind ? 0 : spool_read(spool, to, offset, size);
    if (got < 0)
        error_set_errno(&window->failure, "cannot read");
    window->bytes.size = (size_t)MAX(got, 0);
}

struct cursor spool_peek(const struct spool *spool, struct spool_window *window, uint64_t offset,
                         size_t size, size_t ahead)
{
    if (!spool_window_holds(window, offset, size))
        fill_window(spool, window, offset, size + ahead);
    uint64_t skipped = offset - window->offset;
    const uint8_t *bytes = window->bytes.bytes;
    return cursor_over(bytes ? bytes + skipped : NULL, window->bytes.size - skipped);
}

bool spool_window_check(const struct spool_window *window, const char *name, struct error *err)
{
    if (!window->failure.kind)
        return true;
    fail_as(err, &window->failure);
    return fail_in(err, "%s", name);
}
