#include "cli/no_loop.h"

static bool has_call_stacks(const struct profile *profile)
{
    const struct samples *samples = &profile->samples;
    for (size_t row = 0; row < samples->rows; row++)
        if (profile_shows_sample(profile, row) &&
            (samples->status[row].end != WALK_UNKNOWN ||
             profile->stacks.items[samples->stack[row]].caller))
            return true;
    return false;
}

const char *why_no_loop(const struct profile *profile, const struct roots *roots)
{
    if (!roots->whole.count)
        return "there are no samples";
    if (!has_call_stacks(profile))
        return "the samples have no call stacks; take them with `cairn record`, or with "
               "`perf record --call-graph dwarf`";
    if (roots->method == ROOTS_EXACT)
        return "no thread's stacks have two functions at one depth";
    if (2 * roots->left_out.count > roots->whole.count)
        return "most stacks are cut short (see `cairn info`)";
    return roots->method == ROOTS_BY_TIMES ? "no function's callees take turns"
                                           : "no function's cost is split among its callees";
}
