#include "push/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/lock.h"
#include "base/text.h"
#include "io/output.h"
#include "os/dir.h"

#define WHOLE ".push"
#define DRAFT ".draft"
#define MOST_HELD_BYTES (8 * MIB)
/* A name has hexadecimal digits and an ending. The first digits are the time and the writer's PID.
 * All but the first request of an interval have their number after those. */
enum { INTERVAL_DIGITS = 24, NUMBER_DIGITS = 8, BLOCK_BYTES = 4096, ABANDONED_SECONDS = 600 };

struct queue {
    int fd;
    char *path;
    uint64_t limit_bytes;
    pthread_mutex_t lock; /* for the requests in memory */
    struct queue_list held;
    size_t held_bytes;
};

/* Opens the folder once, without following a link. All later access is through the descriptor, so
 * nobody can swap another folder in. */
static bool open_folder(struct queue *queue, const struct queue_place *place, struct error *err)
{
    if (mkdirat(place->parent_fd, place->name, S_IRWXU) != 0 && errno != EEXIST)
        return fail_errno(err, "cannot make the queue %s", queue->path);
    queue->fd =
        openat(place->parent_fd, place->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (queue->fd < 0 && errno != ELOOP && errno != ENOTDIR)
        return fail_errno(err, "cannot open the queue %s", queue->path);
    struct stat status;
    return (queue->fd >= 0 && fstat(queue->fd, &status) == 0 && status.st_uid == geteuid() &&
            !(status.st_mode & (S_IWGRP | S_IWOTH))) ||
           fail(err, "the queue %s is not a folder that only this user can write; remove it",
                queue->path);
}

struct queue *queue_open(const struct queue_place *place, uint64_t limit_bytes, struct error *err)
{
    AUTO(queue) *queue = malloc(sizeof *queue);
    if (!queue)
        return as_null(fail_memory(err));
    *queue =
        (struct queue){.fd = -1, .limit_bytes = limit_bytes, .lock = PTHREAD_MUTEX_INITIALIZER};
    char *path;
    if (asprintf(&path, "%s/%s", place->parent, place->name) < 0)
        return as_null(fail_memory(err));
    queue->path = path;
    return open_folder(queue, place, err) ? TAKE(queue) : NULL;
}

void queue_free(struct queue *queue)
{
    if (!queue)
        return;
    fd_close(&queue->fd);
    for (size_t i = 0; i < queue->held.entries.count; i++)
        buffer_fini(&queue->held.entries.items[i].held);
    queue_list_fini(&queue->held);
    free(queue->path);
    free(queue);
}

const char *queue_path(const struct queue *queue)
{
    return queue->path;
}

static bool is_named(const char *name, const char *ending)
{
    size_t digits = strspn(name, "0123456789abcdef");
    return (digits == INTERVAL_DIGITS || digits == INTERVAL_DIGITS + NUMBER_DIGITS) &&
           text_equal(name + digits, ending);
}

bool queue_entries_share_interval(const struct queue_entry *a, const struct queue_entry *b)
{
    return strncmp(a->name, b->name, INTERVAL_DIGITS) == 0;
}

/* False when memory runs out. */
static bool list_file(struct queue_list *list, const struct queue *queue, const char *name)
{
    struct stat status;
    if (is_named(name, DRAFT) && dir_has_file(queue->fd, name, &status) &&
        status.st_mtime < time(NULL) - ABANDONED_SECONDS)
        unlinkat(queue->fd, name, 0);
    if (!is_named(name, WHOLE) || !dir_has_file(queue->fd, name, &status))
        return true;
    struct queue_entry entry = {0};
    memcpy(entry.name, name, strlen(name) + 1);
    entry.disk_bytes = align_up((uint64_t)status.st_size, BLOCK_BYTES);
    return vector_push(&list->entries, entry);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct queue_entry *)a)->name, ((const struct queue_entry *)b)->name);
}

bool queue_list_init(struct queue_list *list, struct queue *queue, struct error *err)
{
    SCOPED(dir_listing) folder;
    if (!dir_listing_init(&folder, queue->fd, "."))
        return fail_errno(err, "cannot list the queue %s", queue->path);
    bool ok = true;
    pthread_mutex_lock(&queue->lock);
    for (size_t i = 0; ok && i < queue->held.entries.count; i++)
        ok = vector_push(&list->entries, queue->held.entries.items[i]);
    pthread_mutex_unlock(&queue->lock);
    for (const struct dirent *file; ok && (file = dir_listing_next(&folder));)
        ok = list_file(list, queue, file->d_name);
    vector_sort(&list->entries, compare_entries);
    return ok || fail_memory(err);
}

void queue_list_fini(struct queue_list *list)
{
    vector_fini(&list->entries);
}

