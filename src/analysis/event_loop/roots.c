/* The second half of finding roots: the threads' loops are merged, and their roots described. */
#include "analysis/event_loop/roots.h"

#include "analysis/event_loop/dispatch.h"
#include "analysis/event_loop/loops.h"

#define DEFAULT_MIN_SHARE 0.01
enum { LEAST_SAMPLES_OF_SMALL_LOOP = 50 };

/* A pump that is yet to be described. */
struct pending {
    struct dispatch at;
    unsigned level;
};

struct finder {
    struct roots *roots;
    const struct profile *profile;
    struct roots_options options;
    struct call_graph graph; /* everything, then the pumps, then their roots */
    struct call_view view;
    VECTOR(struct pending) pending; /* by pump */
};

static void finder_fini(struct finder *finder)
{
    call_graph_fini(&finder->graph);
    vector_fini(&finder->pending);
}

static node_id pump_node(struct finder *finder, function_id pump)
{
    return call_graph_child(&finder->graph, 0,
                            &(struct call_node){.kind = NODE_FUNCTION, .subject = pump});
}

/* Gives each part's pump in `pumps`. */
static bool merge_loops(struct finder *finder, const struct loops *loops, node_id *pumps,
                        struct error *err)
{
    struct call_graph *graph = &finder->graph;
    const struct call_node *source = loops->graph.nodes.items;
    AUTO_FREE node_id *copies = array_new(loops->graph.nodes.count, sizeof *copies);
    if (!copies || !call_graph_start(graph, err))
        return fail_memory(err);
    for (size_t i = 0; i < loops->parts.count; i++) {
        const struct loop_part *part = &loops->parts.items[i];
        struct call_node like = source[part->node];
        like.subject = part->root;
        pumps[i] = pump_node(finder, part->pump);
        if (part->node)
            copies[part->node] = call_graph_child(graph, pumps[i], &like);
        else
            cost_add(&graph->nodes.items[pumps[i]].self, part->cost);
    }
    for (node_id id = 1; id < loops->graph.nodes.count; id++) {
        if (copies[source[id].parent])
            copies[id] = call_graph_child(graph, copies[source[id].parent], &source[id]);
        if (copies[id])
            cost_add(&graph->nodes.items[copies[id]].self, source[id].self);
    }
    return call_graph_finish(graph, err);
}

static int compare_function_costs(const void *left, const void *right)
{
    const struct function_cost *a = left;
    const struct function_cost *b = right;
    return a->cost.weight != b->cost.weight ? COMPARE(b->cost.weight, a->cost.weight)
                                            : COMPARE(a->function, b->function);
}

/* Costs being added up by function. */
struct function_sums {
    VECTOR(struct function_cost) rows;
    struct map index; /* plus one */
};

static void function_sums_fini(struct function_sums *sums)
{
    vector_fini(&sums->rows);
    map_fini(&sums->index);
}

static bool function_sums_add(struct function_sums *sums, function_id function, struct cost cost)
{
    struct map_entry *entry = map_put(&sums->index, function);
    if (!entry || (!entry->number && !vector_push(&sums->rows, (struct function_cost){function})))
        return false;
    entry->number = entry->number ? entry->number : sums->rows.count;
    cost_add(&sums->rows.items[entry->number - 1].cost, cost);
    return true;
}

static bool find_hottest(const struct finder *finder, node_id top, struct root *root)
{
    SCOPED(function_sums) sums = {0};
    for (node_id id = top; id; id = call_graph_next(&finder->graph, id, top)) {
        const struct call_node *node = &finder->graph.nodes.items[id];
        if (cost_is_some(node->self) && !function_sums_add(&sums, node->subject, node->self))
            return false;
    }
    vector_sort(&sums.rows, compare_function_costs);
    for (; root->hot_count < MIN(sums.rows.count, MOST_HOT_FUNCTIONS); root->hot_count++)
        root->hot[root->hot_count] = sums.rows.items[root->hot_count];
    return true;
}

static bool add_pump(struct finder *finder, struct pending pending)
{
    const struct call_node *node = &finder->graph.nodes.items[pending.at.node];
    return vector_push(&finder->pending, pending) &&
           vector_push(&finder->roots->pumps, (struct pump){node->subject, node->total});
}

static bool add_root(struct finder *finder, size_t pump, node_id called, node_id reached)
{
    const struct call_node *nodes = finder->graph.nodes.items;
    struct root root = {
        .function = nodes[reached].subject,
        .via = nodes[reached].subject == nodes[called].subject ? 0 : nodes[called].subject,
        .inlined = nodes[reached].inlined,
        .cost = nodes[reached].total};
    struct pending inner = {.level = finder->pending.items[pump].level + 1};
    if (inner.level < finder->options.levels)
        inner.at = dispatch_find(&finder->view, reached);
    root.inner = inner.at.node ? finder->roots->pumps.count : 0;
    return (!inner.at.node || add_pump(finder, inner)) && find_hottest(finder, reached, &root) &&
           vector_push(&finder->roots->pumps.items[pump].roots, root);
}

/* What a call through a pointer reaches is a handler, whatever it does; it is not looked through.
 */
static bool add_callee(struct finder *finder, size_t pump, node_id callee, const struct map *claims)
{
    const struct call_node *nodes = finder->graph.nodes.items;
    const struct call_view *view = &finder->view;
    if (finder->options.exact || finder->pending.items[pump].at.site)
        return add_root(finder, pump, callee, callee);
    struct dispatch own = dispatch_inlined(view, callee, claims);
    if (!own.node)
        own = dispatch_of_callback(view, callee, claims);
    if (!own.node)
        return add_root(finder, pump, callee, dispatch_look_through(view, callee, claims));
    for (node_id id = nodes[own.node].first_child; id; id = nodes[id].next_sibling)
        if (dispatch_reaches(view, own, id) && !add_root(finder, pump, callee, id))
            return false;
    return true;
}

