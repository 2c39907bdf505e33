/* The tree itself: adding nodes, ordering them and walking them. */
#include "query/call_tree.h"

#include <math.h>

#include "base/limits.h"

bool call_tree_start(struct call_tree *tree, struct error *err)
{
    return vector_resize(&tree->nodes, 1) || fail_memory(err);
}

void call_tree_fini(struct call_tree *tree)
{
    vector_fini(&tree->nodes);
    free(tree->leaves);
    hash_index_fini(&tree->index);
}

static uint64_t hash_of_child(node_id parent, const struct call_node *like)
{
    return hash_mix(like->kind, id_pair(parent, like->subject));
}

static bool is_child(const struct call_node *node, node_id parent, const struct call_node *like)
{
    return node->parent == parent && node->subject == like->subject && node->kind == like->kind &&
           (node->kind != NODE_NAME ||
            (node->code == like->code && node->inlined == like->inlined));
}

/* Most nodes have only one child, so the first is found by its link, and is not in the index. */
static node_id find_child(const struct call_tree *tree, node_id parent,
                          const struct call_node *like)
{
    const struct call_node *nodes = tree->nodes.items;
    node_id first = nodes[parent].first_child;
    if (!first || is_child(&nodes[first], parent, like))
        return first;
    for (struct hash_probe probe = hash_probe(&tree->index, hash_of_child(parent, like));
         hash_probe_next(&probe);)
        if (is_child(&nodes[probe.id], parent, like))
            return probe.id;
    return 0;
}

static node_id add_child(struct call_tree *tree, node_id parent, const struct call_node *like)
{
    struct call_node node = {.parent = parent,
                             .subject = like->subject,
                             .site = like->site,
                             .kind = like->kind,
                             .code = like->code,
                             .inlined = like->inlined};
    node_id id = (node_id)tree->nodes.count;
    tree->failed = tree->failed || id == LIMIT_IDS || !vector_push(&tree->nodes, node);
    if (tree->failed)
        return 0;
    if (tree->nodes.items[parent].first_child)
        tree->failed = !hash_index_add(&tree->index, hash_of_child(parent, &node), id);
    else
        tree->nodes.items[parent].first_child = id;
    return id;
}

node_id call_tree_child(struct call_tree *tree, node_id parent, const struct call_node *like)
{
    node_id id = find_child(tree, parent, like);
    if (!id)
        return add_child(tree, parent, like);
    tree->nodes.items[id].inlined &= like->inlined;
    return id;
}

void call_tree_charge(struct call_tree *tree, node_id node, struct cost cost)
{
    cost_add(&tree->nodes.items[node].self, cost);
    tree->nodes.items[node].is_leaf = true;
}

struct ranked {
    int64_t weight;
    node_id node;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->node, b->node);
}

static bool order_children(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    AUTO_VECTOR(struct ranked) children = {0};
    for (node_id parent = 0; parent < tree->nodes.count; parent++) {
        node_id first = nodes[parent].first_child;
        if (!first || !nodes[first].next_sibling)
            continue;
        children.count = 0;
        for (node_id child = first; child; child = nodes[child].next_sibling)
            if (!vector_push(&children, (struct ranked){nodes[child].total.weight, child}))
                return false;
        vector_sort(&children, compare_ranked);
        node_id *link = &nodes[parent].first_child;
        for (size_t i = 0; i < children.count; link = &nodes[*link].next_sibling)
            *link = children.items[i++].node;
        *link = 0;
    }
    return true;
}

bool call_tree_finish(struct call_tree *tree, struct error *err)
{
    hash_index_fini(&tree->index);
    if (tree->failed)
        return fail_memory(err);
    struct call_node *nodes = tree->nodes.items;
    for (node_id id = 0; id < tree->nodes.count; id++)
        nodes[id].first_child = 0;
    for (node_id id = (node_id)tree->nodes.count - 1; id; id--) {
        struct call_node *node = &nodes[id];
        cost_add(&node->total, node->self);
        /* Folding recursion leaves nodes that no sample stays in. */
        if (!node->first_child && !cost_is_some(node->self))
            continue;
        cost_add(&nodes[node->parent].total, node->total);
        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = id;
    }
    cost_add(&nodes[0].total, nodes[0].self);
    return order_children(tree) || fail_memory(err);
}

