/* What a standard library is. Wait sites, --no-idle, roots and the viewer all go by one table. */
#pragma once

#include "profile/profile.h"

enum library_trait {
    /* Part of a language's standard library, so a wait in it is its caller's. */
    LIBRARY_STANDARD = 1 << 0,
    /* The C library, the loader or Go's runtime. The callees of printf or qsort take turns too, but
       none of them is the handler of an event loop. */
    LIBRARY_RUNTIME = 1 << 1,
    /* A call in which a worker may wait for work. */
    LIBRARY_AWAITS_WORK = 1 << 2,
    /* An allocator, or a language's own layer over it. */
    LIBRARY_ALLOCATOR = 1 << 3,
    /* The native code of a runtime, which works for the managed frame that called it. */
    LIBRARY_INTERPRETER = 1 << 4,
    /* What starts a program, and so lies under all of it. */
    LIBRARY_STARTUP = 1 << 5,
};

/* Any of them, if `trait` is a set. */
bool function_has_trait(const struct profile *profile, function_id function,
                        enum library_trait trait);
