#include "format/common/json_tree.h"

#include <ctype.h>
#include <inttypes.h>
#include <setjmp.h>
#include <yajl/yajl_parse.h>

#include "base/limits.h"
#include "base/map.h"
#include "base/numbers.h"
#include "format/common/lines.h"

_Static_assert(sizeof(struct json_value) == 16, "no padding, since arrays are compared as bytes");

static const struct json_value ABSENT;

struct parser {
    struct json_tree *tree;
    const char *name, *skipped_key;
    struct error *err;

    VECTOR(struct json_value) pending; /* the items of all that is open */
    struct {
        size_t first; /* in `pending` */
        enum json_type type;
    } open[LIMIT_JSON_DEPTH];
    size_t depth;
    size_t skipping_at; /* the depth of the object whose member is being left out, or 0 */
    struct map arrays;  /* by the hash of its items, the latest such array */
    struct buffer number;

    yajl_handle yajl;
    struct arena yajl_memory;
    jmp_buf escape;
};

static void parser_fini(struct parser *parser)
{
    vector_fini(&parser->pending);
    map_fini(&parser->arrays);
    buffer_fini(&parser->number);
    arena_fini(&parser->yajl_memory);
}

void json_tree_fini(struct json_tree *tree)
{
    arena_fini(&tree->items);
    string_pool_fini(&tree->strings);
}

/* Building the tree. These are yajl's callbacks, which give 0 to stop it. */

static bool push(struct parser *parser, struct json_value value)
{
    return parser->skipping_at || vector_push(&parser->pending, value) || fail_memory(parser->err);
}

static int take_null(void *parser)
{
    return push(parser, ABSENT);
}

static int take_bool(void *parser, int value)
{
    return push(parser, (struct json_value){.whole = value, .type = JSON_BOOL});
}

static int take_number(void *context, const char *text, size_t length)
{
    struct parser *parser = context;
    buffer_clear(&parser->number);
    buffer_put(&parser->number, text, length);
    text = buffer_text(&parser->number);
    if (parser->number.failed)
        return fail_memory(parser->err);
    amount value;
    if (!amount_parse_decimal(text, text + length, &value))
        return push(parser, (struct json_value){.type = JSON_HUGE});
    return push(parser, (struct json_value){.whole = (int64_t)(value / AMOUNT_ONE),
                                            .billionths = (int32_t)(value % AMOUNT_ONE),
                                            .type = JSON_NUMBER});
}

static int take_string(void *context, const unsigned char *text, size_t length)
{
    struct parser *parser = context;
    struct string_pool *strings = &parser->tree->strings;
    string_id id = 0;
    if (!parser->skipping_at && !string_pool_intern(strings, (const char *)text, length, &id))
        return fail_memory(parser->err);
    return push(parser,
                (struct json_value){.text = string_pool_text(strings, id), .type = JSON_STRING});
}

static void end_member(struct parser *parser)
{
    if (parser->skipping_at == parser->depth)
        parser->skipping_at = 0;
}

static int take_key(void *context, const unsigned char *text, size_t length)
{
    struct parser *parser = context;
    const char *skipped = parser->skipped_key;
    end_member(parser);
    if (!parser->skipping_at && skipped && strlen(skipped) == length &&
        memcmp(text, skipped, length) == 0)
        parser->skipping_at = parser->depth;
    return take_string(parser, text, length);
}

static bool begin(struct parser *parser, enum json_type type)
{
    if (parser->depth == LIMIT_JSON_DEPTH)
        return fail(parser->err, "%s: its JSON passes the limit of %d levels of nesting",
                    parser->name, LIMIT_JSON_DEPTH);
    parser->open[parser->depth].first = parser->pending.count;
    parser->open[parser->depth++].type = type;
    return true;
}

static int begin_object(void *parser)
{
    return begin(parser, JSON_OBJECT);
}

static int begin_array(void *parser)
{
    return begin(parser, JSON_ARRAY);
}

/* Points `value` at a lasting copy of its items, which follows a copy of the value itself. */
static bool store_items(struct parser *parser, struct json_value *value)
{
    size_t size = value->count * sizeof *value;
    struct map_entry unshared = {0}, *same = &unshared;
    if (value->type == JSON_ARRAY)
        same = map_put(&parser->arrays, hash_bytes(value->items, size));
    if (!same)
        return false;
    struct json_value *copy = same->pointer;
    if (!copy || copy->count != value->count || memcmp(copy + 1, value->items, size) != 0) {
        copy = same->pointer = arena_alloc(&parser->tree->items, sizeof *value + size);
        if (!copy)
            return false;
        copy->count = value->count;
        memcpy(copy + 1, value->items, size);
    }
    value->items = copy + 1;
    return true;
}

static int end_container(void *context)
{
    struct parser *parser = context;
    end_member(parser);
    size_t first = parser->open[--parser->depth].first, count = parser->pending.count - first;
    struct json_value value = {.count = (uint32_t)count, .type = parser->open[parser->depth].type};
    value.items = count ? parser->pending.items + first : NULL;
    if (count > UINT32_MAX || (count && !store_items(parser, &value)))
        return fail_memory(parser->err);
    parser->pending.count = first;
    return push(parser, value);
}

/* Running yajl. It never checks an allocation, so one that fails jumps out of it. Its memory is an
 * arena, in which a block follows its size. */

