/* Loads a DSO: finds the exact build that a process mapped. */
#include <fcntl.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "process/dso_cache.h"
#include "process/dso_unwind.h"
#include "process/proc_access.h"

struct finder {
    struct dso_cache *cache;
    struct dso *file;
    const struct source_host *host;
    const struct mmap_event *mapping;
    char build_id[2 * LONGEST_BUILD_ID + 1]; /* that it must have, or "" */
    struct binary *found;
    struct held_file source; /* of `found`, if it came by a descriptor */
    struct error why_not;
};

static void finder_fini(struct finder *finder)
{
    binary_free(finder->found);
    held_file_fini(&finder->source);
}

/* Takes over `fd`, which may be -1 with errno set. */
static void try_fd(struct finder *finder, int fd, int root_fd)
{
    held_file_fini(&finder->source);
    finder->source = held_file_of(fd);
    if (finder->source.fd < 0) {
        if (is_resource_error(errno))
            error_set_errno(&finder->why_not, "cannot open %s", finder->file->path);
        return;
    }
    finder->source.is_lent = true;
    AUTO(binary) *binary =
        binary_from_fd(fd, finder->file->path, root_fd, &finder->cache->options, &finder->why_not);
    if (binary &&
        (!*finder->build_id || build_id_matches(finder->build_id, binary_facts(binary)->build_id)))
        finder->found = TAKE(binary);
    else
        held_file_fini(&finder->source);
}

static void try_process(struct finder *finder, int32_t pid)
{
    AUTO_FD root_fd = proc_foreign_root(pid);
    for (enum file_route route = 0; route < ROUTE_COUNT && !finder->found; route++) {
        errno = 0;
        try_fd(finder, proc_open(pid, finder->mapping, route), root_fd);
    }
}

static void fail_as_replaced(struct finder *finder)
{
    error_set(&finder->why_not, ERROR_FAILURE,
              "its file was gone, replaced or unreadable; name the profile again with "
              "`cairn export --debug-dir DIR`");
}

static void find_live(struct finder *finder, const struct lineage *lineage)
{
    const struct dso *file = finder->file;
    fail_as_replaced(finder);
    if (!*finder->build_id && held_file_was_overwritten(&file->held))
        return;
    if (file->held.fd >= 0)
        try_fd(finder, fcntl(file->held.fd, F_DUPFD_CLOEXEC, 0), file->root_fd);
    for (size_t i = 0; i < lineage->count && !finder->found; i++)
        try_process(finder, lineage->pids[i]);
    if (!finder->found && *finder->build_id)
        finder->found = binary_find(file->path, finder->build_id, &finder->cache->options, NULL);
}

static bool user_names_the_file(const struct finder *finder)
{
    const struct code_search *search = &finder->cache->options.search;
    return search->sysroot || (search->elf && text_equal(text_base_name(search->elf),
                                                         text_base_name(finder->file->path)));
}

/* Without a build ID, only its inode or else its age can vouch for the file at the path. */
static void find_recorded(struct finder *finder)
{
    const struct dso *file = finder->file;
    if (*finder->build_id || user_names_the_file(finder)) {
        finder->found =
            binary_find(file->path, finder->build_id, &finder->cache->options, &finder->why_not);
        return;
    }
    error_set(&finder->why_not, ERROR_FAILURE,
              "no build ID was recorded, and the file is missing or seems to be another; vouch for "
              "one with --elf FILE or --sysroot DIR");
    int64_t start_ns = finder->host->wall_start_ns;
    errno = 0;
    try_fd(finder, *file->path == '/' ? open_mapped_path(-1, finder->mapping) : -1, -1);
    if (finder->found && !file->identity.inode &&
        (!start_ns || binary_facts(finder->found)->modified_ns > start_ns))
        binary_free(TAKE(finder->found));
}

static bool has_own_vdso(const struct finder *finder)
{
    bool same_width = finder->mapping->start > UINT32_MAX;
    if (finder->cache->live)
        return same_width;
    struct utsname system;
    const char *kernel = finder->host->kernel;
    return !*finder->build_id && same_width && finder->host->arch == arch_of_host() && kernel &&
           uname(&system) == 0 && text_equal(kernel, system.release);
}

static void find(struct finder *finder, const struct lineage *lineage)
{
    if (text_equal(finder->file->path, "[uprobes]")) /* the kernel's page, so no file is missing */
        return;
    if (text_equal(finder->file->path, "[vdso]") && has_own_vdso(finder))
        finder->found = binary_own_vdso(&finder->cache->options, &finder->why_not);
    else if (finder->cache->live)
        find_live(finder, lineage);
    else
        find_recorded(finder);
}

/* Takes over the binary that was found, unless an image of the same build ID exists already. */
static struct dso_image *share(struct finder *finder)
{
    struct dso_cache *cache = finder->cache;
    AUTO(binary) *binary = TAKE(finder->found);
    const char *build_id = binary_facts(binary)->build_id;
    uint64_t file_size = (uint64_t)finder->source.size;
    uint64_t hash = dso_image_hash(binary, file_size);
    struct dso_image *known = map_pointer(&cache->by_build_id, hash);
    if (known && text_equal(binary_facts(known->binary)->build_id, build_id) &&
        !held_file_was_overwritten(&known->source)) {
        known->users++;
        return known;
    }
    AUTO_FREE struct dso_image *image = malloc(sizeof *image);
    AUTO(unwind_table) *table = dso_unwind_table_new(binary, NULL);
    if (!image || !table)
        return NULL;
    unwind_table_extend(table, cache->extend ? cache->extend(binary) : NULL);
    struct map_entry *entry = *build_id ? map_put(&cache->by_build_id, hash) : NULL;
    if (entry)
        entry->pointer = image;
    struct held_file source = NO_HELD_FILE;
    if (cache->live)
        source = held_file_take(&finder->source);
    *image = (struct dso_image){TAKE(binary), TAKE(table), file_size, source, ++cache->serials, 1};
    return TAKE(image);
}

/* A live file can be overwritten as soon as its process is gone, so its symbols are read now. */
static void parse(struct finder *finder)
{
    struct dso_image *image = finder->file->image = share(finder);
    if (!image) {
        fail_memory(&finder->why_not);
        return;
    }
    if (finder->cache->live)
        binary_symbols(image->binary);
    if (held_file_was_overwritten(&image->source)) {
        dso_cache_release_image(finder->cache, TAKE(finder->file->image));
        fail_as_replaced(finder);
    }
}

static bool finish_load(struct finder *finder)
{
    struct dso *file = finder->file;
    if (finder->found)
        parse(finder);
    if (!file->image)
        file->problem = strdup(finder->why_not.message);
    file->loaded = true;
    if (file->image)
        return true;
    if (finder->why_not.kind == ERROR_MEMORY || !file->problem)
        return false;
    if (is_resource_error(finder->why_not.system_code) && !finder->cache->live)
        monitor_warn(finder->cache->options.monitor, "names and frames are missing: %s",
                     file->problem);
    return true;
}

bool dso_load(struct dso_cache *cache, struct dso *file, const struct source_host *host,
              const struct mmap_event *mapping, const struct lineage *lineage)
{
    SCOPED(finder) finder = {cache, file, host, mapping, .source = NO_HELD_FILE};
    text_from_bytes(finder.build_id, file->identity.build_id, file->identity.build_id_size);
    find(&finder, lineage);
    return finish_load(&finder);
}

bool dso_adopt(struct dso_cache *cache, struct dso *file, struct binary *binary)
{
    SCOPED(finder) finder = {cache, file, .found = binary, .source = NO_HELD_FILE};
    return finish_load(&finder);
}
