#include "cli/tui/keys.h"

#include <string.h>

#include "base/numbers.h"

enum { LONGEST_SEQUENCE = 32, LEAST_FINAL_BYTE = '@' };

/* By what follows "ESC [" or "ESC O". */
static unsigned key_of_sequence(const uint8_t *rest, size_t size)
{
    static const struct {
        const char *rest;
        enum key key;
    } SEQUENCES[] = {
        {"A", KEY_UP},   {"B", KEY_DOWN},  {"C", KEY_RIGHT},    {"D", KEY_LEFT},
        {"H", KEY_HOME}, {"1~", KEY_HOME}, {"7~", KEY_HOME},    {"F", KEY_END},
        {"4~", KEY_END}, {"8~", KEY_END},  {"5~", KEY_PAGE_UP}, {"6~", KEY_PAGE_DOWN},
        {"Z", KEY_TAB},
    };
    for (size_t i = 0; i < COUNT_OF(SEQUENCES); i++)
        if (strlen(SEQUENCES[i].rest) == size && memcmp(SEQUENCES[i].rest, rest, size) == 0)
            return SEQUENCES[i].key;
    return KEY_UNKNOWN;
}

size_t key_decode(const uint8_t *bytes, size_t size, unsigned *key)
{
    if (!size)
        return 0;
    *key = bytes[0] == '\r' ? KEY_ENTER : bytes[0] == '\b' ? KEY_BACKSPACE : bytes[0];
    if (*key != KEY_ESCAPE || (size > 1 && bytes[1] != '[' && bytes[1] != 'O'))
        return 1;
    for (size_t end = 2; end < size; end++) {
        if (bytes[end] >= LEAST_FINAL_BYTE || end == LONGEST_SEQUENCE) {
            *key = key_of_sequence(bytes + 2, end - 1);
            return end + 1;
        }
    }
    return 0;
}
