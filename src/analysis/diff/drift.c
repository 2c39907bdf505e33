/*
 * Drift is a weighted median of the functions' cost ratios, new over old: each ratio is a vote, and
 * the least and the most drift are the quantiles around the median. The weights follow from shares
 * alone, so a run that is k times as long has k times both.
 */
#include "analysis/diff/drift.h"

#include <math.h>

/* Smaller functions have noisy ratios, so they vote together, as one. */
#define LEAST_SHARE_TO_VOTE 0.02
/* A larger share adds no strength, so that one hot function cannot outvote several others. */
#define SHARE_OF_FULL_VOTE 0.1
/* The part of their share that functions count for when they vote together. With it they outvote
 * one hot function once they hold half of the cost. */
#define JOINT_VOTE_DISCOUNT 0.45
/* A drift is possible unless this part of the votes lies on one side of it. */
#define CLEAR_MAJORITY 0.6

struct vote {
    double ratio, weight;
};

struct ballot {
    const double *whole; /* by side */
    VECTOR(struct vote) votes;
    double weight;
    double heaviest; /* of one function */
};

static void ballot_fini(struct ballot *ballot)
{
    vector_fini(&ballot->votes);
}

/* A vote weighs the root of its share, as its precision does. */
static bool add_vote(struct ballot *ballot, const double *cost, bool is_one_function)
{
    double share = fmin(share_of(cost[BEFORE], ballot->whole[BEFORE]),
                        share_of(cost[AFTER], ballot->whole[AFTER]));
    if (share <= 0 || cost[AFTER] / cost[BEFORE] <= 0)
        return true;
    double weight =
        sqrt(is_one_function ? fmin(share, SHARE_OF_FULL_VOTE) : share * JOINT_VOTE_DISCOUNT);
    ballot->weight += weight;
    ballot->heaviest = fmax(ballot->heaviest, is_one_function ? weight : 0);
    return vector_push(&ballot->votes, (struct vote){cost[AFTER] / cost[BEFORE], weight});
}

/* Those that are new or gone vote together too, since they may only have been renamed. */
static bool collect(struct ballot *ballot, const struct cost_pair *functions, size_t count)
{
    double small[SIDE_COUNT] = {0}, unmatched[SIDE_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        const double *self = functions[i].cost;
        double share = fmax(share_of(self[BEFORE], ballot->whole[BEFORE]),
                            share_of(self[AFTER], ballot->whole[AFTER]));
        bool is_matched = self[BEFORE] != 0 && self[AFTER] != 0;
        if (share < LEAST_SHARE_TO_VOTE || !is_matched) {
            double *joint = share < LEAST_SHARE_TO_VOTE ? small : unmatched;
            joint[BEFORE] += self[BEFORE];
            joint[AFTER] += self[AFTER];
        } else if (!add_vote(ballot, self, true)) {
            return false;
        }
    }
    return add_vote(ballot, small, false) && add_vote(ballot, unmatched, false);
}

static int compare_votes(const void *left, const void *right)
{
    return COMPARE(((const struct vote *)left)->ratio, ((const struct vote *)right)->ratio);
}

/* Of sorted votes, of which there is at least one. */
static double quantile(const struct ballot *ballot, double part)
{
    size_t i = 0;
    for (double left = part * ballot->weight;
         i + 1 < ballot->votes.count && left > ballot->votes.items[i].weight; i++)
        left -= ballot->votes.items[i].weight;
    return ballot->votes.items[i].ratio;
}

static double nearest_to_one(double least, double most)
{
    return fmin(fmax(1, least), most);
}

bool drift_estimate(struct drift *drift, const struct cost_pair *functions, size_t count,
                    const double *whole)
{
    SCOPED(ballot) ballot = {whole};
    *drift = NO_DRIFT;
    if (!collect(&ballot, functions, count))
        return false;
    if (!ballot.votes.count) {
        double ratio = share_of(whole[AFTER], whole[BEFORE]);
        drift->least = drift->most = ratio > 0 ? ratio : 1;
        return true;
    }
    vector_sort(&ballot.votes, compare_votes);
    drift->least = quantile(&ballot, 1 - CLEAR_MAJORITY);
    drift->most = quantile(&ballot, CLEAR_MAJORITY);
    /* A function that has the majority by itself must not pass its own change off as drift. */
    if (ballot.heaviest < CLEAR_MAJORITY * ballot.weight)
        drift->typical = nearest_to_one(drift->least, drift->most);
    else if (ballot.votes.count > 1)
        drift->typical = nearest_to_one(quantile(&ballot, 0), quantile(&ballot, 1));
    return true;
}
