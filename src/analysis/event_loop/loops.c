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
    free(search->branches);
    free(search->branch_of);
}

bool loops_is_branch(const struct profile *profile, const struct call_tree *tree, node_id node,
                     double min_share)
{
    const struct call_node *child = &tree->nodes.items[node];
    const struct call_node *parent = &tree->nodes.items[child->parent];
    double weight = loop_weight(profile, child->total);
    return weight > 0 && weight >= min_share * loop_weight(profile, parent->total) &&
           child->code != CODE_MARKER &&
           !(parent->kind == NODE_FUNCTION && call_tree_enters_kernel(tree, node)) &&
           !text_ends_with(profile_function_name(profile, child->subject), "@plt");
}

/* A node that is too small to be a loop has no branches. */
static bool may_have_branches(const struct search *search, node_id node)
{
    return is_branch(search, node) &&
           size_of(search, node) >=
               LEAST_SHARE_OF_LATE_LOOP * size_of(search, search->branches[node].top);
}

static void find_branches(struct search *search, double min_share)
{
    for (node_id id = 1; id < search->count; id++) {
        node_id parent = search->nodes[id].parent;
        const struct branch *above = &search->branches[parent];
        search->branch_of[id] = id;
        if (search->nodes[id].kind != NODE_FUNCTION)
            search->branches[id] = (struct branch){.top = id, .position = id};
        else if (may_have_branches(search, parent) &&
                 loops_is_branch(search->profile, &search->loops->tree, id, min_share) &&
                 !python_node_is_overhead(search->profile, &search->loops->tree, id))
            search->branches[id] = (struct branch){.top = above->top, .depth = above->depth + 1};
        else
            search->branch_of[id] = search->branch_of[parent];
    }
}

/* Only the nodes below the one that it shares with the thread's last sample can start a visit. */
static void visit(struct search *search, node_id node, uint32_t place)
{
    struct branch *branches = search->branches;
    node_id last = branches[branches[node].top].position;
    branches[branches[node].top].position = node;
    while (node != last) {
        if (branches[last].depth > branches[node].depth) {
            last = search->nodes[last].parent;
            continue;
        }
        node_id parent = search->nodes[node].parent;
        if (branches[parent].last_child != node) {
            branches[parent].last_child = node;
            branches[node].first_visit =
                branches[node].visits++ ? branches[node].first_visit : place;
            branches[node].last_visit = place;
        }
        node = parent;
    }
}

/* In two passes, since the first one's cache misses then overlap. */
static bool count_visits(struct search *search)
{
    size_t count = search->profile->samples.rows;
    AUTO_FREE uint32_t *order = samples_time_order(&search->profile->samples);
    if (!order)
        return false;
    for (size_t place = 0; place < count; place++) {
        node_id leaf = search->loops->tree.leaves[order[place]];
        order[place] = leaf == NO_LEAF ? NO_LEAF : search->branch_of[leaf];
    }
    for (uint32_t place = 0; place < count; place++)
        if (order[place] != NO_LEAF)
            visit(search, order[place], place);
    return true;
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
        const struct branch *branch = &search->branches[id];
        if (may_be_root(search, id) && branch->visits >= LEAST_VISITS) {
            recurring += !only_reads_the_clock(search, id);
            size += size_of(search, id);
            start = MIN(start, branch->first_visit);
            end = MAX(end, branch->last_visit);
        }
    }
    for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling) {
        struct branch *branch = &search->branches[id];
        branch->is_root = recurring >= 2 && may_be_root(search, id) &&
                          size_of(search, id) <= size &&
                          ((branch->first_visit >= start && branch->first_visit <= end) ||
                           (branch->last_visit >= start && branch->last_visit <= end));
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
        search->branches[id].is_root = may_be_root(search, id) && largest < SOLE_CALLEE_SHARE * sum;
}

/* A thread may load for far longer than it then serves, so a small loop counts if it is well
 * sampled. */
static bool is_well_seen(const struct search *search, node_id node, double size)
{
    double share = share_of(size, size_of(search, node));
    return search->profile->has_times &&
           share * (double)search->nodes[node].total.count >= LEAST_SAMPLES_OF_LATE_LOOP &&
           size >= LEAST_SHARE_OF_LATE_LOOP * size_of(search, search->branches[node].top);
}

