#include "query/filter/idle.h"

#include "base/numbers.h"
#include "base/text.h"

/* Not read() or poll(), in which a thread as often awaits an answer. The viewer has this list too.
 */
static const char *const CALLS[] = {"pthread_cond_wait",
                                    "pthread_cond_timedwait",
                                    "pthread_cond_clockwait",
                                    "sem_wait",
                                    "__new_sem_wait_slow64",
                                    "epoll_wait",
                                    "epoll_pwait",
                                    "accept",
                                    "accept4"};

/* By functions and not by addresses, since a compiler may make several calls of one. */
struct idle_path {
    uint64_t hash;
    bool may_await_work; /* it ends at one of those calls */
};

static bool is_listed(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(CALLS); i++)
        if (text_equal(name, CALLS[i]))
            return true;
    return false;
}

static struct idle_path extend(const struct profile *profile, struct idle_path outer, frame_id id)
{
    struct idle_path path = outer;
    for (; id && !outer.may_await_work; id = profile->frames.items[id].outer) {
        function_id function = profile->frames.items[id].function;
        if (is_listed(profile_function_name(profile, function)))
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

/* 0 unless the row is blocked in one of the calls. */
static uint64_t key_of(const struct idleness *idleness, const struct samples *samples, size_t row)
{
    struct idle_path path = idleness->paths[samples->stack[row]];
    return path.may_await_work && samples->status[row].state == STATE_BLOCKED
               ? hash_mix(path.hash, samples->thread[row]) | 1
               : 0;
}

static bool add_row(struct idleness *idleness, const struct profile *profile, size_t row)
{
    uint64_t key = key_of(idleness, &profile->samples, row);
    struct state_times *times = &idleness->times[profile->samples.thread[row]];
    int64_t before_ns = times->ns[STATE_BLOCKED];
    state_times_add(times, profile, row);
    if (!key)
        return true;
    struct map_entry *entry = map_put(&idleness->blocked_ns, key);
    if (entry)
        entry->number += (uint64_t)times->ns[STATE_BLOCKED] - (uint64_t)before_ns;
    return entry;
}

bool idleness_init(struct idleness *idleness, const struct profile *profile)
{
    idleness->times = array_new(profile->threads.count, sizeof *idleness->times);
    idleness->paths = find_paths(profile);
    bool ok = idleness->times && idleness->paths;
    for (size_t row = 0; ok && row < profile->samples.rows; row++)
        ok = add_row(idleness, profile, row);
    return ok;
}

void idleness_fini(struct idleness *idleness)
{
    free(idleness->times);
    free(idleness->paths);
    map_fini(&idleness->blocked_ns);
}

bool idleness_covers(const struct idleness *idleness, const struct samples *samples, size_t row)
{
    if (!idleness->times)
        return false;
    const int64_t *ns = idleness->times[samples->thread[row]].ns;
    if (ns[STATE_BLOCKED] > 0 && (double)ns[STATE_RUNNING] * 100 < (double)ns[STATE_BLOCKED])
        return true;
    const struct map_entry *entry = map_find(&idleness->blocked_ns, key_of(idleness, samples, row));
    double whole_ns =
        (double)ns[STATE_RUNNING] + (double)ns[STATE_RUNNABLE] + (double)ns[STATE_BLOCKED];
    return entry && 2 * (double)(int64_t)entry->number > whole_ns;
}
