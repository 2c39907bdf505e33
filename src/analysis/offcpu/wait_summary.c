#include "analysis/offcpu/wait_summary.h"

/* Each map gives an index plus 1. */
struct grouping {
    struct wait_summary *summary;
    struct map by_stack, by_place; /* of groups, with the object */
    struct map wakers, functions;  /* the latter by a waker's stack */
};

static void grouping_fini(struct grouping *grouping)
{
    map_fini(&grouping->by_stack);
    map_fini(&grouping->by_place);
    map_fini(&grouping->wakers);
    map_fini(&grouping->functions);
}

void wait_summary_fini(struct wait_summary *summary)
{
    vector_fini(&summary->singles);
    vector_fini(&summary->groups);
    vector_fini(&summary->wakers);
    place_forks_fini(&summary->forks);
    single_waits_fini(&summary->all_waits);
}

struct waker wait_summary_waker(const struct wait_summary *summary, const struct single_wait *wait)
{
    const struct samples *samples = &summary->all->samples;
    if (wait->wakeup_row == NO_ROW)
        return (struct waker){.cause = wait->woken_by, .weight = wait->weight};
    return (struct waker){.thread = samples->thread[wait->wakeup_row],
                          .stack = samples->stack[wait->wakeup_row],
                          .weight = wait->weight};
}

static struct wait_group *group_of(struct grouping *grouping, const struct single_wait *wait)
{
    struct wait_summary *summary = grouping->summary;
    struct map_entry *known = map_put(&grouping->by_stack, id_pair(wait->stack, wait->object));
    if (known && !known->number) {
        const struct wait_group like = {wait_place_of(summary->chosen, wait->stack), wait->object,
                                        (uint32_t)summary->groups.count};
        struct map_entry *entry =
            map_put(&grouping->by_place, hash_mix(wait_place_hash(&like.place), wait->object));
        if (entry && !entry->number && vector_push(&summary->groups, like) &&
            place_forks_add(&summary->forks, &like.place))
            entry->number = summary->groups.count;
        known->number = entry ? entry->number : 0;
    }
    return known && known->number ? &summary->groups.items[known->number - 1] : NULL;
}

static bool add_waker(struct grouping *grouping, uint32_t group, struct waker waker)
{
    struct wait_summary *summary = grouping->summary;
    if (!waker.cause && !waker.thread)
        return true;
    struct map_entry *function = map_put(&grouping->functions, waker.stack);
    if (!function)
        return false;
    if (!function->number)
        function->number = (uint64_t)wait_place_of(summary->all, waker.stack).function + 1;
    uint64_t who = id_pair(waker.cause, profile_thread_name(summary->all, waker.thread));
    struct map_entry *entry =
        map_put(&grouping->wakers, hash_mix(hash_mix(hash_mix(0, group), who), function->number));
    if (!entry)
        return false;
    if (entry->number) {
        int64_t *weight = &summary->wakers.items[entry->number - 1].weight;
        *weight = add_saturating(*weight, waker.weight);
        return true;
    }
    waker.group = group;
    entry->number = summary->wakers.count + 1;
    return vector_push(&summary->wakers, waker);
}

static bool add_wait(struct grouping *grouping, struct single_wait wait)
{
    struct wait_summary *summary = grouping->summary;
    int64_t *total = wait.state == STATE_BLOCKED ? &summary->blocked : &summary->runnable;
    *total = add_saturating(*total, wait.weight);
    if (wait.state != STATE_BLOCKED)
        return true;
    /* The selection may have cut off its end, or left its waker out. */
    const struct single_wait *whole =
        single_waits_at(&summary->all_waits, wait.thread, wait.start_ns);
    wait.wakeup_row = whole ? whole->wakeup_row : NO_ROW;
    wait.woken_by = whole ? whole->woken_by : wait.woken_by;
    struct wait_group *group = group_of(grouping, &wait);
    if (!group)
        return false;
    group->count += MAX(share_of((double)wait.weight, (double)wait.duration_ns), 1);
    group->weight = add_saturating(group->weight, wait.weight);
    group->max_ns = MAX(group->max_ns, wait.duration_ns);
    return add_waker(grouping, group->number, wait_summary_waker(summary, &wait)) &&
           vector_push(&summary->singles, wait);
}

static int compare_wakers(const void *left, const void *right)
{
    const struct waker *a = left, *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group)
           : a->weight != b->weight
               ? COMPARE(b->weight, a->weight)
               : COMPARE(id_pair(a->cause, a->stack), id_pair(b->cause, b->stack));
}

static int compare_groups(const void *left, const void *right)
{
    const struct wait_group *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->number, b->number);
}

static int longest_first(const void *left, const void *right)
{
    const struct single_wait *a = left, *b = right;
    return a->duration_ns != b->duration_ns ? COMPARE(b->duration_ns, a->duration_ns)
                                            : COMPARE(a->start_ns, b->start_ns);
}

bool wait_summary_init(struct wait_summary *summary, struct error *err)
{
    SCOPED(single_waits) chosen = {0};
    SCOPED(grouping) grouping = {summary};
    bool ok = single_waits_init(&summary->all_waits, summary->all) &&
              single_waits_init(&chosen, summary->chosen);
    for (size_t i = 0; ok && i < chosen.rows.count; i++)
        ok = add_wait(&grouping, chosen.rows.items[i]);
    if (!ok)
        return fail_memory(err);
    vector_sort(&summary->wakers, compare_wakers);
    for (size_t i = summary->wakers.count; i--;) {
        struct wait_group *group = &summary->groups.items[summary->wakers.items[i].group];
        group->wakers = &summary->wakers.items[i];
        group->waker_count++;
    }
    vector_sort(&summary->groups, compare_groups);
    vector_sort(&summary->singles, longest_first);
    return true;
}
