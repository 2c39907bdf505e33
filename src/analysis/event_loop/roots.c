/* The second half of finding roots: the threads' loops are merged into one call tree, and only then
 * are trampolines judged and the roots described. */
#include "analysis/event_loop/roots.h"

#include <string.h>

#include "analysis/event_loop/dispatch.h"
#include "analysis/event_loop/loops.h"
#include "profile/pseudo_frames.h"
#include "query/overview.h"
#include "query/standard_library.h"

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
    struct call_tree tree; /* everything, then the pumps, then their roots */
    struct call_view view;
    VECTOR(struct pending) pending; /* by pump */
};

static void finder_fini(struct finder *finder)
{
    call_tree_fini(&finder->tree);
    vector_fini(&finder->pending);
}

static node_id pump_node(struct finder *finder, function_id pump)
{
    return call_tree_child(&finder->tree, 0,
                           &(struct call_node){.kind = NODE_FUNCTION, .subject = pump});
}

/* Gives each part's pump in `pumps`. */
static bool merge_loops(struct finder *finder, const struct loops *loops, node_id *pumps,
                        struct error *err)
{
    struct call_tree *tree = &finder->tree;
    const struct call_node *source = loops->tree.nodes.items;
    AUTO_FREE node_id *copies = array_new(loops->tree.nodes.count, sizeof *copies);
    if (!copies || !call_tree_start(tree, err))
        return fail_memory(err);
    for (size_t i = 0; i < loops->parts.count; i++) {
        const struct loop_part *part = &loops->parts.items[i];
        struct call_node like = source[part->node];
        like.subject = part->root;
        pumps[i] = pump_node(finder, part->pump);
        if (part->node)
            copies[part->node] = call_tree_child(tree, pumps[i], &like);
        else
            call_tree_charge(tree, pumps[i], part->cost);
    }
    for (node_id id = 1; id < loops->tree.nodes.count; id++) {
        if (copies[source[id].parent])
            copies[id] = call_tree_child(tree, copies[source[id].parent], &source[id]);
        if (copies[id])
            call_tree_charge(tree, copies[id], source[id].self);
    }
    return call_tree_finish(tree, err);
}

static void add_to_function(struct tally *tally, function_id function, uint8_t kind,
                            struct cost cost)
{
    tally_add(tally,
              (struct tally_row){{.low = function}, function, kind, .self = cost, .total = cost});
}

/* What a wait is in: the outermost of the calls into the standard library that it ends in, or else
 * the function that entered the kernel. */
static function_id waited_in(const struct finder *finder, node_id id, node_id top)
{
    const struct call_node *nodes = finder->tree.nodes.items;
    function_id call = 0;
    while (id != top && nodes[id = nodes[id].parent].code == CODE_KERNEL)
        continue;
    for (; id != top && function_has_trait(finder->profile, nodes[id].subject, LIBRARY_STANDARD);
         id = nodes[id].parent)
        call = nodes[id].subject;
    return call ? call : nodes[id].subject;
}

static bool is_wait(const struct profile *profile, const struct call_node *node)
{
    const char *name = profile_function_name(profile, node->subject);
    return node->code == CODE_MARKER && marker_from_name(name, strlen(name)) == MARKER_BLOCKED;
}

static bool find_hottest(const struct finder *finder, node_id top, struct root *root)
{
    SCOPED(tally) tally = {0};
    for (node_id id = top; id; id = call_tree_next(&finder->tree, id, top)) {
        const struct call_node *node = &finder->tree.nodes.items[id];
        function_id call = is_wait(finder->profile, node) ? waited_in(finder, id, top) : 0;
        if (call)
            tally_add(&tally, (struct tally_row){{HOT_WAIT, call}, call, .self = node->self});
        else if (cost_is_some(node->self))
            add_to_function(&tally, node->subject, node->code, node->self);
    }
    tally_sort(&tally, TALLY_BY_SELF);
    root->hot_count = MIN(tally.rows.count, MOST_HOT_FUNCTIONS);
    for (size_t i = 0; i < root->hot_count; i++)
        root->hot[i] = tally.rows.items[i];
    return !tally.failed;
}

static bool add_pump(struct finder *finder, struct pending pending)
{
    const struct call_node *node = &finder->tree.nodes.items[pending.at.node];
    return vector_push(&finder->pending, pending) &&
           vector_push(&finder->roots->pumps, (struct pump){node->subject, node->total});
}

