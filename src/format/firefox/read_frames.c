/* The frames of a Firefox profile, with their functions. */
#include "base/text.h"
#include "format/firefox/firefox_reader.h"

struct frame_tables {
    const struct json_value *strings, *libraries, *categories;
    struct column location, function, address, library, line, category, inline_depth; /* by frame */
    struct column name, is_js, resource, file, source, first_line; /* by function */
    struct column resource_library, source_file;
};

static const struct json_value *either(const struct json_value *first,
                                       const struct json_value *second)
{
    return first->type != JSON_NULL ? first : second;
}

static struct frame_tables find_tables(const struct firefox_code *code)
{
    const struct json_value *frames = json_get(code->tables, "frameTable");
    const struct json_value *functions = json_get(code->tables, "funcTable");
    const struct json_value *own_strings =
        either(json_get(code->tables, "stringArray"), json_get(code->tables, "stringTable"));
    return (struct frame_tables){
        .strings = either(own_strings, json_get(code->process, "shared.stringArray")),
        .libraries = either(json_get(code->tables, "libs"), json_get(code->process, "libs")),
        .categories = json_get(code->process, "meta.categories"),
        .location = column_of(frames, "location"),
        .function = column_of(frames, "func"),
        .address = column_of(frames, "address"),
        .library = column_of(frames, "lib"),
        .line = column_of(frames, "line"),
        .category = column_of(frames, "category"),
        .inline_depth = column_of(frames, "inlineDepth"),
        .name = column_of(functions, "name"),
        .is_js = column_of(functions, "isJS"),
        .resource = column_of(functions, "resource"),
        .file = column_of(functions, "fileName"),
        .source = column_of(functions, "source"),
        .first_line = column_of(functions, "lineNumber"),
        .resource_library = column_of(json_get(code->tables, "resourceTable"), "lib"),
        .source_file = column_of(json_get(code->process, "shared.sources"), "filename"),
    };
}

/* The item that a cell refers to. */
static const struct json_value *referent(const struct json_value *array, struct column column,
                                         int64_t row)
{
    return json_item(array, (uint64_t)json_whole(cell(column, row)));
}

static enum code_kind kind_of(const struct frame_tables *tables, int64_t frame)
{
    const char *category =
        json_text(json_get(referent(tables->categories, tables->category, frame), "name"));
    return text_equal(category, "Kernel") ? CODE_KERNEL
           : text_equal(category, "JIT")  ? CODE_JIT
                                          : CODE_USER;
}

static const struct json_value *library_of(const struct frame_tables *tables, int64_t frame,
                                           int64_t function)
{
    int64_t resource = json_whole(cell(tables->resource, function));
    return either(referent(tables->libraries, tables->library, frame),
                  referent(tables->libraries, tables->resource_library, resource));
}

static const char *file_of(const struct frame_tables *tables, int64_t function)
{
    int64_t source = json_whole(cell(tables->source, function));
    return json_text(either(referent(tables->strings, tables->file, function),
                            referent(tables->strings, tables->source_file, source)));
}

/* A function that is not symbolicated is named by its address. */
static location_id processed_location(struct profile *profile, const struct frame_tables *tables,
                                      int64_t frame, struct named_code named)
{
    int64_t function = json_whole(cell(tables->function, frame));
    int64_t address = json_whole(cell(tables->address, frame));
    const struct json_value *library = library_of(tables, frame, function);
    if (library->type == JSON_OBJECT && address >= 0 && text_starts_with(named.name, "0x"))
        return firefox_address(profile, library, (uint64_t)address);
    named.file = file_of(tables, function);
    named.first_line = json_whole(cell(tables->first_line, function));
    named.module = firefox_named_module(profile, library);
    return !named.module && json_is_true(cell(tables->is_js, function))
               ? import_javascript(profile, named)
               : import_named_code(profile, named);
}

bool firefox_read_frames(struct firefox_code *code)
{
    const struct frame_tables tables = find_tables(code);
    bool is_gecko = column_length(tables.location);
    int64_t count = (int64_t)column_length(is_gecko ? tables.location : tables.function);
    for (int64_t row = 0; row < count; row++) {
        const struct json_value *name = is_gecko ? referent(tables.strings, tables.location, row)
                                                 : referent(tables.strings, tables.name,
                                                            json_whole(cell(tables.function, row)));
        if (name->type != JSON_STRING)
            return import_invalid(code->import, "a frame's name is missing");
        const struct named_code named = {.name = name->text,
                                         .line = json_whole(cell(tables.line, row)),
                                         .kind = kind_of(&tables, row)};
        int64_t depth = json_whole(cell(tables.inline_depth, row));
        const struct firefox_frame frame = {
            is_gecko ? gecko_location(code, named)
                     : processed_location(code->import->profile, &tables, row, named),
            depth > 0 && depth <= UINT8_MAX ? (uint8_t)depth : 0,
        };
        if (!vector_push(&code->frames, frame))
            return fail_memory(code->import->err);
    }
    return true;
}
