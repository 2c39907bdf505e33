/* Other people's text: any bytes at all, which must stay text wherever they are shown. */
#pragma once

#include <string.h>

#include "base/buffer.h"

#define DIGITS "0123456789"
#define TEXT_INVALID UINT32_MAX

/* Decodes one UTF-8 character, which may not be the final NUL, and passes it.
 * A byte that starts none is passed alone, and gives TEXT_INVALID. */
uint32_t text_decode(const char **text);

/* Appends a character as UTF-8. */
void text_put_character(struct buffer *to, uint32_t character);

/* True for TEXT_INVALID and for characters that steer a terminal or reorder what follows. */
bool text_is_unsafe(uint32_t character);

/* Appends `text` with each byte of an unsafe character spelled as \xNN. */
void text_put_safe(struct buffer *to, const char *text);

/* Appends part of a URL, in which %XX stands for a byte. Any other % stays. */
void text_put_percent_decoded(struct buffer *to, const char *text, size_t length);

/* What follows the last slash. */
const char *text_base_name(const char *path);

/* Writes 2 * size digits and a NUL. */
void text_from_bytes(char *hex, const uint8_t *bytes, size_t size);

/* -1 if it is no hexadecimal digit. */
int text_hex_digit(int character);

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* One or more decimal digits, and nothing else. */
static inline bool text_is_number(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && text_equal(text + length - strlen(suffix), suffix);
}
