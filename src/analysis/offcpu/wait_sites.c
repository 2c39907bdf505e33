#include "analysis/offcpu/wait_sites.h"

#include "profile/pseudo_frames.h"
#include "query/standard_library.h"
#include "query/tally.h"

struct place {
    function_id function, call;
};

static struct place nest(struct place outer, struct place inner)
{
    return inner.function ? inner
                          : (struct place){outer.function, outer.call ? outer.call : inner.call};
}

static struct place *place_frames(const struct profile *profile)
{
    struct place *places = array_new(profile->frames.count, sizeof *places);
    for (frame_id id = 1; places && id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        places[id] = nest(places[frame->outer],
                          function_has_trait(profile, frame->function, LIBRARY_STANDARD)
                              ? (struct place){.call = frame->function}
                              : (struct place){frame->function});
    }
    return places;
}

static enum marker marker_of(const struct profile *profile, stack_id stack)
{
    return profile_marker_at(profile, profile->stacks.items[stack].location);
}

static struct place *place_stacks(const struct profile *profile)
{
    AUTO_FREE struct place *frames = place_frames(profile);
    struct place *places = frames ? array_new(profile->stacks.count, sizeof *places) : NULL;
    for (stack_id id = 1; places && id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        const struct location *location = &profile->locations.items[node.location];
        places[id] = location->kind == CODE_KERNEL || is_state_marker(marker_of(profile, id))
                         ? places[node.caller]
                         : nest(places[node.caller], frames[location->frame]);
    }
    return places;
}

/* A row's key is its place, and its self cost is the part that was blocked. */
static bool tally_waits(struct tally *tally, const struct profile *profile)
{
    SCOPED(groups) groups = {BY_STACK};
    AUTO_FREE struct place *places = NULL;
    if (!groups_add(&groups, profile, NULL))
        return false;
    for (size_t i = 0; i < groups.rows.count; i++) {
        stack_id stack = groups.rows.items[i].key.stack;
        enum marker state = marker_of(profile, stack);
        if (!is_state_marker(state))
            continue;
        if (!places && !(places = place_stacks(profile)))
            return false;
        struct tally_row like = {{places[stack].function, places[stack].call}};
        tally_take(tally, groups.rows.items[i].cost);
        tally_charge(tally, tally_intern(tally, like), state == MARKER_BLOCKED);
    }
    return !tally->failed;
}

static int compare_sites(const void *left, const void *right)
{
    const struct wait_site *a = left, *b = right;
    int by_cost = COMPARE(wait_site_cost(b).weight, wait_site_cost(a).weight);
    return by_cost ? by_cost
                   : COMPARE(id_pair(a->function, a->call), id_pair(b->function, b->call));
}

bool wait_sites_init(struct wait_sites *sites, const struct profile *profile, struct error *err)
{
    SCOPED(tally) tally = {0};
    if (!tally_waits(&tally, profile) || !vector_resize(&sites->rows, tally.rows.count))
        return fail_memory(err);
    for (size_t i = 0; i < tally.rows.count; i++) {
        const struct tally_row *row = &tally.rows.items[i];
        sites->rows.items[i] =
            (struct wait_site){(function_id)row->key.high, (function_id)row->key.low, row->self,
                               cost_less(row->total, row->self)};
    }
    vector_sort(&sites->rows, compare_sites);
    return true;
}

void wait_sites_fini(struct wait_sites *sites)
{
    vector_fini(&sites->rows);
}

size_t wait_site_step(const struct profile *profile, const struct stack_steps *steps)
{
    const struct stack_step *rows = steps->rows.items;
    if (!steps->rows.count || !is_state_marker(profile_marker_at(profile, rows[0].location)))
        return 0;
    for (size_t i = 1; i < steps->rows.count; i++)
        if (profile->locations.items[rows[i].location].kind != CODE_KERNEL &&
            !function_has_trait(profile, profile->frames.items[rows[i].frame].function,
                                LIBRARY_STANDARD))
            return i;
    return 0;
}
