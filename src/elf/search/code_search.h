/* Where to look for code and its debug information, besides the usual places. */
#pragma once

#include <stdbool.h>

#include "base/word_list.h"

/* All zeros adds nothing. The strings are borrowed. */
struct code_search {
    struct word_list debug_dirs;
    const char *sysroot;
    const char *elf;              /* the program itself, for profiles that do not say where it is */
    struct word_list source_dirs; /* the user vouches for the source text in these */
};

static inline bool code_search_is_given(const struct code_search *search)
{
    return search->debug_dirs.count || search->sysroot || search->elf;
}
