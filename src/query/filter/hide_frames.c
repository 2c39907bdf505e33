#include "query/filter/hide_frames.h"

#include "profile/pseudo_frames.h"

/* Gives each frame's chain without the removed ones; 0 where nothing is left. */
static frame_id *prune_frames(struct profile *profile, const struct pruning *pruning)
{
    size_t count = profile->frames.count;
    frame_id *kept = array_new(count, sizeof *kept);
    for (frame_id id = 1; kept && id < count; id++) {
        struct frame frame = profile->frames.items[id];
        bool removed = (pruning->inlined && frame.inlined) ||
                       (pruning->functions && pruning->functions[frame.function]);
        bool same = kept[frame.outer] == frame.outer;
        frame.outer = kept[frame.outer];
        kept[id] = removed ? frame.outer : same ? id : profile_intern_frame(profile, frame);
    }
    return kept;
}

/* Says which locations are to go. Those keep their frames, as every location must have one. */
static bool *prune_locations(struct profile *profile, const struct pruning *pruning)
{
    AUTO_FREE frame_id *frames = prune_frames(profile, pruning);
    bool *removed = frames ? array_new(profile->locations.count, sizeof *removed) : NULL;
    for (location_id id = 1; removed && id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        removed[id] =
            !frames[location->frame] || (pruning->kernel && location->kind == CODE_KERNEL);
        if (!removed[id])
            location->frame = frames[location->frame];
    }
    return removed;
}

static stack_id no_stack(struct profile *profile)
{
    return profile_stack_leaf(profile, 0, STATE_RUNNING);
}

static bool prune_stacks(struct profile *profile, const bool *removed)
{
    size_t count = profile->stacks.count;
    AUTO_FREE stack_id *kept = array_new(count, sizeof *kept);
    if (!kept)
        return false;
    for (stack_id id = 1; id < count; id++) {
        struct stack_node node = profile->stacks.items[id];
        stack_id caller = kept[node.caller];
        if (removed[node.location]) {
            kept[id] = caller;
            continue;
        }
        if (!caller && node.caller && is_state_marker(profile_marker_at(profile, node.location)))
            caller = no_stack(profile);
        kept[id] =
            caller == node.caller ? id : profile_intern_stack(profile, caller, node.location);
    }
    for (size_t row = 0; row < profile->samples.rows; row++)
        profile->samples.stack[row] = kept[profile->samples.stack[row]];
    return true;
}

bool profile_prune(struct profile *profile, const struct pruning *pruning, struct error *err)
{
    if (pruning->functions || pruning->inlined || pruning->kernel) {
        AUTO_FREE bool *removed = prune_locations(profile, pruning);
        if (!removed || !prune_stacks(profile, removed))
            return fail_memory(err);
    }
    stack_id empty = 0;
    for (size_t row = 0; row < profile->samples.rows; row++)
        if (!profile->samples.stack[row])
            profile->samples.stack[row] = empty = empty ? empty : no_stack(profile);
    return profile_check(profile, err);
}