static bool add_root(struct finder *finder, size_t pump, node_id called, node_id reached)
{
    const struct call_node *nodes = finder->tree.nodes.items;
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
    const struct call_node *nodes = finder->tree.nodes.items;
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
    return a->cost.weight != b->cost.weight ? COMPARE(b->cost.weight, a->cost.weight)
                                            : COMPARE(a->function, b->function);
}

static bool describe_pump(struct finder *finder, size_t index)
{
    const struct call_node *nodes = finder->tree.nodes.items;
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
    const struct call_node *nodes = finder->tree.nodes.items;
    struct roots *roots = finder->roots;
    AUTO_FREE size_t *number_of = array_new(finder->tree.nodes.count, sizeof *number_of);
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

static bool merge_roots(struct roots *roots, const struct profile *profile)
{
    for (size_t i = 0; i < roots->loop_count; i++) {
        const struct pump *pump = &roots->pumps.items[i];
        for (size_t j = 0; j < pump->roots.count; j++) {
            const struct root *root = &pump->roots.items[j];
            module_id module = profile->functions.items[root->function].module;
            add_to_function(&roots->merged, root->function, profile->modules.items[module].kind,
                            root->cost);
        }
    }
    tally_sort(&roots->merged, TALLY_BY_SELF);
    return !roots->merged.failed;
}

bool roots_init(struct roots *roots, const struct profile *profile,
                const struct roots_options *options, struct error *err)
{
    SCOPED(finder) finder = {.roots = roots, .profile = profile, .options = *options};
    finder.options.levels = options->exact ? 1 : MIN(options->levels, MOST_ROOT_LEVELS);
    finder.options.min_share = options->min_share > 0 ? options->min_share : DEFAULT_MIN_SHARE;
    finder.view = (struct call_view){profile, &finder.tree, &finder.options};
    roots->method = options->exact       ? ROOTS_EXACT
                    : profile->has_times ? ROOTS_BY_TIMES
                                         : ROOTS_BY_SHARES;
    SCOPED(overview) overview = {0};
    if (!overview_init(&overview, profile, err))
        return false;
    roots->whole = overview.whole;
    roots->left_out = options->exact ? (struct cost){0} : overview.cut;

    SCOPED(loops) loops = {0};
    if (!(options->exact ? loops_find_exactly : loops_find)(&loops, profile, &finder.options, err))
        return false;
    AUTO_FREE node_id *pumps = array_new(loops.parts.count, sizeof *pumps);
    if (!pumps || !merge_loops(&finder, &loops, pumps, err) || !add_loops(&finder, &loops, pumps))
        return fail_memory(err);
    for (size_t i = 0; i < roots->pumps.count; i++)
        if (!describe_pump(&finder, i))
            return fail_memory(err);
    return merge_roots(roots, profile) || fail_memory(err);
}

void roots_fini(struct roots *roots)
{
    for (size_t i = 0; i < roots->pumps.count; i++) {
        vector_fini(&roots->pumps.items[i].threads);
        vector_fini(&roots->pumps.items[i].roots);
    }
    vector_fini(&roots->pumps);
    tally_fini(&roots->merged);
}

bool roots_tally(struct tally *tally, const struct roots *roots, struct error *err)
{
    struct cost rest = tally->whole = roots->whole;
    for (size_t i = 0; i < roots->merged.rows.count; i++) {
        tally_add(tally, roots->merged.rows.items[i]);
        rest = cost_less(rest, roots->merged.rows.items[i].total);
    }
    if (cost_is_some(rest))
        add_to_function(tally, 0, CODE_MARKER, rest);
    return !tally->failed || fail_memory(err);
}

static bool has_call_stacks(const struct profile *profile)
{
    const struct samples *samples = &profile->samples;
    for (size_t row = 0; row < samples->rows; row++)
        if (profile_shows_sample(profile, row) &&
            (samples->status[row].end != WALK_UNKNOWN ||
             profile->stacks.items[samples->stack[row]].caller))
            return true;
    return false;
}

const char *roots_why_none(const struct profile *profile, const struct roots *roots)
{
    if (!roots->whole.count)
        return "there are no samples";
    if (!has_call_stacks(profile))
        return "the samples have no call stacks; take them with `cairn record`, or with "
               "`perf record --call-graph dwarf`";
    if (roots->method == ROOTS_EXACT)
        return "no thread's stacks have two functions at one depth";
    if (2 * roots->left_out.count > roots->whole.count)
        return "most stacks are cut short (see `cairn info`)";
    return roots->method == ROOTS_BY_TIMES ? "no function's callees take turns"
                                           : "no function's cost is split among its callees";
}
