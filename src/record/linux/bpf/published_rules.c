#include "record/linux/bpf/published_rules.h"

static uint64_t bits_of_rule(struct short_rule rule)
{
    return (union rule_word){rule}.bits;
}

uint64_t published_rules_hash(const struct short_rule *rules, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = mix_word(hash, bits_of_rule(rules[i]));
    return hash;
}

bool published_rules_suffice(const struct unwind_frames *frames, const struct short_rule *rules)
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

void published_rules_add(struct rule_bucket *table, uint64_t space,
                         const struct unwind_frames *frames, const struct short_rule *rules)
{
    for (size_t i = 0; i < frames->count; i++) {
        uint64_t key = published_key(space, frames->items[i].runtime_addr, i > 0);
        add_rule(&table[bucket_of(key)], key, bits_of_rule(rules[i]));
    }
}
