/* The call graph with the caller's own data, as structs that point at each other. */
#include <stdalign.h>

#include "api/api.h"
#include "query/call_tree.h"
#include "query/calls.h"
#include "query/flat_profile.h"

_Static_assert((int)CAIRN_NODE_PROCESS == NODE_PROCESS && (int)CAIRN_NODE_THREAD == NODE_THREAD &&
                   (int)CAIRN_NODE_FUNCTION == NODE_FUNCTION,
               "the public kinds of node are the graph's");

/* The caller's data for each of a number of things. */
struct user_data {
    char *bytes;
    size_t stride, count;
};

/* Largest first. */
struct function_calls {
    VECTOR(struct cairn_call) in, out;
};

struct cairn_graph {
    const struct cairn_profile *profile;
    struct cairn_graph_options options;
    struct cairn_node *nodes;
    VECTOR(struct cairn_cost) costs;
    struct function_calls *calls; /* by function_id */
    size_t function_count;
    struct user_data node_data, function_data;
    bool was_shown; /* the caller may have put something in its data */
};

DEFINE_AUTO(cairn_graph);

static bool user_data_init(struct user_data *data, size_t size, size_t count)
{
    *data = (struct user_data){.stride = align_up(size, alignof(max_align_t)), .count = count};
    return !size || (data->stride >= size && (data->bytes = array_new(count, data->stride)));
}

static void *user_data_at(const struct user_data *data, size_t index)
{
    return data->bytes ? data->bytes + index * data->stride : NULL;
}

static void release(const struct cairn_graph *graph, const struct user_data *data,
                    void (*free_data)(void *user, void *data))
{
    for (size_t i = 0; graph->was_shown && free_data && data->bytes && i < data->count; i++)
        free_data(graph->options.user, user_data_at(data, i));
}

void cairn_graph_free(struct cairn_graph *graph)
{
    if (!graph)
        return;
    release(graph, &graph->node_data, graph->options.free_node_data);
    release(graph, &graph->function_data, graph->options.free_function_data);
    free(graph->node_data.bytes);
    free(graph->function_data.bytes);
    free(graph->nodes);
    vector_fini(&graph->costs);
    for (size_t id = 0; graph->calls && id < graph->function_count; id++) {
        vector_fini(&graph->calls[id].in);
        vector_fini(&graph->calls[id].out);
    }
    free(graph->calls);
    free(graph);
}

/* Fills `data_of`, by function. */
static bool add_costs(struct cairn_graph *graph, void **data_of, struct error *err)
{
    const struct cairn_profile *profile = graph->profile;
    SCOPED(tally) tally = {0};
    if (!flat_profile(&tally, profile->model, FLAT_FUNCTION, err) ||
        !vector_resize(&graph->costs, tally.rows.count) ||
        !user_data_init(&graph->function_data, graph->options.function_data_size, tally.rows.count))
        return fail_memory(err);
    tally_sort(&tally, TALLY_BY_SELF);
    for (size_t i = 0; i < tally.rows.count; i++) {
        const struct tally_row *row = &tally.rows.items[i];
        data_of[row->id] = user_data_at(&graph->function_data, i);
        graph->costs.items[i] = (struct cairn_cost){
            api_function(profile, row->id), api_weight(profile, row->self.weight),
            api_weight(profile, row->total.weight), data_of[row->id]};
    }
    return true;
}

static void name_node(const struct cairn_graph *graph, struct cairn_node *node, uint32_t subject,
                      void *const *data_of)
{
    const struct profile *model = graph->profile->model;
    bool merged = graph->options.flags & CAIRN_MERGE_NAMES;
    if (node->kind == CAIRN_NODE_FUNCTION) {
        node->function = &graph->profile->functions[subject];
        node->name = node->function->name;
        node->function_data = data_of[subject];
    } else if (node->kind == CAIRN_NODE_PROCESS) {
        node->name = profile_text(model, model->processes.items[subject].name);
        node->id = merged ? 0 : model->processes.items[subject].pid;
    } else if (node->kind == CAIRN_NODE_THREAD) {
        node->name = profile_text(model, model->threads.items[subject].name);
        node->id = merged ? 0 : model->threads.items[subject].tid;
    }
}

