#include "base/text.h"

uint32_t text_decode(const char **text)
{
    static const uint32_t SMALLEST[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return TEXT_INVALID;

    unsigned more = 1U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t character = bytes[0] & (0x3fU >> more);
    for (unsigned i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return TEXT_INVALID;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < SMALLEST[more] || character > 0x10ffff || surrogate)
        return TEXT_INVALID;
    *text += more;
    return character;
}

void text_put_character(struct buffer *to, uint32_t character)
{
    static const uint8_t LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    buffer_put_byte(to, LEADS[more] | character >> 6 * more);
    while (more--)
        buffer_put_byte(to, 0x80 | (character >> 6 * more & 0x3f));
}

bool text_is_unsafe(uint32_t character)
{
    bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    bool separator_or_bidi = (character >= 0x2028 && character <= 0x202e) ||
                             (character >= 0x2066 && character <= 0x2069);
    bool not_in_xml = character == 0xfffe || character == 0xffff;
    return control || separator_or_bidi || not_in_xml || character == TEXT_INVALID;
}

/* Tests eight bytes at once. A byte is printable ASCII if its top bit is clear both after
 * subtracting ' ' and after adding 1. */
static bool is_plain_word(const char *text)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return !(((word - ones * ' ') | (word + ones)) & ones * 0x80);
}

static size_t plain_length(const char *text, const char *end)
{
    size_t length = 0;
    while ((size_t)(end - text) - length >= sizeof(uint64_t) && is_plain_word(text + length))
        length += sizeof(uint64_t);
    while (text[length] >= ' ' && text[length] < 0x7f)
        length++;
    return length;
}

void text_put_safe(struct buffer *to, const char *text)
{
    for (const char *end = text + strlen(text);;) {
        size_t plain = plain_length(text, end);
        buffer_put(to, text, plain);
        text += plain;
        if (!*text)
            return;
        const char *start = text;
        bool unsafe = text_is_unsafe(text_decode(&text));
        for (; start < text; start++) {
            if (unsafe)
                buffer_printf(to, "\\x%02x", (uint8_t)*start);
            else
                buffer_put_byte(to, (uint8_t)*start);
        }
    }
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void text_from_bytes(char *hex, const uint8_t *bytes, size_t size)
{
    static const char HEX[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        *hex++ = HEX[bytes[i] >> 4];
        *hex++ = HEX[bytes[i] & 0xf];
    }
    *hex = '\0';
}

int text_hex_digit(int character)
{
    if (character >= '0' && character <= '9')
        return character - '0';
    int lower = character | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

void text_put_percent_decoded(struct buffer *to, const char *text, size_t length)
{
    for (const char *end = text + length; text < end; text++) {
        bool is_escape = *text == '%' && end - text > 2 && text_hex_digit(text[1]) >= 0 &&
                         text_hex_digit(text[2]) >= 0;
        buffer_put_byte(to,
                        is_escape ? text_hex_digit(text[1]) << 4 | text_hex_digit(text[2]) : *text);
        text += is_escape ? 2 : 0;
    }
}
