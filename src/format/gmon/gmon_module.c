#include "format/gmon/gmon_module.h"

#include "query/filter/pattern.h"
#include "query/stacks.h"
#include "symbolize/frames/location_batch.h"

/* Ranks the candidates by their samples, and is 0 if there is none. */
static module_id busiest(const struct profile *profile, const uint64_t *ranks)
{
    module_id best = 0;
    for (module_id id = 1; id < profile->modules.count; id++)
        best = ranks[id] > (best ? ranks[best] : 0) ? id : best;
    return best;
}

static void rank_by_own_samples(const struct profile *profile, const struct groups *groups,
                                uint64_t *ranks)
{
    for (size_t i = 0; i < groups->rows.count; i++) {
        const struct location *location = stack_location(profile, groups->rows.items[i].key.stack);
        if (location->flags & LOCATION_HAS_ADDRESS)
            ranks[location->module] += groups->rows.items[i].cost.count;
    }
}

/* The program of the busiest processes; where none is known, the busiest module of user code. */
static module_id main_program(const struct profile *profile, const struct groups *groups,
                              uint64_t *ranks)
{
    for (size_t i = 0; i < groups->rows.count; i++)
        ranks[profile->processes.items[groups->rows.items[i].key.process].program] +=
            groups->rows.items[i].cost.count;
    if (!busiest(profile, ranks))
        rank_by_own_samples(profile, groups, ranks);
    for (module_id id = 1; id < profile->modules.count; id++)
        ranks[id] *= profile->modules.items[id].kind == CODE_USER;
    return busiest(profile, ranks);
}

static bool is_named(const struct profile *profile, module_id id, const char *pattern,
                     enum pattern_rule rule)
{
    return pattern_matches(pattern, rule, profile_module_name(profile, id)) ||
           pattern_matches(pattern, rule, profile_text(profile, profile->modules.items[id].path));
}

/* Of several matches, the busiest. */
static module_id named_module(const struct profile *profile, const struct groups *groups,
                              const char *pattern, uint64_t *ranks)
{
    rank_by_own_samples(profile, groups, ranks);
    module_id best = 0;
    for (enum pattern_rule rule = 0; rule < PATTERN_RULE_COUNT && !best; rule++)
        for (module_id id = 1; id < profile->modules.count; id++)
            if (is_named(profile, id, pattern, rule) && (!best || ranks[id] > ranks[best]))
                best = id;
    return best;
}

static bool choose_module(struct gmon_module *chosen, const struct groups *groups,
                          struct error *err)
{
    const struct profile *profile = chosen->profile;
    const char *pattern = chosen->options->module;
    AUTO_FREE uint64_t *ranks = array_new(profile->modules.count, sizeof *ranks);
    if (!ranks)
        return fail_memory(err);
    chosen->id = pattern ? named_module(profile, groups, pattern, ranks)
                         : main_program(profile, groups, ranks);
    if (chosen->id)
        return true;
    if (pattern)
        return fail(err, "no module matches '%s'; cairn info lists them", pattern);
    return fail(err, "no samples have an address in a program, which gmon.out needs; choose "
                     "another format");
}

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
        if (!module_vouches_for(profile, module, chosen->binary, &finding.search))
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
    return choose_module(chosen, groups, err) && learn_layout(chosen, err);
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
