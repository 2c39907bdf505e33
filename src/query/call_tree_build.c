/*
 * From a profile's samples to the tree. The samples are taken one owner (a process's or a thread's
 * node) at a time, so that a stack is followed once for each, and the index holds one subtree.
 */
#include "base/map.h"
#include "query/call_tree.h"
#include "query/filter/select.h"

enum { PROGRESS_ROWS = 1 << 16 };

struct known_stack {
    node_id owner_plus_one, node;
};

struct builder {
    struct call_graph *graph;
    const struct profile *profile;
    const struct call_graph_options *options;
    node_id *owners;           /* by thread, plus one */
    struct known_stack *known; /* by stack: where it leads under the latest owner to have it */
    uint32_t *order;           /* the rows, by owner; NULL if all have one */
    bool *holds_focus;         /* by stack */
    struct map first_of_name;  /* by kind and name: a process or a thread */
    struct map folded;         /* by node and function: where that call leads */
    node_id latest_owner;
    VECTOR(stack_id) path;
    VECTOR(frame_id) frames;
};

static void builder_fini(struct builder *builder)
{
    free(builder->owners);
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
    builder->graph->failed |= !entry;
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
    return call_graph_child(builder->graph, parent, &like);
}

static node_id owner_of(struct builder *builder, thread_id id)
{
    if (builder->owners[id])
        return builder->owners[id] - 1;
    const struct thread *thread = &builder->profile->threads.items[id];
    enum grouping grouping = builder->options->grouping;
    node_id owner = 0;
    if (grouping >= GROUP_PROCESS && thread->process)
        owner = task_node(builder, owner, NODE_PROCESS, thread->process,
                          builder->profile->processes.items[thread->process].name);
    if (grouping == GROUP_THREAD && id)
        owner = task_node(builder, owner, NODE_THREAD, id, thread->name);
    builder->owners[id] = owner + 1;
    return owner;
}

static node_id folded_child(struct builder *builder, node_id parent, const struct call_node *like)
{
    struct map_entry *known = put(builder, &builder->folded, id_pair(parent, like->subject));
    if (!known)
        return 0;
    const struct call_node *nodes = builder->graph->nodes.items;
    if (!known->number) {
        node_id above = parent;
        while (nodes[above].kind == NODE_FUNCTION && nodes[above].subject != like->subject)
            above = nodes[above].parent;
        known->number = nodes[above].kind == NODE_FUNCTION
                            ? above
                            : call_graph_child(builder->graph, parent, like);
    }
    builder->graph->nodes.items[known->number].inlined &= like->inlined;
    return (node_id)known->number;
}

static bool starts_focus(const struct builder *builder, stack_id stack)
{
    return builder->holds_focus && builder->holds_focus[stack] &&
           !builder->holds_focus[builder->profile->stacks.items[stack].caller];
}

/* Goes down from `node` through the frames of a stack's last location. */
static node_id descend(struct builder *builder, node_id node, stack_id stack)
{
    const struct profile *profile = builder->profile;
    const struct call_graph_options *options = builder->options;
    struct stack_node last = profile->stacks.items[stack];
    const struct location *location = &profile->locations.items[last.location];
    if (options->real_calls_only &&
        (location->kind == CODE_MARKER || location->kind == CODE_KERNEL))
        return node;
    builder->frames.count = 0;
    for (frame_id id = location->frame; id; id = profile->frames.items[id].outer)
        builder->graph->failed |= !vector_push(&builder->frames, id);

    bool before_focus = starts_focus(builder, stack);
    while (builder->frames.count) {
        const struct frame *frame =
            &profile->frames.items[builder->frames.items[--builder->frames.count]];
        before_focus = before_focus && !options->focus[frame->function];
        if (before_focus || (options->real_calls_only && frame->inlined))
            continue;
        struct call_node like = {
            .subject = frame->function,
            .site = frame->inlined ? 0 : profile->stacks.items[last.caller].location,
            .kind = NODE_FUNCTION,
            .code = location->kind,
            .inlined = frame->inlined,
        };
        node = options->fold_recursion ? folded_child(builder, node, &like)
                                       : call_graph_child(builder->graph, node, &like);
    }
    return node;
}

