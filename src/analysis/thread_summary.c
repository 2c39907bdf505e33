#include "analysis/thread_summary.h"

#include "profile/idle_samples.h"
#include "query/groups.h"

static int compare_by_cost(const void *left, const void *right)
{
    const struct thread_cost *a = left, *b = right;
    return a->cost.weight != b->cost.weight ? COMPARE(b->cost.weight, a->cost.weight)
                                            : COMPARE(a->thread, b->thread);
}

static void add_group(struct thread_summary *summary, const struct profile *profile,
                      const struct group *group)
{
    cost_add(&summary->threads.items[group->key.thread].cost, group->cost);
    if (group->key.state == STATE_RUNNING)
        summary->running_weight = add_saturating(summary->running_weight, group->cost.weight);
    if (labels_say_idle(profile, group->key.labels))
        summary->idle_weight = add_saturating(summary->idle_weight, group->cost.weight);
}

bool thread_summary_init(struct thread_summary *summary, const struct profile *profile,
                         struct error *err)
{
    SCOPED(groups) groups = {BY_THREAD | BY_STATE | BY_LABELS};
    if (!vector_resize(&summary->threads, profile->threads.count) ||
        !groups_add(&groups, profile, err))
        return fail_memory(err);
    for (size_t i = 0; i < groups.rows.count; i++)
        add_group(summary, profile, &groups.rows.items[i]);
    summary->threads.count = 0;
    for (thread_id id = 1; id < profile->threads.count; id++) {
        struct cost cost = summary->threads.items[id].cost;
        if (cost_is_some(cost) || thread_is_reported_unsampled(profile, id))
            summary->threads.items[summary->threads.count++] = (struct thread_cost){id, cost};
    }
    vector_sort(&summary->threads, compare_by_cost);
    bool has_whole_kernel =
        profile_property(profile, PROPERTY_FACT, FACT_RTOS) && !profile->is_narrowed;
    summary->has_load = summary->running_weight > 0 && (summary->idle_weight || has_whole_kernel) &&
                        !profile_property(profile, PROPERTY_NOTE, NOTE_NO_LOAD);
    return true;
}

void thread_summary_fini(struct thread_summary *summary)
{
    vector_fini(&summary->threads);
}
