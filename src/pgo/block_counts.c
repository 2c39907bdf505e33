#include "pgo/block_counts.h"

#include "base/numbers.h"
#include "pgo/flow/circulation.h"

/* Of entering or leaving where the code does not, as longjmp() and exceptions do. */
#define LEAK_COST 1e4
#define LEAST_COST 1e-6

/* Each arc is given a fraction of a sample, so that flow spreads over paths that look alike. In a
 * function with few samples, those of a block are kept to a share of the real ones. */
#define PRIOR_SAMPLES 0.005
#define PRIOR_SHARE 0.05

/* An observation's weight is halved at this many times its expected samples, and this many more. */
#define OUTLIER_FACTOR 4
#define OUTLIER_SAMPLES 50

#define INSTRUCTION_TRUST 4
enum { REWEIGHTINGS = 4 };

/* In average instructions. Fitted to exact counts of interpreters and a parser on x86-64. */
static const double COSTS[] = {
    [WORK_SIMPLE] = 0.6, [WORK_LOAD] = 2.5, [WORK_FLOAT] = 4, [WORK_DIVIDE] = 20};
#define UNTAKEN_BRANCH_COST 0.15
#define CALL_COST 1.0

static double cost_before(const struct code_instruction *all, uint32_t i,
                          const struct basic_block *block)
{
    bool follows =
        i > block->first || (i && block->predecessors == 1 && instruction_goes_on(&all[i - 1]));
    if (!follows)
        return COSTS[WORK_SIMPLE]; /* some jump */
    if (all[i - 1].control == CONTROL_BRANCHES)
        return UNTAKEN_BRANCH_COST;
    return all[i - 1].control == CONTROL_CALLS ? CALL_COST : COSTS[all[i - 1].work];
}

bool observe_instructions(struct observations *seen, const struct function_code *code,
                          const struct control_flow *graph, const double *samples)
{
    const struct code_instruction *all = code->instructions.items;
    for (uint32_t i = 0; i < code->instructions.count; i++) {
        double cost = cost_before(all, i, &graph->blocks.items[all[i].block]);
        if (!vector_push(&seen->rows,
                         (struct observation){all[i].block, samples[i], cost, INSTRUCTION_TRUST}))
            return false;
    }
    return true;
}

/* Node 0 is the world outside. Each block has two nodes and these arcs; the edges' arcs follow. */
enum { ARC_ENTER, ARC_BLOCK, ARC_LEAVE, ARCS_OF_BLOCK };

static uint32_t top_of(uint32_t block)
{
    return 2 * block + 1;
}

static uint32_t bottom_of(uint32_t block)
{
    return 2 * block + 2;
}

static struct arc *arc_of(const struct circulation *network, size_t block, unsigned which)
{
    return &network->arcs.items[ARCS_OF_BLOCK * block + which];
}

static bool add_arcs(struct circulation *network, const struct control_flow *graph, double prior)
{
    if (!vector_resize(&network->arcs, ARCS_OF_BLOCK * graph->blocks.count + graph->edges.count))
        return false;
    struct arc *arc = network->arcs.items;
    for (uint32_t id = 0; id < graph->blocks.count; id++) {
        const struct basic_block *block = &graph->blocks.items[id];
        *arc++ = (struct arc){0, top_of(id), prior, block->is_entry ? 0 : LEAK_COST};
        *arc++ = (struct arc){top_of(id), bottom_of(id)};
        *arc++ = (struct arc){bottom_of(id), 0, prior, block->is_exit ? 0 : LEAK_COST};
    }
    for (size_t i = 0; i < graph->edges.count; i++) {
        struct flow_edge edge = graph->edges.items[i];
        *arc++ = (struct arc){bottom_of(edge.from), top_of(edge.to), prior};
    }
    return true;
}

/* As if its samples were negative-binomial about what the count predicts, with a heavier tail. */
static double weight_of(const struct observation *row, double count)
{
    double expected = row->cost * count;
    double excess = row->samples / (OUTLIER_FACTOR * expected + OUTLIER_SAMPLES);
    return 1 / (1 + expected / row->trust) / (1 + excess);
}

