#include "symbolize/source/source_finder.h"

#include "base/map.h"
#include "base/text.h"
#include "dwarf/addr2line.h"
#include "elf/permission.h"

/* What a module's debug information says at the addresses that were sampled. */
struct module_sources {
    VECTOR(location_id) locations;
    bool was_read;
    struct string_pool strings; /* the paths are among them */
    struct debug_owners owners;
};

void source_finder_fini(struct source_finder *finder)
{
    for (size_t id = 0; finder->modules && id < finder->profile->modules.count; id++) {
        vector_fini(&finder->modules[id].locations);
        string_pool_fini(&finder->modules[id].strings);
    }
    free(finder->modules);
}

bool source_finder_trusts(const struct source_finder *finder, module_id module,
                          const struct binary *binary)
{
    const char *elf = finder->search->elf;
    return finder->profile->modules.items[module].build_id ||
           (elf && text_equal(binary_facts(binary)->path, elf));
}

static bool sort_locations(struct source_finder *finder)
{
    const struct profile *profile = finder->profile;
    finder->modules = array_new(profile->modules.count, sizeof *finder->modules);
    for (location_id id = 1; finder->modules && id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        bool is_wanted = location->kind == CODE_USER && location->flags & LOCATION_HAS_ADDRESS &&
                         profile->frames.items[location->frame].file &&
                         (!finder->only || location->module == finder->only);
        if (is_wanted && !vector_push(&finder->modules[location->module].locations, id))
            return false;
    }
    return finder->modules;
}

static bool read_paths(struct source_finder *finder, module_id id, struct binary *binary)
{
    const struct profile *profile = finder->profile;
    struct module_sources *sources = &finder->modules[id];
    size_t count = sources->locations.count;
    AUTO_FREE uint64_t *elf_addrs = array_new(count, sizeof *elf_addrs);
    if (!elf_addrs)
        return fail_memory(&finder->resource_error);
    for (size_t i = 0; i < count; i++) {
        elf_addrs[i] =
            location_lookup_address(&profile->locations.items[sources->locations.items[i]]);
        if (profile->modules.items[id].flags & MODULE_FILE_OFFSETS)
            binary_address_of_offset(binary, elf_addrs[i], &elf_addrs[i]);
    }
    SCOPED(addr2line) map = {0};
    if (!addr2line_add(&map, binary, elf_addrs, count, &finder->resource_error))
        return false;
    sources->strings = map.strings;
    map.strings = (struct string_pool){0};
    sources->owners = binary_debug_owners(binary);
    return binary_check(binary, &finder->resource_error);
}

/* False only after ENOMEM or EMFILE. */
static bool read_module(struct source_finder *finder, module_id id)
{
    const struct profile *profile = finder->profile;
    const struct module *module = &profile->modules.items[id];
    struct module_sources *sources = &finder->modules[id];
    if (sources->was_read || !sources->locations.count)
        return true;
    sources->was_read = true;
    struct error why = {0};
    AUTO(binary) *binary =
        binary_find(profile_text(profile, module->path), profile_text(profile, module->build_id),
                    &(struct binary_options){*finder->search}, &why);
    if (!binary)
        return !is_resource_error(why.system_code) || fail_as(&finder->resource_error, &why);
    return !source_finder_trusts(finder, id, binary) || read_paths(finder, id, binary);
}

static bool binary_vouches(void *binary, const char *path, const char *real_path)
{
    (void)path;
    return owners_could_read(binary_debug_owners(binary), real_path);
}

static bool any_module_vouches(void *context, const char *path, const char *real_path)
{
    struct source_finder *finder = context;
    if (!finder->modules && !sort_locations(finder))
        return fail_memory(&finder->resource_error);
    for (module_id id = 1; id < finder->profile->modules.count && read_module(finder, id); id++)
        if (string_pool_find(&finder->modules[id].strings, path) &&
            owners_could_read(finder->modules[id].owners, real_path))
            return true;
    return false;
}

bool source_finder_read(struct source_finder *finder, const char *path, struct binary *named_by,
                        struct source_file *file, struct error *err)
{
    const struct source_vouchers vouchers = {
        .checksum = profile_property(finder->profile, PROPERTY_CHECKSUM, path),
        .by_debug_information = named_by ? binary_vouches : any_module_vouches,
        .context = named_by ? (void *)named_by : finder,
    };
    return source_file_init(file, path, finder->built_ns, finder->search, &vouchers, err) &&
           (!finder->resource_error.kind || fail_as(err, &finder->resource_error));
}

/* A recording must not fail for a source file. Without a checksum, the binary can still vouch. */
static void store_checksum(struct profile *profile, const char *path, struct binary *binary,
                           const struct code_search *search)
{
    const struct source_vouchers vouchers = {NULL, binary_vouches, binary};
    SCOPED(source_file) file = {0};
    if (source_file_init(&file, path, 0, search, &vouchers, NULL) && file.state != SOURCE_MISSING)
        profile_set_property(profile, PROPERTY_CHECKSUM, path, file.checksum);
}

bool store_source_checksums(struct profile *profile, struct location_batch batch,
                            struct binary *binary, const struct code_search *search,
                            struct error *err)
{
    SCOPED(map) files = {0};
    const struct frame *frames = profile->frames.items;
    for (size_t i = 0; i < batch.count; i++) {
        frame_id id = profile->locations.items[batch.ids[i]].frame;
        for (; id; id = frames[id].outer)
            if (!map_put(&files, frames[id].file) ||
                !map_put(&files, profile->functions.items[frames[id].function].file))
                return fail_memory(err);
    }
    for (struct map_entry *file = NULL; (file = map_next(&files, file));)
        if (file->key)
            store_checksum(profile, profile_text(profile, (string_id)file->key), binary, search);
    return profile_check(profile, err);
}
