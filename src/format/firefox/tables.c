#include "format/firefox/tables.h"

#include "base/numbers.h"
#include "profile/pseudo_frames.h"

enum { NONE = -1, RESOURCE_LIBRARY = 1 };

struct frame_row {
    int64_t address, symbol; /* or NONE */
    uint32_t function, inline_depth, line;
    enum category category;
};

void thread_tables_fini(struct thread_tables *tables)
{
    numbering_fini(&tables->stacks);
    numbering_fini(&tables->frames);
    numbering_fini(&tables->functions);
    numbering_fini(&tables->resources);
    numbering_fini(&tables->symbols);
    numbering_fini(&tables->strings);
    vector_fini(&tables->frame_rows);
    vector_fini(&tables->symbol_addresses);
    map_fini(&tables->number_of_stack);
    vector_fini(&tables->new_stacks);
    vector_fini(&tables->chain);
}

static enum category category_of(const struct profile *profile, location_id location)
{
    static const enum category BY_KIND[CODE_KIND_COUNT] = {[CODE_USER] = CATEGORY_USER,
                                                           [CODE_KERNEL] = CATEGORY_KERNEL,
                                                           [CODE_JIT] = CATEGORY_JIT,
                                                           [CODE_MANAGED] = CATEGORY_MANAGED};
    enum marker marker = profile_marker_at(profile, location);
    if (is_state_marker(marker))
        return CATEGORY_WAITING;
    enum code_kind kind = profile->locations.items[location].kind;
    return kind < CODE_KIND_COUNT ? BY_KIND[kind] : CATEGORY_OTHER;
}

/* The profiler holds an address within a library, in 32 bits. */
static int64_t address_of(const struct profile *profile, const struct location *location)
{
    uint64_t address = location_lookup_address(location);
    bool is_relative = location->module && location->kind == CODE_USER &&
                       !(profile->modules.items[location->module].flags & MODULE_FILE_OFFSETS);
    bool known = is_relative && (location->flags & LOCATION_HAS_ADDRESS) && address <= INT32_MAX;
    return known ? (int64_t)address : NONE;
}

/* A symbol stands for the function that others were inlined into. Where it starts is not known, so
 * it gets the lowest address that was sampled in it. */
static int64_t symbol_of(struct thread_tables *tables, module_id module, frame_id outermost,
                         int64_t address)
{
    function_id function = tables->profile->frames.items[outermost].function;
    uint32_t number;
    if (!module)
        return NONE;
    if (numbering_add(&tables->symbols, id_pair(module, function), &number))
        tables->failed |= !vector_push(&tables->symbol_addresses, address);
    if (number < tables->symbol_addresses.count)
        tables->symbol_addresses.items[number] =
            MIN(tables->symbol_addresses.items[number], address);
    return number;
}

/* The frame at `depth` in `tables->chain`, counting from the outermost. */
static uint32_t frame_number(struct thread_tables *tables, location_id location, uint32_t depth)
{
    const struct profile *profile = tables->profile;
    const frame_id *outermost = &tables->chain.items[tables->chain.count - 1];
    frame_id id = *(outermost - depth);
    uint32_t number;
    if (!numbering_add(&tables->frames, id_pair(location, id), &number))
        return number;
    const struct frame *frame = &profile->frames.items[id];
    string_id file = frame->file ? frame->file : profile->functions.items[frame->function].file;
    struct frame_row row = {
        .address = address_of(profile, &profile->locations.items[location]),
        .function = numbering_of(&tables->functions, id_pair(frame->function, file)),
        .inline_depth = depth,
        .line = frame->line,
        .category = category_of(profile, location),
    };
    row.symbol =
        symbol_of(tables, profile->locations.items[location].module, *outermost, row.address);
    tables->failed |= !vector_push(&tables->frame_rows, row);
    return number;
}

static int64_t push_location(struct thread_tables *tables, int64_t row, location_id location)
{
    const struct profile *profile = tables->profile;
    tables->chain.count = 0;
    for (frame_id frame = profile->locations.items[location].frame; frame;
         frame = profile->frames.items[frame].outer)
        tables->failed |= !vector_push(&tables->chain, frame);
    for (uint32_t depth = 0; depth < tables->chain.count; depth++)
        row = numbering_of(&tables->stacks,
                           id_pair((uint32_t)(row + 1), frame_number(tables, location, depth)));
    return row;
}

int64_t thread_tables_stack(struct thread_tables *tables, stack_id stack)
{
    const struct stack_node *nodes = tables->profile->stacks.items;
    const struct map_entry *seen = NULL;
    for (; stack && !(seen = map_find(&tables->number_of_stack, stack));
         stack = nodes[stack].caller)
        tables->failed |= !vector_push(&tables->new_stacks, stack);
    int64_t row = seen ? (int64_t)seen->number - 1 : NONE;
    while (tables->new_stacks.count) {
        stack = tables->new_stacks.items[--tables->new_stacks.count];
        row = push_location(tables, row, nodes[stack].location);
        struct map_entry *entry = map_put(&tables->number_of_stack, stack);
        tables->failed |= !entry;
        if (entry)
            entry->number = (uint64_t)(row + 1);
    }
    return row;
}

void json_row(struct json *json, int64_t row)
{
    if (row == NONE)
        json_null(json, NULL);
    else
        json_int(json, NULL, row);
}

static size_t open_table(struct json *json, const char *key, const struct numbering *rows)
{
    json_object(json, key);
    json_int(json, "length", (int64_t)rows->keys.count);
    return rows->keys.count;
}

