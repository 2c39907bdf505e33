#include "io/json.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

static void put_quoted(struct output *out, const char *text)
{
    output_char(out, '"');
    const char *plain = text;
    while (*text) {
        const char *start = text;
        uint32_t character = text_decode(&text);
        bool special = character == '"' || character == '\\';
        if (!special && !text_is_unsafe(character))
            continue;
        output_write(out, plain, (size_t)(start - plain));
        plain = text;
        if (special)
            output_printf(out, "\\%c", *start);
        else
            output_printf(out, "\\u%04x", character == TEXT_INVALID ? 0xfffd : character);
    }
    output_write(out, plain, (size_t)(text - plain));
    output_char(out, '"');
}

static void start_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        output_char(json->out, ',');
    json->needs_comma = true;
    if (key) {
        put_quoted(json->out, key);
        output_char(json->out, ':');
    }
}

static void open_group(struct json *json, const char *key, char bracket)
{
    start_value(json, key);
    output_char(json->out, bracket);
    json->depth++;
    json->needs_comma = false;
}

static void close_group(struct json *json, char bracket)
{
    output_char(json->out, bracket);
    json->needs_comma = --json->depth > 0;
    if (!json->depth)
        output_char(json->out, '\n');
}

void json_object(struct json *json, const char *key)
{
    open_group(json, key, '{');
}

void json_end_object(struct json *json)
{
    close_group(json, '}');
}

void json_array(struct json *json, const char *key)
{
    open_group(json, key, '[');
}

void json_end_array(struct json *json)
{
    close_group(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
    start_value(json, key);
    put_quoted(json->out, text);
}

void json_int(struct json *json, const char *key, int64_t value)
{
    json_decimal(json, key, value, 1);
}

void json_decimal(struct json *json, const char *key, int64_t value, uint64_t scale)
{
    start_value(json, key);
    output_decimal(json->out, value, scale);
}

void json_double(struct json *json, const char *key, double value)
{
    if (!isfinite(value)) {
        json_null(json, key);
        return;
    }
    char digits[32];
    strfromd(digits, sizeof digits, "%.15g", value);
    /* A program that embeds the library may have set a locale with a decimal comma. */
    char *comma = strchr(digits, ',');
    if (comma)
        *comma = '.';
    start_value(json, key);
    output_text(json->out, digits);
}

void json_bool(struct json *json, const char *key, bool value)
{
    start_value(json, key);
    output_text(json->out, value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
    start_value(json, key);
    output_text(json->out, "null");
}

void json_address(struct json *json, const char *key, uint64_t address)
{
    start_value(json, key);
    output_printf(json->out, "\"0x%" PRIx64 "\"", address);
}
