#include "query/calls.h"

#include <string.h>

#include "base/bsearch.h"
#include "base/map.h"

struct collector {
    struct calls *calls;
    const struct call_node *nodes;
    struct map index;         /* by caller and callee, plus one */
    uint32_t *call_of_node;   /* plus one */
    VECTOR(uint32_t) on_path; /* by call */
};

static void collector_fini(struct collector *collector)
{
    map_fini(&collector->index);
    free(collector->call_of_node);
    vector_fini(&collector->on_path);
}

static bool enter(struct collector *collector, node_id id)
{
    const struct call_node *node = &collector->nodes[id];
    const struct call_node *parent = &collector->nodes[node->parent];
    if (parent->kind != NODE_FUNCTION)
        return true;
    struct map_entry *entry = map_put(&collector->index, id_pair(parent->subject, node->subject));
    if (!entry)
        return false;
    if (!entry->number) {
        struct call call = {parent->subject, node->subject, .inlined = true};
        if (!vector_push(&collector->calls->by_caller, call) ||
            !vector_push(&collector->on_path, 0))
            return false;
        entry->number = collector->on_path.count;
    }
    struct call *call = &collector->calls->by_caller.items[entry->number - 1];
    call->inlined = call->inlined && node->inlined;
    if (!collector->on_path.items[entry->number - 1]++)
        cost_add(&call->cost, node->total);
    collector->call_of_node[id] = (uint32_t)entry->number;
    return true;
}

static bool collect(struct calls *calls, const struct call_graph *graph)
{
    SCOPED(collector) collector = {
        .calls = calls,
        .nodes = graph->nodes.items,
        .call_of_node = array_new(graph->nodes.count, sizeof(uint32_t)),
    };
    if (!collector.call_of_node)
        return false;
    for (node_id last = 0, id; (id = call_graph_next(graph, last, 0)); last = id) {
        for (; last != collector.nodes[id].parent; last = collector.nodes[last].parent)
            if (collector.call_of_node[last])
                collector.on_path.items[collector.call_of_node[last] - 1]--;
        if (!enter(&collector, id))
            return false;
    }
    return true;
}

static int compare_costs(const struct call *a, const struct call *b)
{
    return a->cost.weight != b->cost.weight
               ? COMPARE(b->cost.weight, a->cost.weight)
               : COMPARE(id_pair(a->caller, a->callee), id_pair(b->caller, b->callee));
}

static int compare_by_caller(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;
    return a->caller != b->caller ? COMPARE(a->caller, b->caller) : compare_costs(a, b);
}

static int compare_by_callee(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;
    return a->callee != b->callee ? COMPARE(a->callee, b->callee) : compare_costs(a, b);
}

bool calls_init(struct calls *calls, const struct call_graph *graph, struct error *err)
{
    if (!collect(calls, graph) ||
        !(calls->by_callee = array_new(calls->by_caller.count, sizeof(struct call))))
        return fail_memory(err);
    size_t count = calls->by_caller.count;
    if (count)
        memcpy(calls->by_callee, calls->by_caller.items, count * sizeof(struct call));
    vector_sort(&calls->by_caller, compare_by_caller);
    array_sort(calls->by_callee, count, sizeof(struct call), compare_by_callee);
    return true;
}

void calls_fini(struct calls *calls)
{
    vector_fini(&calls->by_caller);
    free(calls->by_callee);
}

/* The number of calls before the first whose caller, or callee, is at least `function`. */
static size_t count_below(const struct calls *calls, bool callee, uint64_t function)
{
    return COUNT_LEADING(i, calls->by_caller.count,
                         (callee ? calls->by_callee[i].callee : calls->by_caller.items[i].caller) <
                             function);
}

static struct call_list find(const struct calls *calls, bool callee, function_id function)
{
    size_t start = count_below(calls, callee, function);
    size_t count = count_below(calls, callee, (uint64_t)function + 1) - start;
    const struct call *sorted = callee ? calls->by_callee : calls->by_caller.items;
    return (struct call_list){count ? sorted + start : NULL, count};
}

struct call_list calls_to(const struct calls *calls, function_id callee)
{
    return find(calls, true, callee);
}

struct call_list calls_from(const struct calls *calls, function_id caller)
{
    return find(calls, false, caller);
}
