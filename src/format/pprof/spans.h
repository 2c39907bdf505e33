/* What a pprof mapping says of its module. */
#pragma once

#include "profile/profile.h"

/* The addresses of a module that locations use. */
struct module_span {
    uint64_t lowest, highest;
    bool used, has_lines, has_inlining;
};

/* By module. The caller frees them; NULL when memory runs out. */
struct module_span *module_spans(const struct profile *profile);
