/* The tree itself: adding nodes, ordering them and walking them. */
#include "query/call_tree.h"

#include <math.h>

#include "base/limits.h"

bool call_graph_start(struct call_graph *graph, struct error *err)
{
    return vector_resize(&graph->nodes, 1) || fail_memory(err);
}

void call_graph_fini(struct call_graph *graph)
{
    vector_fini(&graph->nodes);
    free(graph->leaves);
    hash_index_fini(&graph->index);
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
static node_id find_child(const struct call_graph *graph, node_id parent,
                          const struct call_node *like)
{
    const struct call_node *nodes = graph->nodes.items;
    node_id first = nodes[parent].first_child;
    if (!first || is_child(&nodes[first], parent, like))
        return first;
    for (struct hash_probe probe = hash_probe(&graph->index, hash_of_child(parent, like));
         hash_probe_next(&probe);)
        if (is_child(&nodes[probe.id], parent, like))
            return probe.id;
    return 0;
}

static node_id add_child(struct call_graph *graph, node_id parent, const struct call_node *like)
{
    struct call_node node = {.parent = parent,
                             .subject = like->subject,
                             .site = like->site,
                             .kind = like->kind,
                             .code = like->code,
                             .inlined = like->inlined};
    node_id id = (node_id)graph->nodes.count;
    graph->failed = graph->failed || id == LIMIT_IDS || !vector_push(&graph->nodes, node);
    if (graph->failed)
        return 0;
    if (graph->nodes.items[parent].first_child)
        graph->failed = !hash_index_add(&graph->index, hash_of_child(parent, &node), id);
    else
        graph->nodes.items[parent].first_child = id;
    return id;
}

node_id call_graph_child(struct call_graph *graph, node_id parent, const struct call_node *like)
{
    node_id id = find_child(graph, parent, like);
    if (!id)
        return add_child(graph, parent, like);
    graph->nodes.items[id].inlined &= like->inlined;
    return id;
}

void call_graph_charge(struct call_graph *graph, node_id node, struct cost cost)
{
    cost_add(&graph->nodes.items[node].self, cost);
    graph->nodes.items[node].is_leaf = true;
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

static bool order_children(struct call_graph *graph)
{
    struct call_node *nodes = graph->nodes.items;
    AUTO_VECTOR(struct ranked) children = {0};
    for (node_id parent = 0; parent < graph->nodes.count; parent++) {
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

bool call_graph_finish(struct call_graph *graph, struct error *err)
{
    hash_index_fini(&graph->index);
    if (graph->failed)
        return fail_memory(err);
    struct call_node *nodes = graph->nodes.items;
    for (node_id id = 0; id < graph->nodes.count; id++)
        nodes[id].first_child = 0;
    for (node_id id = (node_id)graph->nodes.count - 1; id; id--) {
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
    return order_children(graph) || fail_memory(err);
}

bool call_graph_regraft(struct call_graph *graph, const node_id *callers, size_t leaf_count,
                        struct error *err)
{
    SCOPED(call_graph) old = *graph;
    *graph = (struct call_graph){.leaves = TAKE(old.leaves)};
    AUTO_FREE node_id *copies = array_new(old.nodes.count, sizeof *copies);
    if (!copies || !call_graph_start(graph, err))
        return fail_memory(err);
    for (node_id id = 0; id < old.nodes.count; id++) {
        const struct call_node *node = &old.nodes.items[id];
        copies[id] = id ? call_graph_child(graph, copies[callers[id]], node) : 0;
        if (node->is_leaf)
            call_graph_charge(graph, copies[id], node->self);
    }
    for (size_t row = 0; graph->leaves && row < leaf_count; row++)
        if (graph->leaves[row] != NO_LEAF)
            graph->leaves[row] = copies[graph->leaves[row]];
    return call_graph_finish(graph, err);
}

bool call_graph_enters_kernel(const struct call_graph *graph, node_id node)
{
    const struct call_node *nodes = graph->nodes.items;
    return nodes[node].code == CODE_KERNEL && nodes[nodes[node].parent].code != CODE_KERNEL;
}

node_id call_graph_next(const struct call_graph *graph, node_id node, node_id top)
{
    const struct call_node *nodes = graph->nodes.items;
    if (nodes[node].first_child)
        return nodes[node].first_child;
    while (node != top && !nodes[node].next_sibling)
        node = nodes[node].parent;
    return node == top ? 0 : nodes[node].next_sibling;
}

/* One stack of the source, on its way from the innermost function outwards. */
struct climber {
    node_id from, to;
    struct cost cost;
};

struct inversion {
    struct call_graph *inverted;
    const struct call_node *source;
    VECTOR(struct climber) climbers;
    VECTOR(double) weights; /* by inverted node */
};

static void inversion_fini(struct inversion *inversion)
{
    vector_fini(&inversion->climbers);
    vector_fini(&inversion->weights);
}

static bool place_climbers(struct inversion *inversion, size_t count)
{
    AUTO_FREE node_id *owners = array_new(count, sizeof *owners);
    for (node_id id = 0; owners && id < count; id++) {
        const struct call_node *node = &inversion->source[id];
        owners[id] = owners[node->parent];
        if (id && node->kind != NODE_FUNCTION)
            owners[id] = call_graph_child(inversion->inverted, owners[id], node);
        if (node->kind != NODE_FUNCTION)
            cost_add(&inversion->inverted->nodes.items[owners[id]].self, node->self);
        else if (cost_is_some(node->self) &&
                 !vector_push(&inversion->climbers, (struct climber){id, owners[id], node->self}))
            return false;
    }
    return owners != NULL;
}

/* Moves every stack one caller outwards. Going breadth first gives a node its whole weight before
 * the threshold decides whether it gets children. */
static bool climb(struct inversion *inversion, double least_weight)
{
    struct call_graph *inverted = inversion->inverted;
    struct climber *climbers = inversion->climbers.items;
    size_t count = inversion->climbers.count;
    for (size_t i = 0; i < count; i++)
        climbers[i].to =
            call_graph_child(inverted, climbers[i].to, &inversion->source[climbers[i].from]);
    if (!vector_resize(&inversion->weights, inverted->nodes.count))
        return false;
    for (size_t i = 0; i < count; i++)
        inversion->weights.items[climbers[i].to] += fabs((double)climbers[i].cost.weight);

    inversion->climbers.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct climber climber = climbers[i];
        climber.from = inversion->source[climber.from].parent;
        if (inversion->source[climber.from].kind == NODE_FUNCTION &&
            inversion->weights.items[climber.to] >= least_weight)
            climbers[inversion->climbers.count++] = climber;
        else
            cost_add(&inverted->nodes.items[climber.to].self, climber.cost);
    }
    return true;
}

bool call_graph_init_inverted(struct call_graph *inverted, const struct call_graph *graph,
                              struct growth_limits limits, struct error *err)
{
    SCOPED(inversion) inversion = {.inverted = inverted, .source = graph->nodes.items};
    if (!call_graph_start(inverted, err) || !place_climbers(&inversion, graph->nodes.count))
        return fail_memory(err);
    for (uint64_t depth = 1; inversion.climbers.count; depth++)
        if (!climb(&inversion, depth == limits.depth ? INFINITY : limits.least_weight))
            return fail_memory(err);
    return call_graph_finish(inverted, err);
}
