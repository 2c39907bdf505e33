/*
 * The one bounded reader of outside bytes. A read past the end gives zeros and sets `failed`, which
 * sticks: check it once a record, before any value sizes a loop or an allocation.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *start, *next, *end;
    bool big_endian;
    bool failed;
};

/* Little-endian until `big_endian` is set. */
static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    const uint8_t *start = bytes ? bytes : (const void *)"";
    return (struct cursor){start, start, start + (bytes ? size : 0), false, false};
}

static inline size_t cursor_left(const struct cursor *in)
{
    return (size_t)(in->end - in->next);
}

static inline size_t cursor_offset(const struct cursor *in)
{
    return (size_t)(in->next - in->start);
}

/* For magic numbers: whether the unread bytes begin with these. */
static inline bool cursor_starts_with(struct cursor in, const void *bytes, size_t size)
{
    return cursor_left(&in) >= size && memcmp(in.next, bytes, size) == 0;
}

static inline void cursor_fail(struct cursor *in)
{
    in->failed = true;
    in->next = in->end;
}

/* The next `size` bytes, borrowed and not aligned; NULL if there are fewer. */
static inline const uint8_t *cursor_bytes(struct cursor *in, uint64_t size)
{
    if (__builtin_expect(size > cursor_left(in), 0)) {
        cursor_fail(in);
        return NULL;
    }
    const uint8_t *bytes = in->next;
    in->next += size;
    return bytes;
}

static inline void cursor_skip(struct cursor *in, uint64_t size)
{
    cursor_bytes(in, size);
}

static inline void cursor_copy(struct cursor *in, void *to, size_t size)
{
    const uint8_t *bytes = cursor_bytes(in, size);
    if (bytes)
        memcpy(to, bytes, size);
    else
        memset(to, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *in)
{
    const uint8_t *byte = cursor_bytes(in, 1);
    return byte ? *byte : 0;
}

static inline uint16_t cursor_u16(struct cursor *in)
{
    uint16_t raw;
    cursor_copy(in, &raw, sizeof raw);
    return in->big_endian ? be16toh(raw) : le16toh(raw);
}

static inline uint32_t cursor_u32(struct cursor *in)
{
    uint32_t raw;
    cursor_copy(in, &raw, sizeof raw);
    return in->big_endian ? be32toh(raw) : le32toh(raw);
}

static inline uint64_t cursor_u64(struct cursor *in)
{
    uint64_t raw;
    cursor_copy(in, &raw, sizeof raw);
    return in->big_endian ? be64toh(raw) : le64toh(raw);
}

/* An unsigned number of 1, 2, 4 or 8 bytes. Any other size fails. */
uint64_t cursor_uint(struct cursor *in, unsigned size);

uint64_t cursor_uleb_long(struct cursor *in);

static inline uint64_t cursor_uleb(struct cursor *in)
{
    return in->next < in->end && *in->next < 0x80 ? *in->next++ : cursor_uleb_long(in);
}

int64_t cursor_sleb(struct cursor *in);

/* A NUL-terminated string, borrowed; "" on failure. */
const char *cursor_string(struct cursor *in);

/* Moves to an offset from the start. */
void cursor_seek(struct cursor *in, uint64_t offset);

/* A cursor over the next `size` bytes, which this one passes. If there are fewer, both fail. */
struct cursor cursor_slice(struct cursor *in, uint64_t size);
