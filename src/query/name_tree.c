#include "query/name_tree.h"

#include <string.h>

#include "base/map.h"
#include "base/numbers.h"
#include "query/sums.h"

struct grower {
    const struct profile *profile;
    struct name_tree *tree;
    struct hash_index index;
    struct map node_of_stack; /* by the process's node and the stack */
    VECTOR(stack_id) new_stacks;
    VECTOR(frame_id) chain;
};

static void grower_fini(struct grower *grower)
{
    hash_index_fini(&grower->index);
    map_fini(&grower->node_of_stack);
    vector_fini(&grower->new_stacks);
    vector_fini(&grower->chain);
}

/* Moves `*id` to its child that is like `node`. False when memory runs out, as below. */
static bool descend(struct grower *grower, uint32_t *id, struct name_node node)
{
    struct name_tree *tree = grower->tree;
    node.parent = *id;
    uint64_t hash = hash_mix(0, id_pair(node.parent, node.name));
    for (struct hash_probe probe = hash_probe(&grower->index, hash); hash_probe_next(&probe);) {
        const struct name_node *known = &tree->nodes.items[probe.id];
        *id = probe.id;
        if (known->parent == node.parent && known->name == node.name && known->role == node.role &&
            known->inlined == node.inlined)
            return true;
    }
    *id = (uint32_t)tree->nodes.count;
    return *id < UINT32_MAX && vector_push(&tree->nodes, node) &&
           hash_index_add(&grower->index, hash, *id);
}

static bool descend_location(struct grower *grower, uint32_t *id, const struct location *location)
{
    static const uint8_t ROLES[CODE_KIND_COUNT] = {[CODE_USER] = ROLE_USER,
                                                   [CODE_KERNEL] = ROLE_KERNEL,
                                                   [CODE_JIT] = ROLE_JIT,
                                                   [CODE_MARKER] = ROLE_MARKER};
    const struct profile *profile = grower->profile;
    for (frame_id frame = location->frame; frame; frame = profile->frames.items[frame].outer)
        if (!vector_push(&grower->chain, frame))
            return false;
    while (grower->chain.count) {
        const struct frame *frame =
            &profile->frames.items[grower->chain.items[--grower->chain.count]];
        const struct function *function = &profile->functions.items[frame->function];
        struct name_node node = {.name = function->name,
                                 .module = function->module,
                                 .role = location->kind < CODE_KIND_COUNT ? ROLES[location->kind]
                                                                          : ROLE_USER,
                                 .inlined = frame->inlined};
        if (!descend(grower, id, node))
            return false;
    }
    return true;
}

/* Each stack is followed only as far out as the first caller that has been seen. */
static bool descend_stack(struct grower *grower, uint32_t *id, stack_id stack)
{
    const struct profile *profile = grower->profile;
    const uint32_t top = *id;
    const struct map_entry *seen = NULL;
    for (; stack && !(seen = map_find(&grower->node_of_stack, id_pair(top, stack)));
         stack = profile->stacks.items[stack].caller)
        if (!vector_push(&grower->new_stacks, stack))
            return false;
    *id = seen ? (uint32_t)seen->number : top;
    while (grower->new_stacks.count) {
        stack = grower->new_stacks.items[--grower->new_stacks.count];
        struct map_entry *entry = map_put(&grower->node_of_stack, id_pair(top, stack));
        location_id location = profile->stacks.items[stack].location;
        if (!entry || !descend_location(grower, id, &profile->locations.items[location]))
            return false;
        entry->number = *id;
    }
    return true;
}

static bool add_sum(struct grower *grower, const struct stack_sum *sum, bool by_count)
{
    uint32_t id = 0;
    struct name_node process = {.name = grower->profile->processes.items[sum->owner].name,
                                .role = ROLE_PROCESS};
    if ((sum->owner && !descend(grower, &id, process)) || !descend_stack(grower, &id, sum->stack))
        return false;
    if (!id && !descend(grower, &id, (struct name_node){.role = ROLE_MARKER}))
        return false;
    struct name_node *node = &grower->tree->nodes.items[id];
    uint64_t count =
        event_equivalent_count(profile_shown_event(grower->profile), sum->count, sum->weight);
    node->self = add_saturating(node->self, by_count ? (int64_t)count : sum->weight);
    node->sampled = true;
    return true;
}

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct grower *grower = context;
    const struct name_node *a = &grower->tree->nodes.items[*(const uint32_t *)left];
    const struct name_node *b = &grower->tree->nodes.items[*(const uint32_t *)right];
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    if (a->name != b->name)
        return strcmp(profile_text(grower->profile, a->name),
                      profile_text(grower->profile, b->name));
    return COMPARE(2 * a->role + a->inlined, 2 * b->role + b->inlined);
}

static bool link_children(struct grower *grower)
{
    struct name_node *nodes = grower->tree->nodes.items;
    size_t count = grower->tree->nodes.count - 1;
    AUTO_FREE uint32_t *order = array_new(count, sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i + 1;
    qsort_r(order, count, sizeof *order, compare_siblings, grower);
    while (count--) {
        struct name_node *node = &nodes[order[count]];
        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = order[count];
    }
    return true;
}

bool name_tree_init(struct name_tree *tree, const struct profile *profile, bool by_count,
                    struct error *err)
{
    SCOPED(stack_sums) sums = {0};
    if (!stack_sums_init(&sums, profile, SUM_BY_PROCESS_AND_STACK, err))
        return false;
    tree->scale = by_count ? 1 : profile_shown_event(profile)->scale;
    SCOPED(grower) grower = {.profile = profile, .tree = tree};
    bool ok = vector_resize(&tree->nodes, 1);
    for (size_t i = 0; ok && i < sums.rows.count; i++)
        ok = add_sum(&grower, &sums.rows.items[i], by_count);
    return (ok && link_children(&grower)) || fail_memory(err);
}

void name_tree_fini(struct name_tree *tree)
{
    vector_fini(&tree->nodes);
}

const char *name_node_text(const struct name_node *node, const struct profile *profile)
{
    return node->name ? profile_text(profile, node->name) : "[unknown]";
}

uint32_t name_tree_next(const struct name_tree *tree, uint32_t id)
{
    const struct name_node *nodes = tree->nodes.items;
    if (nodes[id].first_child)
        return nodes[id].first_child;
    while (id && !nodes[id].next_sibling)
        id = nodes[id].parent;
    return nodes[id].next_sibling;
}
