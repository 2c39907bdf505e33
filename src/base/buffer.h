/*
 * Bytes being put together in memory. All zeros is an empty little-endian buffer. When memory runs
 * out `failed` is set and sticks, so check it once, before using the bytes.
 */
#pragma once

#include <stdarg.h>
#include <stdint.h>

#include "base/error.h"

struct buffer {
    uint8_t *bytes;
    size_t size, capacity;
    bool big_endian;
    bool failed;
};

void buffer_fini(struct buffer *buffer);

/* Room for `size` more bytes at the end; add to `buffer->size` what is used. NULL on failure. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_put(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_zeros(struct buffer *buffer, size_t size);
/* Without its NUL. */
void buffer_put_text(struct buffer *buffer, const char *text);
/* The low `size` bytes of `value`, in the buffer's byte order. */
void buffer_put_uint(struct buffer *buffer, uint64_t value, unsigned size);
void buffer_put_uleb(struct buffer *buffer, uint64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args);

/* The bytes with a NUL after them, until the next change; "" if the buffer has failed. */
const char *buffer_text(struct buffer *buffer);

static inline void buffer_put_byte(struct buffer *buffer, uint8_t byte)
{
    if (buffer->size + 1 < buffer->capacity || buffer_reserve(buffer, 1))
        buffer->bytes[buffer->size++] = byte;
}

/* Empties it and keeps the memory. A failure stays. */
static inline void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
}
