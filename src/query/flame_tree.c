#include "query/flame_tree.h"

#include <string.h>

struct sorter {
    const struct profile *profile;
    const struct call_node *nodes;
};

static string_id name_of(const struct call_node *node, const struct profile *profile)
{
    return node->kind == NODE_PROCESS ? profile->processes.items[node->subject].name
                                      : node->subject;
}

static unsigned rank_among_namesakes(const struct call_node *node)
{
    return node->kind == NODE_PROCESS ? UINT32_MAX : 2U * node->code + node->inlined;
}

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct profile *profile = ((const struct sorter *)context)->profile;
    const struct call_node *nodes = ((const struct sorter *)context)->nodes;
    const struct call_node *a = &nodes[*(const node_id *)left];
    const struct call_node *b = &nodes[*(const node_id *)right];
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    int order = strcmp(profile_text(profile, name_of(a, profile)),
                       profile_text(profile, name_of(b, profile)));
    return order ? order : COMPARE(rank_among_namesakes(a), rank_among_namesakes(b));
}

/* Links the nodes without a cost too, so that every stack is written. */
static bool link_by_name(struct call_tree *tree, const struct profile *profile)
{
    struct call_node *nodes = tree->nodes.items;
    size_t count = tree->nodes.count - 1;
    AUTO_FREE node_id *order = array_new(count, sizeof *order);
    if (!order)
        return false;
    for (node_id id = 0; id < count; id++) {
        order[id] = id + 1;
        nodes[id].first_child = 0;
    }
    qsort_r(order, count, sizeof *order, compare_siblings, &(struct sorter){profile, nodes});
    while (count--) {
        struct call_node *node = &nodes[order[count]];
        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = order[count];
    }
    return true;
}

bool flame_tree_init(struct call_tree *tree, const struct profile *profile, bool by_count,
                     struct error *err)
{
    const struct call_tree_options options = {
        .grouping = GROUP_PROCESS, .merge_names = true, .by_name = true, .by_count = by_count};
    return call_tree_init(tree, profile, &options, err) &&
           (link_by_name(tree, profile) || fail_memory(err));
}

const char *flame_node_name(const struct call_node *node, const struct profile *profile)
{
    string_id name = name_of(node, profile);
    return name ? profile_text(profile, name) : "[unknown]";
}