/* Iteratively reweighted: `counts` are those of the last fit. */
static void weigh(struct circulation *network, const struct block_counts *counts,
                  const struct observations *seen, double prior)
{
    for (size_t id = 0; id < counts->blocks.count; id++) {
        arc_of(network, id, ARC_BLOCK)->samples = prior;
        arc_of(network, id, ARC_BLOCK)->cost = LEAST_COST;
    }
    for (size_t i = 0; i < seen->rows.count; i++) {
        const struct observation *row = &seen->rows.items[i];
        struct arc *arc = arc_of(network, row->block, ARC_BLOCK);
        double weight = weight_of(row, counts->blocks.items[row->block]);
        arc->samples += weight * row->samples;
        arc->cost += weight * row->cost;
    }
}

static void read_counts(struct block_counts *counts, const struct circulation *network)
{
    counts->entries = arc_of(network, 0, ARC_ENTER)->flow;
    for (size_t id = 0; id < counts->blocks.count; id++) {
        counts->blocks.items[id] = arc_of(network, id, ARC_BLOCK)->flow;
        counts->exits.items[id] = arc_of(network, id, ARC_LEAVE)->flow;
    }
    for (size_t i = 0; i < counts->edges.count; i++)
        counts->edges.items[i] = network->arcs.items[ARCS_OF_BLOCK * counts->blocks.count + i].flow;
}

/* For a graph that is too dense to fit. Each block is counted by its own observations, and a table
 * by its cases. Then each shares its count among its successors, in proportion to theirs. */
static void count_blocks_apart(struct block_counts *counts, const struct control_flow *graph,
                               const struct circulation *network)
{
    double *blocks = counts->blocks.items, *successors = counts->exits.items;
    const struct flow_edge *edges = graph->edges.items;
    for (size_t id = 0; id < counts->blocks.count; id++) {
        const struct arc *arc = arc_of(network, id, ARC_BLOCK);
        blocks[id] = block_is_table(&graph->blocks.items[id]) ? 0 : arc->samples / arc->cost;
    }
    for (size_t i = 0; i < graph->edges.count; i++)
        if (block_is_table(&graph->blocks.items[edges[i].from]))
            blocks[edges[i].from] += blocks[edges[i].to];
    for (size_t i = 0; i < graph->edges.count; i++)
        successors[edges[i].from] += blocks[edges[i].to];
    for (size_t i = 0; i < graph->edges.count; i++)
        counts->edges.items[i] =
            blocks[edges[i].from] * share_of(blocks[edges[i].to], successors[edges[i].from]);
    for (size_t id = 0; id < counts->blocks.count; id++)
        counts->exits.items[id] = successors[id] > 0 ? 0 : blocks[id];
    counts->entries = blocks[0];
}

/* A first guess, block by block. Gives the sum of the samples. */
static double guess_counts(struct block_counts *counts, const struct control_flow *graph,
                           const struct observations *seen)
{
    double samples = 0;
    for (size_t i = 0; i < seen->rows.count; i++) {
        const struct observation *row = &seen->rows.items[i];
        const struct basic_block *block = &graph->blocks.items[row->block];
        counts->blocks.items[row->block] += row->samples / (block->end - block->first);
        samples += row->samples;
    }
    return samples;
}

bool block_counts_fit(struct block_counts *counts, const struct control_flow *graph,
                      const struct observations *seen)
{
    size_t block_count = graph->blocks.count;
    counts->entries = 0;
    counts->blocks.count = counts->edges.count = counts->exits.count = 0;
    if (!vector_resize(&counts->blocks, block_count) ||
        !vector_resize(&counts->exits, block_count) ||
        !vector_resize(&counts->edges, graph->edges.count))
        return false;
    double samples = guess_counts(counts, graph, seen);
    if (samples <= 0)
        return true;
    double prior = MIN(PRIOR_SAMPLES, PRIOR_SHARE * samples / (double)block_count);
    SCOPED(circulation) network = {0};
    if (!add_arcs(&network, graph, prior))
        return false;
    weigh(&network, counts, seen, prior);
    if (!circulation_start(&network, 2 * block_count + 1, samples))
        return false;
    if (network.system.is_too_dense) {
        count_blocks_apart(counts, graph, &network);
        return true;
    }
    for (unsigned round = 0; round < REWEIGHTINGS; round++) {
        circulation_fit(&network);
        read_counts(counts, &network);
        weigh(&network, counts, seen, prior);
    }
    return true;
}

void block_counts_fini(struct block_counts *counts)
{
    vector_fini(&counts->blocks);
    vector_fini(&counts->edges);
    vector_fini(&counts->exits);
}
