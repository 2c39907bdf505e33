/*
 * A spool: bytes that are read back by offset, in little memory. It is a file as it lies on disk,
 * or else input that is piped or compressed, of which all but the latest part moves to an unlinked
 * temporary file. That is the one case in which Cairn writes stack memory, from another tool's
 * capture.
 */
#pragma once

#include <sys/types.h>

#include "base/vector.h"
#include "io/input.h"

struct spool_file {
    int fd;
    uint64_t start; /* in the spool */
};

/* All zeros is an empty spool. */
struct spool {
    int fd;
    bool owns_fd;
    VECTOR(struct spool_file) later_files;
    uint64_t size_on_disk; /* of all its files */
    struct buffer latest;  /* what follows the bytes on disk */
};

void spool_fini(struct spool *spool);

/* Makes an empty spool hold all of an input that is still unread. A plain file is not copied, and
 * `input` must outlive the spool. It is never mapped, so it may shrink without harm. */
bool spool_take_input(struct spool *spool, struct input *input, uint64_t expansion_limit,
                      struct error *err);

/* Makes a file follow the plain file that the spool holds. */
bool spool_append_file(struct spool *spool, const char *path, struct error *err);

static inline uint64_t spool_size(const struct spool *spool)
{
    return spool->size_on_disk + spool->latest.size;
}

/* Whether that many more bytes can be added with none moving to disk. */
bool spool_has_room(const struct spool *spool, size_t size);

/* Adds `size` bytes, for the caller to fill. NULL on failure. */
uint8_t *spool_extend(struct spool *spool, size_t size, struct error *err);

/* Empties it and keeps the memory. */
void spool_clear(struct spool *spool);

/* Gives how many of the bytes were there, or -1 with errno set. */
ssize_t spool_read(const struct spool *spool, uint8_t *to, uint64_t offset, size_t size);

/* A view of a part of one spool. All zeros is a new one. */
struct spool_window {
    struct buffer bytes;
    uint64_t offset;
    struct error failure; /* of a read; it sticks, and looks like the end of the spool */
};

void spool_window_fini(struct spool_window *window);

static inline bool spool_window_holds(const struct spool_window *window, uint64_t offset,
                                      size_t size)
{
    uint64_t skipped = offset - window->offset;
    return skipped < window->bytes.size && size <= window->bytes.size - skipped;
}

/* The last byte of a window has at least this much memory after it. */
enum { SPOOL_WINDOW_SLACK = 64 * 1024 };

/* A cursor over at least `size` bytes from `offset` on, or over all that there are. If they have to
 * be read, `ahead` more are read with them. It is valid until the next use of the window. */
struct cursor spool_peek(const struct spool *spool, struct spool_window *window, uint64_t offset,
                         size_t size, size_t ahead);

bool spool_window_check(const struct spool_window *window, const char *name, struct error *err);
