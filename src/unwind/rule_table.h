/* The table of unwind rules that Cairn publishes for BPF and the heap's library, and the frames
 * that their walks give. See record/linux/bpf/published_rules.h. */
#pragma once

#include "unwind/mix_word.h"
#include "unwind/short_rule.h"

#define MOST_WALKED_FRAMES 1024

struct frames_chunk {
    __u64 rules_hash;                    /* of the rules that the walk went by */
    __u64 addresses[MOST_WALKED_FRAMES]; /* innermost first; as many as the header leaves */
};

/* A slot may be written while a walk reads it, so it stores key XOR rule: a torn slot matches no
 * key. */
enum { RULE_BUCKET_BITS = 14, RULES_IN_BUCKET = 4 };

union rule_word {
    struct short_rule rule;
    __u64 bits;
};

struct rule_bucket {
    struct {
        __u64 key_xor_rule, rule;
    } slots[RULES_IN_BUCKET];
};

static inline __u64 published_key(__u64 space, __u64 address, __u64 is_return)
{
    return (space ^ (address << 1 | is_return)) * 0x9e3779b97f4a7c15ULL;
}

static inline __u32 bucket_of(__u64 key)
{
    return key >> (64 - RULE_BUCKET_BITS);
}

/* 0, which is SHORT_NEEDS_ROW, if there is none. */
static inline __u64 bucket_find(const volatile struct rule_bucket *bucket, __u64 key)
{
    for (int i = 0; i < RULES_IN_BUCKET; i++) {
        __u64 rule = bucket->slots[i].rule;
        if ((bucket->slots[i].key_xor_rule ^ rule) == key)
            return rule;
    }
    return 0;
}
