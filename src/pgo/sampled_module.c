#include "pgo/sampled_module.h"

#include "query/stacks.h"

static double samples_a_weight(const struct groups *groups)
{
    struct cost whole = {0};
    for (size_t i = 0; i < groups->rows.count; i++)
        cost_add(&whole, groups->rows.items[i].cost);
    return share_of((double)whole.count, (double)whole.weight);
}

static void add_samples(struct sampled_module *module, const struct groups *groups)
{
    double scale = samples_a_weight(groups);
    for (size_t i = 0; i < groups->rows.count; i++) {
        const struct group *group = &groups->rows.items[i];
        struct sampled_stack *stack = &module->stacks[group->key.stack];
        double samples = scale * (double)group->cost.weight;
        stack->total += samples;
        /* A stack that ends in a call has lost its innermost frames, to --hide perhaps. */
        if (!(stack_location(module->profile, group->key.stack)->flags & LOCATION_RETURN_ADDRESS))
            stack->self += samples;
    }
    for (size_t id = module->profile->stacks.count; --id;)
        module->stacks[module->profile->stacks.items[id].caller].total += module->stacks[id].total;
}

bool sampled_module_includes(const struct sampled_module *module, module_id id)
{
    const struct module *rows = module->profile->modules.items;
    return id == module->id ||
           (rows[id].build_id && rows[id].build_id == rows[module->id].build_id);
}

static const struct symbol *locate(const struct sampled_module *module,
                                   const struct location *location, uint64_t *address)
{
    if (!sampled_module_includes(module, location->module) ||
        !(location->flags & LOCATION_HAS_ADDRESS))
        return NULL;
    *address = location_lookup_address(location);
    if ((module->profile->modules.items[location->module].flags & MODULE_FILE_OFFSETS) &&
        !binary_address_of_offset(module->binary, *address, address))
        return NULL;
    const struct symbol *symbol = symbols_at(module->symbols, *address);
    return symbol && !symbol->is_stub ? symbol : NULL;
}

static uint64_t row_of(const struct sampled_module *module, const struct symbol *symbol)
{
    return (uint64_t)(symbol - module->symbols->rows.items);
}

bool sampled_module_read(struct sampled_module *module, const struct groups *groups)
{
    const struct profile *profile = module->profile;
    if (!(module->stacks = array_new(profile->stacks.count, sizeof *module->stacks)))
        return false;
    add_samples(module, groups);
    for (stack_id id = 0; id < profile->stacks.count; id++) {
        struct sampled_stack *stack = &module->stacks[id];
        const struct symbol *symbol =
            stack->total > 0 ? locate(module, stack_location(profile, id), &stack->address) : NULL;
        stack->function =
            symbol ? numbering_of(&module->functions, row_of(module, symbol)) : NO_FUNCTION;
        module->self += symbol ? stack->self : 0;
    }
    return !module->functions.failed;
}

void sampled_module_fini(struct sampled_module *module)
{
    binary_free(module->binary);
    numbering_fini(&module->functions);
    free(module->stacks);
}

uint32_t sampled_function_at(const struct sampled_module *module, uint64_t address)
{
    const struct symbol *symbol = symbols_at(module->symbols, address);
    const struct map_entry *entry =
        symbol && symbol->address == address
            ? map_find(&module->functions.numbers, row_of(module, symbol))
            : NULL;
    return entry ? (uint32_t)entry->number : NO_FUNCTION;
}
