/* LLVM's rule: a thread's roots are the functions at the first depth that has two. */
#include "analysis/event_loop/loops.h"
#include "base/text.h"

struct level {
    VECTOR(node_id) nodes;
};

static void level_fini(struct level *level)
{
    vector_fini(&level->nodes);
}

/* All code that could not be resolved counts as function 0. */
static function_id function_at(const struct profile *profile, const struct call_tree *tree,
                               node_id node)
{
    function_id function = tree->nodes.items[node].subject;
    const char *name = profile_function_name(profile, function);
    return text_starts_with(name, "0x") || text_equal(name, "[unknown]") ? 0 : function;
}

static bool go_down(const struct call_tree *tree, struct level *level)
{
    const struct call_node *nodes = tree->nodes.items;
    SCOPED(level) above = *level;
    *level = (struct level){0};
    for (size_t i = 0; i < above.nodes.count; i++)
        for (node_id id = nodes[above.nodes.items[i]].first_child; id; id = nodes[id].next_sibling)
            if (nodes[id].kind == NODE_FUNCTION && !vector_push(&level->nodes, id))
                return false;
    return true;
}

static bool has_two_functions(const struct profile *profile, const struct call_tree *tree,
                              const struct level *level)
{
    for (size_t i = 1; i < level->nodes.count; i++)
        if (function_at(profile, tree, level->nodes.items[i]) !=
            function_at(profile, tree, level->nodes.items[0]))
            return true;
    return false;
}

static bool search_thread(struct loops *loops, const struct profile *profile, node_id top)
{
    const struct call_tree *tree = &loops->tree;
    struct loop_part part = {.thread = tree->nodes.items[top].subject};
    SCOPED(level) level = {0};
    if (!vector_push(&level.nodes, top) || !go_down(tree, &level))
        return false;
    while (level.nodes.count && !has_two_functions(profile, tree, &level)) {
        part.pump = function_at(profile, tree, level.nodes.items[0]);
        if (!go_down(tree, &level))
            return false;
    }
    for (size_t i = 0; i < level.nodes.count; i++) {
        part.node = level.nodes.items[i];
        part.root = function_at(profile, tree, part.node);
        part.cost = tree->nodes.items[part.node].total;
        if (!vector_push(&loops->parts, part))
            return false;
    }
    return true;
}

bool loops_find_exactly(struct loops *loops, const struct profile *profile,
                        const struct roots_options *options, struct error *err)
{
    struct call_tree_options shape = {
        .grouping = GROUP_THREAD, .real_calls_only = true, .monitor = options->monitor};
    if (!call_tree_init(&loops->tree, profile, &shape, err))
        return false;
    for (node_id id = 0; id < loops->tree.nodes.count; id++)
        if ((!id || loops->tree.nodes.items[id].kind == NODE_THREAD) &&
            !search_thread(loops, profile, id))
            return fail_memory(err);
    return true;
}
