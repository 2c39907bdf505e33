/*
 * The text profile of -fprofile-sample-use. LLVM gives a block the largest count among its lines. A
 * line that is absent is unknown to it, and one of 0 is cold, so all of a function's are written.
 * A callee's context is written as if it had been inlined: LLVM inlines it if it is hot, and
 * otherwise adds it to the callee's own profile.
 */
#include "base/bsearch.h"
#include "format/common/optimized_module.h"
#include "format/llvm_sample/instruction_lines.h"

/* A call with a lower count is too uncertain to scale its callee's counts by. */
enum { LEAST_INLINED_COUNT = 10 };

/* A context, to be added at a node with its counts multiplied. */
struct placement {
    uint32_t context, node;
    double scale;
};

struct builder {
    const struct execution_counts *counts;
    const struct instruction_lines *lines;
    struct sample_tree *tree;
    bool *is_inlined; /* by context; the others are added to their functions' own profiles */
    VECTOR(struct placement) pending;
    VECTOR(uint32_t) scopes; /* for node_of_scope() */
};

static void builder_fini(struct builder *builder)
{
    free(builder->is_inlined);
    vector_fini(&builder->pending);
    vector_fini(&builder->scopes);
}

static uint32_t add_node(struct sample_tree *tree, uint32_t parent, line_key call, const char *name)
{
    return sample_tree_node(tree, (struct sample_node){parent, call, sample_tree_name(tree, name)});
}

/* `node` is that of the outermost scope. */
static uint32_t node_of_scope(struct builder *builder, uint32_t node, uint32_t scope)
{
    const struct instruction_lines *lines = builder->lines;
    for (; lines->map.scopes.items[scope].outer; scope = lines->map.scopes.items[scope].outer)
        builder->tree->failed |= !vector_push(&builder->scopes, scope);
    while (builder->scopes.count) {
        scope = builder->scopes.items[--builder->scopes.count];
        node =
            add_node(builder->tree, node, key_of_scope(lines, scope), name_of_scope(lines, scope));
    }
    return node;
}

/* "" if it is not known. */
static const char *name_of_callee(const struct builder *builder, const struct counted_call *call)
{
    const struct sampled_module *module = builder->counts->module;
    if (call->callee == NO_CONTEXT)
        return profile_text(module->profile,
                            module->profile->functions.items[call->foreign].linkage_name);
    uint32_t function = builder->counts->contexts.items[call->callee].function;
    const char *name = builder->lines->functions.items[function].name;
    return name ? name : sampled_name(module, function);
}

static const struct function_lines *lines_of_context(const struct builder *builder, uint32_t id)
{
    return &builder->lines->functions.items[builder->counts->contexts.items[id].function];
}

/* Those of one call site, if the call has a line to hold them, and a count. */
static bool find_inlined_contexts(struct builder *builder)
{
    const struct execution_counts *counts = builder->counts;
    builder->is_inlined = array_new(counts->contexts.count, sizeof *builder->is_inlined);
    for (size_t i = 0; builder->is_inlined && i < counts->calls.count; i++) {
        const struct counted_call *call = &counts->calls.items[i];
        if (call->callee != NO_CONTEXT && call->callee >= counts->functions.count &&
            lines_of_context(builder, call->callee)->name &&
            lines_of_context(builder, call->caller)->places[call->instruction].scope &&
            execution_count(counts, call->count) >= LEAST_INLINED_COUNT)
            builder->is_inlined[call->callee] = true;
    }
    return builder->is_inlined;
}

static void add_call(struct builder *builder, const struct counted_call *call, double scale,
                     struct sample_row site)
{
    struct sample_tree *tree = builder->tree;
    const char *name = name_of_callee(builder, call);
    if (!site.count || !*name || strchr(name, ' ')) /* a space would end the target */
        return;
    if (call->callee != NO_CONTEXT && builder->is_inlined[call->callee]) {
        double entries = builder->counts->contexts.items[call->callee].counts.entries;
        tree->failed |=
            !vector_push(&builder->pending,
                         (struct placement){call->callee, add_node(tree, site.node, site.key, name),
                                            share_of(scale * call->count, entries)});
    } else {
        site.target = sample_tree_name(tree, name);
        sample_tree_add(tree, site);
    }
}

