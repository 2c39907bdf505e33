/*
 * Grouping, the first step of every query: one pass adds each sample to the group of its key. It
 * takes the samples row by row and keeps none, so its memory follows the groups. All other queries
 * work on groups: see query/tally.h for keys that come from a stack's frames.
 */
#pragma once

#include "profile/profile.h"
#include "query/cost.h"

/* A set of these says which attributes of a sample make its key. */
enum group_by {
    BY_STACK = 1 << 0,
    BY_PROCESS = 1 << 1,
    BY_THREAD = 1 << 2, /* and so by process */
    BY_EVENT = 1 << 3,
    BY_CPU = 1 << 4,
    BY_STATE = 1 << 5,
    BY_WALK = 1 << 6,         /* how the unwinding ended, and whether it guessed */
    BY_LABELS = 1 << 7,       /* the whole set */
    ALL_EVENTS = 1 << 8,      /* no attribute: takes the samples of events that are not shown too */
    ALL_KEYS = 1 << 9,        /* nor this: gives those samples groups, but leaves out their cost */
    CONTEXT_EVENTS = 1 << 10, /* with ALL_EVENTS: even wakeups and spans */
};

/* An attribute that was not asked for is 0. */
struct group_key {
    stack_id stack;
    process_id process;
    thread_id thread;
    label_id labels;
    event_id event;
    uint16_t cpu;
    uint16_t state; /* enum thread_state */
    uint8_t end;    /* enum walk_end */
    bool guessed;
};

/* Under "[not sampled]" it has a weight and a count of 0. */
struct group {
    struct group_key key;
    struct cost cost;
};

/* Set `by`, and `row_of_sample` if it is wanted; the rest starts as zeros. */
struct groups {
    unsigned by;               /* enum group_by */
    uint32_t *row_of_sample;   /* borrowed, and filled for each sample that is taken */
    VECTOR(struct group) rows; /* in the order of their first samples */
    struct cost whole;
    VECTOR(uint32_t) first_of_stack; /* a row, plus one */
    struct hash_index others;
};

void groups_fini(struct groups *groups);

/* Adds every sample that the profile holds. It may be called again when the profile holds others,
 * as long as its ids keep their meaning. */
bool groups_add(struct groups *groups, const struct profile *profile, struct error *err);

/* Frees what only adding needs. No sample may be added afterwards. */
void groups_finish(struct groups *groups);

static inline bool group_is_incomplete(const struct group *group)
{
    return group->key.end == WALK_TRUNCATED || group->key.end == WALK_BROKEN;
}
