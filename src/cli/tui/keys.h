/* From the bytes that a terminal sends to the keys that were pressed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Any other key is its byte. */
enum key {
    KEY_TAB = '\t',
    KEY_ENTER = '\n',
    KEY_REDRAW = 'L' - '@',
    KEY_ERASE_LINE = 'U' - '@',
    KEY_ESCAPE = 0x1b,
    KEY_BACKSPACE = 0x7f,
    KEY_UNKNOWN = 0x100,
    KEY_UP,
    KEY_DOWN,
    KEY_RIGHT,
    KEY_LEFT,
    KEY_HOME,
    KEY_END,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
};

/* Decodes the first key, and gives how many bytes it took: 0 if more must come to tell. If none do,
 * those bytes were the Escape key. */
size_t key_decode(const uint8_t *bytes, size_t size, unsigned *key);
