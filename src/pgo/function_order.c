#include "pgo/function_order.h"

/* A larger cluster would gain little, and one is not joined to a caller's that dilutes it more. */
#define LARGEST_CLUSTER MIB
#define MOST_DILUTION 8

struct member {
    uint32_t caller; /* the main one, or NO_FUNCTION */
    double under_caller;
    uint32_t leader; /* leads, in some steps, to the first of its cluster */
    uint32_t next;   /* in its cluster, or NO_FUNCTION */
    /* Of the cluster that it is the first of: */
    uint32_t last;
    double samples, bytes;
};

struct ranked {
    double density;
    uint32_t function;
};

/* An arc weighs the callee's own samples, which follow its calls better than its total does. */
static bool find_main_callers(const struct sampled_module *module, struct member *members)
{
    SCOPED(numbering) arcs = {0};
    AUTO_FREE double *weights = array_new(module->profile->stacks.count, sizeof *weights);
    for (stack_id id = 1; weights && id < module->profile->stacks.count; id++) {
        const struct sampled_stack *stack = &module->stacks[id];
        uint32_t caller = sampled_caller(module, id)->function;
        if (stack->function == NO_FUNCTION)
            continue;
        struct member *callee = &members[stack->function];
        callee->samples += stack->self;
        if (caller == NO_FUNCTION || caller == stack->function)
            continue;
        double weight = weights[numbering_of(&arcs, id_pair(caller, stack->function))] +=
            stack->self;
        if (weight >= callee->under_caller) {
            callee->caller = caller;
            callee->under_caller = weight;
        }
    }
    return weights && !arcs.failed;
}

static uint32_t first_of_cluster(struct member *members, uint32_t id)
{
    while (members[id].leader != id)
        id = members[id].leader = members[members[id].leader].leader;
    return id;
}

static double density(const struct member *cluster)
{
    return share_of(cluster->samples, cluster->bytes);
}

static void join_caller(struct member *members, uint32_t id)
{
    struct member *own = &members[id];
    uint32_t first = own->caller == NO_FUNCTION ? id : first_of_cluster(members, own->caller);
    struct member *cluster = &members[first];
    double samples = cluster->samples + own->samples, bytes = cluster->bytes + own->bytes;
    if (first == id || bytes > LARGEST_CLUSTER ||
        share_of(samples, bytes) * MOST_DILUTION < MAX(density(cluster), density(own)))
        return;
    members[cluster->last].next = id;
    cluster->last = own->last;
    cluster->samples = samples;
    cluster->bytes = bytes;
    own->leader = first;
}

static int compare_ranks(const void *a, const void *b)
{
    const struct ranked *left = a, *right = b;
    int order = COMPARE(right->density, left->density);
    return order ? order : COMPARE(left->function, right->function);
}

static void rank(struct ranked *ranks, const struct member *members, size_t count)
{
    for (uint32_t id = 0; id < count; id++)
        ranks[id] = (struct ranked){density(&members[id]), id};
    array_sort(ranks, count, sizeof *ranks, compare_ranks);
}

uint32_t *function_order(const struct sampled_module *module)
{
    size_t count = sampled_function_count(module), placed = 0;
    AUTO_FREE struct member *members = array_new(count, sizeof *members);
    AUTO_FREE struct ranked *ranks = array_new(count, sizeof *ranks);
    AUTO_FREE uint32_t *order = array_new(count, sizeof *order);
    if (!members || !ranks || !order)
        return NULL;
    for (uint32_t id = 0; id < count; id++)
        members[id] = (struct member){NO_FUNCTION, .leader = id, .next = NO_FUNCTION, .last = id,
                                      .bytes = sampled_symbol(module, id)->size};
    if (!find_main_callers(module, members))
        return NULL;
    rank(ranks, members, count);
    for (size_t i = 0; i < count; i++)
        join_caller(members, ranks[i].function);
    rank(ranks, members, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t first = ranks[i].function;
        if (members[first].leader != first)
            continue;
        for (uint32_t id = first; id != NO_FUNCTION; id = members[id].next)
            order[placed++] = id;
    }
    return TAKE(order);
}
