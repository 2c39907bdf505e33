#include "query/filter/idle.h"

#include "profile/idle_samples.h"
#include "profile/latency.h"
#include "query/groups.h"
#include "query/standard_library.h"

/* Less than this is only the hand-over of a lock as a pool starts or ends. */
#define LEAST_WOKEN_NS (2 * NS_PER_MS)

/* By functions and not by addresses, since a compiler may make several calls of one. */
struct idle_path {
    uint64_t hash;
    bool may_await_work; /* it ends at a call in which a worker may wait for work */
};

static struct idle_path extend(const struct profile *profile, struct idle_path outer, frame_id id)
{
    struct idle_path path = outer;
    for (; id && !outer.may_await_work; id = profile->frames.items[id].outer) {
        function_id function = profile->frames.items[id].function;
        if (function_has_trait(profile, function, LIBRARY_AWAITS_WORK))
            path = (struct idle_path){outer.hash, true};
        path.hash = hash_mix(path.hash, function);
    }
    return path;
}

static struct idle_path *find_paths(const struct profile *profile)
{
    struct idle_path *paths = array_new(profile->stacks.count, sizeof *paths);
    for (stack_id id = 1; paths && id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        paths[id] =
            extend(profile, paths[node.caller], profile->locations.items[node.location].frame);
    }
    return paths;
}

/* 0 unless the thread is blocked in such a call. */
static uint64_t place_of(const struct idleness *idleness, thread_id thread, stack_id stack,
                         enum thread_state state)
{
    struct idle_path path = idleness->paths[stack];
    return path.may_await_work && state == STATE_BLOCKED ? hash_mix(path.hash, thread) | 1 : 0;
}

static bool add_group(struct idleness *idleness, const struct profile *profile, struct group group)
{
    struct group_key key = group.key;
    if (key.event == idleness->wakeups)
        idleness->woken_ns[key.thread] =
            add_saturating(idleness->woken_ns[key.thread], group.cost.weight);
    if (event_is_context(profile, key.event))
        return true;
    uint64_t place = place_of(idleness, key.thread, key.stack, key.state);
    struct state_times *times = &idleness->times[key.thread];
    int64_t before_ns = times->ns[STATE_BLOCKED];
    state_times_add(times, profile, key.event, key.state, group.cost.weight);
    if (!place)
        return true;
    struct map_entry *entry = map_put(&idleness->blocked_ns, place);
    if (entry)
        entry->number += (uint64_t)times->ns[STATE_BLOCKED] - (uint64_t)before_ns;
    return entry;
}

bool idleness_init(struct idleness *idleness, const struct profile *profile)
{
    SCOPED(groups) groups = {BY_THREAD | BY_STACK | BY_EVENT | BY_STATE | ALL_EVENTS |
                             CONTEXT_EVENTS};
    idleness->wakeups = profile_find_event(profile, EVENT_WAKEUPS);
    idleness->woken_ns = array_new(profile->threads.count, sizeof *idleness->woken_ns);
    idleness->profile = profile;
    idleness->times = array_new(profile->threads.count, sizeof *idleness->times);
    idleness->paths = find_paths(profile);
    bool ok = idleness->times && idleness->woken_ns && idleness->paths &&
              groups_add(&groups, profile, NULL);
    for (size_t i = 0; ok && i < groups.rows.count; i++)
        ok = add_group(idleness, profile, groups.rows.items[i]);
    return ok;
}

void idleness_fini(struct idleness *idleness)
{
    free(idleness->times);
    free(idleness->woken_ns);
    free(idleness->paths);
    map_fini(&idleness->blocked_ns);
}

bool idleness_covers(const struct idleness *idleness, const struct samples *samples, size_t row)
{
    if (!idleness->times)
        return false;
    if (labels_say_idle(idleness->profile, samples_labels(samples, row)))
        return true;
    const int64_t *ns = idleness->times[samples->thread[row]].ns;
    if (ns[STATE_BLOCKED] > 0 && (double)ns[STATE_RUNNING] * 100 < (double)ns[STATE_BLOCKED] &&
        idleness->woken_ns[samples->thread[row]] < LEAST_WOKEN_NS)
        return true;
    uint64_t place =
        place_of(idleness, samples->thread[row], samples->stack[row], samples->status[row].state);
    const struct map_entry *entry = map_find(&idleness->blocked_ns, place);
    double whole_ns =
        (double)ns[STATE_RUNNING] + (double)ns[STATE_RUNNABLE] + (double)ns[STATE_BLOCKED];
    return entry && 2 * (double)(int64_t)entry->number > whole_ns;
}
