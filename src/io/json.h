/*
 * Writes JSON as a stream. `key` names a member of an object; it is NULL in an array and at the
 * top. Failures stick in the output.
 */
#pragma once

#include "io/output.h"

struct json {
    struct output *out;
    unsigned depth;
    bool needs_comma;
};

void json_object(struct json *json, const char *key);
/* The outermost object or array ends with a newline. */
void json_end_object(struct json *json);
void json_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* Takes any bytes. What is not UTF-8 becomes U+FFFD; what could steer a terminal is escaped. */
void json_string(struct json *json, const char *key, const char *text);
void json_int(struct json *json, const char *key, int64_t value);
/* value / scale: see output_decimal(). */
void json_decimal(struct json *json, const char *key, int64_t value, uint64_t scale);
/* null unless it is finite. */
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* A string "0x...", since JSON's numbers cannot hold 64 bits. */
void json_address(struct json *json, const char *key, uint64_t address);
