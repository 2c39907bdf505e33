#include "analysis/annotation.h"

#include "query/flat_profile.h"
#include "query/stacks.h"

void annotation_fini(struct annotation *annotation)
{
    tally_fini(&annotation->lines);
    tally_fini(&annotation->addresses);
}

/* The outermost frame of the function at a location, or 0. */
static frame_id own_frame(const struct annotation *annotation, const struct location *location)
{
    const struct frame *frames = annotation->profile->frames.items;
    frame_id found = 0;
    for (frame_id id = location->frame; id; id = frames[id].outer)
        found = frames[id].function == annotation->function ? id : found;
    return found;
}

static void charge_lines(struct tally *tally, const struct profile *profile, stack_id stack,
                         void *context)
{
    struct annotation *annotation = context;
    const struct location *location = stack_location(profile, stack);
    frame_id own = own_frame(annotation, location);
    for (frame_id id = location->frame; own && id >= own; id = profile->frames.items[id].outer) {
        const struct frame *frame = &profile->frames.items[id];
        struct tally_row like = {{id_pair(frame->function, frame->file), frame->line}, id};
        tally_charge(tally, tally_intern(tally, like), id == location->frame);
        annotation->has_lines |= frame->line != 0;
    }
}

static void charge_address(struct tally *tally, const struct profile *profile, stack_id stack,
                           void *annotation)
{
    const struct location *location = stack_location(profile, stack);
    struct tally_row like = {{.low = location_lookup_address(location)}};
    if (location->flags & LOCATION_HAS_ADDRESS && own_frame(annotation, location))
        tally_charge(tally, tally_intern(tally, like), true);
}

bool annotation_init(struct annotation *annotation, struct error *err)
{
    const struct profile *profile = annotation->profile;
    SCOPED(groups) groups = {BY_STACK};
    struct tally_row row;
    if (!flat_profile_row(&row, &annotation->whole, profile, annotation->function, err) ||
        !groups_add(&groups, profile, err) ||
        !tally_stacks(&annotation->lines, profile, &groups, charge_lines, annotation, err) ||
        !tally_stacks(&annotation->addresses, profile, &groups, charge_address, annotation, err))
        return false;
    annotation->self = row.self;
    annotation->total = row.total;
    tally_sort(&annotation->lines, TALLY_BY_KEY);
    tally_sort(&annotation->addresses, TALLY_BY_KEY);
    return true;
}
