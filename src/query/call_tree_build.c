/*
 * From groups to the tree. The groups are taken one owner (a process's or a thread's node) at a
 * time, so that a stack is followed once for each, and the index holds one subtree.
 */
#include "base/map.h"
#include "query/call_tree.h"
#include "query/groups.h"
#include "query/stacks.h"

enum { PROGRESS_ROWS = 1 << 16, PREFETCH_DISTANCE = 4 };

struct known_stack {
    node_id owner_plus_one, node;
};

struct builder {
    struct call_tree *tree;
    const struct profile *profile;
    const struct call_tree_options *options;
    struct groups groups;
    node_id *places;           /* by group: its owner, and at last its innermost node */
    struct known_stack *known; /* by stack: where it leads under the latest owner to have it */
    uint32_t *order;           /* the groups, by owner */
    bool *holds_focus;         /* by stack */
    struct map first_of_name;  /* by kind and name: a process or a thread */
    struct map folded;         /* by node and function: where that call leads */
    VECTOR(stack_id) path;
    VECTOR(frame_id) frames;
};

static void builder_fini(struct builder *builder)
{
    groups_fini(&builder->groups);
    free(builder->places);
    free(builder->known);
    free(builder->order);
    free(builder->holds_focus);
    map_fini(&builder->first_of_name);
    map_fini(&builder->folded);
    vector_fini(&builder->path);
    vector_fini(&builder->frames);
}

static struct map_entry *put(struct builder *builder, struct map *map, uint64_t key)
{
    struct map_entry *entry = map_put(map, key);
    builder->tree->failed |= !entry;
    return entry;
}

static node_id task_node(struct builder *builder, node_id parent, enum node_kind kind, uint32_t id,
                         string_id name)
{
    struct map_entry *first = builder->options->merge_names
                                  ? put(builder, &builder->first_of_name, id_pair(kind, name))
                                  : NULL;
    if (first && !first->number)
        first->number = id;
    struct call_node like = {.kind = kind, .subject = first ? (uint32_t)first->number : id};
    return call_tree_child(builder->tree, parent, &like);
}

static node_id owner_of(struct builder *builder, struct group_key key)
{
    const struct profile *profile = builder->profile;
    node_id owner = 0;
    if (key.process)
        owner = task_node(builder, owner, NODE_PROCESS, key.process,
                          profile->processes.items[key.process].name);
    if (key.thread)
        owner = task_node(builder, owner, NODE_THREAD, key.thread,
                          profile->threads.items[key.thread].name);
    return owner;
}

static node_id folded_child(struct builder *builder, node_id parent, const struct call_node *like)
{
    struct map_entry *known = put(builder, &builder->folded, id_pair(parent, like->subject));
    if (!known)
        return 0;
    const struct call_node *nodes = builder->tree->nodes.items;
    if (!known->number) {
        node_id above = parent;
        while (nodes[above].kind == NODE_FUNCTION && nodes[above].subject != like->subject)
            above = nodes[above].parent;
        known->number = nodes[above].kind == NODE_FUNCTION
                            ? above
                            : call_tree_child(builder->tree, parent, like);
    }
    builder->tree->nodes.items[known->number].inlined &= like->inlined;
    return (node_id)known->number;
}

static bool starts_focus(const struct builder *builder, stack_id stack)
{
    return builder->holds_focus && builder->holds_focus[stack] &&
           !builder->holds_focus[builder->profile->stacks.items[stack].caller];
}

static struct call_node function_node(const struct frame *frame, uint8_t code, location_id site)
{
    return (struct call_node){.subject = frame->function,
                              .site = frame->inlined ? 0 : site,
                              .kind = NODE_FUNCTION,
                              .code = code,
                              .inlined = frame->inlined};
}

/* A managed function is one node, whether or not its JIT inlined it. */
static struct call_node name_node(const struct profile *profile, const struct frame *frame,
                                  uint8_t code)
{
    const struct function *function = &profile->functions.items[frame->function];
    return (struct call_node){.subject = function->name,
                              .module = function->module,
                              .kind = NODE_NAME,
                              .code = code < CODE_KIND_COUNT ? code : CODE_USER,
                              .inlined = frame->inlined && code != CODE_MANAGED};
}

/* Goes down from `node` through the frames of a stack's last location. */
static node_id descend(struct builder *builder, node_id node, stack_id stack)
{
    const struct profile *profile = builder->profile;
    const struct call_tree_options *options = builder->options;
    const struct location *location = stack_location(profile, stack);
    location_id site = profile->stacks.items[profile->stacks.items[stack].caller].location;
    if (options->real_calls_only &&
        (location->kind == CODE_MARKER || location->kind == CODE_KERNEL))
        return node;
    builder->frames.count = 0;
    for (frame_id id = location->frame; id; id = profile->frames.items[id].outer)
        builder->tree->failed |= !vector_push(&builder->frames, id);

    bool before_focus = starts_focus(builder, stack);
    while (builder->frames.count) {
        const struct frame *frame =
            &profile->frames.items[builder->frames.items[--builder->frames.count]];
        before_focus = before_focus && !options->focus[frame->function];
        if (before_focus || (options->real_calls_only && frame->inlined))
            continue;
        const struct call_node like = options->by_name ? name_node(profile, frame, location->kind)
                                                       : function_node(frame, location->kind, site);
        node = options->fold_recursion ? folded_child(builder, node, &like)
                                       : call_tree_child(builder->tree, node, &like);
    }
    return node;
}

