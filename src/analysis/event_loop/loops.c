/* A loop's callees alternate; phases follow one another. docs/roots.md gives the rules. */
#include "analysis/event_loop/loops.h"

#include "analysis/event_loop/loop_search.h"
#include "analysis/event_loop/loop_sharing.h"
#include "analysis/event_loop/node_callbacks.h"
#include "analysis/event_loop/python_handlers.h"
#include "base/text.h"
#include "query/standard_library.h"

enum { LEAST_VISITS = 3, LEAST_SAMPLES_OF_LATE_LOOP = 50 };
#define LEAST_SHARE_OF_MAIN_LOOP 0.25
#define LEAST_SHARE_OF_LATE_LOOP 0.02
#define CLOCK_SHARE 0.1
#define SOLE_CALLEE_SHARE 0.95

static void search_fini(struct search *search)
{
    free(search->facts);
    free(search->branch_of);
}

bool loops_is_branch(const struct profile *profile, const struct call_graph *graph, node_id node,
                     double min_share)
{
    const struct call_node *child = &graph->nodes.items[node];
    const struct call_node *parent = &graph->nodes.items[child->parent];
    double evidence = evidence_in(profile, child->total);
    return evidence > 0 && evidence >= min_share * evidence_in(profile, parent->total) &&
           child->code != CODE_MARKER &&
           !(parent->kind == NODE_FUNCTION && call_graph_enters_kernel(graph, node)) &&
           !text_ends_with(profile_function_name(profile, child->subject), "@plt");
}

/* A node that is too small to be a loop has no branches. */
static bool may_have_branches(const struct search *search, node_id node)
{
    return is_branch(search, node) &&
           size_of(search, node) >=
               LEAST_SHARE_OF_LATE_LOOP * size_of(search, search->facts[node].top);
}

static void find_branches(struct search *search, double min_share)
{
    for (node_id id = 1; id < search->count; id++) {
        node_id parent = search->nodes[id].parent;
        const struct facts *above = &search->facts[parent];
        search->branch_of[id] = id;
        if (search->nodes[id].kind != NODE_FUNCTION)
            search->facts[id] = (struct facts){.top = id, .position = id};
        else if (may_have_branches(search, parent) &&
                 loops_is_branch(search->profile, &search->loops->graph, id, min_share) &&
                 !python_node_is_overhead(search->profile, &search->loops->graph, id))
            search->facts[id] = (struct facts){.top = above->top, .depth = above->depth + 1};
        else
            search->branch_of[id] = search->branch_of[parent];
    }
}

/* Only the nodes below the one that it shares with the thread's last sample can start a visit. */
static void visit(struct search *search, node_id node, uint32_t place)
{
    struct facts *facts = search->facts;
    node_id last = facts[facts[node].top].position;
    facts[facts[node].top].position = node;
    while (node != last) {
        if (facts[last].depth > facts[node].depth) {
            last = search->nodes[last].parent;
            continue;
        }
        node_id parent = search->nodes[node].parent;
        if (facts[parent].last_child != node) {
            facts[parent].last_child = node;
            facts[node].first_visit = facts[node].visits++ ? facts[node].first_visit : place;
            facts[node].last_visit = place;
        }
        node = parent;
    }
}

static bool count_visits(struct search *search)
{
    AUTO_FREE uint32_t *order = samples_time_order(&search->profile->samples);
    for (uint32_t place = 0; order && place < search->profile->samples.rows; place++) {
        node_id leaf = search->loops->graph.leaves[order[place]];
        if (leaf != NO_LEAF)
            visit(search, search->branch_of[leaf], place);
    }
    return order != NULL;
}

/* A function that calls itself is not its own handler. */
static bool may_be_root(const struct search *search, node_id node)
{
    return is_branch(search, node) &&
           search->nodes[node].subject != search->nodes[search->nodes[node].parent].subject;
}

/* Work that takes turns only with a look at the clock is no event loop. */
static bool only_reads_the_clock(const struct search *search, node_id node)
{
    const struct profile *profile = search->profile;
    double size = size_of(search, node);
    if (size > CLOCK_SHARE * size_of(search, search->nodes[node].parent))
        return false;
    for (node_id id = node; id && 2 * size_of(search, id) > size;
         id = search->nodes[id].first_child) {
        module_id module = profile->functions.items[search->nodes[id].subject].module;
        if (text_starts_with(profile_module_name(profile, module), "[vdso"))
            return true;
    }
    return false;
}

