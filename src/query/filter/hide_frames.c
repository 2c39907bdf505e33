#include "query/filter/hide_frames.h"

#include "profile/managed.h"
#include "profile/pseudo_frames.h"
#include "query/filter/interpreter_frames.h"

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
    /* Folded stacks and perf's recordings have a language's frames only as generated code. */
    enum code_kind language = profile_has_managed_code(profile) ? CODE_MANAGED : CODE_JIT;
    for (location_id id = 1; removed && id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        bool is_native = location->kind != language && location->kind != CODE_MARKER;
        removed[id] = !frames[location->frame] || (pruning->native && is_native) ||
                      (pruning->kernel && location->kind == CODE_KERNEL);
        if (!removed[id])
            location->frame = frames[location->frame];
    }
    return removed;
}

static stack_id no_stack(struct profile *profile)
{
    return profile_stack_leaf(profile, 0, STATE_RUNNING);
}

/* `chosen` says which stacks to prune; NULL is all. */
static bool prune_stacks(struct profile *profile, const bool *removed, const bool *chosen)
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
        if (!chosen || chosen[profile->samples.stack[row]])
            profile->samples.stack[row] = kept[profile->samples.stack[row]];
    return true;
}

enum verdict { UNTRIED, PLUMBING, OTHER };

/* `verdicts` are by function. */
static bool is_plumbing(const struct profile *profile, uint8_t *verdicts, frame_id frame)
{
    function_id function = profile->frames.items[frame].function;
    if (verdicts[function] == UNTRIED)
        verdicts[function] = function_is_plumbing(profile, function) ? PLUMBING : OTHER;
    return verdicts[function] == PLUMBING;
}

/* By location. What was inlined into plumbing goes with it. Plumbing that was inlined into other
 * code is taken off its location. */
static bool *find_plumbing(struct profile *profile)
{
    const struct frame *frames = profile->frames.items;
    AUTO_FREE uint8_t *verdicts = array_new(profile->functions.count, sizeof *verdicts);
    bool *plumbing = verdicts ? array_new(profile->locations.count, sizeof *plumbing) : NULL;
    for (location_id id = 1; plumbing && id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        if (location->kind != CODE_USER && location->kind != CODE_JIT)
            continue;
        frame_id outermost = location->frame;
        while (frames[outermost].outer)
            outermost = frames[outermost].outer;
        plumbing[id] = is_plumbing(profile, verdicts, outermost);
        while (!plumbing[id] && is_plumbing(profile, verdicts, location->frame))
            location->frame = frames[location->frame].outer;
    }
    return plumbing;
}

static bool prune_plumbing(struct profile *profile)
{
    AUTO_FREE bool *plumbing = find_plumbing(profile);
    AUTO_FREE bool *is_managed = array_new(profile->stacks.count, sizeof *is_managed);
    if (!plumbing || !is_managed)
        return false;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        is_managed[id] =
            is_managed[node.caller] || profile->locations.items[node.location].kind == CODE_MANAGED;
    }
    return prune_stacks(profile, plumbing, is_managed);
}

bool profile_prune(struct profile *profile, const struct pruning *pruning, struct error *err)
{
    if (pruning->plumbing && profile_has_managed_code(profile) && !prune_plumbing(profile))
        return fail_memory(err);
    if (pruning->functions || pruning->inlined || pruning->kernel || pruning->native) {
        AUTO_FREE bool *removed = prune_locations(profile, pruning);
        if (!removed || !prune_stacks(profile, removed, NULL))
            return fail_memory(err);
    }
    stack_id empty = 0;
    for (size_t row = 0; row < profile->samples.rows; row++)
        if (!profile->samples.stack[row])
            profile->samples.stack[row] = empty = empty ? empty : no_stack(profile);
    return profile_check(profile, err);
}
