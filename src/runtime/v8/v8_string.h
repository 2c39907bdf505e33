/* V8's strings, which are trees whose leaves hold Latin-1 or UTF-16. */
#pragma once

#include "runtime/v8/v8_heap.h"

/* Gets the next piece of a string. False ends the reading, which then fails. */
typedef bool v8_take_units(void *context, const uint16_t *units, size_t count);

/* Reads up to `most_units` of it. False if it is no string, or any part of it cannot be read. */
bool v8_string_read(struct v8_heap *heap, uint64_t string, uint32_t most_units, v8_take_units *take,
                    void *context);

/* Appends a name or a path as UTF-8, cut short if it is very long. False as above. */
bool v8_string_put(struct v8_heap *heap, uint64_t string, struct buffer *text);
