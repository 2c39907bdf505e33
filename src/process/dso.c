/* Finds the very build that a process mapped, and makes a module of it. */
#include <fcntl.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "process/dso_cache.h"
#include "process/dso_unwind.h"
#include "process/proc_access.h"

struct finder {
    struct dso_cache *files;
    struct dso *file;
    const struct profile *profile;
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

uint64_t dso_cache_hash_build(const struct binary *binary, uint64_t file_size)
{
    const char *build_id = binary_facts(binary)->build_id;
    return hash_mix(hash_bytes(build_id, strlen(build_id)), file_size);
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
        binary_from_fd(fd, finder->file->path, root_fd, &finder->files->options, &finder->why_not);
    if (binary &&
        (!*finder->build_id || build_id_matches(finder->build_id, binary_facts(binary)->build_id)))
        finder->found = TAKE(binary);
    else
        held_file_fini(&finder->source);
}

static void try_process(struct finder *finder, int32_t pid)
{
    AUTO_FD root_fd = proc_root(pid);
    if (root_fd >= 0 && proc_root_is_own(root_fd))
        fd_close(&root_fd);
    for (enum file_route route = 0; route < ROUTE_COUNT && !finder->found; route++) {
        errno = 0;
        try_fd(finder, proc_open(pid, finder->mapping, route), root_fd);
    }
}

static void blame_replacement(struct finder *finder)
{
    error_set(&finder->why_not, ERROR_FAILURE,
              "its file was gone, replaced or unreadable; name the profile again with "
              "`cairn export --debug-dir DIR`");
}

static void find_live(struct finder *finder, const struct lineage *lineage)
{
    const struct dso *file = finder->file;
    blame_replacement(finder);
    if (!*finder->build_id && held_file_was_overwritten(&file->held))
        return;
    if (file->held.fd >= 0)
        try_fd(finder, fcntl(file->held.fd, F_DUPFD_CLOEXEC, 0), file->root_fd);
    for (size_t i = 0; i < lineage->count && !finder->found; i++)
        try_process(finder, lineage->pids[i]);
    if (!finder->found && *finder->build_id)
        finder->found = binary_find(file->path, finder->build_id, &finder->files->options, NULL);
}

static bool user_names_the_file(const struct finder *finder)
{
    const struct code_search *search = &finder->files->options.search;
    return search->sysroot || (search->elf && text_equal(text_base_name(search->elf),
                                                         text_base_name(finder->file->path)));
}

/* Without a build ID, only its inode or else its age can vouch for the file at the path. */
static void find_recorded(struct finder *finder)
{
    const struct dso *file = finder->file;
    if (*finder->build_id || user_names_the_file(finder)) {
        finder->found =
            binary_find(file->path, finder->build_id, &finder->files->options, &finder->why_not);
        return;
    }
    error_set(&finder->why_not, ERROR_FAILURE,
              "no build ID was recorded, and the file is missing or seems to be another; vouch for "
              "one with --elf FILE or --sysroot DIR");
    int64_t start_ns = finder->profile->wall_start_ns;
    errno = 0;
    try_fd(finder, *file->path == '/' ? open_mapped_path(-1, finder->mapping) : -1, -1);
    if (finder->found && !file->identity.inode &&
        (!start_ns || binary_facts(finder->found)->modified_ns > start_ns))
        binary_free(TAKE(finder->found));
}

static bool has_own_vdso(const struct finder *finder)
{
    bool same_width = finder->mapping->start > UINT32_MAX;
    if (finder->files->live)
        return same_width;
    struct utsname system;
    const char *kernel = profile_property(finder->profile, PROPERTY_FACT, FACT_KERNEL);
    return !*finder->build_id && same_width && finder->profile->arch == arch_of_host() && kernel &&
           uname(&system) == 0 && text_equal(kernel, system.release);
}

static void find(struct finder *finder, const struct lineage *lineage)
{
    if (text_equal(finder->file->path, "[vdso]") && has_own_vdso(finder))
        finder->found = binary_own_vdso(&finder->files->options, &finder->why_not);
    else if (finder->files->live)
        find_live(finder, lineage);
    else
        find_recorded(finder);
}

/* Takes over what was found, which gives way to an earlier binary of the same build. */
static struct dso_image *share(struct finder *finder)
{
    struct dso_cache *files = finder->files;
    AUTO(binary) *binary = TAKE(finder->found);
    const char *build_id = binary_facts(binary)->build_id;
    uint64_t file_size = (uint64_t)finder->source.size;
    uint64_t hash = dso_cache_hash_build(binary, file_size);
    struct dso_image *known = map_pointer(&files->by_build_id, hash);
    if (known && text_equal(binary_facts(known->binary)->build_id, build_id) &&
        !held_file_was_overwritten(&known->source)) {
        known->users++;
        return known;
    }
    AUTO_FREE struct dso_image *code = malloc(sizeof *code);
    AUTO(unwind_table) *table = dso_unwind_table_new(binary, NULL);
    if (!code || !table)
        return NULL;
    struct map_entry *entry = *build_id ? map_put(&files->by_build_id, hash) : NULL;
    if (entry)
        entry->pointer = code;
    struct held_file source = NO_HELD_FILE;
    if (files->live)
        source = held_file_take(&finder->source);
    *code = (struct dso_image){TAKE(binary), TAKE(table), file_size, source, ++files->serials, 1};
    return TAKE(code);
}

/* A live file can be overwritten as soon as its process is gone, so its symbols are read now. */
static void parse(struct finder *finder)
{
    struct dso_image *code = finder->file->code = share(finder);
    if (!code) {
        fail_memory(&finder->why_not);
        return;
    }
    if (finder->files->live)
        binary_symbols(code->binary);
    if (held_file_was_overwritten(&code->source)) {
        dso_cache_release_code(finder->files, TAKE(finder->file->code));
        blame_replacement(finder);
    }
}

static string_id intern_path(struct profile *profile, const char *path)
{
    const char *deleted = " (deleted)";
    return profile_intern_text(
        profile, path, strlen(path) - (text_ends_with(path, deleted) ? strlen(deleted) : 0));
}

static uint64_t elf_minus_offset(const struct binary_facts *facts)
{
    for (size_t i = 0; i < facts->segment_count; i++)
        if (facts->segments[i].executable)
            return facts->segments[i].address - facts->segments[i].file_offset;
    return 0;
}

static void settle_found(struct finder *finder, struct profile *profile)
{
    struct dso *file = finder->file;
    const struct binary_facts *facts = binary_facts(file->code->binary);
    struct module module = {
        .path = intern_path(profile, file->path),
        .build_id = profile_intern_string(profile, facts->build_id),
        .arch = facts->arch,
        .flags = facts->big_endian ? MODULE_BIG_ENDIAN : 0,
        .elf_minus_offset = elf_minus_offset(facts),
    };
    file->module = profile_intern_module(profile, module);
}

static void settle_missing(struct finder *finder, struct profile *profile)
{
    if (finder->why_not.kind == ERROR_MEMORY)
        profile->failure = PROFILE_NO_MEMORY;
    else if (is_resource_error(finder->why_not.system_code) && !finder->files->live)
        monitor_warn(finder->files->options.monitor, "names and frames are missing: %s",
                     finder->why_not.message);
    struct module module = {
        .path = intern_path(profile, finder->file->path),
        .build_id = profile_intern_string(profile, finder->build_id),
        .problem = profile_intern_string(profile, finder->why_not.message),
        .arch = profile->arch,
        .flags = MODULE_FILE_OFFSETS,
    };
    finder->file->module = profile_intern_module(profile, module);
}

static void settle(struct finder *finder, struct profile *profile)
{
    finder->file->loaded = true;
    if (finder->found)
        parse(finder);
    (finder->file->code ? settle_found : settle_missing)(finder, profile);
}

void dso_cache_load(struct dso_cache *files, struct dso *file, struct profile *profile,
                    const struct mmap_event *mapping, const struct lineage *lineage)
{
    SCOPED(finder) finder = {files, file, profile, mapping, .source = NO_HELD_FILE};
    text_from_bytes(finder.build_id, file->identity.build_id, file->identity.build_id_size);
    find(&finder, lineage);
    settle(&finder, profile);
}

void dso_cache_adopt(struct dso_cache *files, struct dso *file, struct profile *profile,
                     struct binary *binary)
{
    SCOPED(finder) finder = {files, file, profile, .found = binary, .source = NO_HELD_FILE};
    settle(&finder, profile);
}
