#include "query/calls.h"

#include "query/stacks.h"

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

bool calls_tally(struct tally *calls, const struct profile *profile, struct error *err)
{
    SCOPED(groups) groups = {BY_STACK};
    if (!groups_add(&groups, profile, err) ||
        !tally_stacks(calls, profile, &groups, charge_calls, NULL, err))
        return false;
    tally_sort(calls, TALLY_BY_TOTAL);
    return true;
}
