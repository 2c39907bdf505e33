#include "symbolize/resymbolize.h"

#include <errno.h>

#include "base/numbers.h"
#include "base/text.h"
#include "process/dso_unwind.h"
#include "symbolize/frames/location_batch.h"

struct renaming {
    struct profile *profile;
    struct binary_options options;
    location_id *first_of_module, *next_in_module; /* lists of those with an address */
    VECTOR(location_id) ids;                       /* of the present module */
};

static void renaming_fini(struct renaming *renaming)
{
    free(renaming->first_of_module);
    free(renaming->next_in_module);
    vector_fini(&renaming->ids);
    debug_server_free(renaming->options.server);
}

static bool could_gain(const struct module *module)
{
    return module->kind == CODE_USER && (!(module->flags & MODULE_HAS_LINES) || module->problem) &&
           (module->path || module->build_id);
}

static bool has_more(const struct module *module, struct binary *binary)
{
    binary_fetch_debug_file(binary);
    return binary_has_lines(binary) || module->flags & MODULE_FILE_OFFSETS ||
           (!(module->flags & MODULE_HAS_SYMBOLS) && binary_has_symbols(binary));
}

static bool link_locations(struct renaming *renaming)
{
    const struct profile *profile = renaming->profile;
    renaming->first_of_module = array_new(profile->modules.count, sizeof(location_id));
    renaming->next_in_module = array_new(profile->locations.count, sizeof(location_id));
    if (!renaming->first_of_module || !renaming->next_in_module)
        return false;
    for (size_t id = profile->locations.count - 1; id; id--) {
        const struct location *location = &profile->locations.items[id];
        if (location->kind == CODE_USER && location->flags & LOCATION_HAS_ADDRESS) {
            renaming->next_in_module[id] = renaming->first_of_module[location->module];
            renaming->first_of_module[location->module] = (location_id)id;
        }
    }
    return true;
}

static bool gather_locations(struct renaming *renaming, module_id module)
{
    renaming->ids.count = 0;
    for (location_id id = renaming->first_of_module[module]; id; id = renaming->next_in_module[id])
        if (!vector_push(&renaming->ids, id))
            return false;
    return true;
}

/* All or none. A debug file alone will not do: it has lost the binary's offsets. */
static bool offsets_to_addresses(struct renaming *renaming, struct module *module,
                                 const struct binary *binary)
{
    struct location *locations = renaming->profile->locations.items;
    uint64_t address;
    for (size_t i = 0; i < renaming->ids.count; i++) {
        uint64_t offset = location_lookup_address(&locations[renaming->ids.items[i]]);
        if (!binary_address_of_offset(binary, offset, &address))
            return false;
    }
    for (size_t i = 0; i < renaming->ids.count; i++) {
        struct location *location = &locations[renaming->ids.items[i]];
        uint64_t offset = location_lookup_address(location);
        binary_address_of_offset(binary, offset, &address);
        module->elf_minus_offset = address - offset;
        location->address += address - offset;
    }
    module->flags &= ~MODULE_FILE_OFFSETS;
    module->flags |= binary_facts(binary)->big_endian ? MODULE_BIG_ENDIAN : 0;
    module->arch = binary_facts(binary)->arch;
    return true;
}

/* A format that gives run-time addresses, or the wrong file, would get names that mean nothing. */
static bool is_mostly_in_code(const struct renaming *renaming, const struct binary *binary)
{
    size_t inside = 0;
    for (size_t i = 0; i < renaming->ids.count; i++) {
        const struct location *location =
            &renaming->profile->locations.items[renaming->ids.items[i]];
        const struct segment *segment =
            binary_segment_at(binary, location_lookup_address(location));
        inside += segment && segment->executable;
    }
    return inside > renaming->ids.count / 2;
}

/* A refused file is worth a warning where names are at stake, and the profile does not yet tell. */
static struct binary *find_binary(struct renaming *renaming, const struct module *module)
{
    const struct profile *profile = renaming->profile;
    struct error why = {0};
    struct binary *binary =
        binary_find(profile_text(profile, module->path), profile_text(profile, module->build_id),
                    &renaming->options, &why);
    if (is_resource_error(why.system_code))
        monitor_warn(renaming->options.monitor, "%s is not named again: %s",
                     profile_text(profile, module->path), why.message);
    else if (!binary && why.system_code != ENOENT && !(module->flags & MODULE_HAS_SYMBOLS) &&
             !text_equal(why.message, profile_text(profile, module->problem)))
        monitor_warn(renaming->options.monitor, "%s", why.message);
    return binary;
}

static bool name_module(struct renaming *renaming, module_id id, struct error *err)
{
    struct profile *profile = renaming->profile;
    struct module *module = &profile->modules.items[id];
    if (!gather_locations(renaming, id))
        return fail_memory(err);
    if (!renaming->ids.count)
        return true;
    AUTO(binary) *binary = find_binary(renaming, module);
    if (!binary || !module_vouches_for(profile, module, binary, &renaming->options.search) ||
        !has_more(module, binary))
        return true;
    if (module->flags & MODULE_FILE_OFFSETS && !offsets_to_addresses(renaming, module, binary))
        return true;
    if (!is_mostly_in_code(renaming, binary))
        return true;
    AUTO(unwind_table) *table = dso_unwind_table_new(binary, err);
    struct location_batch batch = {id, renaming->ids.items, renaming->ids.count};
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

bool profile_resymbolize(struct profile *profile, const struct code_search *search,
                         const struct monitor *monitor, struct error *err)
{
    if (!code_search_is_given(search) && !debug_server_is_set())
        return true;
    if (search->elf)
        warn_of_foreign_elf(profile, search->elf, monitor);
    SCOPED(renaming) renaming = {profile, {*search, monitor, debug_server_new(monitor)}};
    if (!link_locations(&renaming))
        return fail_memory(err);
    for (size_t id = 1; id < profile->modules.count; id++) {
        if (!could_gain(&profile->modules.items[id]))
            continue;
        if (!monitor_step(monitor, "naming", id, profile->modules.count, err) ||
            !name_module(&renaming, (module_id)id, err))
            return false;
    }
    return true;
}
