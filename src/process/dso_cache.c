/* The table of mapped files: holding them, and letting them go. */
#include "process/dso_cache.h"

#include <sys/stat.h>

#include "base/numbers.h"
#include "base/text.h"
#include "process/proc_access.h"

/* Enough for the tools of a build to stay parsed between their runs. */
enum { MOST_UNUSED_FILES = 96, SWEEPS_OF_GRACE = 2 };

/* Holding a file keeps its blocks from being freed, and its file system from being unmounted, which
 * a continuous pipeline must not do for long. A recording sweeps a little more than once a second.
 */
enum { SWEEPS_FOR_DELETED = 10, SWEEPS_FOR_ANY = 400 };

/* The C library's and the loader's take half of it. */
#define OPEN_DEBUG_BYTES (24 * MIB)

void dso_cache_init(struct dso_cache *files, const struct pipeline_options *options)
{
    *files = (struct dso_cache){
        .live = options->live,
        .continuous = options->continuous,
        .spare_debug_bytes = OPEN_DEBUG_BYTES,
        .options = {options->search, options->monitor, debug_server_new(options->monitor)},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

void dso_cache_release_code(struct dso_cache *files, struct dso_image *code)
{
    if (!code || --code->users)
        return;
    uint64_t hash = dso_cache_hash_build(code->binary, code->file_size);
    if (map_pointer(&files->by_build_id, hash) == code)
        map_remove(&files->by_build_id, hash);
    line_cache_fini(&code->lines);
    unwind_table_free(code->table);
    binary_free(code->binary);
    held_file_fini(&code->source);
    free(code);
}

void dso_cache_release(struct dso_cache *files, struct dso *file)
{
    dso_cache_release_code(files, file->code);
    held_file_fini(&file->held);
    fd_close(&file->root_fd);
    vector_fini(&file->unnamed.ids);
    free(file->path);
    free(file);
}

void dso_cache_fini(struct dso_cache *files)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&files->by_hash, entry));) {
        for (struct dso *file = entry->pointer, *next; file; file = next) {
            next = file->next_alike;
            dso_cache_release(files, file);
        }
    }
    for (struct map_entry *entry = NULL; (entry = map_next(&files->expected_build_ids, entry));)
        free(entry->pointer);
    map_fini(&files->by_hash);
    map_fini(&files->by_build_id);
    map_fini(&files->expected_build_ids);
    debug_server_free(files->options.server);
}

static uint64_t hash_path(const char *path)
{
    return hash_bytes(path, strlen(path));
}

bool dso_cache_expect(struct dso_cache *files, const char *path, const uint8_t *build_id,
                      size_t size)
{
    struct map_entry *entry = map_put(&files->expected_build_ids, hash_path(path));
    if (!entry || (!entry->pointer && !(entry->pointer = calloc(1, sizeof(struct file_identity)))))
        return false;
    struct file_identity *identity = entry->pointer;
    identity->build_id_size = (uint8_t)MIN(size, LONGEST_BUILD_ID);
    memcpy(identity->build_id, build_id, identity->build_id_size);
    return true;
}

static struct file_identity identity_of(const struct dso_cache *files,
                                        const struct mmap_event *mapping)
{
    if (mapping->identity.build_id_size)
        return mapping->identity;
    const struct file_identity *expected =
        map_pointer(&files->expected_build_ids, hash_path(mapping->path));
    return expected ? *expected : mapping->identity;
}

static uint64_t hash_file(const char *path, const struct file_identity *identity)
{
    return hash_mix(hash_mix(hash_path(path), identity->inode),
                    hash_bytes(identity->build_id, identity->build_id_size));
}

static bool same_identity(const struct file_identity *a, const struct file_identity *b)
{
    return a->major == b->major && a->minor == b->minor && a->inode == b->inode &&
           a->generation == b->generation && a->build_id_size == b->build_id_size &&
           memcmp(a->build_id, b->build_id, a->build_id_size) == 0;
}

/* The newest of equal files comes first. */
static struct dso *find_locked(struct dso_cache *files, uint64_t hash, const char *path,
                               const struct file_identity *identity)
{
    for (struct dso *file = map_pointer(&files->by_hash, hash); file; file = file->next_alike) {
        if (same_identity(&file->identity, identity) && text_equal(file->path, path)) {
            /* Asking at each mapping is much of a continuous pipeline's cost, and a file that has
             * been overwritten by another build has another identity. */
            bool was_checked = files->continuous && identity->build_id_size &&
                               file->last_checked == files->sweeps + 1;
            file->last_used = files->sweeps;
            if (!was_checked && held_file_was_overwritten(&file->held))
                return NULL;
            file->last_checked = files->sweeps + 1;
            return file;
        }
    }
    return NULL;
}

static void take_hold(struct dso *file, int32_t pid, const struct mmap_event *mapping)
{
    int fd = -1;
    for (enum file_route route = 0; route < ROUTE_COUNT && fd < 0; route++)
        fd = proc_open(pid, mapping, route);
    if (fd < 0) /* it has gone already, and its file may soon follow */
        fd = open_mapped_path(-1, mapping);
    file->held = held_file_of(fd);
    if (file->held.fd < 0)
        return;
    file->root_fd = proc_root(pid);
    if (file->root_fd >= 0 && proc_root_is_own(file->root_fd))
        fd_close(&file->root_fd);
}