static bool is_root(const struct finder *finder, struct pending pump, node_id node)
{
    return !pump.level || dispatch_reaches(&finder->view, pump.at, node);
}

static int compare_roots(const void *left, const void *right)
{
    const struct root *a = left;
    const struct root *b = right;
    return compare_function_costs(&(struct function_cost){a->function, a->cost},
                                  &(struct function_cost){b->function, b->cost});
}

static bool describe_pump(struct finder *finder, size_t index)
{
    const struct call_node *nodes = finder->graph.nodes.items;
    struct pending pump = finder->pending.items[index];
    SCOPED(map) claims = {0};
    for (node_id id = nodes[pump.at.node].first_child; id; id = nodes[id].next_sibling)
        if (is_root(finder, pump, id) && !dispatch_claim(&finder->view, id, &claims))
            return false;
    for (node_id id = nodes[pump.at.node].first_child; id; id = nodes[id].next_sibling)
        if (is_root(finder, pump, id) && !add_callee(finder, index, id, &claims))
            return false;
    vector_sort(&finder->roots->pumps.items[index].roots, compare_roots);
    return true;
}

/* A handful of samples in a thread that hardly ran can alternate by chance. */
static bool is_negligible(const struct finder *finder, struct cost cost)
{
    return !finder->options.exact && cost.count < LEAST_SAMPLES_OF_SMALL_LOOP &&
           cost_fraction(cost, finder->roots->whole) < finder->options.min_share;
}

static bool add_loops(struct finder *finder, const struct loops *loops, const node_id *pumps)
{
    const struct call_node *nodes = finder->graph.nodes.items;
    struct roots *roots = finder->roots;
    AUTO_FREE size_t *number_of = array_new(finder->graph.nodes.count, sizeof *number_of);
    if (!number_of)
        return false;
    for (node_id id = nodes[0].first_child; id; id = nodes[id].next_sibling) {
        if (is_negligible(finder, nodes[id].total))
            continue;
        number_of[id] = ++roots->loop_count;
        if (!add_pump(finder, (struct pending){.at.node = id}))
            return false;
    }
    SCOPED(map) listed = {0};
    for (size_t i = 0; i < loops->parts.count; i++) {
        if (!number_of[pumps[i]])
            continue;
        thread_id thread = loops->parts.items[i].thread;
        struct map_entry *entry = map_put(&listed, id_pair(pumps[i], thread));
        if (!entry || (!entry->number++ &&
                       !vector_push(&roots->pumps.items[number_of[pumps[i]] - 1].threads, thread)))
            return false;
    }
    return true;
}

static bool merge_roots(struct roots *roots)
{
    SCOPED(function_sums) sums = {0};
    for (size_t i = 0; i < roots->loop_count; i++) {
        const struct pump *pump = &roots->pumps.items[i];
        for (size_t j = 0; j < pump->roots.count; j++)
            if (!function_sums_add(&sums, pump->roots.items[j].function, pump->roots.items[j].cost))
                return false;
    }
    vector_sort(&sums.rows, compare_function_costs);
    for (size_t i = 0; i < sums.rows.count; i++)
        if (!vector_push(&roots->merged, sums.rows.items[i]))
            return false;
    return true;
}

static void add_up_samples(struct roots *roots, const struct profile *profile)
{
    for (size_t row = 0; row < profile->samples.rows; row++) {
        enum walk_end end = profile->samples.status[row].end;
        if (!profile_shows_sample(profile, row))
            continue;
        cost_add(&roots->whole, sample_cost(&profile->samples, row));
        if (roots->method != ROOTS_EXACT && (end == WALK_TRUNCATED || end == WALK_BROKEN))
            cost_add(&roots->left_out, sample_cost(&profile->samples, row));
    }
}

bool roots_init(struct roots *roots, const struct profile *profile,
                const struct roots_options *options, struct error *err)
{
    SCOPED(finder) finder = {.roots = roots, .profile = profile, .options = *options};
    finder.options.levels = options->exact ? 1 : MIN(options->levels, MOST_ROOT_LEVELS);
    finder.options.min_share = options->min_share > 0 ? options->min_share : DEFAULT_MIN_SHARE;
    finder.view = (struct call_view){profile, &finder.graph, &finder.options};
    roots->method = options->exact       ? ROOTS_EXACT
                    : profile->has_times ? ROOTS_BY_TIMES
                                         : ROOTS_BY_SHARES;
    add_up_samples(roots, profile);

    SCOPED(loops) loops = {0};
    if (!(options->exact ? loops_find_exactly : loops_find)(&loops, profile, &finder.options, err))
        return false;
    AUTO_FREE node_id *pumps = array_new(loops.parts.count, sizeof *pumps);
    if (!pumps || !merge_loops(&finder, &loops, pumps, err) || !add_loops(&finder, &loops, pumps))
        return fail_memory(err);
    for (size_t i = 0; i < roots->pumps.count; i++)
        if (!describe_pump(&finder, i))
            return fail_memory(err);
    return merge_roots(roots) || fail_memory(err);
}

void roots_fini(struct roots *roots)
{
    for (size_t i = 0; i < roots->pumps.count; i++) {
        vector_fini(&roots->pumps.items[i].threads);
        vector_fini(&roots->pumps.items[i].roots);
    }
    vector_fini(&roots->pumps);
    vector_fini(&roots->merged);
}
