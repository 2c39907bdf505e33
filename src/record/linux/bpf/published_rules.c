#include "record/linux/bpf/published_rules.h"

static uint64_t bits_of_rule(struct short_rule rule)
{
    return (union rule_word){rule}.bits;
}

/* What a walk of these frames gives as `rules_hash`, if it had these rules. */
static uint64_t hash_rules(const struct short_rule *rules, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = mix_word(hash, bits_of_rule(rules[i]));
    return hash;
}

static bool rules_suffice(const struct unwind_frames *frames, const struct short_rule *rules)
{
    for (size_t i = 0; i < frames->count; i++)
        if (rules[i].kind == SHORT_NEEDS_ROW)
            return false;
    return frames->count && rules[frames->count - 1].kind == SHORT_OUTERMOST;
}

static uint64_t load(const __u64 *word)
{
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}

/* In the slot that has the key, or an empty one, or else one that the bucket's contents choose. */
static void add_rule(struct rule_bucket *bucket, uint64_t key, uint64_t rule)
{
    size_t chosen = RULES_IN_BUCKET;
    uint64_t contents = 0;
    for (size_t i = RULES_IN_BUCKET; i--;) {
        uint64_t its_rule = load(&bucket->slots[i].rule);
        uint64_t its_key = load(&bucket->slots[i].key_xor_rule) ^ its_rule;
        if (its_key == key && its_rule == rule)
            return;
        if (its_key == key || !its_key)
            chosen = i;
        contents = mix_word(contents, its_key);
    }
    if (chosen == RULES_IN_BUCKET)
        chosen = (contents >> 32) % RULES_IN_BUCKET;
    __atomic_store_n(&bucket->slots[chosen].rule, rule, __ATOMIC_RELAXED);
    __atomic_store_n(&bucket->slots[chosen].key_xor_rule, key ^ rule, __ATOMIC_RELAXED);
}

static void publish(struct published_rules published, const struct unwind_frames *frames,
                    const struct short_rule *rules)
{
    for (size_t i = 0; published.table && i < frames->count; i++) {
        uint64_t key = published_key(published.space, frames->items[i].runtime_addr, i > 0);
        add_rule(&published.table[bucket_of(key)], key, bits_of_rule(rules[i]));
    }
}

void published_rules_learn(struct published_rules published, struct walker *walker,
                           const struct unwind_frames *frames)
{
    if (frames->end != WALK_COMPLETE || frames->guessed || frames->count > MOST_WALKED_FRAMES)
        return;
    struct short_rule rules[MOST_WALKED_FRAMES];
    unwinder_short_rules(walker->unwinder, &walker->space, arch_of_host(), frames, rules);
    if (rules_suffice(frames, rules))
        publish(published, frames, rules);
}

struct unwind_frames *published_rules_check(struct published_rules published, struct walker *walker,
                                            const struct frames_chunk *walk, size_t count,
                                            size_t sure_count)
{
    struct unwind_frames *frames = &walker->spare;
    *frames = (struct unwind_frames){frames->items, count, WALK_COMPLETE};
    for (size_t i = 0; i < count; i++)
        frames->items[i] =
            (struct unwind_frame){.runtime_addr = walk->addresses[i], .is_return = i > 0};
    struct short_rule rules[MOST_WALKED_FRAMES];
    unwinder_short_rules(walker->unwinder, &walker->space, arch_of_host(), frames, rules);
    if (hash_rules(rules, count) == walk->rules_hash)
        return frames;
    publish(published, frames, rules);
    frames->count = sure_count;
    frames->end = WALK_TRUNCATED;
    return frames;
}
