/*
 * JSON as a tree, for formats whose tables refer to each other in any order. The text streams
 * through yajl and is never held. A value takes 16 bytes, and equal strings and equal arrays are
 * stored once, so a repeated stack costs one value.
 *
 * Asking for what is not there, or is of another type, gives null, "", 0 or -1, so lookups chain.
 */
#pragma once

#include "base/monitor.h"
#include "format/common/amounts.h"
#include "io/input.h"

enum { LIMIT_JSON_DEPTH = 1024 };

/* JSON_HUGE is a number past 64 bits. */
enum json_type {
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_HUGE,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
};

struct json_value {
    union {
        int64_t whole;
        const char *text;
        const struct json_value *items; /* an object's are keys and values by turns */
    };
    union {
        int32_t billionths;
        uint32_t count;
    };
    enum json_type type;
};

/* All zeros is empty. */
struct json_tree {
    struct json_value root;
    struct arena items;
    struct string_pool strings;
};

void json_tree_fini(struct json_tree *tree);

struct json_read_options {
    const char *skipped_key; /* members of this name are left out; or NULL */
    uint64_t expansion_limit;
    const struct monitor *monitor;
};

bool json_tree_read(struct json_tree *tree, struct input *input,
                    const struct json_read_options *options, struct error *err);

/* Reads the start of an object, as far as it goes and is sound. False when memory runs out. */
bool json_tree_read_head(struct json_tree *tree, struct cursor head);

/* By a path of keys and indexes, such as "threads.0.name". */
const struct json_value *json_get(const struct json_value *value, const char *path);

const struct json_value *json_item(const struct json_value *array, uint64_t index);

static inline size_t json_length(const struct json_value *value)
{
    return value->type == JSON_ARRAY ? value->count : 0;
}

static inline const char *json_text(const struct json_value *value)
{
    return value->type == JSON_STRING ? value->text : "";
}

static inline bool json_is_true(const struct json_value *value)
{
    return value->type == JSON_BOOL && value->whole;
}

static inline amount json_amount(const struct json_value *value)
{
    return value->type == JSON_NUMBER ? value->whole * AMOUNT_ONE + value->billionths : 0;
}

/* -1 unless it is a whole number. As an index, that is past the end of any array. */
static inline int64_t json_whole(const struct json_value *value)
{
    return value->type == JSON_NUMBER && !value->billionths ? value->whole : -1;
}
