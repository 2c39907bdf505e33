#include "cli/annotate/annotation.h"

#include "query/sums.h"

enum { TAB_COLUMNS = 4 };

static void spots_fini(struct spots *spots)
{
    vector_fini(&spots->rows);
    map_fini(&spots->by_key);
}

void annotation_fini(struct annotation *annotation)
{
    spots_fini(&annotation->lines);
    spots_fini(&annotation->addresses);
}

/* The samples of one distinct stack. */
struct charge {
    size_t stack; /* from 1 */
    struct cost cost;
};

static bool charge_spot(struct spots *spots, uint64_t key, struct charge charge, bool is_self)
{
    struct map_entry *entry = map_put(&spots->by_key, key);
    if (!entry || (!entry->number && !vector_push(&spots->rows, (struct spot){.key = key})))
        return false;
    entry->number = entry->number ? entry->number : spots->rows.count;
    struct spot *spot = &spots->rows.items[entry->number - 1];
    if (is_self)
        cost_add(&spot->self, charge.cost);
    if (spot->last_stack != charge.stack)
        cost_add(&spot->total, charge.cost);
    spot->last_stack = charge.stack;
    return true;
}

/* The outermost frame of the function in a chain, or 0. */
static frame_id own_frame(const struct annotation *annotation, frame_id innermost)
{
    const struct frame *frames = annotation->profile->frames.items;
    frame_id found = 0;
    for (frame_id id = innermost; id; id = frames[id].outer)
        found = frames[id].function == annotation->function ? id : found;
    return found;
}

static bool charge_location(struct annotation *annotation, const struct location *location,
                            frame_id own, struct charge charge, bool is_leaf)
{
    struct profile *profile = annotation->profile;
    if (is_leaf && profile->frames.items[location->frame].function == annotation->function)
        cost_add(&annotation->self, charge.cost);
    bool ok =
        !(location->flags & LOCATION_HAS_ADDRESS) ||
        charge_spot(&annotation->addresses, location_lookup_address(location), charge, is_leaf);
    for (frame_id id = location->frame; ok && id >= own; id = profile->frames.items[id].outer) {
        struct frame frame = profile->frames.items[id];
        frame_id line = profile_intern_frame(
            profile, (struct frame){frame.function, frame.file, frame.line, 0, false});
        ok = charge_spot(&annotation->lines, line, charge, is_leaf && id == location->frame);
        annotation->has_lines |= frame.line != 0;
    }
    return ok;
}

static bool charge_stack(struct annotation *annotation, const frame_id *own_frames, stack_id stack,
                         struct charge charge)
{
    const struct profile *profile = annotation->profile;
    bool ok = true, is_inside = false;
    for (stack_id node = stack; ok && node; node = profile->stacks.items[node].caller) {
        location_id location = profile->stacks.items[node].location;
        if (!own_frames[location])
            continue;
        is_inside = true;
        ok = charge_location(annotation, &profile->locations.items[location], own_frames[location],
                             charge, node == stack);
    }
    if (is_inside)
        cost_add(&annotation->total, charge.cost);
    return ok;
}

bool annotation_init(struct annotation *annotation, struct error *err)
{
    const struct profile *profile = annotation->profile;
    SCOPED(stack_sums) sums = {0};
    if (!stack_sums_init(&sums, profile, SUM_BY_STACK, err))
        return false;
    annotation->whole = (struct cost){sums.weight, sums.count};
    AUTO_FREE frame_id *own_frames = array_new(profile->locations.count, sizeof *own_frames);
    bool ok = own_frames != NULL;
    for (size_t id = 1; ok && id < profile->locations.count; id++)
        own_frames[id] = own_frame(annotation, profile->locations.items[id].frame);
    for (size_t i = 0; ok && i < sums.rows.count; i++) {
        struct stack_sum sum = sums.rows.items[i];
        ok = charge_stack(annotation, own_frames, sum.stack,
                          (struct charge){i + 1, {sum.weight, sum.count}});
    }
    return ok ? profile_check(profile, err) : fail_memory(err);
}

void annotation_print_shares(struct output *out, const struct annotation *annotation,
                             const struct spot *spot)
{
    struct quantity self = {""}, total = {""};
    if (spot && cost_is_some(spot->self))
        self = cost_share(spot->self, annotation->total);
    if (spot && cost_is_some(spot->total))
        total = cost_share(spot->total, annotation->total);
    output_printf(out, "%7s %7s", self.text, total.text);
}

void annotation_json_costs(struct json *json, const struct annotation *annotation,
                           const struct spot *spot)
{
    figures_json_costs(json, annotation->profile, spot->self, spot->total);
}

void output_source_line(struct output *out, const char *line)
{
    SCOPED(buffer) spaced = {0};
    for (; *line; line++) {
        if (*line == '\t')
            buffer_printf(&spaced, "%*s", (int)(TAB_COLUMNS - spaced.size % TAB_COLUMNS), "");
        else
            buffer_put_byte(&spaced, (uint8_t)*line);
    }
    output_safe_text(out, buffer_text(&spaced));
    if (spaced.failed)
        output_buffer(out, &spaced);
}
