/*
 * Managed frames: those of a language that a runtime interprets or compiles as it goes. They have
 * names, files and lines, and no addresses, so a function is one row whichever tier ran it. Their
 * module stands for the language, as "[python]" does.
 */
#pragma once

#include "profile/profile.h"

enum language {
    LANGUAGE_NONE,
    LANGUAGE_PYTHON,
    LANGUAGE_JAVA,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_COUNT
};

/* What is not known is NULL or 0. */
struct managed_frame {
    const char *name;         /* as its programmer writes it; NULL gives "[unknown]" */
    const char *linkage_name; /* if more is needed to tell overloads apart */
    const char *file;
    uint32_t first_line; /* of the function; it tells apart namesakes in one file */
    uint32_t line;
};

/* One physical frame: `frames` are innermost first, and all but the last were inlined. */
location_id profile_managed_location(struct profile *profile, enum language language,
                                     const struct managed_frame *frames, size_t count,
                                     bool guessed);

/* Such as "python"; NULL for LANGUAGE_NONE. */
const char *language_name(enum language language);
enum language language_of_module(const char *path);
enum language language_of_function(const struct profile *profile, function_id function);

/* The end of a path that tells a reader which source it is: "parser.py", "json/__init__.py". */
const char *source_short_name(const char *path);

bool profile_has_managed_code(const struct profile *profile);
