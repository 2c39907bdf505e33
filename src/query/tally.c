#include "query/tally.h"

void tally_fini(struct tally *tally)
{
    vector_fini(&tally->rows);
    hash_index_fini(&tally->index);
    vector_fini(&tally->held);
    *tally = (struct tally){0};
}

struct tally_row *tally_intern(struct tally *tally, struct tally_row like)
{
    uint64_t hash = hash_mix(hash_mix(0, like.key.high), like.key.low);
    for (struct hash_probe probe = hash_probe(&tally->index, hash); hash_probe_next(&probe);) {
        struct tally_row *row = &tally->rows.items[probe.id];
        if (row->key.high == like.key.high && row->key.low == like.key.low)
            return row;
    }
    size_t next = tally->rows.count;
    struct tally_row row = {like.key, like.id, like.kind, like.inlined};
    tally->failed = tally->failed || next == UINT32_MAX || !vector_push(&tally->rows, row) ||
                    !hash_index_add(&tally->index, hash, (uint32_t)next);
    return tally->failed ? &tally->spare : &tally->rows.items[next];
}

void tally_add(struct tally *tally, struct tally_row more)
{
    struct tally_row *row = tally_intern(tally, more);
    cost_add(&row->self, more.self);
    cost_add(&row->total, more.total);
}

static void release(struct tally *tally, size_t kept)
{
    while (tally->held.count > kept)
        tally->rows.items[tally->held.items[--tally->held.count]].is_held = false;
}

void tally_take(struct tally *tally, struct cost cost)
{
    release(tally, 0);
    tally->self_at_hand = tally->total_at_hand = cost;
    cost_add(&tally->whole, cost);
}

void tally_charge(struct tally *tally, struct tally_row *row, bool is_self)
{
    if (is_self)
        cost_add(&row->self, tally->self_at_hand);
    if (row->is_held || tally->failed)
        return;
    cost_add(&row->total, tally->total_at_hand);
    row->is_held = true;
    tally->failed = !vector_push(&tally->held, (uint32_t)(row - tally->rows.items));
}

/* A stack that samples reach, with links from callers to callees. */
struct stack_link {
    struct cost self, total;
    stack_id first_callee, next;
};

/* By stack. NULL when memory runs out. */
static struct stack_link *link_stacks(const struct profile *profile, const struct groups *groups)
{
    struct stack_link *links = array_new(profile->stacks.count, sizeof *links);
    for (size_t i = 0; links && i < groups->rows.count; i++)
        cost_add(&links[groups->rows.items[i].key.stack].self, groups->rows.items[i].cost);
    for (stack_id id = (stack_id)profile->stacks.count - 1; links && id; id--) {
        struct stack_link *link = &links[id];
        if (!link->first_callee && !cost_is_some(link->self))
            continue;
        struct stack_link *caller = &links[profile->stacks.items[id].caller];
        cost_add(&link->total, link->self);
        cost_add(&caller->total, link->total);
        link->next = caller->first_callee;
        caller->first_callee = id;
    }
    return links;
}

/* A row is charged for a whole subtree at its outermost frame, and held until the walk is back. */
bool tally_stacks(struct tally *tally, const struct profile *profile, const struct groups *groups,
                  tally_visitor *visit, void *context, struct error *err)
{
    AUTO_FREE struct stack_link *links = link_stacks(profile, groups);
    AUTO_VECTOR(size_t) held_above = {0}; /* by depth */
    if (!links)
        return fail_memory(err);
    for (stack_id stack = links[0].first_callee; stack && !tally->failed;) {
        if (!vector_push(&held_above, tally->held.count))
            return fail_memory(err);
        tally->self_at_hand = links[stack].self;
        tally->total_at_hand = links[stack].total;
        visit(tally, profile, stack, context);
        stack_id next = links[stack].first_callee;
        for (; !next && held_above.count; stack = profile->stacks.items[stack].caller) {
            release(tally, held_above.items[--held_above.count]);
            next = links[stack].next;
        }
        stack = next;
    }
    cost_add(&tally->whole, groups->whole);
    return !tally->failed || fail_memory(err);
}

static int compare_by_key(const void *left, const void *right)
{
    const struct tally_key *a = &((const struct tally_row *)left)->key;
    const struct tally_key *b = &((const struct tally_row *)right)->key;
    return a->high != b->high ? COMPARE(a->high, b->high) : COMPARE(a->low, b->low);
}

static int compare_by_total(const void *left, const void *right)
{
    const struct tally_row *a = left, *b = right;
    if (a->total.weight != b->total.weight)
        return COMPARE(b->total.weight, a->total.weight);
    if (a->self.weight != b->self.weight)
        return COMPARE(b->self.weight, a->self.weight);
    return a->id != b->id ? COMPARE(a->id, b->id) : compare_by_key(a, b);
}

static int compare_by_self(const void *left, const void *right)
{
    const struct tally_row *a = left;
    const struct tally_row *b = right;
    return a->self.weight != b->self.weight ? COMPARE(b->self.weight, a->self.weight)
                                            : compare_by_total(left, right);
}

void tally_sort(struct tally *tally, enum tally_order order)
{
    vector_sort(&tally->rows, order == TALLY_BY_SELF    ? compare_by_self
                              : order == TALLY_BY_TOTAL ? compare_by_total
                                                        : compare_by_key);
}