static void *yajl_grow(void *context, void *block, size_t size)
{
    struct parser *parser = context;
    size_t *header = NULL;
    if (size > LIMIT_LINE_BYTES)
        error_set(parser->err, ERROR_FAILURE,
                  "%s: a JSON string or number passes the limit of 64 MiB", parser->name);
    else if (!(header = arena_alloc(&parser->yajl_memory, sizeof *header + size)))
        error_set_memory(parser->err);
    if (!header)
        longjmp(parser->escape, 1);
    *header = size;
    if (block)
        memcpy(header + 1, block, MIN(size, ((size_t *)block)[-1]));
    return header + 1;
}

static void *yajl_allocate(void *parser, size_t size)
{
    return yajl_grow(parser, NULL, size);
}

static void yajl_release(void *parser, void *block)
{
    (void)parser;
    (void)block;
}

static void start_yajl(struct parser *parser)
{
    static const yajl_callbacks CALLBACKS = {
        .yajl_null = take_null,
        .yajl_boolean = take_bool,
        .yajl_number = take_number,
        .yajl_string = take_string,
        .yajl_start_map = begin_object,
        .yajl_map_key = take_key,
        .yajl_end_map = end_container,
        .yajl_start_array = begin_array,
        .yajl_end_array = end_container,
    };
    yajl_alloc_funcs memory = {yajl_allocate, yajl_grow, yajl_release, parser};
    parser->yajl = yajl_alloc(&CALLBACKS, &memory, parser);
    yajl_config(parser->yajl, yajl_dont_validate_strings, 1); /* names are any bytes */
}

/* `offset` is that of the block in the text. */
static bool parse(struct parser *parser, struct cursor block, uint64_t offset)
{
    if (setjmp(parser->escape))
        return false;
    if (!parser->yajl)
        start_yajl(parser);
    yajl_status status = yajl_parse(parser->yajl, block.next, cursor_left(&block));
    if (status == yajl_status_error)
        return fail(parser->err, "%s: not valid JSON near byte %" PRIu64 "; get a fresh copy",
                    parser->name, offset + yajl_get_bytes_consumed(parser->yajl));
    return status == yajl_status_ok;
}

static size_t mark_size(struct cursor head)
{
    return cursor_starts_with(head, UTF8_MARK, strlen(UTF8_MARK)) ? strlen(UTF8_MARK) : 0;
}

static bool may_go_on(const struct parser *parser, const struct input *input,
                      const struct json_read_options *options)
{
    uint64_t held = parser->tree->items.size + parser->tree->strings.arena.size +
                    parser->pending.count * sizeof(struct json_value);
    if (input_is_compressed(input) && held > options->expansion_limit)
        return fail_expansion(input, options->expansion_limit, parser->err);
    uint64_t done, total;
    input_progress(input, &done, &total);
    return monitor_step(options->monitor, "reading", done, total, parser->err);
}

bool json_tree_read(struct json_tree *tree, struct input *input,
                    const struct json_read_options *options, struct error *err)
{
    SCOPED(parser) parser = {tree, input_name(input), options->skipped_key, err};
    input_skip(input, mark_size(input_peek(input, strlen(UTF8_MARK))));
    for (struct cursor block;;) {
        uint64_t offset = input_offset(input);
        /* yajl scans an unfinished string anew for each block, so blocks grow with its buffer. */
        input_peek(input, parser.yajl_memory.size / 8);
        if (!input_take_block(input, &block, options->expansion_limit, err))
            return false;
        if (!cursor_left(&block))
            break;
        if (!parse(&parser, block, offset) || !may_go_on(&parser, input, options))
            return false;
    }
    if (parser.depth || !parser.pending.count || input_is_truncated(input))
        return fail(err, "%s: cut short, and JSON is of no use in part; get a fresh copy",
                    parser.name);
    tree->root = parser.pending.items[0];
    return true;
}

bool json_tree_read_head(struct json_tree *tree, struct cursor head)
{
    cursor_skip(&head, mark_size(head));
    while (cursor_left(&head) && isspace(*head.next))
        cursor_skip(&head, 1);
    if (!cursor_starts_with(head, "{", 1))
        return true;
    struct error why = {0};
    SCOPED(parser) parser = {tree, "", .err = &why};
    parse(&parser, head, 0);
    while (parser.depth && why.kind != ERROR_MEMORY)
        end_container(&parser);
    if (why.kind == ERROR_MEMORY)
        return false;
    tree->root = parser.pending.items[0];
    return true;
}

/* Asking the tree. */

const struct json_value *json_item(const struct json_value *array, uint64_t index)
{
    return index < json_length(array) ? &array->items[index] : &ABSENT;
}

static const struct json_value *child(const struct json_value *value, const char *key,
                                      size_t length)
{
    if (value->type != JSON_OBJECT)
        return isdigit((uint8_t)*key) ? json_item(value, strtoull(key, NULL, 10)) : &ABSENT;
    for (size_t i = 0; i + 1 < value->count; i += 2)
        if (strncmp(value->items[i].text, key, length) == 0 && !value->items[i].text[length])
            return &value->items[i + 1];
    return &ABSENT;
}

const struct json_value *json_get(const struct json_value *value, const char *path)
{
    for (;;) {
        size_t length = strcspn(path, ".");
        value = child(value, path, length);
        if (!path[length])
            return value;
        path += length + 1;
    }
}
