#include "analysis/event_loop/loop_sharing.h"

#include "base/map.h"

/* What all threads have shown. */
struct known_loops {
    struct map roots;    /* by pump and root */
    struct map loops;    /* by pump and process */
    struct map in_roots; /* by function: it is a root, or part of one */
};

static void known_loops_fini(struct known_loops *known)
{
    map_fini(&known->roots);
    map_fini(&known->loops);
    map_fini(&known->in_roots);
}

static uint64_t root_key(const struct search *search, node_id node)
{
    const struct call_node *root = &search->nodes[node];
    return id_pair(search->nodes[root->parent].subject, root->subject);
}

static uint64_t loop_key(const struct search *search, node_id node)
{
    thread_id thread = search->nodes[search->branches[node].top].subject;
    return id_pair(search->nodes[node].subject, search->profile->threads.items[thread].process);
}

static bool learn(struct known_loops *known, const struct search *search, node_id node)
{
    if (search->branches[node].in_root)
        return map_put(&known->in_roots, search->nodes[node].subject);
    if (!search->branches[node].is_loop)
        return true;
    for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling)
        if (search->branches[id].is_root && !map_put(&known->roots, root_key(search, id)))
            return false;
    return map_put(&known->loops, loop_key(search, node));
}

/* A handler's callees take turns too, so it looks like a loop in a thread that does little else. */
static bool is_part_of_a_root(const struct known_loops *known, const struct search *search,
                              node_id node)
{
    return map_find(&known->in_roots, search->nodes[node].subject);
}

/* A forked child has the frames of its parent's loop, and never returns to them. They must not hide
 * a loop of its own. */
static bool is_inherited(const struct known_loops *known, const struct search *search, node_id node)
{
    const struct call_node *caller = &search->nodes[node];
    return search->branches[node].holds_loop &&
           search->nodes[caller->first_child].total.count == caller->total.count &&
           !map_find(&known->loops, loop_key(search, node));
}

/* Gives the weight of the known roots. To join, they must have most of the function's. */
static double mark_known_roots(const struct known_loops *known, struct search *search, node_id node)
{
    double size = 0;
    for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling) {
        search->branches[id].is_root = map_find(&known->roots, root_key(search, id));
        size += search->branches[id].is_root ? size_of(search, id) : 0;
    }
    bool joins = is_large(search, node, size) && 2 * size >= size_of(search, node);
    return search->branches[node].is_loop || joins ? size : 0;
}

bool share_loops(struct search *search)
{
    SCOPED(known_loops) known = {0};
    for (node_id node = 1; node < search->count; node++)
        if (is_branch(search, node) && !learn(&known, search, node))
            return false;
    for (node_id node = search->count; node-- > 1;) { /* callees first */
        if (!is_branch(search, node) || search->nodes[node].kind != NODE_FUNCTION)
            continue;
        struct branch *branch = &search->branches[node];
        branch->loop_size =
            is_inherited(&known, search, node) ? 0 : mark_known_roots(&known, search, node);
        search->branches[search->nodes[node].parent].holds_loop |=
            branch->holds_loop ||
            (branch->loop_size > 0 && !is_part_of_a_root(&known, search, node));
    }
    return true;
}