static bool add_nodes(struct cairn_graph *graph, const struct call_tree *tree, void *const *data_of)
{
    struct cairn_node *nodes = graph->nodes = array_new(tree->nodes.count, sizeof *nodes);
    if (!nodes ||
        !user_data_init(&graph->node_data, graph->options.node_data_size, tree->nodes.count))
        return false;
    for (node_id id = 0; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        nodes[id] = (struct cairn_node){
            .parent = id ? &nodes[node->parent] : NULL,
            .first_child = node->first_child ? &nodes[node->first_child] : NULL,
            .next_sibling = node->next_sibling ? &nodes[node->next_sibling] : NULL,
            .kind = node->kind,
            .name = "all",
            .self = api_weight(graph->profile, node->self.weight),
            .total = api_weight(graph->profile, node->total.weight),
            .data = user_data_at(&graph->node_data, id),
        };
        name_node(graph, &nodes[id], node->subject, data_of);
    }
    return true;
}

static bool add_calls(struct cairn_graph *graph)
{
    const struct cairn_profile *profile = graph->profile;
    SCOPED(tally) calls = {0};
    graph->function_count = profile->model->functions.count;
    graph->calls = array_new(graph->function_count, sizeof *graph->calls);
    bool ok = graph->calls && calls_tally(&calls, profile->model, NULL);
    for (size_t i = 0; ok && i < calls.rows.count; i++) {
        const struct tally_row *row = &calls.rows.items[i];
        struct cairn_call call = {api_function(profile, call_caller(row)),
                                  api_function(profile, call_callee(row)),
                                  api_weight(profile, row->total.weight)};
        ok = vector_push(&graph->calls[call_callee(row)].in, call) &&
             vector_push(&graph->calls[call_caller(row)].out, call);
    }
    return ok;
}

struct filling {
    const struct cairn_graph *graph;
    const node_id *leaves;
};

static bool hand_over(void *opaque, const struct cairn_sample *sample)
{
    const struct filling *filling = opaque;
    const struct cairn_graph *graph = filling->graph;
    graph->options.add_sample(graph->options.user, sample,
                              &graph->nodes[filling->leaves[sample->index]]);
    return true;
}

static bool build(struct cairn_context *context, struct cairn_graph *graph)
{
    struct error *err = &context->error;
    const struct profile *model = graph->profile->model;
    uint64_t flags = graph->options.flags;
    struct call_tree_options shape = {
        .grouping = flags & CAIRN_BY_THREAD    ? GROUP_THREAD
                    : flags & CAIRN_BY_PROCESS ? GROUP_PROCESS
                                               : GROUP_NONE,
        .merge_names = flags & CAIRN_MERGE_NAMES,
        .keep_leaves = graph->options.add_sample,
        .monitor = &context->monitor,
    };
    SCOPED(call_tree) tree = {0};
    if (!call_tree_init(&tree, model, &shape, err))
        return false;
    AUTO_FREE void **data_of = array_new(model->functions.count, sizeof *data_of);
    if (!data_of || !add_costs(graph, data_of, err) || !add_nodes(graph, &tree, data_of) ||
        !add_calls(graph))
        return fail_memory(err);
    graph->was_shown = true;
    return !graph->options.add_sample || api_walk(context, graph->profile, NULL, hand_over,
                                                  &(struct filling){graph, tree.leaves});
}

struct cairn_graph *cairn_graph_new(struct cairn_context *context,
                                    const struct cairn_profile *profile,
                                    const struct cairn_graph_options *options)
{
    struct error *err = &context->error;
    AUTO(cairn_graph) *graph = calloc(1, sizeof *graph);
    if (!graph)
        return api_end_with(context, as_null(fail_memory(err)));
    graph->profile = profile;
    bool built = api_begin_on(context, profile, "building the call graph") &&
                 api_read_struct(&graph->options, sizeof *options, options, err) &&
                 api_check_flags(graph->options.flags,
                                 CAIRN_BY_PROCESS | CAIRN_BY_THREAD | CAIRN_MERGE_NAMES, err) &&
                 build(context, graph);
    return api_end_with(context, built ? TAKE(graph) : NULL);
}

const struct cairn_node *cairn_graph_root(const struct cairn_graph *graph)
{
    return graph->nodes;
}

const struct cairn_cost *cairn_graph_function(const struct cairn_graph *graph, size_t index)
{
    return index < graph->costs.count ? &graph->costs.items[index] : NULL;
}

const struct cairn_call *cairn_graph_caller(const struct cairn_graph *graph,
                                            const struct cairn_function *function, size_t index)
{
    const struct function_calls *calls = &graph->calls[api_function_id(graph->profile, function)];
    return index < calls->in.count ? &calls->in.items[index] : NULL;
}

const struct cairn_call *cairn_graph_callee(const struct cairn_graph *graph,
                                            const struct cairn_function *function, size_t index)
{
    const struct function_calls *calls = &graph->calls[api_function_id(graph->profile, function)];
    return index < calls->out.count ? &calls->out.items[index] : NULL;
}