/* False for a node that lies in a root, or is no branch. Parents must be asked first. */
static bool may_be_loop(struct search *search, node_id node)
{
    if (!is_branch(search, node))
        return false;
    struct branch *branch = &search->branches[node];
    const struct branch *above = &search->branches[search->nodes[node].parent];
    branch->in_root = above->in_root || (above->loop_size > 0 && branch->is_root);
    return search->nodes[node].kind == NODE_FUNCTION && !branch->in_root &&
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
            size += search->branches[id].is_root ? size_of(search, id) : 0;
        if (!(is_large(search, node, size) || is_well_seen(search, node, size)) ||
            size < loop_weight(search->profile, search->nodes[node].self))
            continue;
        search->branches[node].loop_size = size;
        node_id *main_loop = &search->branches[search->branches[node].top].main_loop;
        if (is_large(search, node, size) && size > search->branches[*main_loop].loop_size)
            *main_loop = node;
    }
}

/* The place of the last visit to any of a candidate's roots. */
static uint32_t end_of(const struct search *search, node_id node)
{
    uint32_t end = 0;
    for (node_id id = search->nodes[node].first_child; id; id = search->nodes[id].next_sibling)
        if (search->branches[id].is_root)
            end = MAX(end, search->branches[id].last_visit);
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
            if (search->branches[id].last_visit > end)
                return false;
    return true;
}

/* A lesser loop that ends before the main one is start-up; one that outlasts it may be the server
 * behind a long start-up. */
static bool is_chosen(const struct search *search, node_id node)
{
    double size = search->branches[node].loop_size;
    node_id main_loop = search->branches[search->branches[node].top].main_loop;
    if (end_of(search, node) < end_of(search, main_loop))
        return false;
    /* Beside one large phase, only a loop that the thread ends in is more than a detail. */
    if (!main_loop)
        return ends_thread(search, node);
    return size >= LEAST_SHARE_OF_MAIN_LOOP * search->branches[main_loop].loop_size ||
           (search->branches[node].first_visit > end_of(search, main_loop) &&
            is_well_seen(search, node, size) && ends_thread(search, node));
}

static void choose_loops(struct search *search)
{
    for (node_id node = 1; node < search->count; node++)
        if (search->branches[node].loop_size > 0)
            search->branches[node].is_loop = is_chosen(search, node);
}

static bool add_loop(struct search *search, node_id node)
{
    const struct call_node *nodes = search->nodes;
    struct loop_part rest = {.pump = nodes[node].subject,
                             .thread = nodes[search->branches[node].top].subject,
                             .cost = nodes[node].self};
    for (node_id id = nodes[node].first_child; id; id = nodes[id].next_sibling) {
        struct loop_part root = {rest.pump, rest.thread, id, nodes[id].subject, nodes[id].total};
        if (search->branches[id].is_root && !vector_push(&search->loops->parts, root))
            return false;
        if (!search->branches[id].is_root && !is_branch(search, id))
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
            search->branches[node].loop_size = 0;
        if (search->branches[node].loop_size > 0 && !add_loop(search, node))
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
    struct call_tree_options shape = {.grouping = GROUP_THREAD,
                                      .whole_stacks_only = true,
                                      .keep_leaves = profile->has_times,
                                      .monitor = options->monitor};
    AUTO_FREE thread_id *pooled_in = array_new(profile->threads.count, sizeof *pooled_in);
    if (!pooled_in)
        return fail_memory(err);
    if (!call_tree_init(&loops->tree, profile, &shape, err) ||
        !node_callbacks_lift(&loops->tree, profile, err) ||
        !python_handlers_lift(&loops->tree, profile, pooled_in, err))
        return false;
    SCOPED(search) search = {
        .loops = loops,
        .profile = profile,
        .nodes = loops->tree.nodes.items,
        .count = loops->tree.nodes.count,
        .branches = array_new(loops->tree.nodes.count, sizeof(struct branch)),
        .branch_of = array_new(loops->tree.nodes.count, sizeof(node_id)),
    };
    if (!search.branches || !search.branch_of)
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
