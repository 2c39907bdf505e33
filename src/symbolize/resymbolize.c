#include "symbolize/resymbolize.h"

#include <errno.h>

#include "base/text.h"
#include "process/dso_unwind.h"
#include "symbolize/frames/location_batch.h"
#include "symbolize/module_binary.h"

struct resymbolizer {
    struct profile *profile;
    struct binary_options options;
    VECTOR(location_id) *modules; /* by module: its locations that have an address */
};

static void resymbolizer_fini(struct resymbolizer *resymbolizer)
{
    for (size_t id = 0; resymbolizer->modules && id < resymbolizer->profile->modules.count; id++)
        vector_fini(&resymbolizer->modules[id]);
    free(resymbolizer->modules);
    debug_server_free(resymbolizer->options.server);
}

static bool lacks_symbols_or_lines(const struct module *module)
{
    return module->kind == CODE_USER && (!(module->flags & MODULE_HAS_LINES) || module->problem) &&
           (module->path || module->build_id);
}

static bool adds_symbols_or_lines(const struct module *module, struct binary *binary)
{
    binary_fetch_debug_file(binary);
    return binary_has_lines(binary) || module->flags & MODULE_FILE_OFFSETS ||
           (!(module->flags & MODULE_HAS_SYMBOLS) && binary_has_symbols(binary));
}

static bool group_by_module(struct resymbolizer *resymbolizer)
{
    const struct profile *profile = resymbolizer->profile;
    resymbolizer->modules = array_new(profile->modules.count, sizeof *resymbolizer->modules);
    for (location_id id = 1; resymbolizer->modules && id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        if (location->kind == CODE_USER && location->flags & LOCATION_HAS_ADDRESS &&
            !vector_push(&resymbolizer->modules[location->module], id))
            return false;
    }
    return resymbolizer->modules;
}

/* A debug file alone will not do for a file offset: it has lost the binary's offsets. */
static bool address_of_offset(const struct module *module, const struct binary *binary,
                              uint64_t offset, uint64_t *address)
{
    const struct binary_facts *facts = binary_facts(binary);
    if (!(module->flags & MODULE_IMAGE_OFFSETS))
        return binary_address_of_offset(binary, offset, address);
    *address = offset + (facts->segment_count ? facts->segments[0].address : 0);
    return facts->segment_count;
}

/* All or none. */
static bool offsets_to_addresses(struct profile *profile, struct location_batch batch,
                                 const struct binary *binary)
{
    struct module *module = &profile->modules.items[batch.module];
    struct location *locations = profile->locations.items;
    uint64_t address;
    for (size_t i = 0; i < batch.count; i++) {
        uint64_t offset = location_lookup_address(&locations[batch.ids[i]]);
        if (!address_of_offset(module, binary, offset, &address))
            return false;
    }
    for (size_t i = 0; i < batch.count; i++) {
        struct location *location = &locations[batch.ids[i]];
        uint64_t offset = location_lookup_address(location);
        address_of_offset(module, binary, offset, &address);
        location->address += address - offset;
        const struct segment *segment = binary_segment_at(binary, address);
        if (segment)
            module->elf_minus_offset = segment->address - segment->file_offset;
    }
    module->flags &= ~(MODULE_FILE_OFFSETS | MODULE_IMAGE_OFFSETS);
    module->flags |= binary_facts(binary)->big_endian ? MODULE_BIG_ENDIAN : 0;
    module->arch = binary_facts(binary)->arch;
    return true;
}

/* A format that gives run-time addresses, or the wrong file, would get names that mean nothing. */
static bool is_mostly_in_code(const struct profile *profile, struct location_batch batch,
                              const struct binary *binary)
{
    size_t inside = 0;
    for (size_t i = 0; i < batch.count; i++) {
        const struct location *location = &profile->locations.items[batch.ids[i]];
        const struct segment *segment =
            binary_segment_at(binary, location_lookup_address(location));
        inside += segment && segment->executable;
    }
    return inside > batch.count / 2;
}

