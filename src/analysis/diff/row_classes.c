#include "analysis/diff/row_classes.h"

#include "base/text.h"
#include "query/stacks.h"

void row_classes_fini(struct row_classes *classes)
{
    map_fini(&classes->renamed);
    map_fini(&classes->roots);
    map_fini(&classes->lines);
}

static const struct profile *profile_of(const struct row_classes *classes, uint32_t run)
{
    return classes->runs->all.items[run].profile;
}

static string_id intern(struct row_classes *classes, const char *text, size_t length)
{
    string_id id = 0;
    classes->failed |= !string_pool_intern(classes->names, text, length, &id);
    return id;
}

static string_id module_of(struct row_classes *classes, uint32_t run, function_id function)
{
    const struct profile *profile = profile_of(classes, run);
    const char *name = profile_module_name(profile, profile->functions.items[function].module);
    return intern(classes, name, unversioned_length(name));
}

/* By module: a bit for each side in which it has a function in use. */
static bool find_sides(struct row_classes *classes, struct map *sides)
{
    for (uint32_t run = 0; run < classes->runs->all.count; run++) {
        for (function_id id = 1; id < profile_of(classes, run)->functions.count; id++) {
            struct map_entry *entry = map_put(sides, module_of(classes, run, id));
            if (!entry)
                return false;
            if (classes->match->row_of.items[run][id])
                entry->number |= 1U << classes->runs->all.items[run].side;
        }
    }
    return true;
}

static bool is_only_in(const struct map *sides, string_id module, enum side side)
{
    const struct map_entry *entry = map_find(sides, module);
    return module && entry && entry->number == 1U << side;
}

bool row_classes_pair_modules(struct row_classes *classes)
{
    const struct function_match *match = classes->match;
    SCOPED(map) sides = {0};
    if (!find_sides(classes, &sides))
        return false;
    for (uint32_t run = 0; run < classes->runs->count[BEFORE]; run++) {
        for (function_id id = 1; id < profile_of(classes, run)->functions.count; id++) {
            const struct matched_function *now = &match->rows.items[match->row_of.items[run][id]];
            string_id old_name = module_of(classes, run, id);
            string_id new_name = module_of(classes, now->run, now->function);
            if (!is_only_in(&sides, old_name, BEFORE) || !is_only_in(&sides, new_name, AFTER))
                continue;
            struct map_entry *entry = map_put(&classes->renamed, old_name);
            if (!entry)
                return false;
            entry->number = new_name;
        }
    }
    return true;
}

static string_id class_of_module(struct row_classes *classes, uint32_t run, function_id function,
                                 enum code_kind kind)
{
    string_id module = module_of(classes, run, function);
    const struct map_entry *renamed = map_find(&classes->renamed, module);
    if (module && kind != CODE_MARKER)
        return renamed ? (string_id)renamed->number : module;
    const char *name = kind == CODE_MARKER
                           ? profile_function_name(profile_of(classes, run), function)
                       : kind == CODE_KERNEL ? "[kernel]"
                                             : "[unknown]";
    return intern(classes, name, strlen(name));
}

uint32_t *row_classes_of_modules(struct row_classes *classes, uint32_t run)
{
    const struct profile *profile = profile_of(classes, run);
    uint32_t *class_of = array_new(profile->functions.count, sizeof *class_of);
    for (location_id id = 1; class_of && id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        for (frame_id frame = location->frame; frame; frame = profile->frames.items[frame].outer) {
            function_id function = profile->frames.items[frame].function;
            if (!class_of[function])
                class_of[function] = class_of_module(classes, run, function, location->kind);
        }
    }
    return class_of;
}

uint32_t row_classes_of_line(struct row_classes *classes, uint32_t run, const struct frame *frame)
{
    const struct profile *profile = profile_of(classes, run);
    const struct function *function = &profile->functions.items[frame->function];
    if (!frame->line || !(frame->file || function->file))
        return 0;
    bool is_own_file = !frame->file || frame->file == function->file;
    const char *other_file = is_own_file ? "" : text_base_name(profile_text(profile, frame->file));
    uint32_t place = frame->line - (is_own_file ? function->line : 0);
    struct map_entry *entry =
        map_put(&classes->lines, id_pair(intern(classes, other_file, strlen(other_file)), place));
    classes->failed |= !entry;
    if (entry && !entry->number)
        entry->number = classes->lines.count;
    return entry ? (uint32_t)entry->number : 0;
}

bool row_classes_join_roots(struct row_classes *classes)
{
    for (uint32_t run = 0; run < classes->runs->all.count; run++) {
        const struct tally *roots = &classes->runs->all.items[run].roots;
        for (size_t i = 0; i < roots->rows.count; i++) {
            uint32_t row = classes->match->row_of.items[run][roots->rows.items[i].id];
            if (row && !map_put(&classes->roots, row))
                return false;
        }
    }
    return true;
}

uint32_t *row_classes_of_stacks(const struct row_classes *classes, uint32_t run)
{
    const struct profile *profile = profile_of(classes, run);
    uint32_t *root_of = array_new(profile->stacks.count, sizeof *root_of);
    for (stack_id id = 1; root_of && id < profile->stacks.count; id++) {
        root_of[id] = root_of[profile->stacks.items[id].caller];
        frame_id frame = root_of[id] ? 0 : stack_location(profile, id)->frame;
        for (; frame; frame = profile->frames.items[frame].outer) {
            uint32_t row = classes->match->row_of.items[run][profile->frames.items[frame].function];
            root_of[id] = map_find(&classes->roots, row) ? row : root_of[id];
        }
    }
    return root_of;
}
