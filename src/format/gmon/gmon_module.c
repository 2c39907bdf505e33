#include "format/gmon/gmon_module.h"

#include "format/common/one_module.h"
#include "query/stacks.h"
#include "symbolize/module_binary.h"

static bool learn_layout(struct gmon_module *chosen, struct error *err)
{
    const struct profile *profile = chosen->profile;
    const struct module *module = &profile->modules.items[chosen->id];
    const char *path = profile_text(profile, module->path);
    const struct binary_options finding = {.search = chosen->options->search};
    struct error why = {0};
    chosen->binary = binary_find(path, profile_text(profile, module->build_id), &finding, &why);
    if (is_resource_error(why.system_code))
        return fail_as(err, &why);
    if (chosen->binary) {
        if (!module_matches_binary(profile, module, chosen->binary, &finding.search))
            monitor_warn(chosen->options->monitor,
                         "%s has no build ID and may have changed, and gprof needs the build that "
                         "was sampled; name that with --elf",
                         path);
        chosen->symbols = binary_symbols(chosen->binary);
        chosen->address_size = binary_facts(chosen->binary)->pointer_size;
        chosen->big_endian = binary_facts(chosen->binary)->big_endian;
        return true;
    }
    enum arch arch = module->arch ? module->arch : profile->arch;
    chosen->address_size = arch_pointer_size(arch);
    chosen->big_endian = module->flags & MODULE_BIG_ENDIAN;
    return (arch_if_known(arch) != ARCH_UNKNOWN && !(module->flags & MODULE_FILE_OFFSETS)) ||
           fail(err, "%s: not at hand, and gmon.out needs its layout; add --elf FILE", path);
}

bool gmon_module_init(struct gmon_module *chosen, const struct profile *profile,
                      const struct groups *groups, const struct write_options *options,
                      struct error *err)
{
    *chosen = (struct gmon_module){profile, options};
    chosen->id = choose_module(profile, groups, options->module, "gmon.out", err);
    return chosen->id && learn_layout(chosen, err);
}

void gmon_module_fini(struct gmon_module *chosen)
{
    binary_free(chosen->binary);
}

/* Firmware has one module, and an address outside its code, as in a ROM, is still its own. */
static bool is_in_module(const struct gmon_module *chosen, const struct location *location)
{
    bool is_stray = !location->module && location->kind == CODE_USER;
    return location->module == chosen->id || (is_stray && chosen->profile->modules.count == 2);
}

bool gmon_module_address(const struct gmon_module *chosen, stack_id stack, uint64_t *address)
{
    const struct location *location = stack_location(chosen->profile, stack);
    if (!is_in_module(chosen, location) || !(location->flags & LOCATION_HAS_ADDRESS))
        return false;
    *address = location_lookup_address(location);
    if ((chosen->profile->modules.items[chosen->id].flags & MODULE_FILE_OFFSETS) &&
        !binary_address_of_offset(chosen->binary, *address, address))
        return false;
    const struct write_options *options = chosen->options;
    return (chosen->address_size == sizeof *address || *address <= UINT32_MAX) &&
           (!options->has_range ||
            (*address >= options->range_start && *address < options->range_end));
}
