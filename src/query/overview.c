#include "query/overview.h"

#include "base/text.h"
#include "profile/latency.h"
#include "query/groups.h"

enum { MOST_UNSHOWN_NAMES = 8 };

bool overview_init(struct overview *overview, const struct profile *profile, struct error *err)
{
    SCOPED(groups) groups = {BY_EVENT | BY_STATE | BY_WALK | ALL_EVENTS | CONTEXT_EVENTS};
    overview->by_event = array_new(profile->events.count, sizeof *overview->by_event);
    if (!overview->by_event || !groups_add(&groups, profile, err))
        return fail_memory(err);
    for (size_t i = 0; i < groups.rows.count; i++) {
        const struct group *group = &groups.rows.items[i];
        cost_add(&overview->by_event[group->key.event], group->cost);
        if (!profile->events.items[group->key.event].shown)
            continue;
        cost_add(&overview->whole, group->cost);
        if (group_is_incomplete(group))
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

/* pprof's "samples" beside "cpu" is only the number of the samples that are shown. */
static bool is_shown_count(const struct profile *profile, size_t id, struct cost cost,
                           struct cost whole)
{
    return text_ends_with(profile_text(profile, profile->events.items[id].name), "samples") &&
           cost.count == whole.count && (uint64_t)cost.weight == whole.count;
}

const char *overview_unshown_name(const struct profile *profile, const struct overview *overview,
                                  size_t id)
{
    if (!overview->by_event || profile->events.items[id].shown ||
        event_is_context(profile, (event_id)id))
        return NULL;
    struct cost cost = overview->by_event[id];
    return cost_is_some(cost) && !is_shown_count(profile, id, cost, overview->whole)
               ? profile_text(profile, profile->events.items[id].name)
               : NULL;
}

bool overview_spell_unshown(const struct profile *profile, const struct overview *overview,
                            struct buffer *text)
{
    size_t count = 0;
    for (size_t id = 0; id < profile->events.count; id++) {
        const char *name = overview_unshown_name(profile, overview, id);
        if (name && count++ < MOST_UNSHOWN_NAMES)
            buffer_printf(text, "%s%s", count == 1 ? "not shown: " : ", ", name);
    }
    if (count > MOST_UNSHOWN_NAMES)
        buffer_printf(text, " and %zu more", count - MOST_UNSHOWN_NAMES);
    if (count)
        buffer_put_text(text, " (see --event)");
    return count;
}
