/* Where to look for code and its debug information, besides the usual places. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeros adds nothing. The strings are borrowed. */
struct code_search {
    const char *const *debug_dirs;
    size_t debug_dir_count;
    const char *sysroot;
    const char *elf; /* the program itself, for profiles that do not say where it is */
    const char *const *source_dirs; /* the user vouches for the source text in these */
    size_t source_dir_count;
};

static inline bool code_search_is_given(const struct code_search *search)
{
    return search->debug_dir_count || search->sysroot || search->elf;
}
