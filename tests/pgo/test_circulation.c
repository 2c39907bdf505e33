#include <math.h>

#include "base/numbers.h"
#include "pgo/flow/circulation.h"
#include "support/c/unit.h"

enum { MOST_NODES = 60 };

static void add_arc(struct circulation *network, uint32_t from, uint32_t to, double samples,
                    double cost)
{
    require(vector_push(&network->arcs, (struct arc){from, to, samples, cost}));
}

TEST(arcs_in_a_row_pool_their_samples)
{
    SCOPED(circulation) network = {0};
    add_arc(&network, 0, 1, 90, 1);
    add_arc(&network, 1, 2, 0.001, 2);
    add_arc(&network, 2, 0, 10, 7);
    require(circulation_start(&network, 3, 1));
    circulation_fit(&network);
    for (size_t i = 0; i < 3; i++)
        assert_true(fabs(network.arcs.items[i].flow - 10) < 0.2);
}

/* A sum of random cycles through node 0, the first of which passes every node. */
static void add_cycles(struct circulation *network, uint32_t node_count, uint64_t *seed)
{
    for (unsigned cycle = 0; cycle < 12; cycle++) {
        double flow = (double)(UINT64_C(1) << random_below(seed, 20));
        for (uint32_t from = 0, to = 1; to; from = to) {
            uint32_t stride = cycle && from ? 1 + (uint32_t)random_below(seed, 9) : 1;
            double cost = 1 + (double)random_below(seed, 30);
            to = from + stride < node_count ? from + stride : 0;
            add_arc(network, from, to, flow * cost, cost);
        }
    }
}

TEST(exact_samples_give_the_flow_back_and_noisy_ones_a_conserved_one)
{
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        SCOPED(circulation) network = {0};
        uint32_t node_count = 2 + (uint32_t)random_below(&seed, MOST_NODES - 2);
        add_cycles(&network, node_count, &seed);
        struct arc *first = network.arcs.items, *end = first + network.arcs.count;
        require(circulation_start(&network, node_count, 1000));
        circulation_fit(&network);
        for (struct arc *arc = first; arc < end; arc++) {
            assert_true(fabs(arc->flow * arc->cost / arc->samples - 1) < 0.05);
            arc->samples *= (double)(1 + random_below(&seed, 100)) / 10;
        }
        circulation_fit(&network);
        double in[MOST_NODES] = {0}, out[MOST_NODES] = {0};
        for (const struct arc *arc = first; arc < end; arc++) {
            assert_true(arc->flow > 0);
            out[arc->from] += arc->flow;
            in[arc->to] += arc->flow;
        }
        for (uint32_t node = 0; node < node_count; node++)
            assert_true(fabs(in[node] / out[node] - 1) < 1e-6);
    }
}

RUN_TESTS(cmocka_unit_test(arcs_in_a_row_pool_their_samples),
          cmocka_unit_test(exact_samples_give_the_flow_back_and_noisy_ones_a_conserved_one));
