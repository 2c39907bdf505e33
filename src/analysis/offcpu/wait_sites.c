#include "analysis/offcpu/wait_sites.h"

#include <string.h>

#include "profile/pseudo_frames.h"
#include "query/groups.h"

static bool add_group(struct wait_sites *sites, struct map *known, const struct profile *profile,
                      const struct group *group)
{
    enum marker state =
        profile_marker_at(profile, profile->stacks.items[group->key.stack].location);
    if (!is_state_marker(state))
        return true;
    const struct wait_site like = {wait_place_of(profile, group->key.stack)};
    struct map_entry *entry = map_put(known, wait_place_hash(&like.place));
    if (entry && !entry->number && vector_push(&sites->rows, like) &&
        place_forks_add(&sites->forks, &like.place))
        entry->number = sites->rows.count;
    if (!entry || !entry->number)
        return false;
    struct wait_site *site = &sites->rows.items[entry->number - 1];
    cost_add(state == MARKER_BLOCKED ? &site->blocked : &site->runnable, group->cost);
    return true;
}

static int compare_sites(const void *left, const void *right)
{
    const struct wait_site *a = left, *b = right;
    int by_cost = COMPARE(wait_site_cost(b).weight, wait_site_cost(a).weight);
    return by_cost ? by_cost : memcmp(&a->place, &b->place, sizeof a->place);
}

bool wait_sites_init(struct wait_sites *sites, const struct profile *profile, struct error *err)
{
    SCOPED(groups) groups = {BY_STACK};
    SCOPED(map) known = {0};
    if (!groups_add(&groups, profile, err))
        return false;
    for (size_t i = 0; i < groups.rows.count; i++)
        if (!add_group(sites, &known, profile, &groups.rows.items[i]))
            return fail_memory(err);
    vector_sort(&sites->rows, compare_sites);
    return true;
}

void wait_sites_fini(struct wait_sites *sites)
{
    vector_fini(&sites->rows);
    place_forks_fini(&sites->forks);
}
