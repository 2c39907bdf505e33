/* A pprof file's mappings, functions and locations. */
#include "base/limits.h"
#include "format/pprof/pprof_reader.h"

bool pprof_damaged(const struct pprof_reader *reader, const char *fault)
{
    return fail(reader->err, "%s: damaged pprof file (%s); get a fresh copy", reader->name, fault);
}

bool pprof_string(const struct pprof_reader *reader, uint64_t index, string_id *text)
{
    bool known = index < reader->strings.count;
    *text = known ? reader->strings.items[index] : 0;
    return known || reader->cut || pprof_damaged(reader, "a string is missing");
}

static bool find_row(const struct pprof_ids *ids, uint64_t id, size_t *row)
{
    *row = id - 1;
    if (*row < ids->in_order)
        return true;
    const struct map_entry *entry = map_find(&ids->others, id);
    *row = entry ? entry->number : 0;
    return entry;
}

static bool claim_id(const struct pprof_reader *reader, struct pprof_ids *ids, uint64_t id,
                     const char *what)
{
    if (!id || find_row(ids, id, &(size_t){0}))
        return fail(reader->err, "%s: invalid pprof file (%s %s); fix the tool that wrote it",
                    reader->name, what, id ? "repeats an id" : "has the reserved id 0");
    if (id == ids->in_order + 1 && !ids->others.count) {
        ids->in_order++;
        return true;
    }
    struct map_entry *entry = map_put(&ids->others, id);
    if (entry)
        entry->number = ids->in_order + ids->others.count - 1;
    return entry || fail_memory(reader->err);
}

#define ADD_ROW(reader, table, id, what, row)            \
    (claim_id(reader, &(reader)->table.ids, id, what) && \
     (vector_push(&(reader)->table.all, row) || fail_memory((reader)->err)))

bool pprof_add_mapping(struct pprof_reader *reader, const Pprof__Mapping *mapping)
{
    struct profile *profile = reader->profile;
    struct module module = {0};
    if (!pprof_string(reader, mapping->filename, &module.path) ||
        !pprof_string(reader, mapping->build_id, &module.build_id))
        return false;
    module.build_id = import_build_id(profile, profile_text(profile, module.build_id));
    module.kind = is_kernel_address(mapping->memory_start)
                      ? CODE_KERNEL
                      : code_kind_of_path(profile_text(profile, module.path));
    module.flags = (mapping->has_functions ? MODULE_HAS_SYMBOLS : 0) |
                   (mapping->has_line_numbers ? MODULE_HAS_LINES : 0);

    struct pprof_mapping row = {.kind = module.kind};
    if (module.path || module.build_id) {
        if (module.kind == CODE_USER && mapping->memory_limit > mapping->memory_start) {
            module.flags |= MODULE_FILE_OFFSETS;
            row.address_minus_offset = mapping->memory_start - mapping->file_offset;
        }
        row.module = profile_intern_module(profile, module);
    }
    return ADD_ROW(reader, mappings, mapping->id, "a mapping", row);
}

bool pprof_add_function(struct pprof_reader *reader, const Pprof__Function *function)
{
    struct function row = {.line = import_line_number(function->start_line)};
    if (!pprof_string(reader, function->name, &row.full_name) ||
        !pprof_string(reader, function->system_name, &row.linkage_name) ||
        !pprof_string(reader, function->filename, &row.file))
        return false;
    row.linkage_name = row.linkage_name ? row.linkage_name : row.full_name;
    string_id demangled = profile_demangled(reader->profile, row.linkage_name);
    if (demangled != row.linkage_name)
        row.full_name = demangled;
    return ADD_ROW(reader, functions, function->id, "a function", row);
}

/* Puts the line's frame inside the location's present one. */
static bool add_line(struct pprof_reader *reader, struct location *location,
                     const Pprof__Line *line)
{
    struct profile *profile = reader->profile;
    size_t row;
    bool known = find_row(&reader->functions.ids, line->function_id, &row);
    if (!known && !reader->cut)
        return pprof_damaged(reader, "a function is missing");
    struct function function = known ? reader->functions.all.items[row] : (struct function){0};
    if (!function.linkage_name)
        return true;
    function.module = location->module;
    location->frame = profile_intern_frame(
        profile, (struct frame){.function = profile_intern_function(profile, function),
                                .file = function.file,
                                .line = import_line_number(line->line),
                                .outer = location->frame});
    return true;
}

/* Like pprof itself, takes a mapping that is missing for none. */
static struct location place_of(const struct pprof_reader *reader, const Pprof__Location *location)
{
    size_t row;
    bool known = find_row(&reader->mappings.ids, location->mapping_id, &row);
    struct pprof_mapping mapping =
        known ? reader->mappings.all.items[row] : (struct pprof_mapping){0};
    return (struct location){
        .address = location->address ? location->address - mapping.address_minus_offset : 0,
        .module = mapping.module,
        .kind = is_kernel_address(location->address) ? CODE_KERNEL : mapping.kind,
        .flags = location->address ? LOCATION_HAS_ADDRESS : 0,
    };
}

static enum marker marker_of(const struct profile *profile, const struct location *location)
{
    const struct frame *frame = &profile->frames.items[location->frame];
    const char *name = profile_function_name(profile, frame->function);
    return location->flags || frame->outer ? MARKER_NONE : marker_from_name(name, strlen(name));
}

bool pprof_add_location(struct pprof_reader *reader, const Pprof__Location *location)
{
    struct profile *profile = reader->profile;
    struct location place = place_of(reader, location);
    size_t frames = MIN(location->n_line, LIMIT_FRAMES);
    for (size_t i = frames; i--;)
        if (!add_line(reader, &place, location->line[i]))
            return false;
    struct pprof_location row = {.frames = (uint32_t)frames,
                                 .is_cut = frames < location->n_line,
                                 .marker = marker_of(profile, &place)};
    row.id = row.marker ? profile_marker(profile, row.marker)
                        : profile_intern_named_location(profile, place);
    return ADD_ROW(reader, locations, location->id, "a location", row);
}

bool pprof_find_location(struct pprof_reader *reader, uint64_t id, struct pprof_location *location)
{
    size_t row;
    if (find_row(&reader->locations.ids, id, &row)) {
        *location = reader->locations.all.items[row];
        return true;
    }
    *location = (struct pprof_location){
        .id = profile_intern_named_location(reader->profile, (struct location){0})};
    return reader->cut || pprof_damaged(reader, "a location is missing");
}
