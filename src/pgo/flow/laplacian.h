/*
 * Solves a graph's Laplacian system: the potentials of a network of conductances, given the current
 * that is fed into each node. Nodes are eliminated by the star-mesh transform, those of least
 * degree first. On structured code that takes about linear time, but on a tangle of jumps cubic.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"

struct laplacian_link {
    uint32_t ends[2];
    uint32_t next[2]; /* in the list of each end's links */
    double conductance;
};

struct laplacian_node {
    uint32_t first_link, degree;
    uint32_t first_ray; /* once it is eliminated, it has `degree` of them */
    bool is_eliminated;
    double value; /* the current that is fed in; after solving, the potential */
};

/* Node 0 is the ground, to which every node must be connected. Link 0 is none. */
struct laplacian {
    VECTOR(struct laplacian_node) nodes;
    VECTOR(struct laplacian_link) links;
    struct map link_between;
    VECTOR(uint32_t) order;  /* of elimination */
    VECTOR(uint32_t) rays;   /* the links that each node had when it was eliminated */
    VECTOR(uint32_t) meshes; /* the link that stands in for each pair of those */
    bool is_too_dense;       /* to be solved in a bounded time: the plan was given up */
};

/* False when memory runs out, as below. Finish it either way. */
bool laplacian_init(struct laplacian *system, size_t node_count);
void laplacian_fini(struct laplacian *system);

/* The link between two different nodes, which is added if it is new; 0 when memory runs out. */
uint32_t laplacian_link(struct laplacian *system, uint32_t a, uint32_t b);

/* Ends the adding of links. */
bool laplacian_plan(struct laplacian *system);

/* Each solution starts from this, and then adds to the conductances and the nodes' values. */
void laplacian_clear(struct laplacian *system);
void laplacian_solve(struct laplacian *system);
