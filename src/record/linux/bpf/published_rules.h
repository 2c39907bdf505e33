/*
 * User space's side of stack_walk.bpf.h: a table of short rules by address, in memory that BPF
 * reads too. It is only a cache. A rule that is missing costs a copy of the stack, and one that is
 * stale is found out, since each walk says which rules it went by. Any thread may write to it.
 */
#pragma once

#include "record/linux/bpf/protocol.h"
#include "unwind/walk.h"

/* What BPF's walk of these frames gives as `rules_hash`, if it had these rules. */
uint64_t published_rules_hash(const struct short_rule *rules, size_t count);

/* Whether BPF could make this walk, given its rules. */
bool published_rules_suffice(const struct unwind_frames *frames, const struct short_rule *rules);

/* `space` is from a capture's summary. */
void published_rules_add(struct rule_bucket *table, uint64_t space,
                         const struct unwind_frames *frames, const struct short_rule *rules);