bool call_tree_regraft(struct call_tree *tree, const node_id *callers, size_t leaf_count,
                       struct error *err)
{
    SCOPED(call_tree) old = *tree;
    *tree = (struct call_tree){.leaves = TAKE(old.leaves)};
    AUTO_FREE node_id *copies = array_new(old.nodes.count, sizeof *copies);
    if (!copies || !call_tree_start(tree, err))
        return fail_memory(err);
    for (node_id id = 0; id < old.nodes.count; id++) {
        const struct call_node *node = &old.nodes.items[id];
        copies[id] = id ? call_tree_child(tree, copies[callers[id]], node) : 0;
        if (node->is_leaf)
            call_tree_charge(tree, copies[id], node->self);
    }
    for (size_t row = 0; tree->leaves && row < leaf_count; row++)
        if (tree->leaves[row] != NO_LEAF)
            tree->leaves[row] = copies[tree->leaves[row]];
    return call_tree_finish(tree, err);
}

const char *call_node_script(const struct profile *profile, const struct call_node *node,
                             enum language language)
{
    if (node->kind != NODE_FUNCTION || node->code != CODE_MANAGED ||
        language_of_function(profile, node->subject) != language)
        return NULL;
    string_id file = profile->functions.items[node->subject].file;
    return file ? profile_text(profile, file) : NULL;
}

bool call_tree_enters_kernel(const struct call_tree *tree, node_id node)
{
    const struct call_node *nodes = tree->nodes.items;
    return nodes[node].code == CODE_KERNEL && nodes[nodes[node].parent].code != CODE_KERNEL;
}

node_id call_tree_next(const struct call_tree *tree, node_id node, node_id top)
{
    const struct call_node *nodes = tree->nodes.items;
    if (nodes[node].first_child)
        return nodes[node].first_child;
    while (node != top && !nodes[node].next_sibling)
        node = nodes[node].parent;
    return node == top ? 0 : nodes[node].next_sibling;
}

/* A position in one stack of the source, and its node in the inverted tree. */
struct stack_cursor {
    node_id from, to;
    struct cost cost;
};

struct inversion {
    struct call_tree *inverted;
    const struct call_node *source;
    VECTOR(struct stack_cursor) cursors;
    VECTOR(double) weights; /* by inverted node */
};

static void inversion_fini(struct inversion *inversion)
{
    vector_fini(&inversion->cursors);
    vector_fini(&inversion->weights);
}

static bool start_cursors(struct inversion *inversion, size_t count)
{
    AUTO_FREE node_id *owners = array_new(count, sizeof *owners);
    for (node_id id = 0; owners && id < count; id++) {
        const struct call_node *node = &inversion->source[id];
        owners[id] = owners[node->parent];
        if (id && node->kind != NODE_FUNCTION)
            owners[id] = call_tree_child(inversion->inverted, owners[id], node);
        if (node->kind != NODE_FUNCTION)
            cost_add(&inversion->inverted->nodes.items[owners[id]].self, node->self);
        else if (cost_is_some(node->self) &&
                 !vector_push(&inversion->cursors,
                              (struct stack_cursor){id, owners[id], node->self}))
            return false;
    }
    return owners != NULL;
}

/* Moves every stack one caller outwards. Going breadth first gives a node its whole weight before
 * the threshold decides whether it gets children. */
static bool invert_level(struct inversion *inversion, double least_weight)
{
    struct call_tree *inverted = inversion->inverted;
    struct stack_cursor *cursors = inversion->cursors.items;
    size_t count = inversion->cursors.count;
    for (size_t i = 0; i < count; i++)
        cursors[i].to =
            call_tree_child(inverted, cursors[i].to, &inversion->source[cursors[i].from]);
    if (!vector_resize(&inversion->weights, inverted->nodes.count))
        return false;
    for (size_t i = 0; i < count; i++)
        inversion->weights.items[cursors[i].to] += fabs((double)cursors[i].cost.weight);

    inversion->cursors.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct stack_cursor stack_cursor = cursors[i];
        stack_cursor.from = inversion->source[stack_cursor.from].parent;
        if (inversion->source[stack_cursor.from].kind == NODE_FUNCTION &&
            inversion->weights.items[stack_cursor.to] >= least_weight)
            cursors[inversion->cursors.count++] = stack_cursor;
        else
            cost_add(&inverted->nodes.items[stack_cursor.to].self, stack_cursor.cost);
    }
    return true;
}

bool call_tree_init_inverted(struct call_tree *inverted, const struct call_tree *tree,
                             struct growth_limits limits, struct error *err)
{
    SCOPED(inversion) inversion = {.inverted = inverted, .source = tree->nodes.items};
    if (!call_tree_start(inverted, err) || !start_cursors(&inversion, tree->nodes.count))
        return fail_memory(err);
    for (uint64_t depth = 1; inversion.cursors.count; depth++)
        if (!invert_level(&inversion, depth == limits.depth ? INFINITY : limits.least_weight))
            return fail_memory(err);
    return call_tree_finish(inverted, err);
}