static struct dso *insert_locked(struct dso_cache *files, uint64_t hash, struct dso *file)
{
    struct map_entry *entry = map_put(&files->by_hash, hash);
    if (!entry)
        return NULL;
    file->last_used = files->sweeps;
    file->next_alike = entry->pointer;
    entry->pointer = file;
    return file;
}

struct dso *dso_cache_hold(struct dso_cache *files, int32_t pid, const struct mmap_event *mapping)
{
    struct file_identity identity = identity_of(files, mapping);
    uint64_t hash = hash_file(mapping->path, &identity);
    bool can_be_held = files->live && *mapping->path == '/';
    pthread_mutex_lock(&files->lock);
    struct dso *known = find_locked(files, hash, mapping->path, &identity);
    /* A file that got away with an earlier process may be had through this one. */
    bool serves = known && (known->held.fd >= 0 || !can_be_held);
    pthread_mutex_unlock(&files->lock);
    struct dso *file = serves ? NULL : malloc(sizeof *file);
    if (!file)
        return known;

    *file =
        (struct dso){.path = strdup(mapping->path), identity, .held = NO_HELD_FILE, .root_fd = -1};
    if (file->path && can_be_held)
        take_hold(file, pid, mapping);
    pthread_mutex_lock(&files->lock);
    known = find_locked(files, hash, mapping->path, &identity);
    if (file->path && (!known || (known->held.fd < 0 && file->held.fd >= 0)))
        known = insert_locked(files, hash, file);
    pthread_mutex_unlock(&files->lock);
    if (known != file)
        dso_cache_release(files, file);
    return known;
}

void dso_list_fini(struct dso_list *list)
{
    vector_fini(&list->files);
}

static bool is_loaded(const struct dso_cache *files, const struct dso *file)
{
    (void)files;
    return file->loaded;
}

static bool is_unused(const struct dso_cache *files, const struct dso *file)
{
    return !file->mappings && file->last_used + SWEEPS_OF_GRACE < files->sweeps;
}

static bool list_locked(struct dso_cache *files, struct dso_list *list,
                        bool (*wanted)(const struct dso_cache *, const struct dso *))
{
    for (struct map_entry *entry = NULL; (entry = map_next(&files->by_hash, entry));)
        for (struct dso *file = entry->pointer; file; file = file->next_alike)
            if (wanted(files, file) && !vector_push(&list->files, file))
                return false;
    return true;
}

static int compare_by_module(const void *left, const void *right)
{
    const struct dso *const *a = left;
    const struct dso *const *b = right;
    return COMPARE((*a)->module, (*b)->module);
}

bool dso_cache_list_loaded(struct dso_cache *files, struct dso_list *list)
{
    pthread_mutex_lock(&files->lock);
    bool ok = list_locked(files, list, is_loaded);
    pthread_mutex_unlock(&files->lock);
    vector_sort(&list->files, compare_by_module);
    return ok;
}

/* Files that were never read go first: they cost nothing to hold again. */
static int compare_by_worth(const void *left, const void *right)
{
    const struct dso *a = *(const struct dso *const *)left;
    const struct dso *b = *(const struct dso *const *)right;
    return a->loaded != b->loaded ? COMPARE(a->loaded, b->loaded)
                                  : COMPARE(a->last_used, b->last_used);
}

static void unlink_locked(struct dso_cache *files, struct dso *file)
{
    uint64_t hash = hash_file(file->path, &file->identity);
    struct map_entry *entry = map_find(&files->by_hash, hash);
    if (!entry)
        return;
    if (entry->pointer == file)
        entry->pointer = file->next_alike;
    for (struct dso *other = entry->pointer; other; other = other->next_alike)
        if (other->next_alike == file)
            other->next_alike = file->next_alike;
    if (!entry->pointer)
        map_remove(&files->by_hash, hash);
}

static bool has_overstayed(const struct dso_cache *files, const struct dso *file)
{
    struct stat status;
    uint64_t sweeps = files->sweeps - file->last_used;
    if (!files->continuous || sweeps <= SWEEPS_FOR_DELETED)
        return false;
    return sweeps > SWEEPS_FOR_ANY || held_file_was_overwritten(&file->held) ||
           (file->held.fd >= 0 && fstat(file->held.fd, &status) == 0 && !status.st_nlink);
}

static void choose_to_go(const struct dso_cache *files, struct dso_list *unused)
{
    vector_sort(&unused->files, compare_by_worth);
    size_t going = unused->files.count - MIN(unused->files.count, MOST_UNUSED_FILES);
    for (size_t i = going; i < unused->files.count; i++)
        if (has_overstayed(files, unused->files.items[i]))
            unused->files.items[going++] = unused->files.items[i];
    unused->files.count = going;
}

static void note_mapped_locked(struct dso_cache *files)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&files->by_hash, entry));)
        for (struct dso *file = entry->pointer; file; file = file->next_alike)
            file->last_used = file->mappings ? files->sweeps : file->last_used;
}

bool dso_cache_sweep(struct dso_cache *files, struct dso_list *unused)
{
    pthread_mutex_lock(&files->lock);
    files->sweeps++;
    note_mapped_locked(files);
    bool ok = list_locked(files, unused, is_unused);
    choose_to_go(files, unused);
    for (size_t i = 0; i < unused->files.count; i++)
        unlink_locked(files, unused->files.items[i]);
    pthread_mutex_unlock(&files->lock);
    return ok;
}