/* Warns of a rejected file only if the module has no symbols, and its `problem` does not say so. */
static struct binary *find_binary(struct resymbolizer *resymbolizer, struct module *module)
{
    struct profile *profile = resymbolizer->profile;
    struct error why = {0};
    struct binary *binary =
        binary_find(profile_text(profile, module->path), profile_text(profile, module->build_id),
                    &resymbolizer->options, &why);
    if (is_resource_error(why.system_code))
        monitor_warn(resymbolizer->options.monitor, "%s is not named again: %s",
                     profile_text(profile, module->path), why.message);
    else if (!binary && module->flags & MODULE_IMAGE_OFFSETS)
        module->problem = profile_intern_string(profile, why.message);
    else if (!binary && why.system_code != ENOENT && !(module->flags & MODULE_HAS_SYMBOLS) &&
             !text_equal(why.message, profile_text(profile, module->problem)))
        monitor_warn(resymbolizer->options.monitor, "%s", why.message);
    return binary;
}

static bool symbolize_module(struct resymbolizer *resymbolizer, module_id id, struct error *err)
{
    struct profile *profile = resymbolizer->profile;
    struct module *module = &profile->modules.items[id];
    const struct location_batch batch = {id, resymbolizer->modules[id].items,
                                         resymbolizer->modules[id].count};
    if (!batch.count)
        return true;
    AUTO(binary) *binary = find_binary(resymbolizer, module);
    if (!binary || !module_matches_binary(profile, module, binary, &resymbolizer->options.search) ||
        !adds_symbols_or_lines(module, binary))
        return true;
    if (module->flags & MODULE_FILE_OFFSETS && !offsets_to_addresses(profile, batch, binary))
        return true;
    if (!is_mostly_in_code(profile, batch, binary))
        return true;
    AUTO(unwind_table) *table = dso_unwind_table_new(binary, err);
    return table && symbolize_user_code(profile, batch, binary, table, SYMBOLIZE_LINES, err);
}

/* A module without a build ID could be any file. */
static void warn_of_foreign_elf(const struct profile *profile, const char *path,
                                const struct monitor *monitor)
{
    AUTO(binary) *binary = binary_open(path, NULL, NULL);
    bool has_other_build = false;
    for (size_t id = 1; binary && id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        const char *build_id = profile_text(profile, module->build_id);
        if (module->kind != CODE_USER)
            continue;
        if ((!*build_id && *profile_text(profile, module->path) != '[') ||
            build_id_matches(build_id, binary_facts(binary)->build_id))
            return;
        has_other_build |= *build_id != '\0';
    }
    if (has_other_build)
        monitor_warn(monitor,
                     "%s is from another build than any module of the profile, and is not used; "
                     "`cairn info` shows the build IDs that are wanted",
                     path);
}

static bool has_image_offsets(const struct profile *profile)
{
    for (size_t id = 1; id < profile->modules.count; id++)
        if (profile->modules.items[id].flags & MODULE_IMAGE_OFFSETS)
            return true;
    return false;
}

bool profile_resymbolize(struct profile *profile, const struct code_search *search,
                         const struct monitor *monitor, struct error *err)
{
    bool is_asked = code_search_is_given(search) || debug_server_is_set();
    if (!is_asked && !has_image_offsets(profile))
        return true;
    if (search->elf)
        warn_of_foreign_elf(profile, search->elf, monitor);
    SCOPED(resymbolizer) resymbolizer = {profile, {*search, monitor, debug_server_new(monitor)}};
    if (!group_by_module(&resymbolizer))
        return fail_memory(err);
    for (size_t id = 1; id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        if (!lacks_symbols_or_lines(module) || !(is_asked || module->flags & MODULE_IMAGE_OFFSETS))
            continue;
        if (!monitor_step(monitor, "naming", id, profile->modules.count, err) ||
            !symbolize_module(&resymbolizer, (module_id)id, err))
            return false;
    }
    return profile_check(profile, err);
}
