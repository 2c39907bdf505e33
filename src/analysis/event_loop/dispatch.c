#include "analysis/event_loop/dispatch.h"

#include "analysis/event_loop/loops.h"
#include "analysis/event_loop/node_callbacks.h"
#include "analysis/event_loop/python_handlers.h"
#include "query/standard_library.h"

#define TRAMPOLINE_SELF_SHARE 0.05
#define TRAMPOLINE_OTHER_SHARE 0.01
#define TRAMPOLINE_SIDE_CALL_SHARE 0.05
#define LAYER_SHARE 0.9
#define LEAST_DISPATCH_SHARE 0.03
#define OWN_DISPATCH_SHARE 0.8
enum { LEAST_HANDLER_SAMPLES = 3, MOST_SIDE_CALLS = 2 };

static double size_of(const struct call_view *view, node_id node)
{
    return loop_weight(view->profile, view->tree->nodes.items[node].total);
}

static bool is_branch(const struct call_view *view, node_id node)
{
    return loops_is_branch(view->profile, view->tree, node, view->options->min_share);
}

static module_id module_of(const struct call_view *view, node_id node)
{
    return view->profile->functions.items[view->tree->nodes.items[node].subject].module;
}

/* A function's largest real call, and what the function spends beside it. */
struct main_call {
    node_id callee;       /* 0 if it is tiny, or goes to a library: that is the function's work */
    double self;          /* with its interrupts */
    double other_callees; /* their cost */
    unsigned side_calls;  /* how many of those are real calls */
};

static struct main_call main_call_of(const struct call_view *view, node_id function)
{
    const struct call_node *nodes = view->tree->nodes.items;
    struct main_call call = {0};
    node_id id = function;
    do {
        call.self += loop_weight(view->profile, nodes[id].self);
        id = nodes[id].first_child;
        for (node_id other = nodes[id].next_sibling; other; other = nodes[other].next_sibling) {
            bool is_interrupt = call_tree_enters_kernel(view->tree, other);
            *(is_interrupt ? &call.self : &call.other_callees) += size_of(view, other);
            call.side_calls += !is_interrupt && !nodes[other].inlined;
        }
    } while (nodes[id].inlined);
    if (id && is_branch(view, id) && module_of(view, id) == module_of(view, function) &&
        !node_call_is_work(view->profile, &nodes[function], &nodes[id]) &&
        !python_call_is_work(view->profile, &nodes[function], &nodes[id]))
        call.callee = id;
    return call;
}

/* The callee of a function that only forwards, or 0. The one that the loop itself calls may also
 * make a side call or two, such as to close a connection. */
static node_id forwards_to(const struct call_view *view, node_id id, bool is_root)
{
    struct main_call call = main_call_of(view, id);
    if (!call.callee ||
        function_has_trait(view->profile, view->tree->nodes.items[id].subject, LIBRARY_RUNTIME))
        return 0;
    double size = size_of(view, id);
    double allowed = is_root && call.side_calls <= MOST_SIDE_CALLS ? TRAMPOLINE_SIDE_CALL_SHARE
                                                                   : TRAMPOLINE_OTHER_SHARE;
    bool is_thin = call.self <= TRAMPOLINE_SELF_SHARE * size && call.other_callees < allowed * size;
    return is_thin ? call.callee : 0;
}

bool dispatch_claim(const struct call_view *view, node_id root, struct map *claims)
{
    const struct call_node *nodes = view->tree->nodes.items;
    for (node_id id = root; id && 2 * size_of(view, id) > size_of(view, root);
         id = nodes[id].first_child) {
        bool is_new = !map_find(claims, nodes[id].subject);
        struct map_entry *claim = map_put(claims, nodes[id].subject);
        if (!claim)
            return false;
        claim->number = is_new || claim->number == root ? root : 0;
    }
    return true;
}

static bool is_claimed_by(const struct call_view *view, node_id node, node_id root,
                          const struct map *claims)
{
    const struct map_entry *claim = map_find(claims, view->tree->nodes.items[node].subject);
    return node && claim && claim->number == root;
}

/* Thin layers over a library or a system call are one handler's way of reading or writing, and the
 * outermost has the telling name. */
static bool only_wraps_a_library(const struct call_view *view, node_id root,
                                 const struct map *claims)
{
    node_id first = main_call_of(view, root).callee;
    node_id second = first ? main_call_of(view, first).callee : 0;
    if (!is_claimed_by(view, second, root, claims) ||
        size_of(view, second) < LAYER_SHARE * size_of(view, first))
        return false;
    double own = 0;
    for (node_id id = root; id; id = call_tree_next(view->tree, id, root))
        if (module_of(view, id) == module_of(view, root))
            own += loop_weight(view->profile, view->tree->nodes.items[id].self);
    return 2 * own < size_of(view, root);
}

