#include "query/overview.h"

#include "query/groups.h"

bool overview_init(struct overview *overview, const struct profile *profile, struct error *err)
{
    SCOPED(groups) groups = {BY_EVENT | BY_STATE | BY_WALK | ALL_EVENTS};
    overview->by_event = array_new(profile->events.count, sizeof *overview->by_event);
    if (!overview->by_event || !groups_add(&groups, profile, err))
        return fail_memory(err);
    for (size_t i = 0; i < groups.rows.count; i++) {
        const struct group *group = &groups.rows.items[i];
        cost_add(&overview->by_event[group->key.event], group->cost);
        if (!profile->events.items[group->key.event].shown)
            continue;
        cost_add(&overview->whole, group->cost);
        if (group_is_cut(group))
            cost_add(&overview->cut, group->cost);
        state_times_add(&overview->times, profile, group->key.event, group->key.state,
                        group->cost.weight);
    }
    return true;
}

void overview_fini(struct overview *overview)
{
    free(overview->by_event);
}
