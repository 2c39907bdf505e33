/*
 * Self and total cost by any key that a stack yields: a function, a line, an address, a call. The
 * caller says which rows a stack reaches, and the tally counts a sample once in a row's total,
 * however often its stack reaches that row.
 *
 * When memory runs out, `failed` is set and sticks, and a spare row stands in for new ones.
 */
#pragma once

#include "query/groups.h"

struct tally_key {
    uint64_t high, low;
};

/* `key` identifies it. `id`, `kind` and `inlined` are the caller's, and stay as first given. */
struct tally_row {
    struct tally_key key;
    uint32_t id;
    uint8_t kind; /* enum code_kind */
    bool inlined;
    bool is_counted;   /* its total already has the current group */
    struct cost self;  /* of the samples that were taken in it */
    struct cost total; /* of all that reach it */
};

/* All zeros is empty. Once the rows have been reordered, none can be found by its key. */
struct tally {
    VECTOR(struct tally_row) rows; /* in the order they were first met */
    struct cost whole;
    bool failed;

    struct hash_index index;
    struct cost group_self, group_total;
    VECTOR(uint32_t) counted; /* the rows with `is_counted` */
    struct tally_row spare;
};

/* Leaves it empty. */
void tally_fini(struct tally *tally);

/* The row of that key, which is added without a cost if it is new. Valid until the next call. */
struct tally_row *tally_intern(struct tally *tally, struct tally_row like);

/* Adds costs that were tallied before to the row of their key. */
void tally_add(struct tally *tally, struct tally_row more);

/* Makes a group of samples the current one, and adds it to the whole. */
void tally_begin_group(struct tally *tally, struct cost cost);

/* Adds the current group to a row's total, only once, and with `is_self` to its self cost. */
void tally_charge(struct tally *tally, struct tally_row *row, bool is_self);

/* Calls tally_charge() for the rows that the innermost location of `stack` reaches. */
typedef void tally_visitor(struct tally *tally, const struct profile *profile, stack_id stack,
                           void *context);

/* Tallies groups that have a stack, where the rows depend on nothing else. One depth-first walk
 * visits each distinct stack node once, so the time does not grow with the stacks' depth. */
bool tally_stacks(struct tally *tally, const struct profile *profile, const struct groups *groups,
                  tally_visitor *visit, void *context, struct error *err);

/* Costs go largest first, and equal ones by `id` and then by key. */
enum tally_order { TALLY_BY_SELF, TALLY_BY_TOTAL, TALLY_BY_KEY };

void tally_sort(struct tally *tally, enum tally_order order);
