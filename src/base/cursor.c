#include "base/cursor.h"

uint64_t cursor_uint(struct cursor *in, unsigned size)
{
    switch (size) {
    case 1:
        return cursor_u8(in);
    case 2:
        return cursor_u16(in);
    case 4:
        return cursor_u32(in);
    case 8:
        return cursor_u64(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

/* Gives the number of bits read through `bits`. */
static uint64_t read_leb(struct cursor *in, unsigned *bits)
{
    uint64_t value = 0;
    for (*bits = 0; *bits < 64 && in->next < in->end;) {
        uint8_t byte = *in->next++;
        value |= (uint64_t)(byte & 0x7f) << *bits;
        *bits += 7;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(in);
    *bits = 64;
    return 0;
}

/* Up to eight bytes are decoded at once: a branch on each would be mispredicted. */
uint64_t cursor_uleb_long(struct cursor *in)
{
    uint64_t word = UINT64_MAX;
    if (cursor_left(in) >= sizeof word)
        memcpy(&word, in->next, sizeof word);
    word = le64toh(word);
    uint64_t ends = ~word & 0x8080808080808080;
    unsigned bits;
    if (!ends)
        return read_leb(in, &bits);
    in->next += (__builtin_ctzll(ends) + 1) / 8;
    word &= ends ^ (ends - 1);
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

int64_t cursor_sleb(struct cursor *in)
{
    unsigned bits;
    uint64_t value = read_leb(in, &bits);
    if (bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

const char *cursor_string(struct cursor *in)
{
    const uint8_t *nul = memchr(in->next, 0, cursor_left(in));
    if (!nul) {
        cursor_fail(in);
        return "";
    }
    const char *text = (const char *)in->next;
    in->next = nul + 1;
    return text;
}

void cursor_seek(struct cursor *in, uint64_t offset)
{
    if (in->failed || offset > (size_t)(in->end - in->start))
        cursor_fail(in);
    else
        in->next = in->start + offset;
}

struct cursor cursor_slice(struct cursor *in, uint64_t size)
{
    struct cursor slice = cursor_over(cursor_bytes(in, size), size);
    slice.big_endian = in->big_endian;
    slice.failed = in->failed;
    return slice;
}
