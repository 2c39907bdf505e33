#include "query/tally.h"

void tally_fini(struct tally *tally)
{
    vector_fini(&tally->rows);
    hash_index_fini(&tally->index);
    vector_fini(&tally->counted);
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

static void uncount(struct tally *tally, size_t kept)
{
    while (tally->counted.count > kept)
        tally->rows.items[tally->counted.items[--tally->counted.count]].is_counted = false;
}

void tally_begin_group(struct tally *tally, struct cost cost)
{
    uncount(tally, 0);
    tally->group_self = tally->group_total = cost;
    cost_add(&tally->whole, cost);
}

void tally_charge(struct tally *tally, struct tally_row *row, bool is_self)
{
    if (is_self)
        cost_add(&row->self, tally->group_self);
    if (row->is_counted || tally->failed)
        return;
    cost_add(&row->total, tally->group_total);
    row->is_counted = true;
    tally->failed = !vector_push(&tally->counted, (uint32_t)(row - tally->rows.items));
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

/* A row's total gets a whole subtree at the row's outermost frame. The row counts as charged until
 * the walk leaves that subtree, so recursion adds nothing. */
bool tally_stacks(struct tally *tally, const struct profile *profile, const struct groups *groups,
                  tally_visitor *visit, void *context, struct error *err)
{
    AUTO_FREE struct stack_link *links = link_stacks(profile, groups);
    AUTO_VECTOR(size_t) counted_above = {0}; /* by depth */
    if (!links)
        return fail_memory(err);
    for (stack_id stack = links[0].first_callee; stack && !tally->failed;) {
        if (!vector_push(&counted_above, tally->counted.count))
            return fail_memory(err);
        tally->group_self = links[stack].self;
        tally->group_total = links[stack].total;
        visit(tally, profile, stack, context);
        stack_id next = links[stack].first_callee;
        for (; !next && counted_above.count; stack = profile->stacks.items[stack].caller) {
            uncount(tally, counted_above.items[--counted_above.count]);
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
