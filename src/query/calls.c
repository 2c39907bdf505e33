#include "query/calls.h"

#include <string.h>

#include "base/bsearch.h"
#include "query/stacks.h"
#include "query/tally.h"

static void charge_calls(struct tally *tally, const struct profile *profile, stack_id stack,
                         void *context)
{
    (void)context;
    const struct frame *frames = profile->frames.items;
    frame_id site = stack_location(profile, profile->stacks.items[stack].caller)->frame;
    for (frame_id id = stack_location(profile, stack)->frame; id; id = frames[id].outer) {
        frame_id caller = frames[id].outer ? frames[id].outer : site;
        if (!caller)
            return;
        struct tally_row like = {{frames[caller].function, frames[id].function}, .inlined = true};
        struct tally_row *row = tally_intern(tally, like);
        row->inlined = row->inlined && frames[id].inlined;
        tally_charge(tally, row, false);
    }
}

static bool collect(struct calls *calls, const struct profile *profile)
{
    SCOPED(groups) groups = {BY_STACK};
    SCOPED(tally) tally = {0};
    if (!groups_add(&groups, profile, NULL) ||
        !tally_stacks(&tally, profile, &groups, charge_calls, NULL, NULL) ||
        !vector_resize(&calls->by_caller, tally.rows.count))
        return false;
    for (size_t i = 0; i < tally.rows.count; i++) {
        const struct tally_row *row = &tally.rows.items[i];
        calls->by_caller.items[i] = (struct call){
            (function_id)row->key.high, (function_id)row->key.low, row->total, row->inlined};
    }
    return true;
}

static int compare_costs(const struct call *a, const struct call *b)
{
    return a->cost.weight != b->cost.weight
               ? COMPARE(b->cost.weight, a->cost.weight)
               : COMPARE(id_pair(a->caller, a->callee), id_pair(b->caller, b->callee));
}

static int compare_by_caller(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;
    return a->caller != b->caller ? COMPARE(a->caller, b->caller) : compare_costs(a, b);
}

static int compare_by_callee(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;
    return a->callee != b->callee ? COMPARE(a->callee, b->callee) : compare_costs(a, b);
}

bool calls_init(struct calls *calls, const struct profile *profile, struct error *err)
{
    if (!collect(calls, profile) ||
        !(calls->by_callee = array_new(calls->by_caller.count, sizeof(struct call))))
        return fail_memory(err);
    size_t count = calls->by_caller.count;
    if (count)
        memcpy(calls->by_callee, calls->by_caller.items, count * sizeof(struct call));
    vector_sort(&calls->by_caller, compare_by_caller);
    array_sort(calls->by_callee, count, sizeof(struct call), compare_by_callee);
    return true;
}

void calls_fini(struct calls *calls)
{
    vector_fini(&calls->by_caller);
    free(calls->by_callee);
}

/* The number of calls before the first whose caller, or callee, is at least `function`. */
static size_t count_below(const struct calls *calls, bool callee, uint64_t function)
{
    return COUNT_LEADING(i, calls->by_caller.count,
                         (callee ? calls->by_callee[i].callee : calls->by_caller.items[i].caller) <
                             function);
}

static struct call_list find(const struct calls *calls, bool callee, function_id function)
{
    size_t start = count_below(calls, callee, function);
    size_t count = count_below(calls, callee, (uint64_t)function + 1) - start;
    const struct call *sorted = callee ? calls->by_callee : calls->by_caller.items;
    return (struct call_list){count ? sorted + start : NULL, count};
}

struct call_list calls_to(const struct calls *calls, function_id callee)
{
    return find(calls, true, callee);
}

struct call_list calls_from(const struct calls *calls, function_id caller)
{
    return find(calls, false, caller);
}
