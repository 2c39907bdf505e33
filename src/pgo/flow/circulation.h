/*
 * The most likely flow through a network, given noisy observations of its arcs.
 *
 * An arc's samples are taken to be Poisson-distributed about its cost times its flow. The fit
 * minimises the sum of `cost * flow - samples * log(flow)` over flows that are conserved at every
 * node. That is a point on the weighted central path of a minimum-cost flow problem, and the
 * primal-dual Newton method finds it with one Laplacian system a step.
 */
#pragma once

#include "pgo/flow/laplacian.h"

struct arc {
    uint32_t from, to; /* different nodes */
    double samples;    /* above 0 */
    double cost;       /* every cycle must have some */
    double flow;
    double reduced_cost; /* the cost, with the difference of its ends' potentials */
    uint32_t link;
};

/* Start with zeros, and add the arcs. They must form a strongly connected graph. */
struct circulation {
    VECTOR(struct arc) arcs;
    struct laplacian system;
};

void circulation_fini(struct circulation *network);

/* Ends the adding of arcs, and gives each this flow. False when memory runs out. */
bool circulation_start(struct circulation *network, size_t node_count, double flow);

/* Not if the system is too dense. Goes on from the last fit, so it is quick after small changes to
 * samples and costs. */
void circulation_fit(struct circulation *network);