/* The callees that keep coming back, and any other that ran between them without outweighing them.
 */
static void mark_by_times(struct search *search, node_id node)
{
    unsigned recurring = 0;
    double size = 0;
    uint32_t start = UINT32_MAX;
    uint32_t end = 0;
    for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling) {
        const struct facts *facts = &search->facts[id];
        if (may_be_root(search, id) && facts->visits >= LEAST_VISITS) {
            recurring += !only_reads_the_clock(search, id);
            size += size_of(search, id);
            start = MIN(start, facts->first_visit);
            end = MAX(end, facts->last_visit);
        }
    }
    for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling) {
        struct facts *facts = &search->facts[id];
        facts->is_root = recurring >= 2 && may_be_root(search, id) && size_of(search, id) <= size &&
                         ((facts->first_visit >= start && facts->first_visit <= end) ||
                          (facts->last_visit >= start && facts->last_visit <= end));
    }
}

/* Every branch, unless one has nearly all of their cost. */
static void mark_by_shares(struct search *search, node_id node)
{
    double largest = 0;
    double sum = 0;
    for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling) {
        double size = may_be_root(search, id) ? size_of(search, id) : 0;
        largest = MAX(largest, size);
        sum += size;
    }
    for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling)
        search->facts[id].is_root = may_be_root(search, id) && largest < SOLE_CALLEE_SHARE * sum;
}

/* A thread may load for far longer than it then serves, so a small loop counts if it is well
 * sampled. */
static bool is_well_seen(const struct search *search, node_id node, double size)
{
    double share = share_of(size, size_of(search, node));
    return search->profile->has_times &&
           share * (double)search->nodes[node].total.count >= LEAST_SAMPLES_OF_LATE_LOOP &&
           size >= LEAST_SHARE_OF_LATE_LOOP * size_of(search, search->facts[node].top);
}

/* False for a node that lies in a root, or is no branch. Parents must be asked first. */
static bool may_be_loop(struct search *search, node_id node)
{
    if (!is_branch(search, node))
        return false;
    struct facts *facts = &search->facts[node];
    const struct facts *above = &search->facts[search->nodes[node].parent];
    facts->in_root = above->in_root || (above->loop_size > 0 && facts->is_root);
    return search->nodes[node].kind == NODE_FUNCTION && !facts->in_root &&
           !function_has_trait(search->profile, search->nodes[node].subject, LIBRARY_RUNTIME);
}

static void find_candidates(struct search *search)
{
    for (node_id node = 1; node < search->count; node++) {
        if (!may_be_loop(search, node))
            continue;
        (search->profile->has_times ? mark_by_times : mark_by_shares)(search, node);
        double size = 0;
        for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling)
            size += search->facts[id].is_root ? size_of(search, id) : 0;
        if (!(is_large(search, node, size) || is_well_seen(search, node, size)) ||
            size < evidence_in(search->profile, search->nodes[node].self))
            continue;
        search->facts[node].loop_size = size;
        node_id *main_loop = &search->facts[search->facts[node].top].main_loop;
        if (is_large(search, node, size) && size > search->facts[*main_loop].loop_size)
            *main_loop = node;
    }
}

/* The place of the last visit to any of a candidate's roots. */
static uint32_t end_of(const struct search *search, node_id node)
{
    uint32_t end = 0;
    for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling)
        if (search->facts[id].is_root)
            end = MAX(end, search->facts[id].last_visit);
    return end;
}

/* Nothing larger than it comes after it; a shutdown may. */
static bool ends_thread(const struct search *search, node_id node)
{
    const struct call_node *nodes = search->nodes;
    uint32_t end = end_of(search, node);
    for (node_id on_path = node; nodes[on_path].kind == NODE_FUNCTION;
         on_path = nodes[on_path].parent)
        for (node_id id = nodes[nodes[on_path].parent].first_child; id != on_path;
             id = nodes[id].next_sibling)
            if (search->facts[id].last_visit > end)
                return false;
    return true;
}

