/* Borrowed strings, such as the values of a repeated option. All zeros is empty. */
#pragma once

#include <stddef.h>

struct word_list {
    const char *const *words;
    size_t count;
};
