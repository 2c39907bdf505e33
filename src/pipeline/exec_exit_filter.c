#include "pipeline/exec_exit_filter.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/pseudo_frames.h"

struct kernel_part {
    VECTOR(location_id) locations; /* innermost first */
};

static void kernel_part_fini(struct kernel_part *part)
{
    vector_fini(&part->locations);
}

bool kernel_function_replaces_memory(const char *name)
{
    static const char *const FUNCTIONS[] = {"do_exit", "begin_new_exec", "load_elf_binary",
                                            "bprm_execve", "do_execveat_common"};
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (text_starts_with(name, FUNCTIONS[i]))
            return true;
    return false;
}

/* Fills `part`, and gives the rest of the stack. */
static stack_id take_kernel_part(struct profile *profile, stack_id stack, struct kernel_part *part)
{
    part->locations.count = 0;
    for (; stack; stack = profile->stacks.items[stack].caller) {
        location_id location = profile->stacks.items[stack].location;
        if (profile->locations.items[location].kind != CODE_KERNEL)
            break;
        if (!vector_push(&part->locations, location))
            profile->failure = PROFILE_NO_MEMORY;
    }
    return stack;
}

/* `user` hangs under a marker. */
static bool is_short(const struct profile *profile, stack_id user)
{
    for (size_t i = 0; user && i < MOST_STALE_FRAMES + 1; i++)
        user = profile->stacks.items[user].caller;
    return !user;
}

static bool replaces_memory(const struct profile *profile, const struct kernel_part *part)
{
    for (size_t i = 0; i < part->locations.count; i++) {
        frame_id frame = profile->locations.items[part->locations.items[i]].frame;
        function_id function = profile->frames.items[frame].function;
        string_id name = profile->functions.items[function].linkage_name;
        if (kernel_function_replaces_memory(profile_text(profile, name)))
            return true;
    }
    return false;
}

bool profile_drop_stale_frames(struct profile *profile, struct error *err)
{
    SCOPED(kernel_part) part = {0};
    for (size_t row = 0; row < profile->samples.rows && !profile->failure; row++) {
        enum walk_end end = profile->samples.status[row].end;
        if (end != WALK_TRUNCATED && end != WALK_BROKEN)
            continue;
        stack_id user = take_kernel_part(profile, profile->samples.stack[row], &part);
        if (!is_short(profile, user) || !replaces_memory(profile, &part))
            continue;
        end = WALK_KERNEL_ONLY;
        profile->samples.stack[row] = profile_build_stack(
            profile, part.locations.items, part.locations.count, &end, STATE_RUNNING);
        profile->samples.status[row] = (struct sample_status){.end = end, .state = STATE_RUNNING};
    }
    return profile_check(profile, err);
}