node_id dispatch_look_through(const struct call_view *view, node_id root, const struct map *claims)
{
    if (only_wraps_a_library(view, root, claims))
        return root;
    for (node_id reached = root, next;; reached = next) {
        next = forwards_to(view, reached, reached == root);
        if (!is_claimed_by(view, next, root, claims))
            return reached;
    }
}

/* The cost that goes through the function's busiest call site with more than one callee. */
static double busiest_indirect_call(const struct call_view *view, node_id node, location_id *site)
{
    const struct call_node *nodes = view->tree->nodes.items;
    double busiest = 0;
    for (node_id a = nodes[node].first_child; a && is_branch(view, a); a = nodes[a].next_sibling) {
        if (!(view->profile->locations.items[nodes[a].site].flags & LOCATION_HAS_ADDRESS))
            continue;
        double others = 0;
        for (node_id b = nodes[a].next_sibling; b && is_branch(view, b); b = nodes[b].next_sibling)
            if (nodes[b].site == nodes[a].site && nodes[b].total.count >= LEAST_HANDLER_SAMPLES)
                others += size_of(view, b);
        if (others > 0 && others + size_of(view, a) > busiest) {
            busiest = others + size_of(view, a);
            *site = nodes[a].site;
        }
    }
    return busiest;
}

static bool forks(const struct call_view *view, node_id node)
{
    const struct call_node *nodes = view->tree->nodes.items;
    unsigned branches = 0;
    for (node_id id = nodes[node].first_child; id; id = nodes[id].next_sibling)
        branches += is_branch(view, id);
    return branches >= 2;
}

struct dispatch dispatch_find(const struct call_view *view, node_id top)
{
    const struct call_node *nodes = view->tree->nodes.items;
    struct dispatch found = {0};
    double busiest = LEAST_DISPATCH_SHARE * size_of(view, top);
    for (node_id id = top; id; id = call_tree_next(view->tree, id, top)) {
        location_id site = 0;
        if (size_of(view, id) <= busiest || nodes[id].code != nodes[top].code)
            continue;
        double size = busiest_indirect_call(view, id, &site);
        if (size > busiest) {
            busiest = size;
            found = (struct dispatch){.node = id, .site = site};
        }
    }
    for (node_id id = top; !found.node && id && is_branch(view, id); id = nodes[id].first_child)
        found.node = forks(view, id) ? id : 0;
    return found;
}

struct dispatch dispatch_inlined(const struct call_view *view, node_id root,
                                 const struct map *claims)
{
    const struct call_node *nodes = view->tree->nodes.items;
    struct dispatch found = {.node = root};
    if (!nodes[root].inlined ||
        busiest_indirect_call(view, root, &found.site) < OWN_DISPATCH_SHARE * size_of(view, root))
        return (struct dispatch){0};
    for (node_id id = nodes[root].first_child; id; id = nodes[id].next_sibling) {
        const struct map_entry *claim = map_find(claims, nodes[id].subject);
        if (dispatch_reaches(view, found, id) && claim && claim->number != root)
            return (struct dispatch){0};
    }
    return found;
}

static bool is_called_through_pointer(const struct call_view *view, node_id node)
{
    const struct roots_options *options = view->options;
    return options->is_pointer_call &&
           options->is_pointer_call(view->profile, view->tree->nodes.items[node].site,
                                    options->context, options->monitor);
}

struct dispatch dispatch_of_callback(const struct call_view *view, node_id root,
                                     const struct map *claims)
{
    const struct call_node *nodes = view->tree->nodes.items;
    node_id callee = main_call_of(view, root).callee;
    const struct map_entry *claim = map_find(claims, nodes[callee].subject);
    if (!callee || (claim && claim->number != root))
        return (struct dispatch){0};
    struct dispatch found = {nodes[callee].parent, nodes[callee].site};
    double size = 0;
    for (node_id id = callee; id; id = nodes[id].next_sibling)
        size += nodes[id].site == found.site ? size_of(view, id) : 0;
    bool passes_on = size >= OWN_DISPATCH_SHARE * size_of(view, root) &&
                     is_called_through_pointer(view, root) &&
                     is_called_through_pointer(view, callee);
    return passes_on ? found : (struct dispatch){0};
}

bool dispatch_reaches(const struct call_view *view, struct dispatch dispatch, node_id callee)
{
    return is_branch(view, callee) &&
           (!dispatch.site || view->tree->nodes.items[callee].site == dispatch.site);
}