/* The targets' counts are rounded so that they add up to the instruction's: LLVM promotes a call
 * only if their sum is hot. */
static void add_calls(struct builder *builder, struct placement at, uint32_t instruction,
                      struct sample_row site)
{
    const struct call_context *context = &builder->counts->contexts.items[at.context];
    const struct counted_call *calls = context->calls;
    size_t count = (size_t)(context->calls_end - calls);
    double sum = 0;
    for (size_t i = COUNT_LEADING(j, count, calls[j].instruction < instruction);
         i < count && calls[i].instruction == instruction; i++) {
        uint64_t before = execution_count(builder->counts, sum);
        sum += at.scale * calls[i].count;
        site.count = execution_count(builder->counts, sum) - before;
        add_call(builder, &calls[i], at.scale, site);
    }
}

/* A line's instructions all run for one pass through it, so the largest count is the line's. */
static void add_line(struct sample_tree *tree, struct map *row_of_line, struct sample_row row)
{
    struct map_entry *entry = map_put(row_of_line, hash_mix(hash_mix(0, row.node), row.key));
    tree->failed |= !entry;
    if (entry && entry->number) {
        struct sample_row *known = &tree->rows.items[entry->number - 1];
        known->count = MAX(known->count, row.count);
    } else if (entry) {
        sample_tree_add(tree, row);
        entry->number = tree->rows.count;
    }
}

static void place_context(struct builder *builder, struct placement at)
{
    const struct call_context *context = &builder->counts->contexts.items[at.context];
    const struct function_code *code = &builder->counts->functions.items[context->function].code;
    SCOPED(map) row_of_line = {0};
    for (uint32_t i = 0; i < code->instructions.count; i++) {
        struct source_place place = lines_of_context(builder, at.context)->places[i];
        if (!place.scope)
            continue;
        double runs = at.scale * context->counts.blocks.items[code->instructions.items[i].block];
        struct sample_row row = {
            node_of_scope(builder, at.node, place.scope), 0, key_of_place(builder->lines, place),
            execution_count(builder->counts, runs * duplication_factor(place))};
        add_line(builder->tree, &row_of_line, row);
        add_calls(builder, at, i, row);
    }
}

static void place_as_function(struct builder *builder, uint32_t id)
{
    const struct execution_counts *counts = builder->counts;
    const struct call_context *context = &counts->contexts.items[id];
    const char *name = lines_of_context(builder, id)->name;
    uint32_t node = name ? add_node(builder->tree, 0, 0, name) : 0;
    if (!node)
        return;
    if (!strstr(sampled_name(counts->module, context->function), ".cold")) /* is jumped to */
        builder->tree->nodes.items[node].entries +=
            execution_count(counts, context->counts.entries);
    place_context(builder, (struct placement){id, node, 1});
    while (builder->pending.count && !builder->tree->failed)
        place_context(builder, builder->pending.items[--builder->pending.count]);
}

static bool write_samples(const struct profile *profile, struct output *out,
                          const struct write_options *options, struct error *err)
{
    SCOPED(sampled_module) module = {0};
    SCOPED(execution_counts) counts = {0};
    SCOPED(instruction_lines) lines = {0};
    if (!open_optimized_module(&module, profile, options, "llvm-sample", err) ||
        !execution_counts_init(&counts, &module, true, options->monitor, err) ||
        !instruction_lines_init(&lines, &counts, options->monitor, err))
        return false;
    SCOPED(sample_tree) tree = {0};
    SCOPED(builder) builder = {&counts, &lines, &tree};
    if (!find_inlined_contexts(&builder))
        return fail_memory(err);
    for (uint32_t id = 0; id < counts.contexts.count; id++)
        if (!builder.is_inlined[id])
            place_as_function(&builder, id);
    return sample_tree_write(&tree, out) || fail_memory(err);
}

const struct format format_llvm_sample = {
    .name = "llvm-sample",
    .one_event = true,
    .one_module = true,
    .whole_names = true,
    .detail = DETAIL_PROCESSES,
    .write = write_samples,
};