/* A lesser loop that ends before the main one is start-up; one that outlasts it may be the server
 * behind a long start-up. */
static bool is_chosen(const struct search *search, node_id node)
{
    double size = search->facts[node].loop_size;
    node_id main_loop = search->facts[search->facts[node].top].main_loop;
    if (end_of(search, node) < end_of(search, main_loop))
        return false;
    /* Beside one large phase, only a loop that the thread ends in is more than a detail. */
    if (!main_loop)
        return ends_thread(search, node);
    return size >= LEAST_SHARE_OF_MAIN_LOOP * search->facts[main_loop].loop_size ||
           (search->facts[node].first_visit > end_of(search, main_loop) &&
            is_well_seen(search, node, size) && ends_thread(search, node));
}

static void choose_loops(struct search *search)
{
    for (node_id node = 1; node < search->count; node++)
        if (search->facts[node].loop_size > 0)
            search->facts[node].is_loop = is_chosen(search, node);
}

static bool add_loop(struct search *search, node_id node)
{
    const struct call_node *nodes = search->nodes;
    struct loop_part rest = {.pump = nodes[node].subject,
                             .thread = nodes[search->facts[node].top].subject,
                             .cost = nodes[node].self};
    for (node_id id = nodes[node].first_child; id; id = nodes[id].next_sibling) {
        struct loop_part root = {rest.pump, rest.thread, id, nodes[id].subject, nodes[id].total};
        if (search->facts[id].is_root && !vector_push(&search->loops->parts, root))
            return false;
        if (!search->facts[id].is_root && !is_branch(search, id))
            cost_add(&rest.cost, nodes[id].total);
    }
    return vector_push(&search->loops->parts, rest);
}

static bool add_loops(struct search *search)
{
    for (node_id node = 1; node < search->count; node++) {
        if (!is_branch(search, node))
            continue;
        if (!may_be_loop(search, node))
            search->facts[node].loop_size = 0;
        if (search->facts[node].loop_size > 0 && !add_loop(search, node))
            return false;
    }
    return true;
}

/* Threads that were searched as one have the same loops. */
static bool add_pooled_threads(struct loops *loops, const thread_id *pooled_in, size_t thread_count)
{
    for (size_t i = 0, count = loops->parts.count; i < count; i++) {
        const struct loop_part part = loops->parts.items[i];
        for (thread_id id = 1; !part.node && pooled_in[part.thread] && id < thread_count; id++)
            if (pooled_in[id] == part.thread &&
                !vector_push(&loops->parts, (struct loop_part){part.pump, id}))
                return false;
    }
    return true;
}

bool loops_find(struct loops *loops, const struct profile *profile,
                const struct roots_options *options, struct error *err)
{
    struct call_graph_options shape = {.grouping = GROUP_THREAD,
                                       .whole_stacks_only = true,
                                       .keep_leaves = profile->has_times,
                                       .monitor = options->monitor};
    AUTO_FREE thread_id *pooled_in = array_new(profile->threads.count, sizeof *pooled_in);
    if (!pooled_in)
        return fail_memory(err);
    if (!call_graph_init(&loops->graph, profile, &shape, err) ||
        !node_callbacks_lift(&loops->graph, profile, err) ||
        !python_handlers_lift(&loops->graph, profile, pooled_in, err))
        return false;
    SCOPED(search) search = {
        .loops = loops,
        .profile = profile,
        .nodes = loops->graph.nodes.items,
        .count = loops->graph.nodes.count,
        .facts = array_new(loops->graph.nodes.count, sizeof(struct facts)),
        .branch_of = array_new(loops->graph.nodes.count, sizeof(node_id)),
    };
    if (!search.facts || !search.branch_of)
        return fail_memory(err);
    find_branches(&search, options->min_share);
    if (profile->has_times && !count_visits(&search))
        return fail_memory(err);
    find_candidates(&search);
    choose_loops(&search);
    return (share_loops(&search) && add_loops(&search) &&
            add_pooled_threads(loops, pooled_in, profile->threads.count)) ||
           fail_memory(err);
}