static node_id leaf_of(struct builder *builder, node_id owner, stack_id stack)
{
    while (stack && builder->known[stack].owner_plus_one != owner + 1) {
        builder->graph->failed |= !vector_push(&builder->path, stack);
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

static bool is_wanted(const struct builder *builder, size_t row)
{
    enum walk_end end = builder->profile->samples.status[row].end;
    return profile_shows_sample(builder->profile, row) &&
           !(builder->options->whole_stacks_only && (end == WALK_TRUNCATED || end == WALK_BROKEN));
}

/* Adds the owners' nodes, and says whether there are several. */
static bool add_owners(struct builder *builder)
{
    const struct samples *samples = &builder->profile->samples;
    node_id least = UINT32_MAX;
    node_id most = 0;
    for (size_t row = 0; row < samples->rows; row++) {
        if (!is_wanted(builder, row))
            continue;
        node_id owner = owner_of(builder, samples->thread[row]);
        least = MIN(least, owner);
        most = MAX(most, owner);
    }
    return least < most;
}

/* A counting sort. Rows of threads that have no owner come first. */
static bool order_by_owner(struct builder *builder)
{
    const struct samples *samples = &builder->profile->samples;
    size_t groups = builder->graph->nodes.count + 1;
    AUTO_FREE size_t *starts = array_new(groups + 1, sizeof *starts);
    if (!starts || !(builder->order = array_new(samples->rows, sizeof *builder->order)))
        return false;
    for (size_t row = 0; row < samples->rows; row++)
        starts[builder->owners[samples->thread[row]] + 1]++;
    for (size_t group = 1; group < groups; group++)
        starts[group] += starts[group - 1];
    for (size_t row = 0; row < samples->rows; row++)
        builder->order[starts[builder->owners[samples->thread[row]]]++] = (uint32_t)row;
    return true;
}

static node_id add_sample(struct builder *builder, size_t row)
{
    const struct samples *samples = &builder->profile->samples;
    if (!is_wanted(builder, row))
        return NO_LEAF;
    node_id owner = owner_of(builder, samples->thread[row]);
    if (owner != builder->latest_owner)
        hash_index_fini(&builder->graph->index);
    builder->latest_owner = owner;
    node_id leaf = leaf_of(builder, owner, samples->stack[row]);
    cost_add(&builder->graph->nodes.items[leaf].self, sample_cost(samples, row));
    return leaf;
}

static bool add_samples(struct call_graph *graph, const struct profile *profile,
                        const struct call_graph_options *options, struct error *err)
{
    SCOPED(builder) builder = {
        .graph = graph,
        .profile = profile,
        .options = options,
        .owners = array_new(profile->threads.count, sizeof(node_id)),
        .known = array_new(profile->stacks.count, sizeof(struct known_stack)),
        .holds_focus = options->focus ? stacks_holding(profile, options->focus) : NULL,
    };
    if (!builder.owners || !builder.known || (options->focus && !builder.holds_focus) ||
        (add_owners(&builder) && !order_by_owner(&builder)))
        return fail_memory(err);
    size_t rows = profile->samples.rows;
    for (size_t i = 0; i < rows && !graph->failed; i++) {
        if (i % PROGRESS_ROWS == 0 &&
            !monitor_step(options->monitor, "building the call graph", i, rows, err))
            return false;
        size_t row = builder.order ? builder.order[i] : i;
        node_id leaf = add_sample(&builder, row);
        if (graph->leaves)
            graph->leaves[row] = leaf;
    }
    return true;
}

bool call_graph_init(struct call_graph *graph, const struct profile *profile,
                     const struct call_graph_options *options, struct error *err)
{
    if (options->keep_leaves &&
        !(graph->leaves = array_new(profile->samples.rows, sizeof(node_id))))
        return fail_memory(err);
    bool built = call_graph_start(graph, err) && add_samples(graph, profile, options, err) &&
                 call_graph_finish(graph, err);
    monitor_finish(options->monitor);
    return built;
}
