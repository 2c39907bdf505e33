/* The table of mapped files: opening and eviction. */
#include "process/dso_cache.h"

#include <sys/stat.h>

#include "base/numbers.h"
#include "base/text.h"
#include "process/proc_access.h"
#include "process/vdso32.h"

/* Enough for the tools of a build to stay parsed between their runs. */
enum { MOST_UNUSED_FILES = 96, SWEEPS_OF_GRACE = 2 };

/* Holding a file keeps its blocks from being freed, and its file system from being unmounted, which
 * a continuous recording must not do for long. A recording sweeps a little more than once a second.
 */
enum { SWEEPS_FOR_DELETED = 10, SWEEPS_FOR_ANY = 400 };

void dso_cache_init(struct dso_cache *cache, const struct source_options *source)
{
    *cache = (struct dso_cache){
        .live = source->live,
        .continuous = source->continuous,
        .options = {source->search, source->monitor, debug_server_new(source->monitor)},
        .extend = source->extend,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

uint64_t dso_image_hash(const struct binary *binary, uint64_t file_size)
{
    const char *build_id = binary_facts(binary)->build_id;
    return hash_mix(hash_bytes(build_id, strlen(build_id)), file_size);
}

void dso_cache_release_image(struct dso_cache *cache, struct dso_image *image)
{
    if (!image || --image->users)
        return;
    uint64_t hash = dso_image_hash(image->binary, image->file_size);
    if (map_pointer(&cache->by_build_id, hash) == image)
        map_remove(&cache->by_build_id, hash);
    unwind_table_free(image->table);
    binary_free(image->binary);
    held_file_fini(&image->source);
    free(image);
}

void dso_cache_release(struct dso_cache *cache, struct dso *file)
{
    dso_cache_release_image(cache, file->image);
    held_file_fini(&file->held);
    fd_close(&file->root_fd);
    free(file->problem);
    free(file->path);
    free(file);
}

void dso_cache_fini(struct dso_cache *cache)
{
    for (size_t i = 0; i < cache->all.count; i++)
        dso_cache_release(cache, cache->all.items[i]);
    vector_fini(&cache->all);
    for (struct map_entry *entry = NULL; (entry = map_next(&cache->expected_build_ids, entry));)
        free(entry->pointer);
    map_fini(&cache->by_hash);
    map_fini(&cache->by_build_id);
    map_fini(&cache->expected_build_ids);
    debug_server_free(cache->options.server);
}

static uint64_t hash_path(const char *path)
{
    return hash_bytes(path, strlen(path));
}

bool dso_cache_expect(struct dso_cache *cache, const char *path, const uint8_t *build_id,
                      size_t size)
{
    struct map_entry *entry = map_put(&cache->expected_build_ids, hash_path(path));
    if (!entry || (!entry->pointer && !(entry->pointer = calloc(1, sizeof(struct file_identity)))))
        return false;
    struct file_identity *identity = entry->pointer;
    identity->build_id_size = (uint8_t)MIN(size, LONGEST_BUILD_ID);
    memcpy(identity->build_id, build_id, identity->build_id_size);
    return true;
}

static struct file_identity identity_of(const struct dso_cache *cache,
                                        const struct mmap_event *mapping)
{
    if (mapping->identity.build_id_size)
        return mapping->identity;
    const struct file_identity *expected =
        map_pointer(&cache->expected_build_ids, hash_path(mapping->path));
    return expected ? *expected : mapping->identity;
}

static uint64_t hash_file(const char *path, const struct file_identity *identity)
{
    uint64_t hash = hash_mix(hash_path(path), id_pair(identity->major, identity->minor));
    hash = hash_mix(hash_mix(hash, identity->inode), identity->generation);
    return hash_mix(hash, hash_bytes(identity->build_id, identity->build_id_size));
}

static bool same_identity(const struct file_identity *a, const struct file_identity *b)
{
    return a->major == b->major && a->minor == b->minor && a->inode == b->inode &&
           a->generation == b->generation && a->build_id_size == b->build_id_size &&
           memcmp(a->build_id, b->build_id, a->build_id_size) == 0;
}

static struct dso *find_locked(struct dso_cache *cache, uint64_t hash, const char *path,
                               const struct file_identity *identity)
{
    struct dso *file = map_pointer(&cache->by_hash, hash);
    if (!file || !same_identity(&file->identity, identity) || !text_equal(file->path, path))
        return NULL;
    /* An fstat() at each mapping would be much of a continuous recording's cost. Once a sweep is
     * enough where there is a build ID, which changes if another build overwrites the file. */
    bool was_checked =
        cache->continuous && identity->build_id_size && file->last_checked == cache->sweeps + 1;
    file->last_used = cache->sweeps;
    if (!was_checked && held_file_was_overwritten(&file->held))
        return NULL;
    file->last_checked = cache->sweeps + 1;
    return file;
}

static void open_file(struct dso *file, int32_t pid, const struct mmap_event *mapping)
{
    if (text_equal(mapping->path, VDSO32_PATH)) {
        file->held = held_file_of(vdso32_copy(pid, mapping));
        return;
    }
    int fd = proc_open_by_any_route(pid, mapping);
    if (fd < 0) /* the process has exited, and the file may be deleted soon */
        fd = open_mapped_path(-1, mapping);
    file->held = held_file_of(fd);
    if (file->held.fd >= 0)
        file->root_fd = proc_foreign_root(pid);
}

static struct dso *insert_locked(struct dso_cache *cache, uint64_t hash, struct dso *file)
{
    struct map_entry *entry = map_put(&cache->by_hash, hash);
    if (!entry || !vector_push(&cache->all, file))
        return NULL;
    file->last_used = cache->sweeps;
    return entry->pointer = file;
}

struct dso *dso_cache_hold(struct dso_cache *cache, int32_t pid, const struct mmap_event *mapping)
{
    struct file_identity identity = identity_of(cache, mapping);
    uint64_t hash = hash_file(mapping->path, &identity);
    bool can_be_held =
        cache->live && pid && (*mapping->path == '/' || text_equal(mapping->path, VDSO32_PATH));
    pthread_mutex_lock(&cache->lock);
    struct dso *known = find_locked(cache, hash, mapping->path, &identity);
    /* A file that could not be opened through an earlier process is tried through this one. */
    bool serves = known && (known->held.fd >= 0 || !can_be_held);
    pthread_mutex_unlock(&cache->lock);
    struct dso *file = serves ? NULL : malloc(sizeof *file);
    if (!file)
        return known;

    *file =
        (struct dso){.path = strdup(mapping->path), identity, .held = NO_HELD_FILE, .root_fd = -1};
    if (file->path && can_be_held)
        open_file(file, pid, mapping);
    pthread_mutex_lock(&cache->lock);
    known = find_locked(cache, hash, mapping->path, &identity);
    if (file->path && (!known || (known->held.fd < 0 && file->held.fd >= 0)))
        known = insert_locked(cache, hash, file);
    pthread_mutex_unlock(&cache->lock);
    if (known != file)
        dso_cache_release(cache, file);
    return known;
}

void dso_cache_give_file(struct dso_cache *cache, struct dso *file, int fd)
{
    pthread_mutex_lock(&cache->lock);
    file->held = held_file_of(fd);
    pthread_mutex_unlock(&cache->lock);
}

void dso_list_fini(struct dso_list *list)
{
    vector_fini(&list->files);
}

/* Unused files first. Of those, the ones that were never read, which cost nothing to hold again. */
static int compare_for_eviction(const void *left, const void *right)
{
    const struct dso *a = *(const struct dso *const *)left;
    const struct dso *b = *(const struct dso *const *)right;
    if (a->is_unused != b->is_unused)
        return COMPARE(b->is_unused, a->is_unused);
    return a->loaded != b->loaded ? COMPARE(a->loaded, b->loaded)
                                  : COMPARE(a->last_used, b->last_used);
}

static bool has_expired(const struct dso_cache *cache, const struct dso *file)
{
    struct stat status;
    uint64_t sweeps = cache->sweeps - file->last_used;
    if (!cache->continuous || sweeps <= SWEEPS_FOR_DELETED)
        return false;
    return sweeps > SWEEPS_FOR_ANY || held_file_was_overwritten(&file->held) ||
           (file->held.fd >= 0 && fstat(file->held.fd, &status) == 0 && !status.st_nlink);
}

/* Gives their number. */
static size_t sort_unused_first(struct dso_cache *cache)
{
    size_t count = 0;
    for (size_t i = 0; i < cache->all.count; i++) {
        struct dso *file = cache->all.items[i];
        file->last_used = file->mappings ? cache->sweeps : file->last_used;
        count += file->is_unused = file->last_used + SWEEPS_OF_GRACE < cache->sweeps;
    }
    vector_sort(&cache->all, compare_for_eviction);
    return count;
}

bool dso_cache_sweep(struct dso_cache *cache, struct dso_list *evicted)
{
    pthread_mutex_lock(&cache->lock);
    cache->sweeps++;
    size_t unused = sort_unused_first(cache), kept = 0;
    bool ok = vector_reserve(&evicted->files, unused);
    for (size_t i = 0; i < cache->all.count; i++) {
        struct dso *file = cache->all.items[i];
        if (ok && i < unused && (i + MOST_UNUSED_FILES < unused || has_expired(cache, file))) {
            uint64_t hash = hash_file(file->path, &file->identity);
            if (map_pointer(&cache->by_hash, hash) == file)
                map_remove(&cache->by_hash, hash);
            evicted->files.items[evicted->files.count++] = file;
        } else {
            cache->all.items[kept++] = file;
        }
    }
    cache->all.count = kept;
    pthread_mutex_unlock(&cache->lock);
    return ok;
}
