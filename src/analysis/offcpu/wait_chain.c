/* The chain behind one wait: what its waker did meanwhile, and who held that one up. */
#include "analysis/offcpu/wait_summary.h"

#include "base/numbering.h"

/* The chain goes on through a wait of the waker's that covers one part in so many of the time. */
enum { LEAST_COVER = 4 };

struct window {
    int64_t start_ns, end_ns;
};

static struct window overlap(struct window window, const struct single_wait *wait)
{
    return (struct window){MAX(window.start_ns, wait->start_ns),
                           MIN(window.end_ns, single_wait_end_ns(wait))};
}

static int64_t length_ns(struct window window)
{
    return window.end_ns > window.start_ns
               ? (int64_t)MIN((uint64_t)window.end_ns - (uint64_t)window.start_ns, INT64_MAX)
               : 0;
}

/* A row's key has the state and the object, and its `id` is a stack. */
static void add_activity(struct tally *tally, const struct profile *profile,
                         struct activity activity)
{
    struct wait_place_key place = wait_place_of(profile, activity.stack);
    uint64_t where = activity.state == STATE_BLOCKED ? wait_place_hash(&place) : place.function;
    struct cost cost = {activity.weight};
    tally_add(tally, (struct tally_row){{id_pair(activity.state, activity.object), where},
                                        activity.stack,
                                        .self = cost,
                                        .total = cost});
}

static void add_running(struct tally *tally, const struct profile *profile, thread_id thread,
                        struct window window)
{
    const struct samples *samples = &profile->samples;
    const event_id clock = 0; /* beside waits, it is always the first */
    for (size_t row = 0; row < samples->rows; row++)
        if (samples->thread[row] == thread && samples->status[row].state == STATE_RUNNING &&
            samples->event[row] == clock && samples->time_ns[row] >= window.start_ns &&
            samples->time_ns[row] < window.end_ns)
            add_activity(tally, profile,
                         (struct activity){samples->stack[row], .weight = samples->weight[row]});
}

/* Gives the blocked wait that covers most of the window; or NULL. */
static const struct single_wait *add_waits(struct tally *tally, const struct wait_summary *summary,
                                           thread_id thread, struct window window)
{
    const struct single_wait *longest = NULL;
    for (size_t i = 0; i < summary->all_waits.rows.count; i++) {
        const struct single_wait *wait = &summary->all_waits.rows.items[i];
        int64_t within_ns = wait->thread == thread ? length_ns(overlap(window, wait)) : 0;
        if (!within_ns)
            continue;
        int64_t weight = prorate(wait->weight, within_ns, wait->duration_ns);
        add_activity(tally, summary->all,
                     (struct activity){wait->stack, wait->object, wait->state, weight});
        if (wait->state == STATE_BLOCKED &&
            (!longest || within_ns > length_ns(overlap(window, longest))))
            longest = wait;
    }
    return longest;
}

static void keep_largest(struct chain_link *link, struct tally *tally)
{
    tally_sort(tally, TALLY_BY_SELF);
    for (size_t i = 0; i < MIN(tally->rows.count, MOST_ACTIVITIES); i++) {
        const struct tally_row *row = &tally->rows.items[i];
        link->meanwhile[i] = (struct activity){row->id, pair_low(row->key.high),
                                               (uint8_t)pair_high(row->key.high), row->self.weight};
    }
}

bool wait_chain_follow(struct wait_chain *chain, const struct wait_summary *summary,
                       const struct single_wait *wait, struct error *err)
{
    struct window window = {INT64_MIN, INT64_MAX};
    for (chain->length = 0; wait && chain->length < MOST_CHAIN_LINKS;) {
        struct chain_link *link = &chain->links[chain->length++];
        *link = (struct chain_link){*wait, wait_summary_waker(summary, wait)};
        if (!link->waker.thread)
            break;
        SCOPED(tally) tally = {0};
        window = overlap(window, wait);
        add_running(&tally, summary->all, link->waker.thread, window);
        wait = add_waits(&tally, summary, link->waker.thread, window);
        if (tally.failed)
            return fail_memory(err);
        keep_largest(link, &tally);
        if (wait && length_ns(overlap(window, wait)) < length_ns(window) / LEAST_COVER)
            break;
    }
    return true;
}