static node_id leaf_of(struct builder *builder, node_id owner, stack_id stack)
{
    while (stack && builder->known[stack].owner_plus_one != owner + 1) {
        builder->tree->failed |= !vector_push(&builder->path, stack);
        stack = starts_focus(builder, stack) ? 0 : builder->profile->stacks.items[stack].caller;
    }
    node_id node = stack ? builder->known[stack].node : owner;
    while (builder->path.count) {
        stack = builder->path.items[--builder->path.count];
        node = descend(builder, node, stack);
        builder->known[stack] = (struct known_stack){owner + 1, node};
    }
    return node;
}

/* Adds the owners' nodes, and sorts the groups by counting. Those that are left out come first. */
static bool order_by_owner(struct builder *builder)
{
    size_t count = builder->groups.rows.count;
    node_id *owners = builder->places;
    for (size_t i = 0; i < count; i++) {
        const struct group *group = &builder->groups.rows.items[i];
        owners[i] = group_is_incomplete(group) ? NO_LEAF : owner_of(builder, group->key);
    }
    size_t slots = builder->tree->nodes.count + 1;
    AUTO_FREE uint32_t *starts = array_new(slots + 1, sizeof *starts);
    if (!starts)
        return false;
    for (size_t i = 0; i < count; i++)
        starts[(node_id)(owners[i] + 1) + 1]++;
    for (size_t slot = 1; slot < slots; slot++)
        starts[slot] += starts[slot - 1];
    for (size_t i = 0; i < count; i++)
        builder->order[starts[(node_id)(owners[i] + 1)]++] = (uint32_t)i;
    return true;
}

static node_id add_group(struct builder *builder, node_id owner, struct group group)
{
    node_id leaf = leaf_of(builder, owner, group.key.stack);
    if (!leaf && builder->options->by_name)
        leaf = call_tree_child(builder->tree, 0,
                               &(struct call_node){.kind = NODE_NAME, .code = CODE_MARKER});
    if (builder->options->by_count)
        group.cost.weight = (int64_t)event_equivalent_count(profile_shown_event(builder->profile),
                                                            group.cost.count, group.cost.weight);
    call_tree_charge(builder->tree, leaf, group.cost);
    return leaf;
}

/* By owner, the groups and their stacks come in no order, and each would miss the cache. */
static void prefetch_groups(const struct builder *builder, size_t position)
{
    const struct group *groups = builder->groups.rows.items;
    size_t last = builder->groups.rows.count - 1;
    uint32_t later = builder->order[MIN(position + (size_t)2 * PREFETCH_DISTANCE, last)];
    stack_id stack = groups[builder->order[MIN(position + PREFETCH_DISTANCE, last)]].key.stack;
    __builtin_prefetch(&groups[later]);
    __builtin_prefetch(&builder->places[later]);
    __builtin_prefetch(&builder->known[stack]);
    __builtin_prefetch(&builder->profile->stacks.items[stack]);
}

static bool add_groups(struct builder *builder, struct error *err)
{
    size_t count = builder->groups.rows.count;
    builder->places = array_new(count, sizeof *builder->places);
    builder->order = array_new(count, sizeof *builder->order);
    if (!builder->places || !builder->order || !order_by_owner(builder))
        return fail_memory(err);
    node_id latest_owner = 0;
    for (size_t i = 0; i < count && !builder->tree->failed; i++) {
        if (i % PROGRESS_ROWS == 0 &&
            !monitor_step(builder->options->monitor, "building the call graph", i, count, err))
            return false;
        prefetch_groups(builder, i);
        node_id *place = &builder->places[builder->order[i]];
        if (*place == NO_LEAF)
            continue;
        if (*place != latest_owner)
            hash_index_fini(&builder->tree->index);
        latest_owner = *place;
        *place = add_group(builder, *place, builder->groups.rows.items[builder->order[i]]);
    }
    return true;
}

/* Until now each shown sample's leaf has held its group. */
static void point_at_leaves(struct builder *builder)
{
    node_id *leaves = builder->tree->leaves;
    for (size_t i = 0; leaves && i < builder->profile->samples.rows; i++)
        leaves[i] =
            profile_shows_sample(builder->profile, i) ? builder->places[leaves[i]] : NO_LEAF;
}

static bool add_samples(struct call_tree *tree, const struct profile *profile,
                        const struct call_tree_options *options, struct error *err)
{
    static const unsigned OWNERS[] = {[GROUP_PROCESS] = BY_PROCESS, [GROUP_THREAD] = BY_THREAD};
    SCOPED(builder) builder = {
        .tree = tree,
        .profile = profile,
        .options = options,
        .groups = {BY_STACK | OWNERS[options->grouping] |
                       (options->whole_stacks_only ? BY_WALK : 0),
                   tree->leaves},
        .known = array_new(profile->stacks.count, sizeof(struct known_stack)),
        .holds_focus = options->focus ? stacks_holding(profile, options->focus) : NULL,
    };
    if (!builder.known || (options->focus && !builder.holds_focus))
        return fail_memory(err);
    if (!groups_add(&builder.groups, profile, err))
        return false;
    groups_finish(&builder.groups);
    if (!add_groups(&builder, err))
        return false;
    point_at_leaves(&builder);
    return true;
}

bool call_tree_init(struct call_tree *tree, const struct profile *profile,
                    const struct call_tree_options *options, struct error *err)
{
    if (options->keep_leaves && !(tree->leaves = array_new(profile->samples.rows, sizeof(node_id))))
        return fail_memory(err);
    bool built = call_tree_start(tree, err) && add_samples(tree, profile, options, err) &&
                 call_tree_finish(tree, err);
    monitor_finish(options->monitor);
    return built;
}
