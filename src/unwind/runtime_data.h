/* Bytes that pass between a language runtime and the source that captures its frames. */
#pragma once

#include "base/cursor.h"

/* What comes with a sample is a series of chunks: a type and a size of 32 bits each, and so many
 * bytes. Only the runtime that has defined a type reads it. */
struct runtime_data {
    const void *bytes;
    size_t size;
};

/* Passes chunks up to the next of that type. False if there is none. */
static inline bool runtime_data_next(struct cursor *in, uint32_t type, struct cursor *chunk)
{
    while (cursor_left(in)) {
        uint32_t its_type = cursor_u32(in);
        *chunk = cursor_slice(in, cursor_u32(in));
        if (its_type == type && !in->failed)
            return true;
    }
    return false;
}
