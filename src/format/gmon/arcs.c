#include "format/gmon/arcs.h"

void gmon_arcs_fini(struct gmon_arcs *arcs)
{
    vector_fini(&arcs->rows);
    hash_index_fini(&arcs->index);
}

/* NULL when memory runs out. */
static struct gmon_arc *intern_arc(struct gmon_arcs *arcs, uint64_t caller, uint64_t callee)
{
    uint64_t hash = hash_mix(hash_mix(0, caller), callee);
    for (struct hash_probe probe = hash_probe(&arcs->index, hash); hash_probe_next(&probe);) {
        struct gmon_arc *arc = &arcs->rows.items[probe.id];
        if (arc->caller == caller && arc->callee == callee)
            return arc;
    }
    if (!vector_push(&arcs->rows, (struct gmon_arc){caller, callee}) ||
        !hash_index_add(&arcs->index, hash, arcs->rows.count - 1))
        return NULL;
    return &arcs->rows.items[arcs->rows.count - 1];
}

/* One address for all of a function, where that is known, makes for fewer arcs. */
static uint64_t entry_of(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *function = symbols ? symbols_at(symbols, address) : NULL;
    return function ? function->address : address;
}

static bool count_stack(struct gmon_arcs *arcs, const struct gmon_subject *subject,
                        const struct symbols *symbols, const struct stack_sums *sums, size_t row)
{
    const struct stack_node *nodes = subject->profile->stacks.items;
    const struct stack_sum *sum = &sums->rows.items[row];
    uint64_t caller, callee;
    if (!nodes[sum->stack].caller || !gmon_subject_address(subject, sum->stack, &callee))
        return true;
    for (stack_id stack = nodes[sum->stack].caller; stack; stack = nodes[stack].caller) {
        if (!gmon_subject_address(subject, stack, &caller))
            continue;
        struct gmon_arc *arc = intern_arc(arcs, caller, entry_of(symbols, callee));
        if (!arc)
            return false;
        arc->samples += arc->last_sum == row + 1 ? 0 : sum->count;
        arc->last_sum = row + 1;
        callee = caller;
    }
    return true;
}

bool gmon_arcs_init(struct gmon_arcs *arcs, const struct gmon_subject *subject,
                    const struct stack_sums *sums, struct error *err)
{
    const struct symbols *symbols = subject->binary ? binary_symbols(subject->binary) : NULL;
    for (size_t row = 0; row < sums->rows.count; row++)
        if (!count_stack(arcs, subject, symbols, sums, row))
            return fail_memory(err);
    return true;
}
