#include "io/base64.h"

#include "base/numbers.h"

void base64_write(struct output *out, const uint8_t *bytes, size_t size)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        char text[4] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= count; i++)
            text[i] = DIGITS[group >> (18 - 6 * i) & 63];
        output_write(out, text, sizeof text);
    }
}
