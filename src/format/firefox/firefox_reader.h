/*
 * What the parts of the Firefox Profiler's reader share. There are two formats. The profiler and
 * samply save the processed one, whose tables are objects of columns. Firefox and some converters
 * write Gecko's, whose tables are rows under a schema. Both have had many versions, so each table
 * and column is looked for wherever any version had it.
 */
#pragma once

#include "format/common/json_import.h"

enum match firefox_recognize(struct cursor head, const struct read_options *options);
bool firefox_read(struct profile *profile, struct input *input, const struct read_options *options,
                  struct error *err);

struct column {
    const struct json_value *values;
    int64_t field; /* of each row of a Gecko table; otherwise -1 */
};

static inline struct column column_of(const struct json_value *table, const char *name)
{
    int64_t field = json_whole(json_get(json_get(table, "schema"), name));
    return (struct column){json_get(table, field < 0 ? name : "data"), field};
}

static inline size_t column_length(struct column column)
{
    return json_length(column.values);
}

static inline const struct json_value *cell(struct column column, int64_t row)
{
    const struct json_value *value = json_item(column.values, (uint64_t)row);
    return column.field < 0 ? value : json_item(value, (uint64_t)column.field);
}

struct firefox_frame {
    location_id location;
    uint8_t inline_depth;
};

struct firefox_stack {
    stack_id id;
    uint8_t inline_depth; /* of its innermost frame */
};

/* The code of one thread, or of all where they share their tables. */
struct firefox_code {
    struct json_import *import;
    const struct json_value *process; /* the file's root, or in Gecko's format a part of it */
    const struct json_value *tables;  /* the thread, or "shared" */
    VECTOR(struct firefox_frame) frames;
    VECTOR(struct firefox_stack) stacks;
};

/* read_frames.c */
bool firefox_read_frames(struct firefox_code *code);

/* read_libraries.c: the module of named code, and the location of an address that counts from the
 * start of a library's first segment. */
module_id firefox_named_module(struct profile *profile, const struct json_value *library);
location_id firefox_address(struct profile *profile, const struct json_value *library,
                            uint64_t address);

/* read_gecko_frames.c: `named.name` is all that the format says of a frame. */
location_id gecko_location(const struct firefox_code *code, struct named_code named);