static void write_stacks(const struct thread_tables *tables, struct json *json)
{
    const uint64_t *keys = tables->stacks.keys.items;
    const struct frame_row *frames = tables->frame_rows.items;
    size_t length = open_table(json, "stackTable", &tables->stacks);
    COLUMN(json, "prefix", length, json_row(json, (int64_t)pair_high(keys[i]) - 1));
    COLUMN(json, "frame", length, json_row(json, pair_low(keys[i])));
    COLUMN(json, "category", length, json_row(json, frames[pair_low(keys[i])].category));
    COLUMN(json, "subcategory", length, json_row(json, 0));
    json_end_object(json);
}

static int64_t line_or_none(uint32_t line)
{
    return line ? (int64_t)line : NONE;
}

static void write_frames(const struct thread_tables *tables, struct json *json)
{
    const struct frame_row *rows = tables->frame_rows.items;
    size_t length = open_table(json, "frameTable", &tables->frames);
    COLUMN(json, "address", length, json_int(json, NULL, rows[i].address));
    COLUMN(json, "inlineDepth", length, json_row(json, rows[i].inline_depth));
    COLUMN(json, "category", length, json_row(json, rows[i].category));
    COLUMN(json, "subcategory", length, json_row(json, 0));
    COLUMN(json, "func", length, json_row(json, rows[i].function));
    COLUMN(json, "nativeSymbol", length, json_row(json, rows[i].symbol));
    COLUMN(json, "innerWindowID", length, json_row(json, 0));
    COLUMN(json, "implementation", length, json_row(json, NONE));
    COLUMN(json, "line", length, json_row(json, line_or_none(rows[i].line)));
    COLUMN(json, "column", length, json_row(json, NONE));
    json_end_object(json);
}

static int64_t number_or_none(struct numbering *numbering, uint32_t id)
{
    return id ? (int64_t)numbering_of(numbering, id) : NONE;
}

static const struct function *function_in(const struct thread_tables *tables, size_t row)
{
    return &tables->profile->functions.items[pair_high(tables->functions.keys.items[row])];
}

/* The profiler's "JavaScript" filter keeps these, whatever their language. */
static bool is_managed(const struct thread_tables *tables, size_t row)
{
    return tables->profile->modules.items[function_in(tables, row)->module].kind == CODE_MANAGED;
}

static void write_functions(struct thread_tables *tables, struct json *json)
{
    const uint64_t *keys = tables->functions.keys.items;
    struct numbering *strings = &tables->strings;
    size_t length = open_table(json, "funcTable", &tables->functions);
    COLUMN(json, "name", length,
           json_row(json, numbering_of(strings, function_in(tables, i)->name)));
    COLUMN(json, "isJS", length, json_bool(json, NULL, is_managed(tables, i)));
    COLUMN(json, "relevantForJS", length, json_bool(json, NULL, false));
    COLUMN(
        json, "resource", length,
        json_int(json, NULL, number_or_none(&tables->resources, function_in(tables, i)->module)));
    COLUMN(json, "fileName", length, json_row(json, number_or_none(strings, pair_low(keys[i]))));
    COLUMN(json, "lineNumber", length, json_row(json, line_or_none(function_in(tables, i)->line)));
    COLUMN(json, "columnNumber", length, json_row(json, NONE));
    json_end_object(json);
}

static void write_symbols(struct thread_tables *tables, struct json *json)
{
    const uint64_t *keys = tables->symbols.keys.items;
    const struct function *functions = tables->profile->functions.items;
    size_t length = open_table(json, "nativeSymbols", &tables->symbols);
    COLUMN(json, "libIndex", length,
           json_row(json, numbering_of(tables->libraries, pair_high(keys[i]))));
    COLUMN(json, "address", length, json_row(json, MAX(tables->symbol_addresses.items[i], 0)));
    COLUMN(json, "name", length,
           json_row(json, numbering_of(&tables->strings, functions[pair_low(keys[i])].name)));
    COLUMN(json, "functionSize", length, json_row(json, NONE));
    json_end_object(json);
}

/* The resources' names follow the other strings. */
static void write_resources_and_strings(struct thread_tables *tables, struct json *json)
{
    const struct profile *profile = tables->profile;
    const uint64_t *modules = tables->resources.keys.items;
    size_t strings = tables->strings.keys.count;
    size_t length = open_table(json, "resourceTable", &tables->resources);
    COLUMN(json, "lib", length, json_row(json, numbering_of(tables->libraries, modules[i])));
    COLUMN(json, "name", length, json_row(json, (int64_t)(strings + i)));
    COLUMN(json, "host", length, json_row(json, NONE));
    COLUMN(json, "type", length, json_row(json, RESOURCE_LIBRARY));
    json_end_object(json);

    json_array(json, "stringArray");
    for (size_t i = 0; i < strings; i++)
        json_string(json, NULL, profile_text(profile, (string_id)tables->strings.keys.items[i]));
    for (size_t i = 0; i < length; i++)
        json_string(json, NULL, profile_module_name(profile, (module_id)modules[i]));
    json_end_array(json);
}

bool thread_tables_write(struct thread_tables *tables, struct json *json)
{
    if (tables->failed || tables->stacks.failed || tables->frames.failed ||
        tables->functions.failed || tables->symbols.failed)
        return false;
    write_stacks(tables, json);
    write_frames(tables, json);
    write_functions(tables, json);
    write_symbols(tables, json);
    write_resources_and_strings(tables, json);
    return !tables->resources.failed && !tables->strings.failed && !tables->libraries->failed;
}
