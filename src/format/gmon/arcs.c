#include "format/gmon/arcs.h"

/* One address for all of a function, where that is known, makes for fewer arcs. */
static uint64_t entry_of(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *function = symbols ? symbols_at(symbols, address) : NULL;
    return function ? function->address : address;
}

static void charge_arcs(struct tally *arcs, const struct gmon_module *chosen,
                        const struct symbols *symbols, stack_id stack)
{
    const struct stack_node *nodes = chosen->profile->stacks.items;
    uint64_t caller, callee;
    if (!nodes[stack].caller || !gmon_module_address(chosen, stack, &callee))
        return;
    while ((stack = nodes[stack].caller)) {
        if (!gmon_module_address(chosen, stack, &caller))
            continue;
        struct tally_row like = {{caller, entry_of(symbols, callee)}};
        tally_charge(arcs, tally_intern(arcs, like), false);
        callee = caller;
    }
}

bool gmon_tally_arcs(struct tally *arcs, const struct gmon_module *chosen,
                     const struct groups *groups, struct error *err)
{
    const struct symbols *symbols = chosen->binary ? binary_symbols(chosen->binary) : NULL;
    for (size_t i = 0; i < groups->rows.count; i++) {
        tally_take(arcs, groups->rows.items[i].cost);
        charge_arcs(arcs, chosen, symbols, groups->rows.items[i].key.stack);
    }
    return !arcs->failed || fail_memory(err);
}