bool queue_remove(struct queue *queue, const struct queue_entry *entry)
{
    if (!entry->held.bytes)
        return unlinkat(queue->fd, entry->name, 0) == 0;
    LOCK_SCOPE(&queue->lock);
    struct queue_entry *held = queue->held.entries.items;
    while (held->held.bytes != entry->held.bytes)
        held++;
    queue->held_bytes -= held->held.size;
    buffer_fini(&held->held);
    *held = queue->held.entries.items[--queue->held.entries.count];
    return true;
}

static int lock(const struct queue *queue, const struct queue_entry *entry, struct stat *status)
{
    AUTO_FD fd = dir_open_file(queue->fd, entry->name);
    if (fd < 0 || (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        fstat(fd, status) != 0 || !status->st_nlink)
        return -1;
    return fd_take(&fd);
}

bool queue_claim_init(struct queue_claim *claim, const struct queue *queue,
                      const struct queue_entry *entry)
{
    *claim = (struct queue_claim){.lock_fd = -1};
    if (entry->held.bytes) {
        buffer_put(&claim->body, entry->held.bytes, entry->held.size);
        return !claim->body.failed;
    }
    struct stat status;
    if ((claim->lock_fd = lock(queue, entry, &status)) < 0)
        return false;
    size_t size = (size_t)status.st_size;
    uint8_t *bytes = buffer_reserve(&claim->body, size);
    if (!bytes || read(claim->lock_fd, bytes, size) != status.st_size)
        return false;
    claim->body.size = size;
    return true;
}

void queue_claim_fini(struct queue_claim *claim)
{
    buffer_fini(&claim->body);
    fd_close(&claim->lock_fd);
}

/* Evicts the oldest requests, but none that is being sent: it may yet arrive. */
bool queue_make_room(struct queue *queue, const struct requests *requests, uint64_t *dropped,
                     struct error *err)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < requests->bodies.count; i++)
        bytes += align_up(requests->bodies.items[i].size, BLOCK_BYTES);
    SCOPED(queue_list) list = {0};
    if (!queue_list_init(&list, queue, err))
        return false;
    for (size_t i = 0; i < list.entries.count; i++)
        bytes += list.entries.items[i].disk_bytes;
    for (size_t i = 0; i < list.entries.count && bytes > queue->limit_bytes; i++) {
        const struct queue_entry *entry = &list.entries.items[i];
        struct stat status;
        AUTO_FD fd = entry->held.bytes ? -1 : lock(queue, entry, &status);
        if (fd >= 0 && queue_remove(queue, entry)) {
            bytes -= entry->disk_bytes;
            ++*dropped;
        }
    }
    return true;
}

static bool write_body(const struct queue *queue, int fd, const struct buffer *body,
                       struct error *err)
{
    AUTO(output) *out = output_to_fd(fd, queue->path, err);
    if (!out)
        return false;
    output_buffer(out, body);
    return output_commit(out, err) &&
           (fdatasync(fd) == 0 || fail_errno(err, "cannot write %s", queue->path));
}

static struct queue_entry name_entry(struct queue_key key, const char *ending)
{
    struct queue_entry entry = {0};
    char number[NUMBER_DIGITS + 1] = "";
    if (key.number)
        snprintf(number, sizeof number, "%08" PRIx32, key.number);
    snprintf(entry.name, sizeof entry.name, "%016" PRIx64 "%08x%s%s", (uint64_t)key.time_ns,
             (unsigned)getpid(), number, ending);
    return entry;
}

bool queue_add(struct queue *queue, struct queue_key key, const struct buffer *body,
               struct error *err)
{
    const struct queue_entry draft = name_entry(key, DRAFT), whole = name_entry(key, WHOLE);
    AUTO_FD fd =
        openat(queue->fd, draft.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return fail_errno(err, "cannot write %s", queue->path);
    bool ok = write_body(queue, fd, body, err) &&
              (renameat(queue->fd, draft.name, queue->fd, whole.name) == 0 ||
               fail_errno(err, "cannot write %s", queue->path));
    if (!ok)
        queue_remove(queue, &draft);
    return ok;
}

bool queue_hold(struct queue *queue, struct queue_key key, const struct buffer *body)
{
    struct queue_entry entry = name_entry(key, WHOLE);
    buffer_put(&entry.held, body->bytes, body->size);
    LOCK_SCOPE(&queue->lock);
    bool ok = !entry.held.failed && queue->held_bytes + body->size <= MOST_HELD_BYTES &&
              vector_push(&queue->held.entries, entry);
    queue->held_bytes += ok ? body->size : 0;
    if (!ok)
        buffer_fini(&entry.held);
    return ok;
}
