#include "query/groups.h"

#include "profile/latency.h"

void groups_finish(struct groups *groups)
{
    vector_fini(&groups->first_of_stack);
    hash_index_fini(&groups->others);
}

void groups_fini(struct groups *groups)
{
    groups_finish(groups);
    vector_fini(&groups->rows);
}

static inline struct group_key key_of(const struct profile *profile, size_t sample, unsigned by)
{
    const struct samples *samples = &profile->samples;
    return (struct group_key){
        .stack = by & BY_STACK ? samples->stack[sample] : 0,
        .process = by & (BY_PROCESS | BY_THREAD) ? profile_sample_process(profile, sample) : 0,
        .thread = by & BY_THREAD ? samples->thread[sample] : 0,
        .labels = by & BY_LABELS ? samples_labels(samples, sample) : 0,
        .event = by & BY_EVENT ? samples->event[sample] : 0,
        .cpu = by & BY_CPU ? samples->cpu[sample] : 0,
        .state = by & BY_STATE ? samples->status[sample].state : 0,
        .end = by & BY_WALK ? samples->status[sample].end : 0,
        .guessed = by & BY_WALK && samples->status[sample].guessed,
    };
}

/* A key as three words, which stay in registers. */
struct key_words {
    uint64_t first, second, third;
};

static inline struct key_words words_of(struct group_key key)
{
    return (struct key_words){id_pair(key.process, key.stack), id_pair(key.labels, key.thread),
                              id_pair(key.guessed << 24 | key.end << 16 | key.state,
                                      (uint32_t)key.cpu << 16 | key.event)};
}

static inline bool has_key(const struct group *group, struct key_words key)
{
    struct key_words own = words_of(group->key);
    return own.first == key.first && own.second == key.second && own.third == key.third;
}

static struct group *add_group(struct groups *groups, const struct profile *profile, size_t sample)
{
    struct group group = {key_of(profile, sample, groups->by)};
    return groups->rows.count < UINT32_MAX && vector_push(&groups->rows, group)
               ? &groups->rows.items[groups->rows.count - 1]
               : NULL;
}

/* Most stacks have one group, which is found without hashing. */
static inline __attribute__((always_inline)) struct group *
find(struct groups *groups, const struct profile *profile, size_t sample)
{
    const struct key_words key = words_of(key_of(profile, sample, groups->by));
    uint32_t *first = &groups->first_of_stack.items[(stack_id)key.first];
    if (!*first) {
        *first = (uint32_t)groups->rows.count + 1;
        return add_group(groups, profile, sample);
    }
    if (has_key(&groups->rows.items[*first - 1], key))
        return &groups->rows.items[*first - 1];
    uint64_t hash = hash_mix(hash_mix(hash_mix(0, key.first), key.second), key.third);
    for (struct hash_probe probe = hash_probe(&groups->others, hash); hash_probe_next(&probe);)
        if (has_key(&groups->rows.items[probe.id], key))
            return &groups->rows.items[probe.id];
    return hash_index_add(&groups->others, hash, (uint32_t)groups->rows.count)
               ? add_group(groups, profile, sample)
               : NULL;
}

bool groups_add(struct groups *groups, const struct profile *profile, struct error *err)
{
    if (!vector_resize(&groups->first_of_stack, groups->by & BY_STACK ? profile->stacks.count : 1))
        return fail_memory(err);
    AUTO_FREE bool *takes = array_new(profile->events.count, sizeof *takes);
    if (!takes)
        return fail_memory(err);
    for (size_t id = 0; id < profile->events.count; id++)
        takes[id] = profile->events.items[id].shown ||
                    (groups->by & ALL_EVENTS &&
                     (groups->by & CONTEXT_EVENTS || !event_is_context(profile, (event_id)id)));
    for (size_t sample = 0; sample < profile->samples.rows; sample++) {
        bool counts = takes[profile->samples.event[sample]];
        if (!counts && !(groups->by & ALL_KEYS))
            continue;
        struct group *group = find(groups, profile, sample);
        if (!group)
            return fail_memory(err);
        struct cost cost = counts ? sample_cost(&profile->samples, sample) : (struct cost){0};
        cost_add(&group->cost, cost);
        cost_add(&groups->whole, cost);
        if (groups->row_of_sample)
            groups->row_of_sample[sample] = (uint32_t)(group - groups->rows.items);
    }
    return true;
}
