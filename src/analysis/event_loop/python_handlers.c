#include "analysis/event_loop/python_handlers.h"

#include "base/text.h"
#include "profile/managed.h"
#include "query/standard_library.h"

#define LEAST_SHARE_OF_HANDLERS 0.1
enum { LEAST_SAMPLES_OF_LONG_THREAD = 50 };

static bool is_library(const struct profile *profile, const struct call_node *node)
{
    const char *file = call_node_script(profile, node, LANGUAGE_PYTHON);
    return file && (strstr(file, "-packages/") ||
                    function_has_trait(profile, node->subject, LIBRARY_STANDARD));
}

static bool is_own(const struct profile *profile, const struct call_node *node)
{
    return call_node_script(profile, node, LANGUAGE_PYTHON) && !is_library(profile, node);
}

bool python_call_is_work(const struct profile *profile, const struct call_node *caller,
                         const struct call_node *callee)
{
    return is_own(profile, caller) &&
           (is_library(profile, callee) ||
            text_ends_with(profile_function_name(profile, callee->subject), ">"));
}

bool python_node_is_overhead(const struct profile *profile, const struct call_tree *tree,
                             node_id node)
{
    const struct call_node *nodes = tree->nodes.items, *caller = &nodes[nodes[node].parent];
    if (!is_library(profile, caller) || is_own(profile, &nodes[node]))
        return false;
    double handled = 0;
    for (node_id id = caller->first_child; id; id = nodes[id].next_sibling)
        handled += is_own(profile, &nodes[id]) ? (double)nodes[id].total.count : 0;
    return handled >= LEAST_SHARE_OF_HANDLERS * (double)caller->total.count;
}

/* By node. */
struct place {
    node_id thread;
    node_id library; /* the outermost of its functions since the program's last; or 0 */
    node_id pool;    /* of a process: its first short thread. Of such a thread: the same. */
};

static void pool_if_short(const struct call_tree *tree, struct place *places, node_id thread)
{
    const struct call_node *node = &tree->nodes.items[thread];
    node_id *first = &places[node->parent].pool;
    if (node->kind == NODE_THREAD && node->total.count < LEAST_SAMPLES_OF_LONG_THREAD)
        places[thread].pool = *first = *first && *first < thread ? *first : thread;
}

static void find_callers(const struct call_tree *tree, const struct profile *profile,
                         struct place *places, node_id *callers)
{
    for (node_id id = 1; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        const struct place above = places[node->parent];
        places[id].thread = node->kind == NODE_FUNCTION ? above.thread : id;
        callers[id] = node->parent;
        if (is_own(profile, node))
            callers[id] = above.library ? above.library : node->parent;
        else if (above.library || is_library(profile, node))
            places[id].library = above.library ? above.library : id;
        if (places[id].library == id &&
            text_ends_with(profile_function_name(profile, node->subject), "_bootstrap"))
            pool_if_short(tree, places, above.thread);
    }
}

bool python_handlers_lift(struct call_tree *tree, const struct profile *profile,
                          thread_id *pooled_in, struct error *err)
{
    if (!profile_has_managed_code(profile))
        return true;
    const struct call_node *nodes = tree->nodes.items;
    AUTO_FREE struct place *places = array_new(tree->nodes.count, sizeof *places);
    AUTO_FREE node_id *callers = array_new(tree->nodes.count, sizeof *callers);
    if (!places || !callers)
        return fail_memory(err);
    find_callers(tree, profile, places, callers);
    for (node_id id = 1; id < tree->nodes.count; id++) {
        node_id thread = nodes[id].parent, pool = places[thread].pool;
        if (nodes[thread].kind != NODE_THREAD || !pool)
            continue;
        callers[id] = pool;
        pooled_in[nodes[thread].subject] = nodes[pool].subject;
    }
    return call_tree_regraft(tree, callers, profile->samples.rows, err);
}
