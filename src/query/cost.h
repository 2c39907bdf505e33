/* What a set of samples amounts to. */
#pragma once

#include "base/numbers.h"
#include "base/quantity.h"
#include "profile/samples.h"

struct cost {
    int64_t weight;
    uint64_t count;
};

static inline struct cost sample_cost(const struct samples *samples, size_t row)
{
    return (struct cost){samples->weight[row], samples->count[row]};
}

static inline void cost_add(struct cost *sum, struct cost more)
{
    sum->weight = add_saturating(sum->weight, more.weight);
    sum->count += more.count;
}

static inline struct cost cost_less(struct cost whole, struct cost part)
{
    return (struct cost){add_saturating(whole.weight, multiply_saturating(part.weight, -1)),
                         whole.count - part.count};
}

/* Weights may cancel, and a sample may weigh nothing. */
static inline bool cost_is_some(struct cost cost)
{
    return cost.weight || cost.count;
}

static inline double cost_fraction(struct cost part, struct cost whole)
{
    return share_of((double)part.weight, (double)whole.weight);
}

static inline struct quantity cost_share(struct cost part, struct cost whole)
{
    return quantity_share((double)part.weight, (double)whole.weight);
}
