#include "analysis/dispatch.h"

#include "analysis/loops.h"

#define TRAMPOLINE_SELF_SHARE 0.05
#define TRAMPOLINE_STRAY_SHARE 0.01
#define TRAMPOLINE_CHORE_SHARE 0.05
#define LEAST_DISPATCH_SHARE 0.03
#define INLINED_DISPATCH_SHARE 0.8
enum { LEAST_HANDLER_SAMPLES = 3, MOST_CHORES = 2 };

static double size_of(const struct call_view *view, node_id node)
{
    return evidence_in(view->profile, view->graph->nodes.items[node].total);
}

static bool is_branch(const struct call_view *view, node_id node)
{
    return loops_is_branch(view->profile, view->graph, node, view->min_share);
}

/*
 * The callee of a function that only forwards, or 0. A call into a library is its work. The one
 * that the loop itself calls may also have a chore or two, such as closing a connection.
 */
static node_id forwards_to(const struct call_view *view, node_id id, bool may_have_chores)
{
    const struct call_node *nodes = view->graph->nodes.items;
    const struct function *functions = view->profile->functions.items;
    node_id callee = nodes[id].first_child;
    if (!callee || !is_branch(view, callee) ||
        functions[nodes[callee].subject].module != functions[nodes[id].subject].module)
        return 0;
    double self = evidence_in(view->profile, nodes[id].self);
    double strays = 0;
    unsigned chores = 0;
    for (node_id other = nodes[callee].next_sibling; other; other = nodes[other].next_sibling) {
        bool is_interrupt = call_graph_enters_kernel(view->graph, other);
        *(is_interrupt ? &self : &strays) += size_of(view, other);
        chores += !is_interrupt && !nodes[other].inlined;
    }
    double allowed =
        may_have_chores && chores <= MOST_CHORES ? TRAMPOLINE_CHORE_SHARE : TRAMPOLINE_STRAY_SHARE;
    double size = size_of(view, id);
    return self <= TRAMPOLINE_SELF_SHARE * size && strays < allowed * size ? callee : 0;
}

bool dispatch_claim(const struct call_view *view, node_id root, struct map *claims)
{
    const struct call_node *nodes = view->graph->nodes.items;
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

node_id dispatch_look_through(const struct call_view *view, node_id root, const struct map *claims)
{
    const struct call_node *nodes = view->graph->nodes.items;
    node_id reached = root;
    for (node_id id = root; (id = forwards_to(view, id, reached == root));) {
        const struct map_entry *claim = map_find(claims, nodes[id].subject);
        if (nodes[id].inlined)
            continue; /* still the forwarder's own code */
        if (!claim || claim->number != root)
            break;
        reached = id;
    }
    return reached;
}

/* The cost that goes through the function's busiest call site with more than one callee. */
static double busiest_indirect_call(const struct call_view *view, node_id node, location_id *site)
{
    const struct call_node *nodes = view->graph->nodes.items;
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
    const struct call_node *nodes = view->graph->nodes.items;
    unsigned branches = 0;
    for (node_id id = nodes[node].first_child; id; id = nodes[id].next_sibling)
        branches += is_branch(view, id);
    return branches >= 2;
}

struct dispatch dispatch_find(const struct call_view *view, node_id top)
{
    const struct call_node *nodes = view->graph->nodes.items;
    struct dispatch found = {0};
    double busiest = LEAST_DISPATCH_SHARE * size_of(view, top);
    for (node_id id = top; id; id = call_graph_next(view->graph, id, top)) {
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
    const struct call_node *nodes = view->graph->nodes.items;
    struct dispatch found = {.node = root};
    if (!nodes[root].inlined || busiest_indirect_call(view, root, &found.site) <
                                    INLINED_DISPATCH_SHARE * size_of(view, root))
        return (struct dispatch){0};
    for (node_id id = nodes[root].first_child; id; id = nodes[id].next_sibling) {
        const struct map_entry *claim = map_find(claims, nodes[id].subject);
        if (dispatch_reaches(view, found, id) && claim && claim->number != root)
            return (struct dispatch){0};
    }
    return found;
}

bool dispatch_reaches(const struct call_view *view, struct dispatch dispatch, node_id callee)
{
    return is_branch(view, callee) &&
           (!dispatch.site || view->graph->nodes.items[callee].site == dispatch.site);
}
