#include "analysis/offcpu/wait_place.h"

#include "profile/pseudo_frames.h"
#include "query/standard_library.h"

#define SEVERAL UINT64_MAX

struct wait_place_key wait_place_of(const struct profile *profile, stack_id stack)
{
    struct wait_place_key place = {0};
    size_t callers = 0;
    for (; stack && callers < PLACE_CALLERS; stack = profile->stacks.items[stack].caller) {
        const struct location *location = stack_location(profile, stack);
        if (location->kind == CODE_KERNEL ||
            is_state_marker(profile_marker_at(profile, profile->stacks.items[stack].location)))
            continue;
        for (frame_id id = location->frame; id && callers < PLACE_CALLERS;
             id = profile->frames.items[id].outer) {
            function_id function = profile->frames.items[id].function;
            if (function_has_trait(profile, function, LIBRARY_STANDARD))
                place.call = place.function ? place.call : function;
            else if (!place.function)
                place.function = function;
            else if (function != (callers ? place.callers[callers - 1] : place.function))
                place.callers[callers++] = function;
        }
    }
    return place;
}

uint64_t wait_place_hash(const struct wait_place_key *place)
{
    return hash_bytes(place, sizeof *place);
}

const char *wait_place_name(const struct profile *profile, const struct wait_place_key *place)
{
    return place->function ? profile_function_name(profile, place->function)
                           : "[kernel or runtime]";
}

void place_forks_fini(struct place_forks *forks)
{
    map_fini(&forks->next);
}

bool place_forks_add(struct place_forks *forks, const struct wait_place_key *place)
{
    uint64_t path = hash_mix(0, place->function);
    for (size_t i = 0; i < PLACE_CALLERS; path = hash_mix(path, place->callers[i++])) {
        struct map_entry *next = map_put(&forks->next, path);
        if (!next)
            return false;
        uint64_t own = (uint64_t)place->callers[i] + 1;
        next->number = !next->number || next->number == own ? own : SEVERAL;
    }
    return true;
}

void place_forks_spell(const struct place_forks *forks, const struct profile *profile,
                       const struct wait_place_key *place, struct buffer *to)
{
    buffer_put_text(to, wait_place_name(profile, place));
    uint64_t path = hash_mix(0, place->function);
    for (size_t i = 0; i < PLACE_CALLERS && place->callers[i];
         path = hash_mix(path, place->callers[i++])) {
        const struct map_entry *next = map_find(&forks->next, path);
        if (next && next->number == SEVERAL)
            buffer_printf(to, " < %s", profile_function_name(profile, place->callers[i]));
    }
}

size_t wait_site_step(const struct profile *profile, const struct stack_steps *steps)
{
    const struct stack_step *rows = steps->rows.items;
    if (!steps->rows.count || !is_state_marker(profile_marker_at(profile, rows[0].location)))
        return 0;
    for (size_t i = 1; i < steps->rows.count; i++)
        if (profile->locations.items[rows[i].location].kind != CODE_KERNEL &&
            !function_has_trait(profile, profile->frames.items[rows[i].frame].function,
                                LIBRARY_STANDARD))
            return i;
    return 0;
}
