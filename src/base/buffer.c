#include "base/buffer.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

#include "base/vector.h"

void buffer_fini(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    /* One spare byte is always kept, so that buffer_text() never allocates and an empty buffer's
     * `bytes` is not NULL. */
    if (size > SIZE_MAX / 2 ||
        !array_reserve(&buffer->bytes, &buffer->capacity, buffer->size + size + 1, 1))
        buffer->failed = true;
    return buffer->failed ? NULL : buffer->bytes + buffer->size;
}

void buffer_put(struct buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *to = buffer_reserve(buffer, size);
    if (!to || !size)
        return;
    memcpy(to, bytes, size);
    buffer->size += size;
}

void buffer_put_zeros(struct buffer *buffer, size_t size)
{
    uint8_t *to = buffer_reserve(buffer, size);
    if (!to)
        return;
    memset(to, 0, size);
    buffer->size += size;
}

void buffer_put_text(struct buffer *buffer, const char *text)
{
    buffer_put(buffer, text, strlen(text));
}

void buffer_put_uint(struct buffer *buffer, uint64_t value, unsigned size)
{
    uint8_t *to = buffer_reserve(buffer, sizeof value);
    if (!to || !size)
        return;
    value = buffer->big_endian ? htobe64(value << 8 * (sizeof value - size)) : htole64(value);
    memcpy(to, &value, sizeof value); /* all 8 bytes: a constant size is inlined */
    buffer->size += size;
}

void buffer_put_uleb(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_put_byte(buffer, (uint8_t)(value | 0x80));
    buffer_put_byte(buffer, (uint8_t)value);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
    for (size_t room = 128;;) {
        char *to = (char *)buffer_reserve(buffer, room);
        if (!to)
            return;
        va_list copy;
        va_copy(copy, args);
        int length = vsnprintf(to, room, format, copy);
        va_end(copy);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length < room) {
            buffer->size += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

const char *buffer_text(struct buffer *buffer)
{
    uint8_t *end = buffer_reserve(buffer, 0);
    if (!end)
        return "";
    *end = '\0';
    return (const char *)buffer->bytes;
}
