#include "format/common/one_module.h"

#include "query/filter/pattern.h"
#include "query/stacks.h"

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

module_id choose_module(const struct profile *profile, const struct groups *groups,
                        const char *pattern, const char *needed_by, struct error *err)
{
    AUTO_FREE uint64_t *ranks = array_new(profile->modules.count, sizeof *ranks);
    if (!ranks)
        return fail_memory(err);
    module_id id = pattern ? named_module(profile, groups, pattern, ranks)
                           : main_program(profile, groups, ranks);
    if (id)
        return id;
    if (pattern)
        return fail(err, "no module matches '%s'; cairn report --by module lists them", pattern);
    return fail(err,
                "no samples have an address in a program, which %s needs; choose another format",
                needed_by);
}
