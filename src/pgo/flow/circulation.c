#include "pgo/flow/circulation.h"

#include <math.h>

#include "base/numbers.h"

enum { MOST_STEPS = 100 };

/* A step aims no lower than this share of an arc's present product of flow and reduced cost, and
 * goes no further than this share of the way to a flow or a reduced cost of 0. */
#define CENTERING 0.1
#define STEP_BACK 0.95
#define TOLERANCE 0.02

void circulation_fini(struct circulation *network)
{
    vector_fini(&network->arcs);
    laplacian_fini(&network->system);
}

bool circulation_start(struct circulation *network, size_t node_count, double flow)
{
    if (!laplacian_init(&network->system, node_count))
        return false;
    for (size_t i = 0; i < network->arcs.count; i++) {
        struct arc *arc = &network->arcs.items[i];
        arc->flow = flow;
        arc->reduced_cost = arc->cost + 1;
        if (!(arc->link = laplacian_link(&network->system, arc->from, arc->to)))
            return false;
    }
    return laplacian_plan(&network->system);
}

/* At the optimum, flow * reduced_cost = samples. This is that equation, linearised. */
static double flow_at(const struct arc *arc, double reduced_cost)
{
    double aim = MAX(arc->samples, CENTERING * arc->flow * arc->reduced_cost);
    return arc->flow + (aim - arc->flow * reduced_cost) / arc->reduced_cost;
}

/* Finds those at which the linearised flows are conserved. */
static void find_potentials(struct circulation *network)
{
    struct laplacian *system = &network->system;
    laplacian_clear(system);
    for (size_t i = 0; i < network->arcs.count; i++) {
        const struct arc *arc = &network->arcs.items[i];
        double flow = flow_at(arc, arc->cost);
        system->links.items[arc->link].conductance += arc->flow / arc->reduced_cost;
        system->nodes.items[arc->from].value += flow;
        system->nodes.items[arc->to].value -= flow;
    }
    laplacian_solve(system);
}

static double next_reduced_cost(const struct circulation *network, const struct arc *arc)
{
    const struct laplacian_node *nodes = network->system.nodes.items;
    return arc->cost + nodes[arc->from].value - nodes[arc->to].value;
}

static double shorten(double length, double from, double to)
{
    return length * (from - to) > STEP_BACK * from ? STEP_BACK * from / (from - to) : length;
}

/* True once the fit is found. */
static bool take_step(struct circulation *network)
{
    struct arc *first = network->arcs.items, *end = first + network->arcs.count;
    double primal = 1, dual = 1, error = 0;
    find_potentials(network);
    for (const struct arc *arc = first; arc < end; arc++) {
        double reduced_cost = next_reduced_cost(network, arc);
        primal = shorten(primal, arc->flow, flow_at(arc, reduced_cost));
        dual = shorten(dual, arc->reduced_cost, reduced_cost);
    }
    for (struct arc *arc = first; arc < end; arc++) {
        double reduced_cost = next_reduced_cost(network, arc);
        arc->flow += primal * (flow_at(arc, reduced_cost) - arc->flow);
        arc->reduced_cost += dual * (reduced_cost - arc->reduced_cost);
        error = MAX(error, fabs(arc->flow * arc->reduced_cost / arc->samples - 1));
    }
    return primal == 1 && dual == 1 && error < TOLERANCE;
}

void circulation_fit(struct circulation *network)
{
    for (unsigned step = 0; step < MOST_STEPS && !take_step(network); step++)
        continue;
}
